"""The threshold for concept drift."""

from drift_exporter.addon_list import THRESHOLDS
from drift_exporter.config.thresholds import ThresholdKeys
from drift_exporter.config.values import Share


class ConceptThresholds(ThresholdKeys):
    for_each_column = True

    concept_shift: Share = THRESHOLDS["concept_shift"]
    """Share of reviews whose answer must have changed for concept drift."""


KEYS = (ConceptThresholds,)
