# A recommender shows ten items. When a visit ends, a row says which were shown, in order, and which were clicked.
# The SQL is PostgreSQL's, and `shown` and `clicked` are arrays.
version: 1
database:
  url: ${DATABASE_URL}
monitors:
  recommender:
    predictions: {table: recommendations, id: id, time: shown_at}
    reference: {start: 2026-03-02, end: 2026-03-09}
    features:
      device: categorical
    ratings:
      hit_rate:
        table: visits
        id: recommendation_id
        time: ended_at
        sql: shown && clicked
      ndcg:
        table: visits
        id: recommendation_id
        time: ended_at
        # The gain of the clicked items where they stood, over their gain had they come first.
        sql: >-
          coalesce(
            (select sum(1 / ln(rank + 1)) from unnest(shown) with ordinality as list(item, rank) where item = any(clicked))
            / (select sum(1 / ln(rank + 1)) from generate_series(1, least(10, cardinality(clicked))) as rank),
            0)
    slo:
      mean:
        hit_rate: {over: 0.3}
        ndcg: {over: 0.2}
