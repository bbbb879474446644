"""The service around the model: its errors and its latency."""
