monitors:
  tickets:
    predictions: {file: tickets.csv, id: id, time: at}
    reference: {start: 2026-03-02, end: 2026-03-09}
    features: {language: categorical}
    labels: {file: sales.csv, time: at, compare: {price: paid}}
    slo: {mae: 5, agreement: 0.9}
