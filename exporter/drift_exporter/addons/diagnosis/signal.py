"""Why agreement moved, going by the other signals' results."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from drift_exporter.addons.concept.signal import ConceptShift
from drift_exporter.addons.diagnosis.impacts import Impacts
from drift_exporter.addons.diagnosis.retraining import Retraining
from drift_exporter.addons.diagnosis.statistic import (
    FEWEST_REVIEWS,
    HARMLESS,
    STATES,
    UNVERIFIED,
    Candidate,
    diagnose,
)
from drift_exporter.monitor.findings import Finding, Findings
from drift_exporter.monitor.report import Rate, Report
from drift_exporter.monitor.signal import Explainer, Metric, Series
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import plain, quoted, wrong_answers_command
from drift_exporter.signals.actions import IS_IT_LIVE
from drift_exporter.signals.agreement import ReviewAgreement
from drift_exporter.signals.columns.measures import ColumnDrift
from drift_exporter.signals.columns.signal import Columns
from drift_exporter.signals.columns.watched import binned_features
from drift_exporter.signals.periods import opened_with, over_the_last
from drift_exporter.signals.roles import Diagnoser, Diagnosis, MissedClasses
from drift_exporter.signals.weak_slices import agreement_by_value, reviews_of
from drift_exporter.stats.counts import Counts, Flags, Floats
from drift_exporter.streams import LABELS

FALLS = {
    "weak_slice": ": there is more traffic where {slice} is {value}, and the model was always weak there",
    "answers_changed": ": the right answers changed where {slice} is {value}",
    "slice_fell": ", mostly where {slice} is {value}",
    "unexplained": ", and nothing that is watched explains it",
}
"""The diagnoses of a fall in agreement, each with the end of its sentence."""
_IN_SHORT = {
    "harmless": "harmless drift",
    "weak_slice": "more of a weak slice",
    "answers_changed": "answers changed",
    "slice_fell": "one slice fell",
    "unexplained": "unexplained fall",
}
_HAND_OVER = "Send the cases where {slice} is {value} to a person for now, and "
_ADVICE = {
    "weak_slice": _HAND_OVER + "plan training data for them.",
    "answers_changed": _HAND_OVER
    + "ask the reviewers which rule changed, so that the model can be given it.",
    "slice_fell": _HAND_OVER + "find what changed for them.",
}
_ROLL_BACK = "If version {value} is still serving, roll it back."
_LARGE_LEVEL = 2


class Cause(NamedTuple):
    """One window's diagnosis, with the slice that it names, if any."""

    state: str
    """One of `STATES`."""
    slice: str = ""
    value: str = ""


class Explanation(NamedTuple):
    """Each window's cause, and its change in agreement split into the mix and the rest."""

    causes: list[Cause]
    mix: Floats
    rest: Floats
    reviews: Sequence[tuple[Counts, Counts] | None]
    """The named slice's (disagree, agree), in the reference and in the window."""


class NamedCandidate(NamedTuple):
    """A feature or slice that may explain a fall."""

    name: str
    bin_names: list[str]
    counts: Candidate


