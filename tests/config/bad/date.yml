monitors:
  tickets:
    predictions: {file: tickets.csv, id: id, time: at}
    reference: {start: 02/03/2026, end: 2026-03-09}
    features: {language: categorical}
