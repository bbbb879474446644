"""With `{version}` in its path, each version of a model has a reference of its own."""
