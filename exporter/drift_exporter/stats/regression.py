"""The errors of a regression, exact from the bins' totals."""

import numpy as np

from drift_exporter.stats.counts import Counts, Floats, ratio
from drift_exporter.stats.numeric import mean
from drift_exporter.stats.wilson import Interval

CAP = 50
STANDARD_ERRORS = 3


def mae(residuals: Counts) -> Floats:
    """The mean of `|residual|`. The bins need an edge at 0, so that none mixes signs.

    >>> mae(Counts.of([1, 3], total=[-2, 6])).item()
    2.0
    """
    return mean(Counts(np.abs(residuals.sums)))


def rmse(squared: Counts) -> Floats:
    """The root of the mean of `residual²`, from totals of squares.

    >>> rmse(Counts.of([4], total=[36])).item()
    3.0
    """
    return np.sqrt(mean(squared))


def mean_error(losses: Counts, residuals: Counts | None, objective: float, power: int) -> Interval:
    """The MAE (power 1) or RMSE (power 2) comes with bounds that outliers cannot widen.

    A loss is `|residual| ** power`, and counts in the lower bound as at most `CAP` times the objective's.
    The losses' bins need edges there and at 0. The bounds reach `3 s / √n` from the mean loss, where s is
    the deviation that the reference's `residuals` would have if their mean loss were the objective's.
    It is at least that of exponential absolute errors, or of normal squared ones.

    >>> bounded = mean_error(Counts.of([99, 1], total=[198, 802]), None, objective=1, power=1)
    >>> f"{bounded.share}, at least {bounded.lower:.2f}"
    '10.0, at least 2.18'
    """
    allowed, variation = objective**power, np.sqrt(power)
    with np.errstate(over="ignore", invalid="ignore"):
        if residuals is not None and residuals.total.any():
            # The reference's bins are so fine that each stands for its mean.
            loss = np.nan_to_num(np.abs(ratio(residuals.total, residuals.weight)) ** power)
            for _ in range(3):  # The cap and the mean that it is set by depend on each other.
                loss = np.minimum(loss, CAP * np.average(loss, weights=residuals.weight))
            first, second = (np.average(loss**k, weights=residuals.weight) for k in (1, 2))
            variation = np.fmax(variation, np.sqrt(ratio(second, first**2) - 1))
        total, weight = np.abs(losses.total), losses.weight.sum(axis=-1)
        exact = ratio(total.sum(axis=-1), weight)
        capped = ratio(np.fmin(total, CAP * allowed * losses.weight).sum(axis=-1), weight)
        reach = STANDARD_ERRORS * variation * allowed * ratio(np.sqrt(losses.squares.sum(axis=-1)), weight)
    bounded = np.maximum([exact, capped - reach, exact + reach], 0) ** (1 / power)
    return Interval(bounded[0], bounded[1], bounded[2], losses.rows.sum(axis=-1))
