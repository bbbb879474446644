"""A simulated help desk."""
