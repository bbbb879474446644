# 800 tickets a weekday and 100 at weekends. A tenth are reviewed, on Tuesdays and Fridays.
version: 1
database:
  url: ${DATABASE_URL}
monitors:
  help_desk:
    predictions: {table: tickets, id: id, time: created_at, version: prompt_version}
    reference: {start: 2026-03-02, end: 2026-03-16}
    features:
      language: categorical
      message_chars: numeric
    outputs:
      team: categorical
    shares:
      needs_human: needs_human
    labels:
      table: ticket_reviews
      id: ticket_id
      time: reviewed_at
      compare: {team: team}
    slo:
      agreement: 0.90
