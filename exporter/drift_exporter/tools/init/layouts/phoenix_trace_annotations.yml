table: trace_annotations
signature:
  trace: [trace_rowid]
  annotator: [annotator_kind]
query: |
  select {trace}, created_at, name, score, label
  from trace_annotations
