"""The area under the ROC curve comes from counts [..., score bin, (negative, positive)]."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from drift_exporter.stats.counts import Counts, Flags, Floats, ratio

LOOKS_PER_WINDOW = 24
RANDOM_RANK_VARIANCE = 1 / 12


class RocAuc(NamedTuple):
    area: Floats
    error: Floats


def roc_auc(counts: Counts) -> RocAuc:
    """The area is the chance that a positive outscores a negative, rows in one bin counting half.

    The standard error is that of DeLong, DeLong and Clarke-Pearson (1988), with the variance of one more
    row of random rank in each class, so that a handful of positives never looks certain.

    >>> roc_auc(Counts.of([[8, 2], [2, 8]])).area.round(6).item()
    0.8
    """
    negatives, positives = counts[..., 0], counts[..., 1]
    negative, positive = negatives.shares, positives.shares
    beaten = negative.cumsum(axis=-1) - negative / 2
    beating = 1 - positive.cumsum(axis=-1) + positive / 2
    area = np.clip((positive * beaten).sum(axis=-1), 0, 1)
    variance = _variance(positives, beaten - area[..., None]) + _variance(
        negatives, beating - area[..., None]
    )
    return RocAuc(area, np.sqrt(variance))


def fell(reference: RocAuc, current: RocAuc, drop: float, p_value: float) -> Flags:
    """The area must fall by `drop`, and beyond chance though it is tested at every step of a window."""
    fall = reference.area - current.area
    chance = -ndtri(p_value / LOOKS_PER_WINDOW) * np.hypot(reference.error, current.error)
    surely: Flags = (fall >= drop) & (fall > chance)
    return surely


def _variance(counts: Counts, deviation: Floats) -> Floats:
    extra = RANDOM_RANK_VARIANCE * ratio(counts.squares.sum(axis=-1), counts.rows.sum(axis=-1))
    return ratio((counts.squares * deviation**2).sum(axis=-1) + extra, counts.weight.sum(axis=-1) ** 2)
