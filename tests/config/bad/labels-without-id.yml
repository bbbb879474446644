monitors:
  tickets:
    predictions: {file: tickets.csv, time: at}
    reference: {start: 2026-03-02, end: 2026-03-09}
    features: {language: categorical}
    labels: {file: reviews.csv, time: at, compare: {team: team}}
