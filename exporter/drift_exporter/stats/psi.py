"""The population stability index measures how far the shares of bins have moved."""

import numpy as np

from drift_exporter.stats.counts import Counts, Floats, ratio


def psi(reference: Counts, current: Counts) -> Floats:
    """PSI is `Σ (c − r) ln(c / r)` over shares, which is the divergence of Jeffreys (1946).

    >>> psi(Counts.of([95, 5]), Counts.of([75, 25])).round(3).item()
    0.369
    """
    before, now = filled_shares(reference, current)
    index: Floats = ((now - before) * np.log(now / before)).sum(axis=-1)
    return index


def filled_shares(reference: Counts, current: Counts) -> tuple[Floats, Floats]:
    """Neither side's shares keep any zeros.

    A bin empty on one side takes there the smaller of half a row's share and the other side's share.
    A bin empty on both is 1 on both, which adds nothing to a sum of log ratios.
    """
    before, now = reference.shares, current.shares
    return _filled(reference, before, now), _filled(current, now, before)


def _filled(counts: Counts, shares: Floats, others: Floats) -> Floats:
    half_row = ratio(0.5, counts.rows.sum(axis=-1, keepdims=True))
    return np.where(shares == 0, np.where(others == 0, 1.0, np.minimum(half_row, others)), shares)
