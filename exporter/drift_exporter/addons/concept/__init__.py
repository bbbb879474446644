"""Right answers that have changed for the same kind of input."""
