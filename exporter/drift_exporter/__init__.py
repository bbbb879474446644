"""This Prometheus exporter tells changed inputs from a model that is wrong."""

__version__ = "0.2.0"
