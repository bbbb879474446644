"""Columns of vectors."""
