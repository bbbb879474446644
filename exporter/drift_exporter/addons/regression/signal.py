"""The signals about a regression's errors."""

from drift_exporter.addons.regression.errors import Errors
from drift_exporter.addons.regression.growth import ErrorGrowth

SIGNALS = (Errors, ErrorGrowth)
