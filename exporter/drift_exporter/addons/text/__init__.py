"""Columns of free text: their length and their words."""
