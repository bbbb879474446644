"""A mean is bounded, and held against another, though its values may have heavy tails."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from drift_exporter.stats.counts import Counts, Flags, Floats, ratio
from drift_exporter.stats.numeric import mean
from drift_exporter.stats.wilson import Interval

CAP = 50
STANDARD_ERRORS = 3
TAIL_EDGES = (4, 12, CAP)
"""Bins that end at these multiples of the usual size show whether a few large values make up a mean."""
_ENOUGH_ROWS = 30


class Shape(NamedTuple):
    mean: float
    deviation: float
    skew: float


def shape_of(values: Floats, weights: Floats) -> Shape:
    """Values that do not vary have no skew.

    >>> [round(part, 2) for part in shape_of(np.array([0.0, 1]), np.array([9.0, 1]))]
    [0.1, 0.3, 2.67]
    """
    centre = np.average(values, weights=weights)
    unit = np.abs(values - centre)[weights > 0].max() or 1.0  # In this unit, cubes cannot overflow.
    second, third = (
        np.average(((values - centre) / unit * (weights > 0)) ** k, weights=weights) for k in (2, 3)
    )
    return Shape(float(centre), float(np.sqrt(second) * unit), float(third / second**1.5) if second else 0.0)


def bin_means(bins: Counts) -> Floats:
    """A reference's bins are so fine that each can stand for its mean."""
    return np.nan_to_num(ratio(bins.total, bins.weight))


def sample_size(bins: Counts) -> Floats:
    """This is the number of rows or, with weights, the effective number of Kish (1965)."""
    return ratio(bins.weight.sum(axis=-1) ** 2, bins.squares.sum(axis=-1))


def cautious_size(bins: Counts) -> Floats:
    """Where weights leave under 30 effective rows, one heavy outlier can decide, so they count for far less.

    >>> cautious_size(Counts.of([20])).item()
    20.0
    """
    size = sample_size(bins)
    return np.asarray(
        size * np.minimum(1, ratio(size, np.minimum(bins.rows.sum(axis=-1), _ENOUGH_ROWS))) ** 2
    )


def tail_deviation(bins: Counts, low: float, high: float) -> Floats:
    """Values vary at least so much if each is at its bin's mean, and none is outside these caps.

    >>> tail_deviation(Counts.of([98, 2], total=[0, 1e6]), 0, 50).round(6).item()
    7.0
    """
    values, shares = np.clip(bin_means(bins), low, high) / (high - low), bins.shares
    centre = (values * shares).sum(axis=-1, keepdims=True)
    return np.asarray(np.sqrt(((values - centre) ** 2 * shares).sum(axis=-1)) * (high - low))


def reach(deviation: float | Floats, skew: float, rows: Floats) -> Floats:
    """Chance lifts a mean this far as rarely as it lifts a normal one by three standard errors.

    It is `(z + (z² − 1) g / 6√n) s / √n` for a deviation s and a skew g (Cornish and Fisher, 1938).

    >>> [reach(1, skew, np.array(100.0)).round(2).item() for skew in (0, 6)]
    [0.3, 0.38]
    """
    error = ratio(1, np.sqrt(rows))
    return np.asarray(
        (STANDARD_ERRORS + (STANDARD_ERRORS**2 - 1) * max(skew, 0) * error / 6) * deviation * error
    )


class Moments(NamedTuple):
    mean: Floats
    deviation: Floats
    size: Floats
    rows: Floats

    @classmethod
    def of(cls, values: Counts, squares: Counts) -> "Moments":
        """Both have totals, of the values and of their squares.

        >>> Moments.of(Counts.of([2], total=[6]), Counts.of([2], total=[26])).deviation.round(2).item()
        2.83
        """
        centre, size = mean(values), sample_size(values)
        variance = np.maximum(mean(squares) - centre**2, 0) * ratio(size, np.maximum(size - 1, 0))
        return cls(centre, np.sqrt(variance), size, values.rows.sum(axis=-1))

    @property
    def are_flags(self) -> Flags:
        """They vary just as values of 0 and 1 with this mean do."""
        return np.isclose(self._variance, self.mean * (1 - self.mean))

    @property
    def may_be_flags(self) -> Flags:
        """They vary no more than values between 0 and 1 with this mean can."""
        is_between = (self.mean >= 0) & (self.mean <= 1)
        return is_between & (self.are_flags | ~(self._variance > self.mean * (1 - self.mean)))

    @property
    def _variance(self) -> Floats:
        return self.deviation**2 * (1 - ratio(1, self.size))


def bounded(now: Moments, before: Moments, least_deviation: float = 0) -> Interval:
    """Bound a mean. Its deviation is at least the reference's, so a few equal values never look certain.

    The bounds of a share stay between 0 and 1, but only while the window's values do.

    >>> flags = Moments.of(Counts.of([[100]], total=50), Counts.of([[100]], total=50))
    >>> counts = Moments.of(Counts.of([[100]], total=2000), Counts.of([[100]], total=40_000))
    >>> bounded(counts, flags).lower.round(2).item()
    19.85
    """
    margin = reach(np.fmax(now.deviation, np.fmax(before.deviation[0], least_deviation)), 0, now.size)
    bounds = np.array([now.mean - margin, now.mean + margin])
    is_share = before.are_flags[0] & now.may_be_flags
    lower, upper = np.where(is_share, bounds.clip(0, 1), bounds)
    return Interval(now.mean, lower, upper, now.rows)


def p_lower(first: Moments, second: Moments) -> Floats:
    """This is the chance of a second mean so far under the first, by the test of Welch (1947).

    Each side takes the larger of the two deviations, so that a few equal values never look certain.

    >>> p_lower(Moments(4.0, 1.0, 1e9, 1e9), Moments(3.7, 0.5, 100, 100)).round(4).item()
    0.0013
    """
    error = np.fmax(first.deviation, second.deviation) * np.sqrt(ratio(1, first.size) + ratio(1, second.size))
    return np.asarray(ndtr((second.mean - first.mean) / np.maximum(error, 1e-9 * abs(first.mean) + 1e-200)))
