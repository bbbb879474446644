"""The effective sample size says how much weighted rows are worth as evidence."""

import numpy as np

from drift_exporter.stats.counts import Counts, Floats, ratio


def row_weights(counts: Counts) -> Floats:
    """A bin's `Σw² / Σw` is the variance of its weight, over that weight. It is 1 without weights.

    A bin that by chance caught no heavy row would look far too certain. So each gets up to one more row,
    of the overall figure, as far as heavy and light rows share bins: none if the bins are the strata.
    An empty bin takes the overall figure.
    """
    if np.array_equal(counts.squares, counts.weight):
        return np.ones(counts.weight.shape)
    rows, weight, squares, _ = counts.sums.sum(axis=-1, keepdims=True)
    overall = ratio(squares, weight)
    # Unequal weights lower Kish's size. This is the part of that loss which lies within bins.
    within = rows - np.nansum(ratio(counts.weight**2, counts.squares), axis=-1, keepdims=True)
    extra = overall * np.fmin(np.fmax(ratio(within, rows - ratio(weight**2, squares)), 0), 1)
    return np.where(
        counts.weight > 0, ratio(counts.squares + extra * overall, counts.weight + extra), overall
    )


def effective_rows(counts: Counts) -> Floats:
    """The shares of this many unweighted rows would vary as much as these do.

    With total weight W, shares p and row weights a, it is `W (k − 1) / Σ a (1 − p)` over the k bins in
    use: the first-order correction of Rao and Scott (1981), and the linearised variance when k is 2.
    Unlike Kish's size it knows which bins the heavy rows fall in.

    >>> effective_rows(Counts.of([5, 95])).round(6).item()
    100.0
    """
    weight = counts.weight.sum(axis=-1, keepdims=True)
    used = counts.weight > 0
    freedom = used.sum(axis=-1) - 1
    spread = np.where(used, row_weights(counts) * (weight - counts.weight), 0).sum(axis=-1)
    per_row = np.where(freedom > 0, ratio(spread, freedom), counts.squares.sum(axis=-1))
    return ratio(weight[..., 0] ** 2, per_row)


def effective_counts(counts: Counts) -> Floats:
    """The shares are spread over the effective rows. Where there are no rows, the counts are 0."""
    spread = counts.shares * effective_rows(counts)[..., None]
    return np.where(spread > 0, spread, 0.0)
