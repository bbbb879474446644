# A serving platform's layout leaves the bodies of a request and its response. Each option lists a body's rows.
stage: 2
signature:
  inputs:
    - try((body_in -> 'dataframe_records')::json[])
    - |-
      try(list_transform((body_in -> '$.dataframe_split.data')::json[][],
        lambda cells: to_json(map((body_in -> '$.dataframe_split.columns')::varchar[], cells))))
    - try((body_in -> 'instances')::json[])
    - try((body_in -> 'inputs')::json[])
    # A list for each column.
    - |-
      try(list_transform(range(len(map_values((body_in -> 'inputs')::map(varchar, json[]))[1])),
        lambda n: to_json(map(json_keys(body_in, 'inputs'),
        list_transform(json_extract(body_in, '$.inputs.*'), lambda cells: cells -> n)))))
    - try(case when json_type(body_in, '$.data[0]') in ('ARRAY', 'OBJECT') then (body_in -> 'data')::json[] end)
    - try(case when json_type(body_in, '$[0]') in ('ARRAY', 'OBJECT') then body_in::json::json[] end)
    - try(case when body_in is not null then [body_in::json] end)
    # JSON Lines.
    - "try(list_transform(regexp_extract_all(body_in, '[^\\r\\n]+'), lambda line: line::json))"
    # CSV with quotes, and without.
    - |-
      case when contains(body_in, '"') then list_transform(regexp_extract_all(body_in, '[^\r\n]+'),
        lambda line: to_json(list_transform(regexp_extract_all(line || ',', ' *("(?:[^"]|"")*"|[^,]*),', 1),
        lambda cell: trim(cell, '"')))) end
    - |-
      list_transform(regexp_extract_all(body_in, '[^\r\n]+'),
        lambda line: to_json(regexp_split_to_array(line, ' *, *')))
  outputs:
    - try((body_out -> 'predictions')::json[])
    - try((body_out -> 'outputs')::json[])
    - try(case when json_type(body_out) = 'ARRAY' then body_out::json::json[] end)
    - try(case when json_type(body_out) = 'OBJECT' then [body_out::json] end)
    # JSON Lines.
    - |-
      try(case when starts_with(body_out, '{') then
        list_transform(regexp_extract_all(body_out, '[^\r\n]+'), lambda line: line::json) end)
    # CSV with several values in each of several lines, and any other.
    - |-
      case when regexp_matches(body_out, ',.*\n.') then list_transform(regexp_extract_all(body_out, '[^\r\n]+'),
        lambda line: to_json(regexp_split_to_array(line, ' *, *'))) end
    - "list_transform(regexp_extract_all(body_out, '[^,\\r\\n]+'), lambda cell: to_json(trim(cell, ' \"')))"
    - null::json[]
query: |
  -- A request may hold several predictions. One in another shape counts as missing values.
  select
    * exclude (request_id, body_in, body_out, inputs, outputs),
    request_id || if(len(inputs) > 1, '#' || generate_subscripts(inputs, 1), '') as request_id,
    unnest(inputs) as input,
    unnest(if(len(outputs) > len(inputs), [to_json(outputs)], outputs)) as output
  from (
    select
      *,
      coalesce(nullif({inputs}, []), [null]) as inputs,
      {outputs} as outputs
    from {rows}
  )
