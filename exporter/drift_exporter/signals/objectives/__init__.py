"""This signal holds estimates to their targets, and is the only one that pages."""
