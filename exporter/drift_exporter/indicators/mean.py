"""The scale of a mean whose values are bounded, so that a window's own deviation can be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from drift_exporter.indicators.scale import Contrast, Scale, Side, Sums
from drift_exporter.stats.counts import Counts, Floats
from drift_exporter.stats.means import Moments, bounded
from drift_exporter.stats.wilson import Interval

# Without a reference, values are taken to vary by this share of the target.
_ASSUMED_DEVIATION = 0.25


def finite(numbers: Counts) -> Counts:
    """Leave out the last two cells of a `Numbers`, which hold the missing and the unreadable."""
    return numbers[..., :-2]


@dataclass
class MeanScale(Scale):
    """The mean of a number. Its two dimensions sum the values and their squares."""

    def moments(self, sums: Sums) -> Moments:
        return Moments.of(finite(sums[0]), finite(sums[1]))

    @cached_property
    def usual(self) -> Moments:
        """The reference's moments."""
        return self.moments(self.before)

    @cached_property
    def reference(self) -> Interval:
        return bounded(self.usual, self.usual)

    def estimate(self, sums: Sums) -> Interval:
        return bounded(self.moments(sums), self.usual)

    def judged(self, sums: Sums, side: Side) -> Interval:
        return bounded(self.moments(sums), self.usual, self._deviation_at(side))

    def contrast(self, first: Sums, second: Sums) -> Contrast:
        return Contrast.of_means(self.moments(first), self.moments(second))

    def is_of_flags(self, side: Side) -> bool:
        """Values are taken to be 0 or 1 if the reference allows, as the target then tells their spread."""
        return 0 < side.target < 1 and bool(self.usual.are_flags[0] or self.usual.rows[0] < 2)

    def _deviation_at(self, side: Side) -> float:
        """Return how much values would vary if their mean were at the target, or 0 if that is not known."""
        if self.is_of_flags(side):
            return float(np.sqrt(side.target * (1 - side.target)))
        return float(np.nan_to_num(self.usual.deviation[0]))

    def room(self, side: Side) -> float:
        if self.is_of_flags(side):
            perfect = 1 if side.sign > 0 else 0
            return perfect - side.target
        return side.sign * (self._deviation_at(side) or _ASSUMED_DEVIATION * abs(side.target) or 1)

    def deviation(self, compliance: Floats, side: Side, windows: Sequence[Sums]) -> Floats:
        return np.full(compliance.shape, self._deviation_at(side) / abs(self.room(side)) or 1)

    def has_budget(self, side: Side) -> bool:
        return self.is_of_flags(side) and bool(self.usual.are_flags[0])
