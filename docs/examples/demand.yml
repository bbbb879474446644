# Each night a model forecasts the next day's sales of each item in each store. The sales come a day later.
version: 1
database:
  url: ${DATABASE_URL}
monitors:
  demand:
    predictions: {table: forecasts, id: id, time: made_at}
    reference: {start: 2026-03-02, end: 2026-03-30}  # four weeks, to learn how much days differ
    outputs:
      forecast: numeric
    slices: [region]
    labels:
      table: sales
      id: forecast_id
      time: counted_at
      compare: {forecast: units}
    slo:
      wape: 0.35  # the errors may add up to 35% of the sales
      bias: 0.1  # the forecasts may add up to 10% more or less than the sales
