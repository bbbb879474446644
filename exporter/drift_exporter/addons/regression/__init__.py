"""The size of a regression's errors."""
