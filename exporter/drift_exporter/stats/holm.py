"""Holm's correction allows for many tests at once."""

import numpy as np

from drift_exporter.stats.counts import Floats


def holm(p: Floats) -> Floats:
    """The i-th smallest of m p-values is multiplied by `m − i + 1`, and none falls below an earlier one.

    NaN is no test, and stays NaN. Holm (1979).

    >>> holm(np.array([0.04, np.nan, 0.01])).tolist()
    [0.04, nan, 0.02]
    """
    order = np.argsort(p, axis=-1)
    remaining = (~np.isnan(p)).sum(axis=-1, keepdims=True) - np.arange(p.shape[-1])
    stepped = np.maximum.accumulate(np.take_along_axis(p, order, axis=-1) * remaining, axis=-1)
    adjusted = np.empty(p.shape)
    np.put_along_axis(adjusted, order, np.minimum(stepped, 1), axis=-1)
    return adjusted
