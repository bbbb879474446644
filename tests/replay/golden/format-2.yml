# format-2.json was frozen from this config by the release at commit 0011e80, on the rows of
# `golden_desk(7, seed=0)`. Every later release must open it, so never write it again.
monitors:
  desk:
    predictions: {file: tickets.parquet, id: id, time: at, version: version}
    reference: {profile: format-2.json}
    features:
      question: text
      transcript: text
      words: numeric
      minutes: numeric
      backlog: numeric
      store: categorical
      channel: categorical
    outputs:
      team: categorical
      cost: numeric
    shares:
      refused: refused
    slices: [channel]
    score:
      classes: {billing: p_billing, technical: p_technical, urgent: p_urgent}
    labels:
      file: reviews.parquet
      id: id
      time: at
      compare: {team: team, cost: {label: cost, within: 50}}
    estimate_error: true
    ratings:
      thumbs: {file: ratings.parquet, id: id, time: at, value: thumbs_up}
      judge: {file: ratings.parquet, id: id, time: at, value: stars}
    service:
      error: status >= 500
    slo:
      agreement: 0.7
      mae: 3
      recall: {urgent: 0.6}
      success: 0.95
      mean:
        judge: {over: 3.5}
