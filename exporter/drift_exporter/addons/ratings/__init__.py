"""Verdicts that are compared with nothing, such as thumbs or a judge's score."""
