monitors:
  tickets:
    predictions: {file: tickets.csv,
