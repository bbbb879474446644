"""Reviews [..., bin, (disagree, agree)] show which slice a fall in agreement lies in."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from drift_exporter.stats.counts import Counts, Flags, Floats, Integers
from drift_exporter.stats.effective_size import effective_counts
from drift_exporter.stats.g_test import g_test

STANDS_OUT = 2.5
FEWEST_REVIEWS = 5
MOST = 0.5


class Suspect(NamedTuple):
    """A suspect is a candidate's worst bin."""

    bin: Integers
    evidence: Floats
    """It is 0 unless the bin accounts for the fall; the more the bin stands out, the higher it is."""
    always_weak: Flags
    """This is set where it is the bin's growth that accounts for the fall."""
    mix: Floats
    """Its growth alone predicts this change in agreement."""


def worse(counts: Counts, other: Counts) -> Floats:
    """The signed root of G is a normal score of how much less `counts` says yes than `other`.

    >>> worse(Counts.of([70, 406]), Counts.of([23, 451])).round(1).item()
    5.2
    """
    size = np.sqrt(g_test(effective_counts(counts), effective_counts(other)).statistic)
    return np.where(counts.shares[..., 1] < other.shares[..., 1], size, -size)


def suspects(reference: Counts, current: Counts, min_reviews: int, p_value: float) -> Suspect:
    """Each candidate has one suspect, given reviews [time, candidate, bin, (disagree, agree)].

    A bin accounts for the fall when it is surely worse than the other bins (Bonferroni, over all bins of
    all candidates), and less than half of the fall is left without it and any others that stand out.
    A new bin that holds nearly all reviews has nothing to be held against, and is named as a last resort.
    """
    rows = current.rows.sum(axis=-1)
    others = Counts(np.maximum(current.sums.sum(axis=-2, keepdims=True) - current.sums, 0))
    scores = np.where(rows >= FEWEST_REVIEWS, worse(current, others), -np.inf)
    worst, score = scores.argmax(axis=-1), scores.max(axis=-1)
    tests = np.maximum((rows >= FEWEST_REVIEWS).sum(axis=(-2, -1)), 1)[..., None]
    chosen = (scores >= np.minimum(STANDS_OUT, score)[..., None])[..., None]

    was_in, was_out = Counts(reference.sums * chosen).sum(-2), Counts(reference.sums * ~chosen).sum(-2)
    now_in, now_out = Counts(current.sums * chosen).sum(-2), Counts(current.sums * ~chosen).sum(-2)
    before = _agreement(was_in + was_out)
    fall = before - _agreement(now_in + now_out)
    baseline = np.where(was_out.rows.sum(axis=-1) >= min_reviews, _agreement(was_out), before)
    accounts = (ndtr(-score) * tests < p_value) & (baseline - _agreement(now_out) < MOST * fall)

    sure = -ndtri(p_value)
    was_size, now_size = _sizes(was_out, was_in), _sizes(now_out, now_in)
    growth = now_size.shares[..., 1] - was_size.shares[..., 1]
    mix = growth * (_agreement(was_in) - _agreement(was_out))
    grew_weak = (worse(was_in, was_out) > sure) & (worse(was_size, now_size) > sure)
    always_weak = accounts & grew_weak & ((-mix >= MOST * fall) | (worse(now_in, was_in) < sure))

    new = (reference.rows.sum(axis=-1) < FEWEST_REVIEWS) & (rows >= min_reviews)
    took_over = new & (others.rows.sum(axis=-1) < min_reviews) & (fall > 0)[..., None]
    evidence = np.where(accounts, 1 + score, took_over.any(axis=-1))
    return Suspect(np.where(accounts, worst, took_over.argmax(axis=-1)), evidence, always_weak, mix)


def _agreement(reviews: Counts) -> Floats:
    return reviews.shares[..., 1]


def _sizes(outside: Counts, inside: Counts) -> Counts:
    return Counts(np.stack([outside.sum(-1).sums, inside.sum(-1).sums], axis=-1))
