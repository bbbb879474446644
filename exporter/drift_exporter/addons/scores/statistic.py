"""How well a score ranks cases, from counts of [..., score bin, (negative, positive)]."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from drift_exporter.stats.counts import Counts, Flags, Floats, ratio
from drift_exporter.stats.persistence import LOOKS_PER_WINDOW

RANDOM_RANK_VARIANCE = 1 / 12

CALIBRATION_BANDS = 10
ROUNDING = 1e-9


class RocAuc(NamedTuple):
    """The area under the ROC curve, and its standard error."""

    area: Floats
    error: Floats


def roc_auc(counts: Counts) -> RocAuc:
    """Return the chance that a positive outscores a negative, rows in one bin counting half.

    The standard error is that of DeLong, DeLong and Clarke-Pearson (1988), with the variance of one more
    row of random rank in each class, so that a handful of positives never looks certain.

    >>> roc_auc(Counts.of([[8, 2], [2, 8]])).area.round(6).item()
    0.8
    """
    negatives = counts[..., 0]
    positives = counts[..., 1]
    negative_shares = negatives.shares
    positive_shares = positives.shares
    beaten = negative_shares.cumsum(axis=-1) - negative_shares / 2
    beating = 1 - positive_shares.cumsum(axis=-1) + positive_shares / 2
    area = np.clip((positive_shares * beaten).sum(axis=-1), 0, 1)
    of_positives = _variance(positives, beaten - area[..., None])
    of_negatives = _variance(negatives, beating - area[..., None])
    return RocAuc(area, np.sqrt(of_positives + of_negatives))


def mean_area(areas: Sequence[RocAuc]) -> RocAuc:
    """Return the plain mean over the classes that have an area. Their errors are taken to go together."""
    area, error = np.moveaxis(np.array(areas), 0, -1)
    return RocAuc(mean_of_defined(area), mean_of_defined(np.where(np.isnan(area), np.nan, error)))


def mean_of_defined(values: Floats) -> Floats:
    return ratio(np.nansum(values, axis=-1), np.isfinite(values).sum(axis=-1))


def pr_auc(counts: Counts) -> Floats:
    """Return the average precision: at each bin from the top, the precision times the gain in recall.

    The rows of a bin are taken as mixed evenly, so precision is that half-way through it, unless they tie.

    >>> pr_auc(Counts.of([[8, 0], [0, 2]])).item()
    1.0
    """
    from_the_top = counts.weight[..., ::-1, :]
    weight = from_the_top.sum(axis=-1)
    positives = from_the_top[..., 1]
    rows = counts.rows.sum(axis=-1)[..., ::-1]
    # The mean place of a row within its bin is (n + 1) / 2 of n, so this share of the bin comes after it.
    after = np.nan_to_num(ratio(rows - 1, 2 * rows))
    precision = ratio(positives.cumsum(axis=-1) - positives * after, weight.cumsum(axis=-1) - weight * after)
    return ratio(np.nansum(precision * positives, axis=-1), positives.sum(axis=-1))


def fell(reference: RocAuc, current: RocAuc, drop: float, p_value: float) -> Flags:
    """Return where the area fell by `drop`, and beyond chance though it is tested at every step."""
    fall = reference.area - current.area
    chance = -ndtri(p_value / LOOKS_PER_WINDOW) * np.hypot(reference.error, current.error)
    surely: Flags = (fall >= drop) & (fall > chance)
    return surely


def _variance(counts: Counts, deviation: Floats) -> Floats:
    extra = RANDOM_RANK_VARIANCE * ratio(counts.squares.sum(axis=-1), counts.rows.sum(axis=-1))
    return ratio((counts.squares * deviation**2).sum(axis=-1) + extra, counts.weight.sum(axis=-1) ** 2)


def calibration_error(counts: Counts) -> Floats:
    """Return `Σ share × |positive rate − mean score|` over ten bands of equal width.

    A bin falls in the band of its mean score. Naeini, Cooper and Hauskrecht (2015).

    >>> calibration_error(Counts.of([[5, 5]], total=[[4, 4]])).round(6).item()
    0.3
    """
    weight = counts.weight.sum(axis=-1)
    scores = counts.total.sum(axis=-1)
    band = np.clip(np.floor(ratio(scores, weight) * CALIBRATION_BANDS + ROUNDING), 0, CALIBRATION_BANDS - 1)
    excess = counts.weight[..., 1] - scores
    gaps = sum(np.abs(np.where(band == index, excess, 0).sum(axis=-1)) for index in range(CALIBRATION_BANDS))
    return ratio(gaps, weight.sum(axis=-1))
