"""A regression's error as its inputs predict it, before any label."""