class Diagnostics(Diagnoser, Explainer):
    metrics = {
        "drift_diagnosis": Metric("1 for the current diagnosis and its slice", ("state", "slice", "value")),
        "drift_agreement_change_ratio": Metric("Change in agreement due to the mix, and the rest", ("part",)),
    }

    @cached_property
    def explanation(self) -> Explanation:
        frame = self.frame
        if frame.get(ReviewAgreement) is None:
            windows = len(frame.times)
            unknown = np.full(windows, np.nan)
            return Explanation([Cause("unverified")] * windows, unknown, unknown, [None] * windows)
        candidates = list(self._candidates())
        found = diagnose(
            [candidate.counts for candidate in candidates],
            frame.before(LABELS, "agreement").filled,
            frame.current(LABELS.totals, "agreement").filled,
            frame[Columns].is_large("input"),
            min_reviews=self.thresholds.min_reviews,
            p_value=self.thresholds.p_value,
            confidence=self.thresholds.confidence,
            objective=self.settings.slo.agreement,
        )
        is_premature = (found.state == HARMLESS) & ~self._reviews_saw_the_drift()
        states = np.where(is_premature, UNVERIFIED, found.state)

        causes = []
        reviews: list[tuple[Counts, Counts] | None] = []
        for at, (state, named, place) in enumerate(zip(states, found.candidate, found.bin, strict=True)):
            if named >= 0:
                name, bin_names, counts = candidates[named]
                causes.append(Cause(STATES[state], name, bin_names[place]))
                reviews.append((counts.reference[0, place], counts.current[at, place]))
            else:
                causes.append(Cause(STATES[state]))
                reviews.append(None)
        return Explanation(causes, found.mix, found.rest, reviews)

    @property
    def has_fallen(self) -> Flags:
        return np.array([cause.state in FALLS for cause in self.explanation.causes])

    def _candidates(self) -> Iterator[NamedCandidate]:
        concept = self.frame[ConceptShift]
        features = binned_features(self.plan)
        for feature in features:
            before, now = concept.agreement_by_bin(feature)
            counts = Candidate(before, now, *concept.answers_by_bin(feature))
            yield NamedCandidate(feature.name, feature.bin_names, counts)
        feature_names = {feature.name for feature in features}
        for name, column in self.plan.slices.items():
            known = self.frame.reference.slices.get(name)
            if known and name not in feature_names:
                current = agreement_by_value(self.frame, name, "extended")
                if values := tuple(dict.fromkeys(known.names + current.names)):
                    counts = Candidate(reviews_of(known, values), reviews_of(current, values))
                    yield NamedCandidate(name, self.plan.names(column, values), counts)

    def _reviews_saw_the_drift(self) -> Flags:
        """Return where the reviewed predictions followed each large drift of an input."""
        saw = ~self.frame.never
        for drift in self.frame[Columns].binned:
            if drift.column.role == "input" and drift.column.matters:
                is_large = drift.level == _LARGE_LEVEL
                if is_large.any():
                    saw &= ~is_large | self._reviews_followed(drift)
        return saw

    def _reviews_followed(self, drift: ColumnDrift) -> Flags:
        """Return where the reviewed predictions moved at least half as far as all did, the same way."""
        if drift.column.derived:  # Reviews are not counted by such a column.
            return self.frame.never
        reviews = self.frame[ConceptShift].agreement_by_bin(drift.column)
        reviewed_before, reviewed_now = (side.sum(-1) for side in reviews)
        before, now = drift.coarse
        move = now.shares - before.shares
        # The reference's own reviews may lean, or lack, so only their move since counts.
        start = np.where(reviewed_before.rows.any(), reviewed_before.shares, before.shares)
        along_the_move = ((reviewed_now.shares - start) * move).sum(axis=-1)
        return np.asarray(along_the_move >= (move**2).sum(axis=-1) / 2)

    def sentence(self, at: int) -> str:
        columns = self.frame[Columns]
        agreement = self.frame.get(ReviewAgreement)
        if agreement is None:
            return columns.sentence(at)
        cause = self.explanation.causes[at]
        drift = columns.clause(at)
        before, now = (Rate.of(self.plan, side, at) for side in (agreement.reference, agreement.current))
        if cause.state in FALLS:
            why = FALLS[cause.state].format(slice=quoted(cause.slice), value=quoted(cause.value))
            if cause.state == "unexplained":
                why = self._other_suspect(at) or why
            return f"{_fall(before.share, now.share, self.settings.slo.agreement)}{why}."
        if cause.state == "never_met":
            return (
                f"{_fall(None, now.share, self.settings.slo.agreement)}, which the model never met: "
                f"it was {formats.percent(before.share)} in the reference."
            )
        if cause.state == "harmless" and columns.awaits_clearing(at):
            # The window's reviews may all be of predictions from before the drift.
            return f"{drift}, not yet cleared by reviews; agreement so far is {formats.percent(now.share)}."
        if cause.state == "harmless":
            return f"{drift}, but it does no harm: agreement holds at {formats.percent(now.share)}."
        if cause.state == "healthy":
            against = f", against {formats.percent(before.share)} in the reference" if before.events else ""
            return f"{drift}, and agreement is {formats.percent(now.share)}{against}."
        return self._unverified_sentence(drift, before, now, at)

    def _unverified_sentence(self, drift: str, before: Rate, now: Rate, at: int) -> str:
        if not now.events:
            return f"{drift}, and there is no review to say whether the model is still right."
        if now.events >= self.thresholds.min_reviews > before.events:
            share = formats.percent(now.share)
            return f"{drift}, and agreement is {share}; the reference has too few reviews to compare."
        # Plenty of reviews may agree, and all be of predictions from before the drift.
        is_new_traffic = self.frame[Columns].is_large("input")[at]
        which = " of that traffic" if is_new_traffic else ""
        counted = "of all reviews," if is_new_traffic else "so far"
        ending = "." if before.events else ", and the reference has none."
        return (
            f"{drift}, and there are too few reviews{which} to say whether quality held; "
            f"{counted} {now.fraction} agree{ending}"
        )

    def _other_suspect(self, at: int) -> str:
        """Return a clause on what another signal saw, for a fall that no slice accounts for."""
        for drift in self.frame[Columns].of_predictions:
            if any(kind.risen[at] for kind in drift.bad_values.values()):
                return f", while {quoted(drift.column.name)} has bad values"
        missed = [name for signal in self.frame.every(MissedClasses) for name in signal.missed_names(at)]
        return f", while the model misses the class {quoted(missed[0])}" if missed else ""

    def _in_the_slice(self, at: int) -> str:
        if (reviews := self.explanation.reviews[at]) is None:
            return ""
        before, now = reviews
        figures = (
            f"{formats.brief_percent(now.shares[1])} of {now.rows.sum():.0f} reviews agree with the model"
        )
        if before.rows.sum() >= FEWEST_REVIEWS:
            figures += f", against {formats.brief_percent(before.shares[1])} in the reference"
        return f"{figures}."

    def diagnosis(self, at: int) -> Diagnosis:
        cause = self.explanation.causes[at]
        is_a_riddle = cause.state == "unexplained" and not self._other_suspect(at)
        return Diagnosis(
            self.sentence(at),
            in_short=_IN_SHORT.get(cause.state, ""),
            has_fallen=cause.state in FALLS,
            was_never_met=cause.state == "never_met",
            is_unsure=cause.state == "unverified" and self.frame.get(ReviewAgreement) is not None,
            is_healthy=cause.state == "healthy",
            slice=cause.slice,
            figure=self._in_the_slice(at),
            advice=self._advice(cause),
            hint="Look for a new kind of case, or a changed rule." if is_a_riddle else "",
        )

    def _advice(self, cause: Cause) -> str:
        if cause.state not in _ADVICE:
            return ""
        template = _ROLL_BACK if cause.slice == "version" else _ADVICE[cause.state]
        advice = template.format(slice=quoted(cause.slice), value=quoted(cause.value))
        command = wrong_answers_command(self.plan.name, f"{cause.slice}={cause.value}")
        return f"{IS_IT_LIVE} {advice} {command}"

    def quality(self, finding: Finding, findings: Findings, at: int) -> str:
        if not self.has_fallen[at]:
            return ""
        return opened_with(over_the_last(self.frame, LABELS, "extended", at), self.diagnosis(at).cause)

    def series(self) -> Iterator[Series]:
        causes, mix, rest, _ = self.explanation
        for cause in dict.fromkeys(causes):
            yield Series("drift_diagnosis", cause, [1 if cause == other else np.nan for other in causes])
        yield Series("drift_agreement_change_ratio", ("mix",), mix)
        yield Series("drift_agreement_change_ratio", ("rest",), rest)

    def report(self, report: Report, at: int) -> None:
        has_fallen = self.has_fallen[at]
        # Good news from a blind monitor would mislead.
        is_misleading = report.blind and not (has_fallen or self.frame[Columns].has_drifted(at))
        shown = "" if is_misleading else plain(self.sentence(at))
        mix = formats.value_at(self.explanation.mix, at)
        rest = formats.value_at(self.explanation.rest, at)
        cause = self.explanation.causes[at]
        report.facts["diagnosis"] = cause._asdict() | {"mix": mix, "rest": rest, "sentence": shown}
        report.remarks += filter(None, [shown])
        if figure := self._in_the_slice(at):
            report.remarks.append(f"In that slice: {figure}")
        if has_fallen and mix is not None and rest is not None:
            report.remarks.append(
                f"Of the change in agreement, the new mix of inputs accounts for {formats.points(mix)} "
                f"and the rest is {formats.points(rest)}."
            )


def _fall(before: float | None, now: float | None, objective: float | None) -> str:
    under = ""
    if objective and (now or 0) < objective:
        under = f", under the objective of {formats.setting(objective)}"
    if now is not None and before is not None and round(before - now, 3) > 0:
        return f"Agreement fell from {formats.percent(before)} to {formats.percent(now)}{under}"
    return f"Agreement is {formats.percent(now)}{under}"


SIGNALS = (Impacts, Diagnostics, Retraining)
