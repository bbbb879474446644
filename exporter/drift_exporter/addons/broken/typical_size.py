"""A column's typical size shows a change of its units, which neither zeros nor outliers can hide."""

import numpy as np

from drift_exporter.stats.counts import Counts, Floats, ratio
from drift_exporter.stats.means import bin_means

FEWEST_VALUES = 30


def typical_size(bins: Counts) -> Floats:
    """Return the geometric mean of the non-zero absolute values, each taken at its bin's mean.

    It is `exp(Σ w ln|x| / Σ w)`, and is undefined with under 30 such values.

    >>> typical_size(Counts.of([900, 50, 50], total=[0, -50 * 2, 50 * 200])).round(6).item()
    20.0
    """
    sizes = np.abs(bin_means(bins))
    is_counted = sizes > 0
    weight = bins.weight * is_counted
    mean_log = ratio((weight * np.log(np.where(is_counted, sizes, 1))).sum(axis=-1), weight.sum(axis=-1))
    return np.where((bins.rows * is_counted).sum(axis=-1) >= FEWEST_VALUES, np.exp(mean_log), np.nan)
