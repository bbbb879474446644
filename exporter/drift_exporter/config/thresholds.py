"""The thresholds, with their defaults."""

from typing import ClassVar, Self

from pydantic import Field

from drift_exporter.addon_list import THRESHOLDS
from drift_exporter.config.extension import Extensible, Keys
from drift_exporter.config.values import Share


class Thresholds(Extensible):
    place = "thresholds."

    psi_small: float = Field(0.1, gt=0)
    """PSI from which a column is at level 1."""
    psi_large: float = Field(0.2, gt=0)
    """PSI from which a column is at level 2."""
    p_value: Share = 0.01
    """A change counts only under this p-value, after Holm's correction."""
    confidence: float = Field(0.95, ge=0.5, lt=1)
    """Of every Wilson interval, on panels and in pages alike."""
    min_rows: int = Field(500, ge=1)
    """Rows that a window needs for drift scores."""
    min_reviews: int = Field(30, ge=1)
    """Reviews, or other events, that a window needs to count toward an SLO."""
    persist: int = Field(3, ge=1, le=200)
    """Step ends in a row before an investigate finding."""
    min_importance: float = Field(0.05, ge=0, le=1)
    """Features less important than this share of the most important one open no investigation."""
    share_shift: Share = 0.05
    """A share has shifted when it is this far from the reference's."""
    share_factor: float = Field(2, gt=1)
    """A share has also shifted when it is this many times larger or smaller."""
    bad_values: Share = 0.1
    """Rise in the missing, invalid, out-of-range or unseen share."""
    agreement_drop: Share = 0.04
    """Fall in agreement that makes moved labels or a detector's event matter; less near the objective."""

    @property
    def every(self) -> dict[str, float]:
        """Each threshold by its name, with those of add-ons."""
        return THRESHOLDS | dict(self)

    def __getitem__(self, name: str) -> float:
        """Return an add-on's threshold."""
        return float(self.stated_for_addons.get(name, THRESHOLDS[name]))

    def overridden_by(self, nearer: "Thresholds") -> Self:
        return self.model_copy(update=nearer.model_dump(exclude_unset=True))


class ThresholdKeys(Keys):
    """An add-on's thresholds. Their defaults are in the list of add-ons."""

    section = Thresholds
    for_each_column: ClassVar[bool] = False
    """A column may state its own."""
