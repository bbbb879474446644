"""The errors of a regression, exact from the bins' totals."""

import numpy as np

from drift_exporter.stats.counts import Counts, Floats, ratio
from drift_exporter.stats.means import CAP, Shape, bin_means, cautious_size, reach, shape_of
from drift_exporter.stats.numeric import mean
from drift_exporter.stats.wilson import Interval

# The cap and the mean that it is set by depend on each other, so they are settled in turns.
_CAPPING_ROUNDS = 3
# Without residuals to go by, absolute errors are taken to be as heavy-tailed as those of prices tend to be.
_HEAVY_DEVIATION = 2.0
_HEAVY_SKEW = 8.0


def mae(residuals: Counts) -> Floats:
    """Return the mean of `|residual|`. The bins need an edge at 0, so that none mixes signs.

    >>> mae(Counts.of([1, 3], total=[-2, 6])).item()
    2.0
    """
    return mean(Counts(np.abs(residuals.sums)))


def rmse(squared: Counts) -> Floats:
    """Return the root of the mean of `residual²`, from totals of squares.

    >>> rmse(Counts.of([4], total=[36])).item()
    3.0
    """
    return np.sqrt(mean(squared))


def loss_shape(residuals: Counts | None, power: int) -> Shape:
    """Return the shape of the capped `|residual| ** power`, with its deviation as a multiple of its mean.

    It is at least as wide and skewed as exponential absolute errors are, or normal squared ones.
    """
    if residuals is None or not residuals.rows.any():
        return Shape(np.nan, _HEAVY_DEVIATION * power, _HEAVY_SKEW)
    least = Shape(np.nan, power**0.5, 2 * power**0.5)
    if not residuals.total.any():
        return least
    with np.errstate(over="ignore", invalid="ignore"):
        loss = np.abs(bin_means(residuals)) ** power
        weight = residuals.weight
        for _ in range(_CAPPING_ROUNDS):
            loss = np.minimum(loss, CAP * np.average(loss, weights=weight))
        own = shape_of(loss, weight)
    return Shape(
        own.mean,
        float(np.fmax(least.deviation, ratio(own.deviation, own.mean))),
        np.fmax(least.skew, own.skew),
    )


def mean_error(losses: Counts, shape: Shape, objective: float, power: int) -> Interval:
    """Return the MAE (power 1) or RMSE (power 2), with bounds that outliers cannot widen.

    A loss is `|residual| ** power`, and counts in the lower bound as at most `CAP` times the objective's.
    The losses' bins need edges there and at 0. The bounds reach as far as chance would move losses of the
    reference's shape, if their mean were the objective's.

    >>> bounded = mean_error(Counts.of([99, 1], total=[198, 802]), loss_shape(None, 1), objective=1, power=1)
    >>> f"{bounded.value}, at least {bounded.lower:.2f}"
    '10.0, at least 1.67'
    """
    allowed = objective**power
    with np.errstate(over="ignore", invalid="ignore"):
        total = np.abs(losses.total)
        weight = losses.weight.sum(axis=-1)
        exact = ratio(total.sum(axis=-1), weight)
        capped = ratio(np.fmin(total, CAP * allowed * losses.weight).sum(axis=-1), weight)
        margin = reach(shape.deviation * allowed, shape.skew, cautious_size(losses))
    value, lower, upper = np.maximum([exact, capped - margin, exact + margin], 0) ** (1 / power)
    return Interval(value, lower, upper, losses.rows.sum(axis=-1))
