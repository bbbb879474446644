title: MLflow's traces
table: trace_info
signature:
  time: [timestamp_ms]
  # Before MLflow 3, only a trace's metadata had these.
  question:
    - request_preview
    - >-
      (select said.value from trace_request_metadata said
      where said.request_id = trace_info.request_id and said.key = 'mlflow.traceInputs')
  answer:
    - response_preview
    - >-
      (select said.value from trace_request_metadata said
      where said.request_id = trace_info.request_id and said.key = 'mlflow.traceOutputs')
    - "null"
  input_tokens: [input_tokens, "null"]
  output_tokens: [output_tokens, "null"]
query: |
  select
    request_id as trace_id,
    {time},
    experiments.name as experiment,
    {question} as input,
    {answer} as output,
    {input_tokens} as input_tokens,
    {output_tokens} as output_tokens,
    execution_time_ms as latency_ms,
    status
  from trace_info
  join experiments on experiments.experiment_id = trace_info.experiment_id
  where status <> 'IN_PROGRESS'  -- For one experiment, add: and experiments.name = '...'
keys: {id: trace_id, time: timestamp_ms}
texts: [input, output]
slices: [experiment]
service:
  latency: {column: latency_ms, unit: ms}
  error: status = 'ERROR'
