"""These modules count and sample rows in SQL."""
