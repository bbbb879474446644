# What is said of any span counts for its trace.
table: span_annotations
signature:
  span: [span_rowid]
  annotator: [annotator_kind]
query: |
  select spans.trace_rowid, said.created_at, said.name, said.score, said.label
  from span_annotations said join spans on spans.id = said.{span}
