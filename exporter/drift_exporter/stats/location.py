"""The mean and quantiles are taken from binned numbers."""

from collections.abc import Sequence

import numpy as np

from drift_exporter.stats.counts import Counts, Edge, Floats, ratio


def mean(counts: Counts) -> Floats:
    """The weighted mean is exact, from the bins' totals. It is undefined if they overflowed.

    >>> mean(Counts.of([1, 3], total=[2, 18])).item()
    5.0
    """
    with np.errstate(over="ignore", invalid="ignore"):
        average = ratio(counts.total.sum(axis=-1), counts.weight.sum(axis=-1))
    return np.where(np.isfinite(average), average, np.nan)


def quantile(counts: Counts, edges: Sequence[Edge], q: float) -> Floats:
    """A share q of the weight lies under this value.

    Its bin's rows are taken as spread evenly around their mean, as widely as the bin allows. In an open
    tail, or beside an empty bin (the mark of tied values), the answer is the bin's mean.

    >>> quantile(Counts.of([1, 8, 0], total=[0, 56, 0]), [Edge(1), Edge(10)], 0.5).item()
    7.0
    """
    bounds = np.array([-np.inf, *(edge.value for edge in edges), np.inf])
    weight, total = counts.weight[..., : bounds.size - 1], counts.total[..., : bounds.size - 1]
    running = weight.cumsum(axis=-1)
    wanted = q * running[..., -1:]
    index = ((running >= wanted) & (weight > 0)).argmax(axis=-1, keepdims=True)
    around = np.take_along_axis(weight, np.clip(index + np.arange(-1, 2), 0, len(edges)), axis=-1)
    inside = around[..., 1:2]
    low, high = bounds[index], bounds[index + 1]
    smooth = (around > 0).all(axis=-1, keepdims=True) & (index > 0) & (index < len(edges))
    above = ratio(np.take_along_axis(running, index, axis=-1) - wanted, inside)
    with np.errstate(over="ignore", invalid="ignore"):
        centre = np.clip(ratio(np.take_along_axis(total, index, axis=-1), inside), low, high)
        value = centre + np.where(smooth, np.minimum(centre - low, high - centre), 0) * (1 - 2 * above)
    return np.where(np.isfinite(value), value, np.nan)[..., 0]
