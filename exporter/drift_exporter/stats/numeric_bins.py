"""Bin edges for numbers are chosen from a sample of the reference."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from drift_exporter.stats.counts import Edge, Floats, Integers

QUARTILES = np.arange(1, 4) / 4
DECILES = np.arange(1, 10) / 10
PERCENTILES = np.arange(1, 100) / 100
# Most of a heavy tail's Wasserstein distance, and most of a rare class, lie past the last percentile.
TAIL = np.array([0.0003, 0.001, 0.003, 0.006])
SCORE_TAIL = np.array([0.0006, 0.0015, 0.002, 0.004, 0.005, 0.008, 0.015])
# For scores that move away from the reference: in its standard deviations, and in log-odds.
SCORE_REACH = np.arange(-24, 25) / 3
LOG_ODDS = np.arange(-24, 25) / 2


@dataclass(frozen=True)
class NumericBins:
    """Fine bins nest in decile bins, and come with the reference's standard deviation."""

    edges: tuple[Edge, ...]
    coarse: tuple[Edge, ...]
    spread: float

    @cached_property
    def groups(self) -> Integers:
        """Each fine bin maps to its coarse bin; the missing and the invalid follow, and share the last."""
        coarse = set(self.coarse)
        return np.cumsum([0, *(edge in coarse for edge in self.edges), 1, 0], dtype=np.int64)

    def lenient(self, limits: Iterable[float | None] = ()) -> dict[Edge, Edge]:
        """The edges at a tied value or a limit move out to take in its roundings to and from four bytes.

        >>> bins = numeric_bins(np.full(50, 0.1))
        >>> low, high = bins.lenient().values()
        >>> low.value < 0.1 < float(np.float32(0.1)) < high.value
        True
        """
        values = np.array([edge.value for edge in self.edges], float)
        with np.errstate(over="ignore", invalid="ignore"):
            single = values.astype(np.float32)
            reach = np.spacing(abs(single)) * np.float64(0.51)
            chosen = np.isin(
                values, [*values[1:][np.diff(values) == 0], *(x for x in limits if x is not None)]
            )
            # Where four bytes would lose what tells the values apart, the column never went through them.
            chosen &= (values % 1 > 0) & (reach < 1e-3 * (self.spread or np.inf))
            if not chosen.any():
                return dict(zip(self.edges, self.edges, strict=True))
            above = np.array([edge.above for edge in self.edges])
            moved = np.where(chosen, single + np.where(above, reach, -reach), values)
        pairs = map(Edge, moved.tolist(), above.tolist())
        return dict(zip(self.edges, sorted(pairs), strict=True))


def numeric_bins(sample: Floats, minimum: float | None = None, maximum: float | None = None) -> NumericBins:
    """The bins are deciles, with percentiles inside. An edge that repeats gets a bin for that value alone.

    >>> numeric_bins(np.full(50, 7.0)).coarse
    (Edge(value=7.0, above=False), Edge(value=7.0, above=True))
    """
    finite = np.sort(sample[np.isfinite(sample)])
    fine = set() if minimum is None else {Edge(float(minimum))}
    if maximum is not None:
        fine.add(Edge(float(maximum), above=True))
    if not finite.size:
        return NumericBins(tuple(sorted(fine)), (), 0.0)

    firsts = np.flatnonzero(np.append(True, finite[1:] != finite[:-1]))
    values, rows = finite[firsts], np.diff(firsts, append=finite.size)
    coarse = _quantile_edges(finite, DECILES)
    if values.size > 1 and rows.max() > finite.size / 2:
        coarse |= _quantile_edges(finite[finite != values[rows.argmax()]], QUARTILES)
    fine |= coarse | _quantile_edges(finite, np.concatenate([TAIL, PERCENTILES, 1 - TAIL]))
    fine |= _alone(values[rows > finite.size / 100])
    fine |= {Edge(float(values[0]) + 0.0), Edge(float(values[-1]) + 0.0, above=True)}
    unit = _unit(finite)
    spread = float(np.std(finite / unit)) * unit if values.size > 1 else 0.0
    if spread:
        fine |= _gap_edges(finite, fine, spread, unit)
    return NumericBins(tuple(sorted(fine)), tuple(sorted(coarse)), spread)


