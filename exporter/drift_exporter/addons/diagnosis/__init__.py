"""Why agreement moved, and whether retraining may help."""
