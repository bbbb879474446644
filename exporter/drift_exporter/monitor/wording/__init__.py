"""These modules spell numbers, names and findings for people."""
