# One batch of scores a week, sometimes a day late. Each score's outcome is known 30 days later.
version: 1
database:
  url: ${DATABASE_URL}
monitors:
  churn:
    predictions: {table: churn_scores, id: customer_id, time: scored_at, expect_every: 9d}
    reference: {file: training.parquet}
    window: 6d  # shorter than the gap between batches, so it extends back to the latest one
    features:
      tenure_months: numeric
      plan: categorical
    labels:
      table: churn_outcomes
      id: customer_id
      time: known_at
      compare: {will_churn: churned}
      horizon: 30d  # customers are scored again meanwhile, so the id alone does not name the score
      expect_every: 9d
    slo:
      agreement: 0.80
