title: SageMaker Data Capture
stage: 1
signature:
  time: ["try_cast(eventMetadata ->> 'inferenceTime' as timestamptz)"]
  # Ground truth names the inferenceId, which a caller may leave out.
  id: ["coalesce(eventMetadata ->> 'inferenceId', eventMetadata ->> 'eventId')"]
  request:
    - case when (captureData ->> '$.endpointInput.encoding') = 'BASE64'
      then try(decode(from_base64(captureData ->> '$.endpointInput.data'))) end
    - captureData ->> '$.endpointInput.data'
  response:
    - case when (captureData ->> '$.endpointOutput.encoding') = 'BASE64'
      then try(decode(from_base64(captureData ->> '$.endpointOutput.data'))) end
    - captureData ->> '$.endpointOutput.data'
    - null::varchar
query: |
  select
    {id} as request_id,
    {time} as predicted_at,
    {request} as body_in,
    {response} as body_out
  from {rows}
keys: {id: request_id, time: predicted_at}
