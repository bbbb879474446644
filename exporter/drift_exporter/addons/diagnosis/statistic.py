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
# Agreement has fallen if it is surely this far under the reference's.
LEAST_FALL = 0.02
# The question is asked at every step. Overlapping windows amount to about this many looks a window.
LOOKS = 5

# A bin stands out from this normal score against the others, if it has enough reviews.
STANDS_OUT = 2.5
FEWEST_REVIEWS = 5
# To account for a fall, it must hold more than this share of it.
MOST = 0.5
# A column may be both a feature and a slice. Only as a feature does it know the answers, so that wins a tie.
_TIE_BREAK = 1e-9


class Candidate(NamedTuple):
    """A feature or slice that may explain a fall.

    Its reviews are [time, bin, (disagree, agree)], and each label's answers are [time, bin, class].
    """

    reference: Counts
    current: Counts
    answers_reference: tuple[Counts, ...] = ()
    answers_current: tuple[Counts, ...] = ()


class Diagnosed(NamedTuple):
    """The diagnosis at each time: an index into STATES, the slice named (or -1), and the change, split."""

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
    """Return whether agreement fell and, if so, in which slice and why. The split is Kitagawa's (1955).

    >>> topic = Candidate(Counts.of([[[14, 446], [10, 10]]]), Counts.of([[[11, 344], [62, 63]]]))
    >>> found = diagnose(
    ...     [topic], topic.reference.sum(-2), topic.current.sum(-2), np.array([True]),
    ...     min_reviews=30, p_value=0.01, confidence=0.95, objective=0.9,
    ... )
    >>> STATES[found.state[0]], found.bin.tolist(), found.mix.round(2).tolist()
    ('weak_slice', [1], [-0.1])
    """
    state = _verdict(reference, current, inputs_moved, min_reviews, p_value, confidence, objective)
    change = _agreement(current) - _agreement(reference)
    named = np.full(state.shape, -1)
    named_bin = np.full(state.shape, -1)
    # The first column stands for no candidate, and is taken where no mix goes the way of the change.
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
        knows_answers = np.array([bool(candidate.answers_current) for candidate in candidates])
        preference = np.where(knows_answers, 1 + _TIE_BREAK, 1)
        best = np.where(found.evidence.any(axis=-1), (found.evidence * preference).argmax(axis=-1), -1)
        for index in np.unique(best[best >= 0]):
            won = best == index
            at = times[won]
            bins = found.bin[won, index]
            was_weak = found.always_weak[won, index]
            has_changed = _answers_changed(candidates[index], at, bins, p_value)
            state[at] = np.select([was_weak, has_changed], [WEAK_SLICE, ANSWERS_CHANGED], SLICE_FELL)
            named[at] = index
            named_bin[at] = bins
            mix[at] = np.where(was_weak, found.mix[won, index], mixes[at, index + 1])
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
    """Return the state that the totals alone give, in which every fall is still unexplained."""
    now = wilson(current, confidence)
    before = _agreement(reference)
    comparable = reference.rows.sum(axis=-1) >= min_reviews
    fall = before - now.value
    matters = fall >= np.minimum(LEAST_FALL, 1 - before)
    is_sure = worse(current, reference) > -ndtri(p_value / LOOKS)
    fell = comparable & matters & is_sure
    variance = before * (1 - before) / effective_rows(reference)
    variance = variance + now.value * (1 - now.value) / effective_rows(current)
    held = comparable & (fall + ndtri(confidence) * np.sqrt(variance) < MARGIN)
    never_met = np.zeros_like(fell)
    if objective is not None:
        is_surely_under = now.upper < objective
        never_met = comparable & ~fell & is_surely_under & (before < objective)
        fell = fell | is_surely_under
        held = (held & (now.value >= objective)) | (now.lower >= objective)
    quiet = np.where(inputs_moved, np.where(held, HARMLESS, UNVERIFIED), HEALTHY)
    state = np.where(fell, UNEXPLAINED, np.where(comparable | held, quiet, UNVERIFIED))
    return np.where(now.rows >= min_reviews, np.where(never_met, NEVER_MET, state), UNVERIFIED)


def _mix(candidate: Candidate, min_reviews: int) -> Floats:
    return impact(candidate.reference, candidate.reference.sum(-1), candidate.current.sum(-1), min_reviews)


def _at(counts: Counts, times: Integers) -> Counts:
    """Return the counts at these times. A reference that all times share is held once."""
    return counts[np.minimum(times, len(counts.rows) - 1)]


