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


def mean_area(areas: Sequence[RocAuc]) -> RocAuc:
    """This is the plain mean over the classes that have an area. Their errors are taken to go together."""
    area, error = np.moveaxis(np.array(areas), 0, -1)
    return RocAuc(mean_of_defined(area), mean_of_defined(np.where(np.isnan(area), np.nan, error)))


def mean_of_defined(values: Floats) -> Floats:
    return ratio(np.nansum(values, axis=-1), np.isfinite(values).sum(axis=-1))


def pr_auc(counts: Counts) -> Floats:
    """This is the average precision: at each bin from the top, the precision times the gain in recall.

    The rows of a bin are taken as mixed evenly, so precision is that half-way through it, unless they tie.

    >>> pr_auc(Counts.of([[8, 0], [0, 2]])).item()
    1.0
    """
    weight = counts.weight[..., ::-1, :]
    rows, positives = weight.sum(axis=-1), weight[..., 1]
    # The mean place of a row within its bin is (n + 1) / 2 of n.
    passed = np.nan_to_num(
        ratio(counts.rows.sum(axis=-1)[..., ::-1] - 1, 2 * counts.rows.sum(axis=-1)[..., ::-1])
    )
    precision = ratio(positives.cumsum(axis=-1) - positives * passed, rows.cumsum(axis=-1) - rows * passed)
    return ratio(np.nansum(precision * positives, axis=-1), positives.sum(axis=-1))


def fell(reference: RocAuc, current: RocAuc, drop: float, p_value: float) -> Flags:
    """The area must fall by `drop`, and beyond chance though it is tested at every step of a window."""
    fall = reference.area - current.area
    chance = -ndtri(p_value / LOOKS_PER_WINDOW) * np.hypot(reference.error, current.error)
    surely: Flags = (fall >= drop) & (fall > chance)
    return surely


def _variance(counts: Counts, deviation: Floats) -> Floats:
    extra = RANDOM_RANK_VARIANCE * ratio(counts.squares.sum(axis=-1), counts.rows.sum(axis=-1))
    return ratio((counts.squares * deviation**2).sum(axis=-1) + extra, counts.weight.sum(axis=-1) ** 2)


def calibration_error(counts: Counts) -> Floats:
    """The error is `Σ share × |positive rate − mean score|` over ten bands of equal width.

    A bin falls in the band of its mean score. Naeini, Cooper and Hauskrecht (2015).

    >>> calibration_error(Counts.of([[5, 5]], total=[[4, 4]])).round(6).item()
    0.3
    """
    weight, scores = counts.weight.sum(axis=-1), counts.total.sum(axis=-1)
    band = np.clip(np.floor(ratio(scores, weight) * CALIBRATION_BANDS + ROUNDING), 0, CALIBRATION_BANDS - 1)
    excess = counts.weight[..., 1] - scores
    gaps = sum(np.abs(np.where(band == index, excess, 0).sum(axis=-1)) for index in range(CALIBRATION_BANDS))
    return ratio(gaps, weight.sum(axis=-1))
