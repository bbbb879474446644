"""These modules join labels to their predictions."""
