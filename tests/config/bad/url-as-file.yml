monitors:
  tickets:
    predictions: {file: "postgresql://app:hunter2@db/app", time: at}
    reference: {start: 2026-03-02, end: 2026-03-09}
    features: {language: categorical}
