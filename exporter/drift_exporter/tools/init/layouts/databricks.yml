title: a Databricks inference table
stage: 1
signature:
  id: [databricks_request_id, request_id]
  time: [timestamp_ms, request_time, event_time]
  latency: [execution_time_ms, execution_duration_ms, latency_ms]
  # Other logs have columns of the names above, but not this one.
  sampling: [sampling_fraction]
  status: [status_code]
  request: ["request::varchar"]
  response: ["response::varchar"]
  client_id: [client_request_id, "null::varchar"]
  version:
    - "try(request_metadata::json) ->> 'model_version'"
    - served_entity_id
    - destination_model
    - null::varchar
query: |
  select
    {id} as request_id,
    {client_id} as client_request_id,
    {time} as predicted_at,
    {version} as model_version,
    {latency} as latency_ms,
    {status} as status_code,
    {request} as body_in,
    case when {status} < 400 then {response} end as body_out
  from {rows}
keys: {id: request_id, time: predicted_at}
service:
  latency: {column: latency_ms, unit: ms}
  error: status_code >= 500