def _stacked(parts: Sequence[Counts], times: Integers) -> Counts:
    """Return the candidates' reviews as [time, candidate, bin, (disagree, agree)]."""
    together = Counts.side_by_side([_at(part, times).swapped() for part in parts])
    return Counts(np.moveaxis(together.sums, 2, -1))


def _answers_changed(candidate: Candidate, times: Integers, bins: Integers, p_value: float) -> Flags:
    changed = np.zeros(times.size, dtype=np.bool_)
    windows = np.arange(times.size)
    for before, now in zip(candidate.answers_reference, candidate.answers_current, strict=True):
        test = g_test(effective_counts(_at(before, times)[windows, bins]), effective_counts(now[times, bins]))
        changed |= test.p_value * len(candidate.answers_current) < p_value
    return changed


class Suspect(NamedTuple):
    """A candidate's worst bin. Its arrays are [time, candidate]."""

    bin: Integers
    evidence: Floats
    """How far the bin stands out, or 0 unless it accounts for the fall."""
    always_weak: Flags
    """Where it is the bin's growth that accounts for the fall."""
    mix: Floats
    """The change in agreement that its growth alone predicts."""


def worse(counts: Counts, other: Counts) -> Floats:
    """Return the signed root of G, a normal score of how much less `counts` says yes than `other`.

    >>> worse(Counts.of([70, 406]), Counts.of([23, 451])).round(1).item()
    5.2
    """
    size = np.sqrt(g_test(effective_counts(counts), effective_counts(other)).statistic)
    return np.where(counts.shares[..., 1] < other.shares[..., 1], size, -size)


def suspects(reference: Counts, current: Counts, min_reviews: int, p_value: float) -> Suspect:
    """Return each candidate's suspect, given reviews [time, candidate, bin, (disagree, agree)].

    A bin accounts for the fall when it is surely worse than the other bins (Bonferroni, over all bins of
    all candidates), and less than half of the fall is left without it and any others that stand out.
    A new bin that holds nearly all reviews has nothing to be held against, and is named as a last resort.
    """
    rows = current.rows.sum(axis=-1)
    others = Counts(np.maximum(current.sums.sum(axis=-2, keepdims=True) - current.sums, 0))
    scores = np.where(rows >= FEWEST_REVIEWS, worse(current, others), -np.inf)
    worst = scores.argmax(axis=-1)
    score = scores.max(axis=-1)
    tests = np.maximum((rows >= FEWEST_REVIEWS).sum(axis=(-2, -1)), 1)[..., None]
    chosen = (scores >= np.minimum(STANDS_OUT, score)[..., None])[..., None]

    was_in = Counts(reference.sums * chosen).sum(-2)
    was_out = Counts(reference.sums * ~chosen).sum(-2)
    now_in = Counts(current.sums * chosen).sum(-2)
    now_out = Counts(current.sums * ~chosen).sum(-2)
    before = _agreement(was_in + was_out)
    fall = before - _agreement(now_in + now_out)
    baseline = np.where(was_out.rows.sum(axis=-1) >= min_reviews, _agreement(was_out), before)
    is_surely_worse = ndtr(-score) * tests < p_value
    fall_without = baseline - _agreement(now_out)
    accounts = is_surely_worse & (fall_without < MOST * fall)

    sure = -ndtri(p_value)
    was_size = _sizes(was_out, was_in)
    now_size = _sizes(now_out, now_in)
    growth = now_size.shares[..., 1] - was_size.shares[..., 1]
    mix = growth * (_agreement(was_in) - _agreement(was_out))
    was_weak = worse(was_in, was_out) > sure
    has_grown = worse(was_size, now_size) > sure
    growth_explains_most = -mix >= MOST * fall
    is_no_worse = worse(now_in, was_in) < sure
    always_weak = accounts & was_weak & has_grown & (growth_explains_most | is_no_worse)

    is_new = (reference.rows.sum(axis=-1) < FEWEST_REVIEWS) & (rows >= min_reviews)
    took_over = is_new & (others.rows.sum(axis=-1) < min_reviews) & (fall > 0)[..., None]
    evidence = np.where(accounts, 1 + score, took_over.any(axis=-1))
    return Suspect(np.where(accounts, worst, took_over.argmax(axis=-1)), evidence, always_weak, mix)


def _agreement(reviews: Counts) -> Floats:
    return reviews.shares[..., 1]


def _sizes(outside: Counts, inside: Counts) -> Counts:
    return Counts(np.stack([outside.sum(-1).sums, inside.sum(-1).sums], axis=-1))
