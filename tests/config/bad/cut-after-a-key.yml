monitors:
  tickets:
