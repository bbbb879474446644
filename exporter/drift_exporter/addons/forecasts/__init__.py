"""A forecast's errors as shares of what happened: its WAPE and its bias."""
