"""These modules do the work of `check`, `compare` and `sample`."""
