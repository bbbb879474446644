"""Objectives on the mean of a numeric column."""
