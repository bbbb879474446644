"""The scale of a numeric column's mean, whose values may have heavy tails."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from drift_exporter.indicators.mean import MeanScale, finite
from drift_exporter.indicators.scale import Side, Sums
from drift_exporter.monitor.reference.content import Bins
from drift_exporter.stats.counts import Counts, Floats, ratio
from drift_exporter.stats.means import (
    CAP,
    Moments,
    Shape,
    bin_means,
    cautious_size,
    reach,
    sample_size,
    shape_of,
    tail_deviation,
)
from drift_exporter.stats.numeric import mean
from drift_exporter.stats.wilson import Interval

# The deciles of a normal or an exponential column span about this many mean deviations.
_DECILES_SPAN = 3


def caps(bins: Bins | None, target: float, times: float = CAP) -> tuple[float, float]:
    """Return the limits beyond which a value counts toward a breach as if it were no further out."""
    deciles = [edge.value for edge in getattr(bins, "coarse", ())] or [0.0]
    from_the_median = abs(target - float(np.median(deciles)))
    mean_deviation = float(np.ptp(deciles)) / _DECILES_SPAN
    size = max(from_the_median, mean_deviation) or 1
    return target - times * size, target + times * size


@dataclass
class TailedScale(MeanScale):
    """A mean whose objective takes its bounds from the reference's shape. The reference has fine bins."""

    bins: Bins | None

    @cached_property
    def _reference_bins(self) -> Counts:
        return finite(self.before[0])

    @cached_property
    def usual(self) -> Moments:
        counts = self._reference_bins
        deviation = shape_of(bin_means(counts)[0], counts.weight[0]).deviation if self._knows_shape else 0
        return Moments(mean(counts), np.array([deviation]), sample_size(counts), counts.rows.sum(axis=-1))

    @property
    def _knows_shape(self) -> bool:
        return bool(self._reference_bins.rows.sum() >= self.frame.plan.thresholds.min_reviews)

    def _shape(self, side: Side) -> Shape:
        """Return the shape of the reference's capped values, stretched to have the target as their mean."""
        if not self._knows_shape:
            return Shape(np.nan, 0, 0)
        weight = self._reference_bins.weight[0]
        values = np.clip(bin_means(self._reference_bins)[0], *caps(self.bins, side.target))
        own = shape_of(values, weight)
        best, worst = np.sort(side.sign * values[weight > 0])[[-1, 0]] * side.sign
        deviation = own.deviation * float(np.fmax(1, ratio(side.target - best, own.mean - best)))
        # Values that keep within their range can vary no more than this (Bhatia and Davis, 2000).
        largest_variance = (side.target - best) * (worst - side.target)
        if largest_variance > 0:
            deviation = min(deviation, max(own.deviation, np.sqrt(largest_variance)))
        return Shape(side.target, float(deviation), own.skew)

    def is_of_flags(self, side: Side) -> bool:
        return False

    def has_budget(self, side: Side) -> bool:
        return False

    def _deviation_at(self, side: Side) -> float:
        return self._shape(side).deviation

    def judged(self, sums: Sums, side: Side) -> Interval:
        _, deviation, skew = self._shape(side)
        if not deviation:
            return super().judged(sums, side)
        cells = finite(sums[0])
        low, high = caps(self.bins, side.target)
        weight = cells.weight.sum(axis=-1)
        size = cautious_size(cells)
        capped_above = ratio(np.minimum(cells.total, high * cells.weight).sum(axis=-1), weight)
        capped_below = ratio(np.maximum(cells.total, low * cells.weight).sum(axis=-1), weight)
        lower = capped_above - reach(deviation, skew, size)
        upper = capped_below + reach(deviation, -skew, size)
        return Interval(mean(cells), lower, upper, cells.rows.sum(axis=-1))

    def deviation(self, compliance: Floats, side: Side, windows: Sequence[Sums]) -> Floats:
        """Allow for rare huge values. Hours without one are no recovery from a breach that they made."""
        limits = caps(self.bins, side.target)
        tails = np.fmax.reduce([tail_deviation(finite(sums[0]), *limits) for sums in windows])
        scaled: Floats = tails / abs(self.room(side))
        return np.fmax(super().deviation(compliance, side, windows), scaled)
