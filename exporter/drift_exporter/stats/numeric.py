"""Binned numbers have a mean and quantiles, and two samples of them the KS and Wasserstein distances."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import kolmogorov

from drift_exporter.stats.counts import Counts, Edge, Floats, ratio
from drift_exporter.stats.numeric_bins import NumericBins

KS_MOST_ROWS = 10_000


def mean(counts: Counts) -> Floats:
    """The weighted mean is exact, from the bins' totals. It is undefined if they overflowed.

    >>> mean(Counts.of([1, 3], total=[2, 18])).item()
    5.0
    """
    with np.errstate(over="ignore", invalid="ignore"):
        average = ratio(counts.total.sum(axis=-1), counts.weight.sum(axis=-1))
    return np.where(np.isfinite(average), average, np.nan)


def quantile(counts: Counts, edges: Sequence[Edge], q: float | Floats) -> Floats:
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


class Ks(NamedTuple):
    statistic: Floats
    p_value: Floats


def ks(reference: Counts, current: Counts, edges: Sequence[Edge]) -> Ks:
    """KS is `max |C − R|` over cumulative shares at the edges. Cells past the finite bins are left out.

    The p-value is Kolmogorov's limit at `D (√n + 0.12 + 0.11 / √n)`, after Stephens (1970), with
    `n = n₁ n₂ / (n₁ + n₂)`. A side counts for at most 10,000 rows: past that, bins are too coarse.

    >>> ks(Counts.of([50, 50]), Counts.of([20, 80]), [Edge(0)]).statistic.item()
    0.3
    """
    before, before_size = _cumulative(reference[..., : len(edges) + 1])
    now, now_size = _cumulative(current[..., : len(edges) + 1])
    statistic = np.abs(now - before).max(axis=-1)
    root = np.sqrt(before_size * now_size / (before_size + now_size))
    return Ks(statistic, kolmogorov(statistic * (root + 0.12 + 0.11 / root)))


def _cumulative(counts: Counts) -> tuple[Floats, Floats]:
    """Cumulative shares come with the unweighted rows that would make the least certain one as uncertain."""
    weight, squares = counts.weight.cumsum(axis=-1), counts.squares.cumsum(axis=-1)
    below = ratio(weight, weight[..., -1:])
    noise = (squares * (1 - below) ** 2 + (squares[..., -1:] - squares) * below**2).max(axis=-1)
    per_row = np.where(noise > 0, ratio(noise, (below * (1 - below)).max(axis=-1)), squares[..., -1])
    return below, np.minimum(ratio(weight[..., -1] ** 2, per_row), KS_MOST_ROWS)


def wasserstein(reference: Counts, current: Counts, bins: NumericBins) -> Floats:
    """It is `∫ |C − R| dx` over the cumulative shares (Vallender, 1974), in reference standard deviations.

    Each side's rows in a bin are placed at their mean, so that outliers count in full, however far.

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
