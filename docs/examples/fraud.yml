# 0.3% of payments are fraud, and only chargebacks are recorded, 30 to 60 days later.
version: 1
database:
  url: ${DATABASE_URL}
monitors:
  fraud:
    predictions: {table: payments, id: id, time: scored_at}
    reference: {start: 2026-03-02, end: 2026-03-09}
    features:
      amount: {type: numeric, sql: "features->>'amount'"}
      country: {type: categorical, sql: "features->>'country'"}
    shares:
      flagged: flagged  # notices a model that stops flagging, two months before any label does
    labels:
      table: chargebacks
      id: payment_id
      time: received_at
      compare: {flagged: {sql: "true"}}  # every row of this table means fraud
      absent: {value: false, after: 60d}
      expect_every: 3d
    slo:
      recall: 0.70
