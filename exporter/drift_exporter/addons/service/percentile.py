"""The scale of a percentile of latency. It is no mean, so its bounds are of ranks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from drift_exporter.indicators.mean import finite
from drift_exporter.indicators.scale import Contrast, Scale, Sums
from drift_exporter.monitor.wording import formats
from drift_exporter.stats.counts import Counts, Edge
from drift_exporter.stats.fisher import p_higher
from drift_exporter.stats.means import reach, sample_size
from drift_exporter.stats.numeric import quantile
from drift_exporter.stats.wilson import Interval


@dataclass
class PercentileScale(Scale):
    """The seconds that a share of the requests stayed under."""

    share: float
    edges: Sequence[Edge]
    unit_seconds: float

    def estimate(self, sums: Sums) -> Interval:
        bins = finite(sums[0])
        margin = reach(np.sqrt(self.share * (1 - self.share)), 0, sample_size(bins))
        ranks = np.clip(np.nan_to_num([self.share + sign * margin for sign in (0, -1, 1)]), 0, 1)
        value, lower, upper = (
            quantile(bins, self.edges, rank[:, None]) * self.unit_seconds for rank in ranks
        )
        return Interval(value, lower, upper, bins.rows.sum(axis=-1))

    def contrast(self, first: Sums, second: Sums) -> Contrast:
        """Compare the shares of requests that are slower than the first rows' percentile."""
        shares = finite(first[0]).shares
        is_slow = shares.cumsum(axis=-1) - shares >= self.share
        before, now = (
            Counts(np.stack([bins * ~is_slow, bins * is_slow], axis=-1).sum(axis=-2))
            for bins in (finite(first[0]).sums, finite(second[0]).sums)
        )
        least_change = (self.frame.plan.thresholds["latency_factor"] - 1) * self.estimate(first).value
        return Contrast(p_higher(now, before), p_higher(before, now), least_change)

    def spell(self, value: float | None) -> str:
        return formats.UNDEFINED if value is None or np.isnan(value) else formats.roughly(value)
