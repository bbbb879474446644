"""The scale of a share of events, with Wilson's bounds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from drift_exporter.indicators.scale import Contrast, Scale, Side, Sums
from drift_exporter.monitor.wording import formats
from drift_exporter.stats.counts import Counts, Floats
from drift_exporter.stats.fisher import p_higher
from drift_exporter.stats.slo import share_deviation
from drift_exporter.stats.wilson import Interval

# Bad events matter from this rise, if they have also doubled.
_LEAST_RISE = 0.01
# Three digits would show a share over this as 100%.
_NEARLY_ALL = 0.99


@dataclass
class ShareScale(Scale):
    """The share of events that are a yes."""

    outcomes: Sequence[int]
    """Each cell of its one dimension is a no (0), a yes (1) or no event (-1)."""
    target: float | None = None
    """A target near 100% needs more digits."""

    is_percentage = True

    def events(self, sums: Sums) -> Counts:
        return sums[0].merged(np.array(self.outcomes))

    def estimate(self, sums: Sums) -> Interval:
        return self.frame.interval(self.events(sums))

    def contrast(self, first: Sums, second: Sums) -> Contrast:
        before = self.events(first)
        now = self.events(second)
        least_change = np.clip(before.shares[:, 0], _LEAST_RISE, self.frame.plan.thresholds.share_shift)
        return Contrast(p_higher(now, before), p_higher(before, now), least_change)

    def room(self, side: Side) -> float:
        perfect = 1 if side.sign > 0 else 0
        return perfect - side.target

    def deviation(self, compliance: Floats, side: Side, windows: Sequence[Sums]) -> Floats:
        room = abs(self.room(side))
        return share_deviation(1 - room * (1 - compliance)) / room

    def has_budget(self, side: Side) -> bool:
        return True

    def spell(self, value: float | None) -> str:
        if value is None or np.isnan(value):
            return formats.UNDEFINED
        return formats.brief_percent(value, 5 if (self.target or 0) > _NEARLY_ALL else 3)

    @property
    def standard_errors(self) -> float:
        return float(ndtri((1 + self.frame.plan.thresholds.confidence) / 2))

    @property
    def certainty(self) -> str:
        return f"{formats.brief_percent(self.frame.plan.thresholds.confidence)} confidence"
