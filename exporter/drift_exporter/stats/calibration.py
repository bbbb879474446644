"""The expected calibration error comes from counts [..., score bin, (negative, positive)]."""

import numpy as np

from drift_exporter.stats.counts import Counts, Floats, ratio

BANDS = 10
ROUNDING = 1e-9


def calibration_error(counts: Counts) -> Floats:
    """The error is `Σ share × |positive rate − mean score|` over ten bands of equal width.

    A bin falls in the band of its mean score. Naeini, Cooper and Hauskrecht (2015).

    >>> calibration_error(Counts.of([[5, 5]], total=[[4, 4]])).round(6).item()
    0.3
    """
    weight, scores = counts.weight.sum(axis=-1), counts.total.sum(axis=-1)
    band = np.clip(np.floor(ratio(scores, weight) * BANDS + ROUNDING), 0, BANDS - 1)
    excess = counts.weight[..., 1] - scores
    gaps = sum(np.abs(np.where(band == index, excess, 0).sum(axis=-1)) for index in range(BANDS))
    return ratio(gaps, weight.sum(axis=-1))
