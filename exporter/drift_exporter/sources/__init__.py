"""Only this package knows SQL. Requests go in, and counts come out."""
