"""`init` guesses a first config from names, types and a sample of rows."""
