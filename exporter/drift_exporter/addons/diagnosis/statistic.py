"""A diagnosis says what changed, whether it hurts, and which slice a fall in agreement lies in."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from drift_exporter.stats.counts import Counts, Flags, Floats, Integers
from drift_exporter.stats.effective_size import effective_counts, effective_rows
from drift_exporter.stats.homogeneity import g_test
from drift_exporter.stats.reweighting import impact
from drift_exporter.stats.wilson import MARGIN, wilson

STATES = (
    "healthy",
    "harmless",
    "unverified",
    "weak_slice",
    "answers_changed",
    "slice_fell",
    "unexplained",
    "never_met",
)
HEALTHY, HARMLESS, UNVERIFIED, WEAK_SLICE, ANSWERS_CHANGED, SLICE_FELL, UNEXPLAINED, NEVER_MET = range(
    len(STATES)
)
LEAST_FALL = 0.02
# The question is asked at every step. Overlapping windows amount to about this many looks a window.
LOOKS = 5

# These decide whether a bin accounts for a fall.
STANDS_OUT = 2.5
FEWEST_REVIEWS = 5
MOST = 0.5


class Candidate(NamedTuple):
    """A feature or slice has reviews [time, bin, (disagree, agree)], and each label [time, bin, class]."""

    reference: Counts
    current: Counts
    answers_reference: tuple[Counts, ...] = ()
    answers_current: tuple[Counts, ...] = ()


class Diagnosed(NamedTuple):
    """Each time has an index into STATES, the slice named (or -1), and the change in agreement, split."""

    state: Integers
    candidate: Integers
    bin: Integers
    mix: Floats
    rest: Floats


def diagnose(
    candidates: Sequence[Candidate],
    reference: Counts,
    current: Counts,
    inputs_moved: Flags,
    *,
    min_reviews: int,
    p_value: float,
    confidence: float,
    objective: float | None,
) -> Diagnosed:
    """This says whether agreement fell and, if so, in which slice and why. The split is Kitagawa's (1955).

    >>> topic = Candidate(Counts.of([[[14, 446], [10, 10]]]), Counts.of([[[11, 344], [62, 63]]]))
    >>> found = diagnose(
    ...     [topic], topic.reference.sum(-2), topic.current.sum(-2), np.array([True]),
    ...     min_reviews=30, p_value=0.01, confidence=0.95, objective=0.9,
    ... )
    >>> STATES[found.state[0]], found.bin.tolist(), found.mix.round(2).tolist()
    ('weak_slice', [1], [-0.1])
    """
    state = _verdict(reference, current, inputs_moved, min_reviews, p_value, confidence, objective)
    change = current.shares[..., 1] - reference.shares[..., 1]
    named, named_bin = np.full(state.shape, -1), np.full(state.shape, -1)
    mixes = np.stack([0 * change, *(_mix(candidate, min_reviews) for candidate in candidates)], axis=-1)
    likeliest = np.where(mixes * change[..., None] > 0, np.abs(mixes), 0).argmax(axis=-1)
    mix = mixes[np.arange(len(mixes)), likeliest]

    times = np.flatnonzero(state == UNEXPLAINED)
    if times.size and candidates:
        found = suspects(
            _stacked([candidate.reference for candidate in candidates], times),
            _stacked([candidate.current for candidate in candidates], times),
            min_reviews,
            p_value,
        )
        # A column may be both a feature and a slice; only as a feature does it know the answers.
        preference = np.array([1 + 1e-9 * bool(candidate.answers_current) for candidate in candidates])
        best = np.where(found.evidence.any(axis=-1), (found.evidence * preference).argmax(axis=-1), -1)
        for index in np.unique(best[best >= 0]):
            won = best == index
            at, bins, weak = times[won], found.bin[won, index], found.always_weak[won, index]
            changed = _answers_changed(candidates[index], at, bins, p_value)
            state[at] = np.where(weak, WEAK_SLICE, np.where(changed, ANSWERS_CHANGED, SLICE_FELL))
            named[at], named_bin[at] = index, bins
            mix[at] = np.where(weak, found.mix[won, index], mixes[at, index + 1])
    return Diagnosed(state, named, named_bin, mix, change - mix)


def _verdict(
    reference: Counts,
    current: Counts,
    inputs_moved: Flags,
    min_reviews: int,
    p_value: float,
    confidence: float,
    objective: float | None,
) -> Integers:
    """The totals alone give a state, in which every fall is still unexplained."""
    now, before = wilson(current, confidence), reference.shares[..., 1]
    comparable = reference.rows.sum(axis=-1) >= min_reviews
    fall = before - now.value
    matters = fall >= np.minimum(LEAST_FALL, 1 - before)
    fell = comparable & matters & (worse(current, reference) > -ndtri(p_value / LOOKS))
    variance = before * (1 - before) / effective_rows(reference)
    variance = variance + now.value * (1 - now.value) / effective_rows(current)
    held = comparable & (fall + ndtri(confidence) * np.sqrt(variance) < MARGIN)
    never_met = np.zeros_like(fell)
    if objective is not None:
        never_met = comparable & ~fell & (now.upper < objective) & (before < objective)
        fell = fell | (now.upper < objective)
        held = (held & (now.value >= objective)) | (now.lower >= objective)
    quiet = np.where(inputs_moved, np.where(held, HARMLESS, UNVERIFIED), HEALTHY)
    state = np.where(fell, UNEXPLAINED, np.where(comparable | held, quiet, UNVERIFIED))
    return np.where(now.rows >= min_reviews, np.where(never_met, NEVER_MET, state), UNVERIFIED)


def _mix(candidate: Candidate, min_reviews: int) -> Floats:
    return impact(candidate.reference, candidate.reference.sum(-1), candidate.current.sum(-1), min_reviews)


def _at(counts: Counts, times: Integers) -> Counts:
    return counts[np.minimum(times, len(counts.rows) - 1)]


def _stacked(parts: Sequence[Counts], times: Integers) -> Counts:
    """The result is [time, candidate, bin, (disagree, agree)]."""
    return Counts(
        np.moveaxis(Counts.side_by_side([_at(part, times).swapped() for part in parts]).sums, 2, -1)
    )


def _answers_changed(candidate: Candidate, times: Integers, bins: Integers, p_value: float) -> Flags:
    changed = np.zeros(times.size, dtype=np.bool_)
    each = np.arange(times.size)
    for before, now in zip(candidate.answers_reference, candidate.answers_current, strict=True):
        test = g_test(effective_counts(_at(before, times)[each, bins]), effective_counts(now[times, bins]))
        changed |= test.p_value * len(candidate.answers_current) < p_value
    return changed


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
