# The model answers with a probability alone, while labels name a class.
stage: 3
signature:
  unpacked: ["case when input is not null then request_id end"]
  number:
    - try_cast(output ->> '$' as double)
    - case when len(json_keys(output)) = 1 then try_cast(output ->> json_keys(output)[1] as double) end
  fraction: ["case when {number} > 0 and {number} < 1 then true end"]
query: |
  select
    * exclude (output),
    {number} as probability,
    probability >= 0.5 as prediction  -- Put the threshold that you use here.
  from {rows}
