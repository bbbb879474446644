"""A snapshot as metrics, tables, JSON and HTML."""
