title: SageMaker's ground truth
stage: 1
signature:
  id: ["eventMetadata ->> 'eventId'"]
  lines: ["string_split(trim(groundTruthData ->> 'data', chr(10) || chr(13)), chr(10))"]
query: |
  select
    ({id}) || if(len(lines) > 1, '#' || generate_subscripts(lines, 1), '') as request_id,
    -- A record has no time, but its folder names an hour.
    coalesce(
      try_strptime(regexp_extract(filename, '\d{4}/\d\d/\d\d/\d\d'), '%Y/%m/%d/%H') + interval 1 hour,
      last_modified
    ) as labelled_at,
    trim(unnest(lines), chr(13)) as label
  from (select *, {lines} as lines from {rows})
