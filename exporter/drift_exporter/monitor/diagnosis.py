"""Why agreement moved, in terms of the features and slices that are watched."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from drift_exporter.monitor.drift import Drift
from drift_exporter.monitor.names import bin_names, slice_names
from drift_exporter.monitor.quality import Quality
from drift_exporter.stats.counts import Flags, Floats
from drift_exporter.stats.diagnosis import STATES, Candidate, diagnose


class Cause(NamedTuple):
    state: str
    """One of `stats.diagnosis.STATES`."""
    slice: str = ""
    value: str = ""


@dataclass(frozen=True)
class Diagnosis:
    causes: list[Cause]
    """One for each window."""
    mix: Floats
    rest: Floats


def _candidates(quality: Quality) -> dict[str, tuple[list[str], Candidate]]:
    before, now = quality.reference, quality.current
    found = {
        feature.name: (
            bin_names(feature.bins),
            Candidate(
                before.by_bin(feature), now.by_bin(feature), before.answers(feature), now.answers(feature)
            ),
        )
        for feature in quality.plan.features
        if feature.bins is not None
    }
    for name, current in now.slices.items():
        if name not in found and (reference := before.slices.get(name)):
            values = tuple(dict.fromkeys(reference.names + current.names))
            if values:
                sides = reference.aligned(values)[..., :2], current.aligned(values)[..., :2]
                found[name] = slice_names(name, values), Candidate(*sides)
    return found


def _reviews_saw_the_drift(drift: Drift, quality: Quality) -> Flags:
    """Whether the reviewed predictions moved at least half as far, the same way, as each large drift."""
    saw = np.ones(len(drift.rows), dtype=bool)
    for one in drift.columns:
        if one.column.role == "input" and one.column.matters and (large := one.level == 2).any():
            before, now = (side.by_bin(one.column).sum(-1) for side in (quality.reference, quality.current))
            moved = one.coarse[1].shares - one.coarse[0].shares
            # The reference's own reviews may lean, or lack; what counts is how far the reviews went since.
            start = np.where(before.rows.any(), before.shares, one.coarse[0].shares)
            saw &= ~large | (((now.shares - start) * moved).sum(axis=-1) >= (moved**2).sum(axis=-1) / 2)
    return saw


def explain(drift: Drift, quality: Quality | None) -> Diagnosis:
    moved = drift.any_large("input")
    if quality is None:
        unknown = np.full(len(moved), np.nan)
        return Diagnosis([Cause("unverified")] * len(moved), unknown, unknown)
    limits, candidates = quality.plan.thresholds, _candidates(quality)
    found = diagnose(
        [candidate for _, candidate in candidates.values()],
        quality.reference.agreement,
        quality.current.agreement,
        moved,
        min_reviews=limits.min_reviews,
        p_value=limits.p_value,
        confidence=limits.confidence,
        objective=quality.plan.settings.slo.agreement,
    )
    names = list(candidates)
    is_premature = (found.state == STATES.index("harmless")) & ~_reviews_saw_the_drift(drift, quality)
    states = np.where(is_premature, STATES.index("unverified"), found.state)
    causes = [
        Cause(STATES[state], names[which], candidates[names[which]][0][place])
        if which >= 0
        else Cause(STATES[state])
        for state, which, place in zip(states, found.candidate, found.bin, strict=True)
    ]
    return Diagnosis(causes, found.mix, found.rest)
