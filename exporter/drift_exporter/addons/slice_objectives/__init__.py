"""With `slo.by`, the objectives also hold for each named value of some slices."""
