"""What `init` does: a first config, guessed from names, types and a sample of rows."""
