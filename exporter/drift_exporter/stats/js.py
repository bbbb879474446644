"""The Jensen-Shannon distance is symmetric, and lies between 0 and 1."""

import numpy as np
from scipy.special import rel_entr

from drift_exporter.stats.counts import Counts, Floats


def js(reference: Counts, current: Counts) -> Floats:
    """It is `√((KL(r ‖ m) + KL(c ‖ m)) / 2)` in base 2, with m the mean of the shares (Lin, 1991).

    >>> js(Counts.of([10, 0]), Counts.of([0, 10])).item()
    1.0
    """
    before, now = reference.shares, current.shares
    middle = (before + now) / 2
    nats = (rel_entr(before, middle) + rel_entr(now, middle)).sum(axis=-1) / 2
    distance: Floats = np.sqrt(np.clip(nats / np.log(2), 0, 1))
    return distance
