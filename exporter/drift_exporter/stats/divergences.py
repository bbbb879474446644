"""PSI, KL and JS measure how far the shares of bins have moved, and entropy how evenly they spread."""

import numpy as np
from scipy.special import entr, rel_entr

from drift_exporter.stats.counts import Counts, Floats, ratio


def psi(reference: Counts, current: Counts) -> Floats:
    """PSI is `Σ (c − r) ln(c / r)` over shares, which is the divergence of Jeffreys (1946).

    >>> psi(Counts.of([95, 5]), Counts.of([75, 25])).round(3).item()
    0.369
    """
    before, now = _filled_shares(reference, current)
    index: Floats = ((now - before) * np.log(now / before)).sum(axis=-1)
    return index


def kl(reference: Counts, current: Counts) -> Floats:
    """KL is `Σ c ln(c / r)` in nats, on PSI's shares, and never under 0 (Kullback and Leibler, 1951).

    >>> kl(Counts.of([95, 5]), Counts.of([75, 25])).round(3).item()
    0.225
    """
    before, now = _filled_shares(reference, current)
    divergence: Floats = np.maximum((now * np.log(now / before)).sum(axis=-1), 0)
    return divergence


def js(reference: Counts, current: Counts) -> Floats:
    """JS is `√((KL(r ‖ m) + KL(c ‖ m)) / 2)` in base 2, with m the mean of the shares (Lin, 1991).

    >>> js(Counts.of([10, 0]), Counts.of([0, 10])).item()
    1.0
    """
    before, now = reference.shares, current.shares
    middle = (before + now) / 2
    nats = (rel_entr(before, middle) + rel_entr(now, middle)).sum(axis=-1) / 2
    distance: Floats = np.sqrt(np.clip(nats / np.log(2), 0, 1))
    return distance


def entropy(counts: Counts) -> Floats:
    """The entropy is `−Σ p log₂ p` over shares, in bits (Shannon, 1948).

    >>> entropy(Counts.of([5, 5, 0])).item()
    1.0
    """
    bits: Floats = entr(counts.shares).sum(axis=-1) / np.log(2)
    return bits


def _filled_shares(reference: Counts, current: Counts) -> tuple[Floats, Floats]:
    """Neither side's shares keep any zeros.

    A bin empty on one side takes there the smaller of half a row's share and the other side's share.
    A bin empty on both is 1 on both, which adds nothing to a sum of log ratios.
    """
    before, now = reference.shares, current.shares
    return _filled(reference, before, now), _filled(current, now, before)


def _filled(counts: Counts, shares: Floats, others: Floats) -> Floats:
    half_row = ratio(0.5, counts.rows.sum(axis=-1, keepdims=True))
    return np.where(shares == 0, np.where(others == 0, 1.0, np.minimum(half_row, others)), shares)
