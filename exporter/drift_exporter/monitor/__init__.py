"""A reference, windows and statistics, giving one immutable snapshot of findings."""
