"""One share is bounded and tested from counts whose last axis is (no, yes)."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import betainc, ndtri

from drift_exporter.stats.counts import Counts, Floats
from drift_exporter.stats.effective_size import effective_rows

MARGIN = 0.05


class Interval(NamedTuple):
    """An estimate with its bounds, and the number of rows behind it."""

    value: Floats
    lower: Floats
    upper: Floats
    rows: Floats


def wilson(counts: Counts, confidence: float) -> Interval:
    """The bounds are `(p + z²/2n ± z √(p (1 − p) / n + z²/4n²)) / (1 + z²/n)`, two-sided (Wilson, 1927).

    With weights, n is the effective number of rows; `rows` is always the raw number.

    >>> interval = wilson(Counts.of([23, 451]), 0.95)
    >>> f"{interval.lower:.1%} to {interval.upper:.1%}"
    '92.8% to 96.7%'
    """
    share = counts.shares[..., 1]
    pull = ndtri((1 + confidence) / 2) ** 2 / effective_rows(counts)
    centre = (share + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    lower, upper = np.clip(centre - reach, 0, share), np.clip(centre + reach, share, 1)
    return Interval(share, lower, upper, counts.rows.sum(axis=-1))


def p_under(counts: Counts, objective: float | Floats) -> Floats:
    """The exact binomial tail is the chance of so few yeses if the true share were the objective.

    >>> p_under(Counts.of([2, 0]), 0.9).round(6).item()
    0.01
    """
    share, rows = counts.shares[..., 1], effective_rows(counts)
    return np.where(share == 1, 1.0, betainc(rows * (1 - share), rows * share + 1, 1 - objective))


def reviews_needed(objective: float) -> int:
    """A margin of 5 points near p takes `1.96² p (1 − p) / 0.05²` reviews, rounded up.

    >>> reviews_needed(0.9)
    139
    """
    return math.ceil(1.96**2 * objective * (1 - objective) / MARGIN**2)
