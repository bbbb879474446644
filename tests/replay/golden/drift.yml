# The profiles here were frozen from this config, one of them by the release at commit 31848ea.
# Every later release must open them, so never write them again.
monitors:
  shop:
    predictions: {file: predictions.parquet, id: id, time: at, version: version, weight: weight}
    reference: {profile: format-1.json}
    timezone: Europe/Paris
    seasons:
      night: {hours: [0, 1, 2, 3, 4, 5]}
    features:
      x0: {type: numeric, min: -3, max: 3}
      region: categorical
      vector: {type: embedding, sql: "[x1, x2]"}
    outputs:
      answer: categorical
    shares:
      flagged: answer = 1
    score: {column: confidence, positive: 1}
    slices: [region]
    labels:
      file: labels.parquet
      id: id
      time: at
      compare: {answer: answer, price: {sql: 2 + answer, within: 1.5}}
    slo: {agreement: 0.9}
