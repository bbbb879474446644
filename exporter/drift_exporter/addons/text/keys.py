"""The threshold for a change of words."""

from pydantic import Field

from drift_exporter.addon_list import THRESHOLDS
from drift_exporter.config.thresholds import ThresholdKeys


class TextThresholds(ThresholdKeys):
    for_each_column = True

    vocabulary_shift: float = Field(THRESHOLDS["vocabulary_shift"], gt=0)
    """Distance in words from which a text column is at level 2. Half of it is level 1."""


KEYS = (TextThresholds,)
