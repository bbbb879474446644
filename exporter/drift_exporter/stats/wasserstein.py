"""The first Wasserstein distance."""

import numpy as np

from drift_exporter.stats.counts import Counts, Floats, ratio
from drift_exporter.stats.numeric_bins import NumericBins


def wasserstein(reference: Counts, current: Counts, bins: NumericBins) -> Floats:
    """`∫ |C − R| dx` over the cumulative shares (Vallender, 1974), in reference standard deviations.

    The integral of a cumulative share up to an edge e is the mean of `max(e − x, 0)`, which the bins'
    totals give exactly, however far the outliers. Only a crossing of C and R inside a bin is missed.

    >>> from drift_exporter.stats.counts import Edge
    >>> bins = NumericBins((Edge(1),), (), spread=2)
    >>> wasserstein(Counts.of([4, 0], total=[0, 0]), Counts.of([0, 4], total=[0, 24]), bins).item()
    3.0
    """
    ends = np.array([*(edge.value for edge in bins.edges), 0.0])  # Past the last edge, C − R is 0.
    with np.errstate(over="ignore", invalid="ignore"):
        before, before_total = _cumulative(reference[..., : ends.size])
        now, now_total = _cumulative(current[..., : ends.size])
        area = ends * (now - before) - (now_total - before_total)
        between = np.abs(area[..., 0]) + np.abs(area[..., 1:] - area[..., :-1]).sum(axis=-1)
        distance = ratio(between, bins.spread)
    return np.where(np.isfinite(distance), distance, np.nan)


def _cumulative(counts: Counts) -> tuple[Floats, Floats]:
    weight = counts.weight.cumsum(axis=-1)
    whole = np.where(weight[..., -1:] > 0, weight[..., -1:], np.nan)
    return weight / whole, counts.total.cumsum(axis=-1) / whole
