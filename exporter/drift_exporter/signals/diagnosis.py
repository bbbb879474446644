"""This signal reads the others' results, says why agreement moved, and gives a report its headline."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from drift_exporter.monitor.plan import Group
from drift_exporter.monitor.report import Rate, Report, WordedFinding, most_urgent
from drift_exporter.monitor.signal import Finding, Lack, Metric, Series, Signal, SilentAlert
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import Words, bulleted, plain, quoted
from drift_exporter.signals.agreement import ReviewAgreement
from drift_exporter.signals.broken import BrokenInputs
from drift_exporter.signals.classes import Classes
from drift_exporter.signals.columns.signal import Columns
from drift_exporter.signals.columns.watched import binned_features
from drift_exporter.signals.concept import ConceptShift
from drift_exporter.signals.context import quality_sentences
from drift_exporter.signals.new_classes import NewClasses
from drift_exporter.signals.objectives import Objectives
from drift_exporter.signals.page_words import Diagnosed, words_of_a_page
from drift_exporter.signals.slices import Slices
from drift_exporter.stats.counts import Counts, Flags, Floats
from drift_exporter.stats.diagnosis import FEWEST_REVIEWS, STATES, Candidate, diagnose

FALLS = {
    "weak_slice": ": there is more traffic where {slice} is {value}, and the model was always weak there",
    "answers_changed": ": the right answers changed where {slice} is {value}",
    "slice_fell": ", mostly where {slice} is {value}",
    "unexplained": ", and nothing that is watched explains it",
}
"""These are the diagnoses of a fall in agreement, each with the end of its sentence."""


class Cause(NamedTuple):
    state: str
    """It is one of `stats.diagnosis.STATES`."""
    slice: str = ""
    value: str = ""


class Explanation(NamedTuple):
    causes: list[Cause]
    mix: Floats
    rest: Floats
    reviews: Sequence[tuple[Counts, Counts] | None]
    """A named slice has these (disagree, agree), in the reference and in the window."""


class Diagnostics(Signal):
    metrics = {
        "drift_diagnosis": Metric("1 for the current diagnosis and its slice", ("state", "slice", "value")),
        "drift_agreement_change_ratio": Metric("Change in agreement due to the mix, and the rest", ("part",)),
    }

    def silent_alerts(self) -> Iterator[SilentAlert]:
        settings = self.settings
        if not (settings.features and settings.outputs and settings.slo.objectives):
            yield SilentAlert(Lack.CONFIG, "RetrainCandidate", "it needs features, outputs and an slo")

    @cached_property
    def explanation(self) -> Explanation:
        frame, limits = self.frame, self.thresholds
        if frame.get(ReviewAgreement) is None:
            unknown = np.full(len(frame.times), np.nan)
            return Explanation([Cause("unverified")] * len(unknown), unknown, unknown, [None] * len(unknown))
        candidates = list(self._candidates())
        found = diagnose(
            [candidate for *_, candidate in candidates],
            frame.before(Group.QUALITY, "agreement").filled,
            frame.current(Group.QUALITY, "agreement").filled,
            frame[Columns].is_large("input"),
            min_reviews=limits.min_reviews,
            p_value=limits.p_value,
            confidence=limits.confidence,
            objective=self.settings.slo.agreement,
        )
        is_premature = (found.state == STATES.index("harmless")) & ~self._reviews_saw_the_drift()
        states = np.where(is_premature, STATES.index("unverified"), found.state)
        causes = [
            Cause(STATES[state], candidates[which][0], candidates[which][1][place])
            if which >= 0
            else Cause(STATES[state])
            for state, which, place in zip(states, found.candidate, found.bin, strict=True)
        ]
        reviews = [
            (candidates[which][2].reference[0, place], candidates[which][2].current[at, place])
            if which >= 0
            else None
            for at, (which, place) in enumerate(zip(found.candidate, found.bin, strict=True))
        ]
        return Explanation(causes, found.mix, found.rest, reviews)

    @property
    def fell(self) -> Flags:
        return np.array([cause.state in FALLS for cause in self.explanation.causes])

    def _candidates(self) -> Iterator[tuple[str, list[str], Candidate]]:
        """Each feature or slice that may explain a fall comes with the names of its bins."""
        concept, features = self.frame[ConceptShift], binned_features(self.plan)
        for one in features:
            (before, now), answers = concept.agreement_by_bin(one), concept.answers_by_bin(one)
            yield one.name, one.bin_names, Candidate(before, now, *answers)
        if (slices := self.frame.get(Slices)) is None:
            return
        for name, current in slices.grouped("extended").items():
            known = self.frame.reference.slices.get(name)
            values = tuple(dict.fromkeys(known.names + current.names)) if known else ()
            if known and values and name not in (one.name for one in features):
                candidate = Candidate(slices.filled(known, values), slices.filled(current, values))
                yield name, self.plan.names(self.plan.slices[name], values), candidate

    def _reviews_saw_the_drift(self) -> Flags:
        """The reviewed predictions moved at least half as far, the same way, as each large drift."""
        saw = ~self.frame.never
        for one in self.frame[Columns].binned:
            if one.column.role == "input" and one.column.matters and (large := one.level == 2).any():
                if one.column.is_text:  # Reviews are not counted by their words.
                    saw &= ~large
                    continue
                before, now = (side.sum(-1) for side in self.frame[ConceptShift].agreement_by_bin(one.column))
                moved = one.coarse[1].shares - one.coarse[0].shares
                # The reference's own reviews may lean, or lack, so only their move since counts.
                start = np.where(before.rows.any(), before.shares, one.coarse[0].shares)
                saw &= ~large | (((now.shares - start) * moved).sum(axis=-1) >= (moved**2).sum(axis=-1) / 2)
        return saw

    def sentence(self, at: int) -> str:
        columns, agreement = self.frame[Columns], self.frame.get(ReviewAgreement)
        cause, broken = self.explanation.causes[at], self.frame.get(BrokenInputs)
        drift = (broken and not columns.is_large("input")[at] and broken.clause(at)) or columns.clause(at)
        if agreement is None:
            return f"{drift}." if columns.of_predictions else ""
        before, now = (Rate.of(self.plan, side, at) for side in (agreement.reference, agreement.current))
        if cause.state in FALLS:
            why = FALLS[cause.state].format(slice=quoted(cause.slice), value=quoted(cause.value))
            why = self._other_suspect(at) or why if cause.state == "unexplained" else why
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
        if not now.events:
            return f"{drift}, and there is no review to say whether the model is still right."
        if now.events >= self.thresholds.min_reviews > before.events:
            share = formats.percent(now.share)
            return f"{drift}, and agreement is {share}; the reference has too few reviews to compare."
        # Plenty of reviews may agree, and all be of predictions from before the drift.
        which = " of that traffic" if columns.is_large("input")[at] else ""
        return (
            f"{drift}, and there are too few reviews{which} to say whether quality held; "
            f"so far {now.fraction} agree" + ("." if before.events else ", and the reference has none.")
        )

    def _other_suspect(self, at: int) -> str:
        """No slice accounts for a fall that reaches all of them, but another signal may."""
        for one in self.frame[Columns].of_predictions:
            if any(kind.risen[at] for kind in one.bad_values.values()):
                return f", while {quoted(one.column.name)} has bad values"
        missed = classes.collapsed_names(at) if (classes := self.frame.get(Classes)) else []
        missed += new.missed_names(at) if (new := self.frame.get(NewClasses)) else []
        return f", while the model misses the class {quoted(missed[0])}" if missed else ""

    def _in_the_slice(self, at: int) -> str:
        if (reviews := self.explanation.reviews[at]) is None:
            return ""
        (before, now), percent = reviews, formats.brief_percent
        said = f"{percent(now.shares[1])} of {now.rows.sum():.0f} reviews agree with the model"
        if before.rows.sum() >= FEWEST_REVIEWS:
            said += f", against {percent(before.shares[1])} in the reference"
        return f"In that slice: {said}."

    def conclusions(self, standing: Mapping[tuple[str, str], Finding]) -> Iterator[Finding]:
        inputs, outputs = (
            [key for key in standing if key[0] == name] for name in ("InputDrift", "OutputDrift")
        )
        pages = standing.keys() & {("SLOBreach", one.name) for one in self.frame[Objectives].of_reviews}
        holds = ~self.frame.never
        for keys in (inputs, outputs, pages):
            holds &= np.any([self.frame.never, *(standing[key].holds for key in keys)], axis=0)
        yield Finding("RetrainCandidate", "model", holds, Diagnostics._retrain, is_transient=True)

    def _retrain(self, _: str, at: int) -> Words:
        what = "the inputs and the model's answers both changed, and quality is under its objective"
        return Words(
            "retraining may help",
            bulleted(what, self.frame[Columns].largest_moves(at)),
            "this is a suggestion. Nothing has been retrained or rolled back.",
            "Deal with the page, and rule out broken data and a bad release. "
            "If the new traffic is here to stay, plan to retrain on it.",
        )

    def elaborate(self, finding: Finding, words: Words, at: int, standing: set[tuple[str, str]]) -> Words:
        cause = self.sentence(at)
        if self.explanation.causes[at].state == "unexplained" and not self._other_suspect(at):
            cause += " Look for a new kind of case, or a changed rule."
        if finding.name == "SLOBreach":
            diagnosed = Diagnosed(*self.explanation.causes[at], cause, self._in_the_slice(at))
            return words_of_a_page(self.frame, finding.subject, words, diagnosed, at)
        if words.quality is None:
            said = quality_sentences(self.frame, finding, standing, at)
            return replace(words, quality=f"{said} {cause}" if self.fell[at] else said)
        return words

    def series(self) -> Iterator[Series]:
        causes, mix, rest, _ = self.explanation
        for cause in dict.fromkeys(causes):
            yield Series("drift_diagnosis", cause, [1 if cause == other else np.nan for other in causes])
        yield Series("drift_agreement_change_ratio", ("mix",), mix)
        yield Series("drift_agreement_change_ratio", ("rest",), rest)

    def is_unsure(self, at: int) -> bool:
        return ReviewAgreement in self.plan.signals and self.explanation.causes[at].state == "unverified"

    def report(self, report: Report, at: int) -> None:
        columns, cause, sentence = self.frame[Columns], self.explanation.causes[at], plain(self.sentence(at))
        fell, drifted = cause.state in FALLS, any(one.level[at] >= 1 for one in columns.of_predictions)
        never_met = cause.state == "never_met"
        is_notable = (
            fell or never_met or self.is_unsure(at) or any(one.level[at] >= 1 for one in columns.every)
        )
        tiers = (finding.tier for finding in report.findings)
        report.status = most_urgent(
            [*tiers, "blind" if report.blind else "ok", "info" if is_notable else "ok"]
        )

        # The diagnosis leads, unless it would pass over what is most urgent.
        urgent = [finding for finding in report.findings if finding.tier == report.status != "info"]
        if never_met and any(
            (finding.name, finding.subject) == ("SLOBreach", "agreement") for finding in urgent
        ):
            urgent = []
        if report.status == "blind":
            report.headline = report.blind[0]
        elif urgent and not any(_is_told(finding, fell=fell, drifted=drifted) for finding in urgent):
            report.headline = urgent[0].words.sentence
        else:
            report.headline = sentence or "No finding needs attention."
        # Good news from a blind monitor would mislead.
        shown = "" if report.blind and not (fell or drifted) else sentence
        mix, rest = (formats.value_at(part, at) for part in self.explanation[1:3])
        report.facts["diagnosis"] = cause._asdict() | {"mix": mix, "rest": rest, "sentence": shown}
        report.remarks += filter(None, [shown, self._in_the_slice(at)])
        if fell and mix is not None and rest is not None:
            report.remarks.append(
                f"Of the change in agreement, the new mix of inputs accounts for {formats.points(mix)} "
                f"and the rest is {formats.points(rest)}."
            )
        if (cleared := columns.cleared_groups(at)) and not fell:
            report.notes.append(
                f"Reviews of the drifted traffic have cleared the drift in {formats.listed(cleared)}."
            )


def _is_told(finding: WordedFinding, *, fell: bool, drifted: bool) -> bool:
    """This says whether the diagnosis speaks of a finding."""
    if finding.name == "SLOBreach":
        return fell and finding.subject == "agreement"
    return fell or (drifted and finding.name in ("InputDrift", "OutputDrift") and finding.subject != "joint")


def _fall(before: float | None, now: float | None, objective: float | None) -> str:
    under = ""
    if objective and (now or 0) < objective:
        under = f", under the objective of {formats.setting(objective)}"
    if now is not None and before is not None and round(before - now, 3) > 0:
        return f"Agreement fell from {formats.percent(before)} to {formats.percent(now)}{under}"
    return f"Agreement is {formats.percent(now)}{under}"
