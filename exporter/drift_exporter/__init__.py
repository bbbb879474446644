"""This Prometheus exporter tells changed inputs from a model that is wrong."""

from drift_exporter.api import Comparison, compare
from drift_exporter.errors import DriftError, InputError

__all__ = ["Comparison", "DriftError", "InputError", "__version__", "compare"]
__version__ = "0.2.0"