def score_bins(sample: Floats) -> NumericBins:
    """A score gets more edges in and beyond the tails, where rare classes and shifted scores fall.

    >>> Edge(0.5) in score_bins(np.linspace(0, 0.01, 1000)).edges
    True
    """
    bins = numeric_bins(sample)
    finite = np.sort(sample[np.isfinite(sample)])
    extra = DECILES  # The calibration error's bins.
    if finite.size:
        grid = _score_grid(finite)
        low, high = _quantiles(finite, DECILES[[0, -1]])
        outside = grid[np.isfinite(grid) & ((grid < low) | (grid > high))]
        extra = np.concatenate([extra, outside, _quantiles(finite, np.append(SCORE_TAIL, 1 - SCORE_TAIL))])
    else:
        extra = np.append(extra, expit(np.arange(-96, 97) / 8))
    # A probability may turn into a percentage or a logit, and still rank as well.
    scales = np.array([edge.value for edge in log_edges(0.1, 1000, 10)])
    beyond = [scale for scale in (*scales, *-scales[scales < 30]) if not extra.min() <= scale <= extra.max()]
    return replace(bins, edges=tuple(sorted({*bins.edges, *map(Edge, np.append(extra, beyond).tolist())})))


def log_edges(smallest: float, largest: float, per_decade: int) -> tuple[Edge, ...]:
    """Edges grow in equal ratios, from `smallest` until `largest` is reached.

    >>> [edge.value for edge in log_edges(1, 100, 2)]
    [1.0, 3.162, 10.0, 31.62, 100.0]
    """
    steps = math.ceil(round(math.log10(largest / smallest) * per_decade, 9))
    return tuple(Edge(float(f"{smallest * 10 ** (step / per_decade):.4g}")) for step in range(steps + 1))


def _gap_edges(ordered: Floats, edges: set[Edge], spread: float, unit: float) -> set[Edge]:
    """Wide bins, as between tied values, are cut where Wasserstein would lose track of moved rows.

    A bin may be a tenth of a standard deviation wide at the median, and wider toward the tails.
    """
    points = np.unique(np.clip([edge.value for edge in edges], ordered[0], ordered[-1]))
    below = np.searchsorted(ordered, points[:-1], side="right") / ordered.size
    points = points / unit
    pieces = np.ceil(np.diff(points) / (spread / unit) * 10 * np.sqrt(2 * np.minimum(below, 1 - below)))
    return {
        Edge(cut * unit + 0.0)
        for at in np.flatnonzero(pieces > 1)
        for cut in np.linspace(points[at], points[at + 1], int(pieces[at]) + 1)[1:-1].tolist()
    }


def _score_grid(finite: Floats) -> Floats:
    """The grid takes even steps around the scores, on the scale that they move along."""

    def around(values: Floats) -> Floats:
        steps: Floats = values.mean() + values.std() * SCORE_REACH
        return steps

    with np.errstate(over="ignore", invalid="ignore"):
        if finite.min() >= 0 and finite.max() <= 1:
            grid: Floats = expit(np.append(LOG_ODDS, around(logit(np.clip(finite, 1e-9, 1 - 1e-9)))))
            return grid
        if finite.min() >= 0:
            return np.exp(around(np.log(finite[finite > 0])))
        return around(finite)


def _quantile_edges(finite: Floats, levels: Floats) -> set[Edge]:
    values, repeats = np.unique(_quantiles(finite, levels), return_counts=True)
    return {*map(Edge, values.tolist()), *_alone(values[repeats > 1])}


def _quantiles(ordered: Floats, levels: Floats) -> Floats:
    """These are numpy's quantiles, without its search of values that are already in order."""
    places = levels * (ordered.size - 1)
    below = places.astype(int)
    # Interpolation subtracts neighbours, which can overflow; halving is exact. Adding 0 turns -0 into 0.
    scale = 2.0 if max(-ordered[0], ordered[-1]) > 1e300 else 1.0
    low, high, into = ordered[below] / scale, ordered.take(below + 1, mode="clip") / scale, places - below
    quantiles: Floats = np.where(into < 0.5, low + (high - low) * into, high - (high - low) * (1 - into))
    return quantiles * scale + 0.0


def _alone(values: Iterable[float]) -> set[Edge]:
    return {Edge(float(value) + 0.0, above) for value in values for above in (False, True)}


def _unit(ordered: Floats) -> float:
    """The unit is a power of two near the largest value, in which squares cannot overflow."""
    return math.ldexp(0.5, math.frexp(max(-ordered[0], ordered[-1]))[1])
