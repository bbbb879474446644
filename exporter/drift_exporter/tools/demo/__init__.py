"""The demo simulates a help desk."""
