"""The cache holds counts by step, and checks them against the rows."""
