"""The errors of a regression, exact from the bins' totals."""

import numpy as np

from drift_exporter.stats.counts import Counts, Floats
from drift_exporter.stats.location import mean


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
