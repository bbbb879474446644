"""The only code that knows SQL: requests in, counts out."""
