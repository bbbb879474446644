"""Two versions that serve at once are held against each other."""
