"""The likelihood-ratio test of homogeneity suits tables too sparse for chi-square."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, rel_entr

from drift_exporter.stats.counts import Floats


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
