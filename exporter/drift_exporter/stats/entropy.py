"""Shannon's entropy measures how evenly rows spread over bins."""

import numpy as np
from scipy.special import entr

from drift_exporter.stats.counts import Counts, Floats


def entropy(counts: Counts) -> Floats:
    """The entropy is `−Σ p log₂ p` over shares, in bits (Shannon, 1948).

    >>> entropy(Counts.of([5, 5, 0])).item()
    1.0
    """
    bits: Floats = entr(counts.shares).sum(axis=-1) / np.log(2)
    return bits
