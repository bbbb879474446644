"""One file is held against another, with no config."""
