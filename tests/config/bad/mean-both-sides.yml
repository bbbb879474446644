monitors:
  tickets:
    predictions: {file: tickets.csv, id: id, time: at}
    reference: {start: 2026-03-02, end: 2026-03-09}
    slo: {mean: {cost: {over: 2, under: 1}}}
