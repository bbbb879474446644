"""The first Wasserstein distance measures how far the values have moved."""

import numpy as np

from drift_exporter.stats.counts import Counts, Floats, ratio
from drift_exporter.stats.numeric_bins import NumericBins


def wasserstein(reference: Counts, current: Counts, bins: NumericBins) -> Floats:
    """It is `∫ |C − R| dx` over the cumulative shares (Vallender, 1974), in reference standard deviations.

    Each side's rows in a bin are placed at their mean, so that outliers count in full, however far.

    >>> from drift_exporter.stats.counts import Edge
    >>> bins = NumericBins((Edge(1),), (), spread=2)
    >>> wasserstein(Counts.of([4, 0], total=[0, 0]), Counts.of([0, 4], total=[0, 24]), bins).item()
    3.0
    """
    bounds = np.array([-np.inf, *(edge.value for edge in bins.edges), np.inf])
    with np.errstate(over="ignore", invalid="ignore"):
        (before, before_at), (now, now_at) = _points(reference, bounds), _points(current, bounds)
        first, second = np.minimum(before_at, now_at), np.maximum(before_at, now_at)
        inside = np.where(
            now_at < before_at, now[..., 1:] - before[..., :-1], now[..., :-1] - before[..., 1:]
        )
        area = (np.abs(inside) * (second - first)).sum(axis=-1)
        area += (np.abs(now - before)[..., 1:-1] * (first[..., 1:] - second[..., :-1])).sum(axis=-1)
        distance = ratio(area, bins.spread)
    return np.where(np.isfinite(distance), distance, np.nan)


def _points(counts: Counts, bounds: Floats) -> tuple[Floats, Floats]:
    """Each bound has its cumulative share, and each bin its mean (any point in it, if it is empty)."""
    weight, total = counts.weight[..., : bounds.size - 1], counts.total[..., : bounds.size - 1]
    running = np.concatenate([0 * weight[..., :1], weight], axis=-1).cumsum(axis=-1)
    means = np.clip(total / np.where(weight > 0, weight, 1), bounds[:-1], bounds[1:])
    return ratio(running, running[..., -1:]), means
