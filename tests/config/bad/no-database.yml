monitors:
  tickets:
    predictions: {table: tickets, time: at}
    reference: {start: 2026-03-02, end: 2026-03-09}
    features: {language: categorical}
