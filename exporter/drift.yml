# The demo's help desk: an assistant routes tickets, and agents review about half of them later.
# Its times are short so that the story takes ten minutes. For a real service, start with window: 24h
# and leave refresh, recheck, stale_after, max_delay and expect_every at their defaults.
version: 1
database:
  url: ${DATABASE_URL}
refresh: 2s
recheck: 2m
stale_after: 1m
monitors:
  ticket_assistant:
    predictions:
      table: tickets
      id: id
      time: created_at
      version: prompt_version
      expect_every: 30s
    reference:
      start: 2026-03-02T09:00:00Z
      end: 2026-03-02T09:05:00Z
    window: 48s
    features:
      language: categorical
      product: categorical
      channel: categorical
      message_chars: {type: numeric, min: 1}
      # topic: categorical  # watch this too, and the policy-silent chapter gets its explanation
    outputs:
      team: categorical
      needs_human: categorical
    shares:
      needs_human: needs_human
      no_answer: outcome = 'no_answer'
    score: {column: confidence}
    slices: [language, product]
    labels:
      table: ticket_reviews
      id: ticket_id
      time: reviewed_at
      compare: {team: team, needs_human: needs_human}
      max_delay: 10m
      expect_every: 30s
    service:
      latency: {column: latency_ms, unit: ms}
      error: status >= 500
    slo:
      agreement: 0.90
      success: 0.995
      latency: {under: 2s, objective: 0.95}
