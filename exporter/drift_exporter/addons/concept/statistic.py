"""Concept drift, from counts [..., feature bin, label class] or from whole rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from drift_exporter.addons.concept.strata import Variable, indicators, strata
from drift_exporter.stats.counts import Counts, Flags, Floats, Integers, ratio
from drift_exporter.stats.effective_size import effective_counts, row_weights
from drift_exporter.stats.homogeneity import GTest, g_test

# A squared difference is shrunk by this many times its variance, so that chance adds little to a distance.
NOISE_FLOOR = 3
_BINS = 10
MOST_CLASSES = 12
# Samples that only touch at their edges still share a few groups, whose rows are not alike.
_FEWEST_COMPARED = 30


class Concept(NamedTuple):
    """How surely the labels changed, and for what share of the reviews."""

    p_value: Floats
    distance: Floats


def concept_drift(reference: Counts, current: Counts) -> Concept:
    """Test whether the labels changed within bins, and for what share of the current reviews.

    The test adds up each bin's G statistic, which makes it a test of conditional independence: a change
    of mix alone is no change. The distance is `Σ current share × ½ Σ |d|` over the differences d of a
    bin's class shares, each shrunk to `√max(d² − 3 var d, 0)`. A slight move in all bins is lost that way,
    so the distance is at least that of the bins' differences added up first and shrunk once.

    Only bins with reviews on both sides take part; with none, both results are undefined.

    >>> drift = concept_drift(Counts.of([[600, 200], [200, 0]]), Counts.of([[600, 200], [0, 200]]))
    >>> f"{drift.distance:.2f}"
    '0.20'
    """
    before = effective_counts(_cautious(reference))
    now = effective_counts(_cautious(current))
    before_rows = before.sum(axis=-1, keepdims=True)
    now_rows = now.sum(axis=-1, keepdims=True)
    shared = (before_rows > 0) & (now_rows > 0)
    tests = g_test(before, now)
    p_value = GTest(tests.statistic.sum(axis=-1), tests.freedom.sum(axis=-1)).p_value

    mix = current.sum(-1).shares[..., None]
    pooled = ratio(before + now, before_rows + now_rows)
    answers = ratio(now, now_rows)
    change = np.where(shared, mix * (answers - ratio(before, before_rows)), 0)
    # By the pooled share alone, one review of a rare class would pass for a move.
    variance = np.maximum(pooled * (1 - pooled), answers * (1 - answers))
    noise = mix**2 * variance * ratio(before_rows + now_rows, before_rows * now_rows)
    noise = np.where(shared, noise, 0)
    distance = _distance(change, noise)

    defined = shared.any(axis=(-2, -1))
    return Concept(np.where(defined, p_value, np.nan), np.where(defined, distance, np.nan))


class RowConcept(NamedTuple):
    """Concept drift by each input, among the share of current rows that have alike rows in the reference."""

    by_input: list[Concept]
    compared: float


def concept_drift_of_rows(inputs: Sequence[Variable], target: Variable, is_current: Flags) -> RowConcept:
    """Test whether the target changed among rows that are alike in all inputs, within each input's bins.

    Bins of one input cannot tell a new relation from a move inside a bin, or from a move of another input.
    So each row's class of target and its sample are taken less their means in its group of alike rows. The
    products add up to 0 but for chance, as in the Cochran-Mantel-Haenszel test, and estimate the changes
    of class shares from which `concept_drift` has its distance. With too few alike rows, both are undefined.

    >>> area = np.append(np.linspace(50, 150, 1000), np.linspace(80, 240, 1000))
    >>> is_current = np.arange(2000) >= 1000
    >>> for rise in (1, 1.3):
    ...     price = 12_000 * area * np.where(is_current, rise, 1)
    ...     found = concept_drift_of_rows([Variable(area, True)], Variable(price, True), is_current)
    ...     print(found.by_input[0].distance > 0.05)
    False
    True
    """
    groups = strata(inputs, target, is_current)
    sizes = np.bincount(groups)[groups]
    current_share = np.bincount(groups, is_current)[groups] / sizes
    is_compared = (current_share > 0) & (current_share < 1)
    if min((is_compared & is_current).sum(), (is_compared & ~is_current).sum()) < _FEWEST_COMPARED:
        return RowConcept([Concept(np.array(np.nan), np.array(np.nan))] * len(inputs), 0)

    classes = indicators(target.bins(_BINS if target.is_numeric else MOST_CLASSES, is_compared))
    usual = np.column_stack([np.bincount(groups, column)[groups] / sizes for column in classes.T])
    surprise = classes - usual
    weight = current_share * (1 - current_share)
    evidence = surprise * (is_current - current_share)[:, None]
    # This is the spread of the evidence, were the samples shuffled within each group.
    spread = surprise * np.sqrt(weight * sizes / np.maximum(sizes - 1, 1))[:, None]
    by_input = [
        _concept_in_bins(variable.bins(_BINS, is_compared), evidence / weight.sum(), spread / weight.sum())
        for variable in inputs
    ]
    return RowConcept(by_input, float(is_compared[is_current].mean()))


def _concept_in_bins(bins: Integers, evidence: Floats, spread: Floats) -> Concept:
    """Add up each bin's Wald statistic. The evidence and its spread are [row, class]."""
    members = [bins == number for number in np.unique(bins)]
    change = np.array([evidence[rows].sum(axis=0) for rows in members])
    covariance = np.array([spread[rows].T @ spread[rows] for rows in members])
    inverse = np.linalg.pinv(covariance, rtol=1e-9, hermitian=True)
    statistic = np.einsum("bi,bij,bj->", change, inverse, change)
    freedom = np.linalg.matrix_rank(covariance, rtol=1e-9, hermitian=True).sum()
    noise = np.diagonal(covariance, axis1=1, axis2=2)
    return Concept(GTest(statistic, freedom).p_value, _distance(change, noise))


def _distance(change: Floats, noise: Floats) -> Floats:
    """Return the share of rows that changed class, bin by bin or in all bins together, whichever is more."""
    distance: Floats = np.maximum(
        _moved(change, noise).sum(axis=-1), _moved(change.sum(axis=-2), noise.sum(axis=-2))
    )
    return distance


def _cautious(counts: Counts) -> Counts:
    """Allow for a heavy row that a sparse cell missed by chance, if its bin and its class both have them."""
    heavy = np.minimum(row_weights(counts.sum(-1))[..., None], row_weights(counts.sum(-2))[..., None, :])
    squares = counts.weight * ratio(counts.squares + heavy**2, counts.weight + heavy)
    return Counts(np.stack([counts.rows, counts.weight, np.fmax(counts.squares, squares), counts.total]))


def _moved(change: Floats, noise: Floats) -> Floats:
    """Return half the sum of the classes' changes, each shrunk by its noise."""
    moved: Floats = np.sqrt(np.maximum(change**2 - NOISE_FLOOR * noise, 0)).sum(axis=-1) / 2
    return moved
