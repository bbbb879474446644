monitors:
  tickets:
    predictions: {file: tickets.csv}
    reference: {start: 2026-03-02, end: 2026-03-09}
    features: {language: categorical}
