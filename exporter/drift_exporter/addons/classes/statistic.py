"""Precision, recall and F1, from a confusion that is counted as [..., predicted, actual]."""

from typing import NamedTuple

import numpy as np

from drift_exporter.stats.counts import Counts, Floats, ratio


class PrecisionRecall(NamedTuple):
    precision: Floats
    recall: Floats
    f1: Floats


def precision_recall_f1(confusion: Counts, positive: int | None) -> PrecisionRecall:
    """Return hits over predicted, hits over actual, and twice the hits over both.

    For the `positive` class, a score with nothing to divide by is undefined. Without one, each score is
    the plain mean over the classes that occur, and an undefined one counts as 0.

    >>> [score.item() for score in precision_recall_f1(Counts.of([[90, 6], [0, 2]]), 1)]
    [1.0, 0.25, 0.4]
    """
    by_class = of_each_class(confusion)
    if positive is not None:
        return PrecisionRecall(*(score[..., positive] for score in by_class))
    classes = np.isfinite(by_class.f1).sum(axis=-1)
    return PrecisionRecall(*(ratio(np.nansum(score, axis=-1), classes) for score in by_class))


def of_each_class(confusion: Counts) -> PrecisionRecall:
    hits = np.diagonal(confusion.weight, axis1=-2, axis2=-1)
    predicted = confusion.weight.sum(axis=-1)
    actual = confusion.weight.sum(axis=-2)
    return PrecisionRecall(ratio(hits, predicted), ratio(hits, actual), ratio(2 * hits, predicted + actual))
