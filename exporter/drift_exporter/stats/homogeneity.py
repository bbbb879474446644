"""These tests ask whether two samples have the same shares. G suits tables too sparse for chi-square."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, rel_entr

from drift_exporter.stats.counts import Counts, Flags, Floats, ratio
from drift_exporter.stats.effective_size import row_weights

LEAST_EXPECTED = 5
LEAST_OBSERVED = 20


class ChiSquare(NamedTuple):
    statistic: Floats
    p_value: Floats


def chi_square(reference: Counts, current: Counts) -> ChiSquare:
    """Chi-square pools thin bins, and does without Yates' correction.

    With d the differences of the shares, p the pooled shares and `v = p (a₁ / W₁ + a₂ / W₂)` from each
    side's row weights a and total weight W, the statistic is `Σ d²/v − (Σ d p/v)² / Σ p²/v`. That is
    Wald's form; without weights the second term is 0 and the first is the statistic of Pearson (1900).

    >>> test = chi_square(Counts.of([95, 5]), Counts.of([75, 25]))
    >>> f"{test.statistic:.1f} {test.p_value:.1e}"
    '15.7 7.5e-05'
    """
    pooled = _bins_to_pool(reference.rows, current.rows)
    before, before_noise, before_size = _side(reference, pooled)
    now, now_noise, now_size = _side(current, pooled)
    shares = (before * before_size + now * now_size) / (before_size + now_size)
    used = shares > 0
    precision = 1 / (before_noise + now_noise)
    change = now - before
    statistic = (change**2 * precision / np.where(used, shares, 1)).sum(axis=-1)
    statistic -= (change * precision).sum(axis=-1) ** 2 / (shares * precision).sum(axis=-1)
    statistic = np.maximum(statistic, 0)
    return ChiSquare(statistic, chdtrc(np.maximum(used.sum(axis=-1) - 1, 1), statistic))


def _bins_to_pool(reference: Floats, current: Floats) -> Flags:
    """The pool takes the thin bins and, if together they are still thin, the smallest other."""
    before, now = reference.sum(axis=-1, keepdims=True), current.sum(axis=-1, keepdims=True)
    both = reference + current
    expected = ratio(both * np.minimum(before, now), before + now)
    observed = np.where(before < now, reference, current)
    thin = (expected < LEAST_EXPECTED) & (observed < LEAST_OBSERVED)
    still_thin = ((expected * thin).sum(axis=-1, keepdims=True) < LEAST_EXPECTED) & (
        (observed * thin).sum(axis=-1, keepdims=True) < LEAST_OBSERVED
    )
    smallest = np.where(thin, np.inf, both).argmin(axis=-1, keepdims=True)
    pooled: Flags = thin | (still_thin & (np.arange(thin.shape[-1]) == smallest))
    return pooled


def _side(counts: Counts, pooled: Flags) -> tuple[Floats, Floats, Floats]:
    """With the pool as a last bin, a side has shares, their variance per unit of share, and a sample size."""
    sums = counts.sums[(slice(None), *[None] * (pooled.ndim - counts.rows.ndim))]
    pool = sums * pooled
    merged = Counts(np.concatenate([sums - pool, pool.sum(axis=-1, keepdims=True)], axis=-1))
    weight = merged.weight.sum(axis=-1, keepdims=True)
    size = ratio(weight**2, merged.squares.sum(axis=-1, keepdims=True))
    return ratio(merged.weight, weight), ratio(row_weights(merged), weight), size


class GTest(NamedTuple):
    statistic: Floats
    freedom: Floats

    @property
    def p_value(self) -> Floats:
        p_value: Floats = chdtrc(np.maximum(self.freedom, 1), self.statistic)
        return p_value


def g_test(first: Floats, second: Floats) -> GTest:
    """G is `2 Σ O ln(O / E)` over two rows of counts, with the small-sample correction of Williams (1976).

    Where a row is empty, or only one class occurs, there is no evidence and no degree of freedom.

    >>> g_test(np.array([95.0, 5]), np.array([75.0, 25])).statistic.round(1).item()
    16.6
    """
    classes = first + second
    used = classes > 0
    one, other = first.sum(axis=-1), second.sum(axis=-1)
    freedom = np.where((one > 0) & (other > 0), used.sum(axis=-1) - 1.0, 0.0)
    one, other = np.where(freedom > 0, one, 1), np.where(freedom > 0, other, 1)
    rows = one + other
    part = (one / rows)[..., None]
    statistic = 2 * (rel_entr(first, classes * part) + rel_entr(second, classes * (1 - part))).sum(axis=-1)
    rarity = (used / np.where(used, classes, 1)).sum(axis=-1) * rows - 1
    correction = 1 + (rows / one + rows / other - 1) * np.maximum(rarity, 0) / (
        6 * rows * np.maximum(freedom, 1)
    )
    return GTest(np.where(freedom > 0, np.maximum(statistic, 0) / correction, 0.0), freedom)
