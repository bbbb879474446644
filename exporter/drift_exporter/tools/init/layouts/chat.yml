title: a log of chat completions
stage: 3
signature:
  messages:
    - try(messages::json)
    - try(request::json) -> 'messages'
    - try(request::json) -> '$.body.messages'
    - try(request_body::json) -> 'messages'
    - try(body::json) -> 'messages'
    - try(input::json) -> 'messages'
  # The last thing that the user said: as a text, or in parts.
  said: ["list_filter(json_extract({messages}, '$[*]'), lambda turn: (turn ->> 'role') = 'user')[-1]"]
  completion:
    - try(choices::json) -> 0
    - try(response::json) -> '$.choices[0]'
    - try(response::json) -> '$.body.choices[0]'
    - try(response_body::json) -> '$.choices[0]'
    - try(output::json) -> '$.choices[0]'
    - null::json
query: |
  select
    * exclude (said, chosen),
    case json_type(said, 'content')
      when 'ARRAY' then array_to_string(said ->> '$.content[*].text', ' ')
      else said ->> 'content'
    end as question_text,
    chosen ->> '$.message.content' as answer_text,
    chosen ->> 'finish_reason' as answer_finish_reason
  from (
    select
      *,
      {said} as said,
      {completion} as chosen
    from {rows}
  )
texts: [question_text, answer_text]
