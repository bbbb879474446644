# A value is JSON. One that was overridden is no longer valid.
table: assessments
signature:
  kind: [assessment_type]
  time: [created_timestamp]
query: |
  select trace_id, {time}, name,
    case when value in ('true', '"yes"') then '1' when value in ('false', '"no"') then '0' else value end as score
  from assessments where {kind} = 'feedback' and valid and value <> 'null'
