"""Concept drift is measured from counts [..., feature bin, label class]."""

from typing import NamedTuple

import numpy as np

from drift_exporter.stats.counts import Counts, Floats, ratio
from drift_exporter.stats.effective_size import effective_counts, row_weights
from drift_exporter.stats.homogeneity import GTest, g_test

NOISE_FLOOR = 3


class Concept(NamedTuple):
    p_value: Floats
    distance: Floats


def concept_drift(reference: Counts, current: Counts) -> Concept:
    """This asks whether the labels changed within bins, and for what share of the current reviews.

    The test adds up each bin's G statistic, which makes it a test of conditional independence: a change
    of mix alone is no change. The distance is `Σ current share × ½ Σ |d|` over the differences d of a
    bin's class shares, each shrunk to `√max(d² − 3 var d, 0)`. A slight move in all bins is lost that way,
    so the distance is at least that of the bins' differences added up first and shrunk once.

    Only bins with reviews on both sides take part; with none, both results are undefined.

    >>> drift = concept_drift(Counts.of([[600, 200], [200, 0]]), Counts.of([[600, 200], [0, 200]]))
    >>> f"{drift.distance:.2f}"
    '0.20'
    """
    before, now = effective_counts(_cautious(reference)), effective_counts(_cautious(current))
    before_rows, now_rows = before.sum(axis=-1, keepdims=True), now.sum(axis=-1, keepdims=True)
    shared = (before_rows > 0) & (now_rows > 0)
    tests = g_test(before, now)
    p_value = GTest(tests.statistic.sum(axis=-1), tests.freedom.sum(axis=-1)).p_value

    mix = current.sum(-1).shares[..., None]
    pooled, answers = ratio(before + now, before_rows + now_rows), ratio(now, now_rows)
    change = np.where(shared, mix * (answers - ratio(before, before_rows)), 0)
    # By the pooled share alone, one review of a rare class would pass for a move.
    variance = np.maximum(pooled * (1 - pooled), answers * (1 - answers))
    noise = mix**2 * variance * ratio(before_rows + now_rows, before_rows * now_rows)
    noise = np.where(shared, noise, 0)
    distance = np.maximum(_moved(change, noise).sum(axis=-1), _moved(change.sum(axis=-2), noise.sum(axis=-2)))

    defined = shared.any(axis=(-2, -1))
    return Concept(np.where(defined, p_value, np.nan), np.where(defined, distance, np.nan))


def _cautious(counts: Counts) -> Counts:
    """A sparse cell may have missed a heavy row by chance, if its bin and its class both have them."""
    heavy = np.minimum(row_weights(counts.sum(-1))[..., None], row_weights(counts.sum(-2))[..., None, :])
    squares = counts.weight * ratio(counts.squares + heavy**2, counts.weight + heavy)
    return Counts(np.stack([counts.rows, counts.weight, np.fmax(counts.squares, squares), counts.total]))


def _moved(change: Floats, noise: Floats) -> Floats:
    moved: Floats = np.sqrt(np.maximum(change**2 - NOISE_FLOOR * noise, 0)).sum(axis=-1) / 2
    return moved
