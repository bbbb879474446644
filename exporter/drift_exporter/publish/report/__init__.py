"""Findings for people. One model is built from counts; text, JSON and HTML all render it."""
