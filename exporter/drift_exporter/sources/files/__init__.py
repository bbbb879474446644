"""These modules read files as tables."""
