title: Phoenix's traces
table: spans
signature:
  trace: [trace_rowid]
  question:
    - json_extract(attributes, '$.input.value')
    - "attributes #>> '{input,value}'"
  answer:
    - json_extract(attributes, '$.output.value')
    - "attributes #>> '{output,value}'"
    - "null"
  milliseconds:
    - round((julianday(spans.end_time) - julianday(spans.start_time)) * 86400000)
    - extract(epoch from spans.end_time - spans.start_time) * 1000
  tokens: [cumulative_llm_token_count_prompt]
query: |
  select
    {trace},
    spans.start_time,
    projects.name as project,
    {question} as input,
    {answer} as output,
    {tokens} as input_tokens,
    cumulative_llm_token_count_completion as output_tokens,
    {milliseconds} as latency_ms,
    status_code
  from spans
  join traces on traces.id = spans.trace_rowid
  join projects on projects.id = traces.project_rowid
  where parent_id is null  -- For one project, add: and projects.name = '...'
keys: {id: trace_rowid, time: start_time}
texts: [input, output]
slices: [project]
service:
  latency: {column: latency_ms, unit: ms}
  error: status_code = 'ERROR'
