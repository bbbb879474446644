"""How well a model's score separates cases, and the agreement that it predicts."""
