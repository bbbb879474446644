"""The Kullback-Leibler divergence measures how badly the reference's shares predict the current ones."""

import numpy as np

from drift_exporter.stats.counts import Counts, Floats
from drift_exporter.stats.psi import filled_shares


def kl(reference: Counts, current: Counts) -> Floats:
    """It is `Σ c ln(c / r)` in nats, on PSI's shares, and never under 0 (Kullback and Leibler, 1951).

    >>> kl(Counts.of([95, 5]), Counts.of([75, 25])).round(3).item()
    0.225
    """
    before, now = filled_shares(reference, current)
    divergence: Floats = np.maximum((now * np.log(now / before)).sum(axis=-1), 0)
    return divergence
