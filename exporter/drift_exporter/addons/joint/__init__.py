"""Columns that no longer go together."""
