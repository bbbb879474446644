"""The errors of a regression, exact from the bins' totals."""

import numpy as np

from drift_exporter.stats.counts import Counts, Floats, ratio
from drift_exporter.stats.means import CAP, Shape, bin_means, cautious_size, reach, shape_of
from drift_exporter.stats.numeric import mean
from drift_exporter.stats.wilson import Interval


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


def loss_shape(residuals: Counts | None, power: int) -> Shape:
    """This is the shape of the capped `|residual| ** power`, with its deviation as a multiple of its mean.

    It is at least as wide and skewed as exponential absolute errors are, or normal squared ones.
    Without any residuals to go by, it is as heavy-tailed as the errors of prices tend to be.
    """
    if residuals is None or not residuals.rows.any():
        return Shape(np.nan, 2.0 * power, 8.0)
    least = Shape(np.nan, power**0.5, 2 * power**0.5)
    if not residuals.total.any():
        return least
    with np.errstate(over="ignore", invalid="ignore"):
        loss, weight = np.abs(bin_means(residuals)) ** power, residuals.weight
        for _ in range(3):  # The cap and the mean that it is set by depend on each other.
            loss = np.minimum(loss, CAP * np.average(loss, weights=weight))
        own = shape_of(loss, weight)
    return Shape(
        own.mean,
        float(np.fmax(least.deviation, ratio(own.deviation, own.mean))),
        np.fmax(least.skew, own.skew),
    )


def mean_error(losses: Counts, shape: Shape, objective: float, power: int) -> Interval:
    """The MAE (power 1) or RMSE (power 2) comes with bounds that outliers cannot widen.

    A loss is `|residual| ** power`, and counts in the lower bound as at most `CAP` times the objective's.
    The losses' bins need edges there and at 0. The bounds reach as far as chance would move losses of the
    reference's shape, if their mean were the objective's.

    >>> bounded = mean_error(Counts.of([99, 1], total=[198, 802]), loss_shape(None, 1), objective=1, power=1)
    >>> f"{bounded.value}, at least {bounded.lower:.2f}"
    '10.0, at least 1.67'
    """
    allowed = objective**power
    with np.errstate(over="ignore", invalid="ignore"):
        total, weight = np.abs(losses.total), losses.weight.sum(axis=-1)
        exact = ratio(total.sum(axis=-1), weight)
        capped = ratio(np.fmin(total, CAP * allowed * losses.weight).sum(axis=-1), weight)
        margin = reach(shape.deviation * allowed, shape.skew, cautious_size(losses))
    bounded = np.maximum([exact, capped - margin, exact + margin], 0) ** (1 / power)
    return Interval(bounded[0], bounded[1], bounded[2], losses.rows.sum(axis=-1))
