"""A page says what was measured and how surely, gives its likely cause, and advises by that."""

from collections.abc import Iterator

import numpy as np

from drift_exporter.indicators.objective import Objective
from drift_exporter.indicators.scale import Side
from drift_exporter.monitor.cuts import Length
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.wording.formats import brief_percent
from drift_exporter.monitor.wording.words import Words, bulleted, quoted
from drift_exporter.signals.agreement import AGREEMENT, ReviewAgreement
from drift_exporter.signals.columns.signal import Columns
from drift_exporter.signals.fault_dates import since_when
from drift_exporter.signals.periods import also_changed, naming_the_window, opened_with, over_the_last
from drift_exporter.signals.roles import Diagnoser, Diagnosis
from drift_exporter.signals.silence import lateness
from drift_exporter.signals.slices import InSlice, Slices, sliced_length
from drift_exporter.signals.traffic import Traffic
from drift_exporter.streams import LABELS

_MOST_VERSIONS = 3
_PROMISE_LESS = (
    "Agree with the model's owner on an objective that it can meet, or on a better model. "
    "A backtest tries a new objective on the past; see `drift-exporter backtest --help`."
)


def words_of_a_page(objective: Objective, at: int) -> Words:
    frame = objective.measure.frame
    strongest = objective.strongest_window(at)
    length = strongest or "main"
    side = objective.worst_side(length, at)
    summary = title_of(objective, side)
    details, action = _explanation(objective, side, length, at)
    if not strongest and objective.estimate(length).rows[at] < frame.plan.thresholds.min_reviews:
        what = "the objective was breached a short while ago, and too little has been measured since."
        return Words(summary, what, action=action, quality="", details=details)
    if strongest:
        ending = ", so this is not bad luck."
    else:
        ending = (
            f". It was surely {side.wrong_side} the objective a short while ago; the alert ends "
            "by itself once a recovery is as sure."
        )
    window = naming_the_window(frame, objective.indicator.stream, length, at)
    return Words(
        summary,
        f"{what_was_measured(objective, length, at)}. The objective is {objective.spelled_targets}.",
        f"{where_it_truly_is(objective, side, length, at)} ({objective.scale.certainty}{window}){ending}",
        action,
        quality="",
        details=details,
    )


def title_of(objective: Objective, side: Side) -> str:
    wording = objective.indicator.wording
    return wording.too_bad or f"{wording.the_measure} is too {'low' if side.sign > 0 else 'high'}"


def what_was_measured(objective: Objective, length: Length, at: int) -> str:
    """Say what was measured, such as `80% of the last 500 requests succeeded`."""
    scale = objective.scale
    wording = objective.indicator.wording
    value, _, _, events = (part[at] for part in objective.estimate(length))
    before = objective.measure.reference_at(at)
    against = "" if before is None else f", against {scale.spell(before)} in the reference"
    if wording.good_events:
        return f"{scale.spell(value)} of the last {events:.0f} {wording.good_events}{against}"
    sums = objective.sums(length)
    missing = scale.unanswered(sums)[at]
    if missing == events:
        return f"none of the last {events:.0f} reviewed predictions has a value"
    spelled = scale.spell(value) if np.isfinite(value) else scale.if_undefined
    if missing:
        return (
            f"the prediction is missing for {missing:.0f} of the last {events:.0f} {wording.events}, "
            f"and {wording.the_measure} of the rest is {spelled}{against}"
        )
    which = wording.of_which(sums[0][at])
    return f"{wording.the_measure} over the last {events:.0f} {wording.events}{which} is {spelled}{against}"


def where_it_truly_is(objective: Objective, side: Side, length: Length, at: int) -> str:
    wording = objective.indicator.wording
    estimate = objective.estimate(length)
    lower = objective.scale.spell(estimate.lower[at])
    upper = objective.scale.spell(estimate.upper[at])
    if wording.good_events:
        return f"the true share is between {lower} and {upper}"
    where = f"at most {upper}" if side.sign > 0 else f"at least {lower}"
    return f"the true {wording.measure} is {where}{if_missing_counts(objective, side, length, at)}"


def if_missing_counts(objective: Objective, side: Side, length: Length, at: int) -> str:
    """Return a clause that says how the judged value differs from the published one, if it does."""
    if not objective.scale.unanswered(objective.sums(length))[at]:
        return ""
    return f", if a missing prediction counts as {objective.scale.penalty(side)}"


def _explanation(objective: Objective, side: Side, length: Length, at: int) -> tuple[list[str], str]:
    """Return the lines on the cause of a breach, and the advice that follows from them."""
    frame = objective.measure.frame
    indicator = objective.indicator
    is_of_labels = indicator.stream == LABELS
    diagnoser = frame.get(Diagnoser) if is_of_labels else None
    diagnosis = diagnoser.diagnosis(at) if diagnoser else Diagnosis("")
    lines = []
    if age := lateness(frame, indicator.stream, at):
        lines.append(f"Age of the evidence: {age}")
    before = objective.scale.spell(objective.measure.reference_at(at))
    never_met = f"The model never met this objective: it was at {before} in the reference."
    if _is_as_ever(objective, side, length, diagnosis, at):
        lines.append(f"Likely cause: {never_met} It has not surely got worse since.")
        return lines, _PROMISE_LESS
    if own_cause := _own_cause(objective, side, length, diagnosis, at):
        diagnosis = Diagnosis(own_cause)
        lines.append(f"Likely cause: {own_cause}")
    elif diagnosis.sentence:
        lines += _diagnosed(frame, diagnosis, length, at)
    is_diagnosed = diagnosis.slice or (diagnoser and indicator.name == AGREEMENT)
    slices = None if is_diagnosed else frame.get(Slices)
    if slices and (worst := slices.on_the_worst(objective.measure, length, at, side.sign)):
        # Without a reference by slice, that value may always have been the worst.
        lines.append(f"{'Likely cause' if indicator.stored_by_slice else 'By slice'}: {worst}")
    if objective.side_never_met(at):
        lines.append(f"Note: {never_met}")
    if (is_of_labels or objective.unit == "value") and (moved := frame[Columns].largest_moves(at)):
        lines.append(bulleted(also_changed(frame, at), moved))
    if frame.cut.is_rolling:
        if is_of_labels and (since := since_when(frame, length, at)):
            lines.append(since)
        blames_a_slice = diagnosis.slice not in ("", "version")
        lines += _versions(frame, length if is_of_labels else None, blames_a_slice, at)
    return lines, diagnosis.advice or indicator.wording.action


def _diagnosed(frame: Frame, diagnosis: Diagnosis, deciding: Length, at: int) -> Iterator[str]:
    """Yield a diagnosis's lines. They name its window, if another one decided the page."""
    its_window = over_the_last(frame, LABELS, "extended", at)
    if its_window == over_the_last(frame, LABELS, deciding, at):
        its_window = ""
    yield f"Likely cause: {opened_with(its_window, diagnosis.cause)}"
    if diagnosis.figure:
        yield f"In that slice{its_window}: {diagnosis.figure}"


def _own_cause(objective: Objective, side: Side, length: Length, diagnosis: Diagnosis, at: int) -> str:
    """Some measures fail while agreement holds, and its diagnosis would then sound like good news."""
    blamed = objective.scale.blame(objective.sums(length), side, at)
    return blamed or ("" if diagnosis.has_fallen else objective.indicator.wording.if_agreement_held)


def _is_as_ever(objective: Objective, side: Side, length: Length, diagnosis: Diagnosis, at: int) -> bool:
    """The reference missed the objective too, and the window is no further from it than chance allows."""
    before = objective.measure.reference_at(at)
    if before is None:
        return False
    estimate = objective.estimate(length)
    is_no_worse = bool(estimate.upper[at] >= before if side.sign > 0 else estimate.lower[at] <= before)
    if objective.name == AGREEMENT and diagnosis.was_never_met:
        return length != "fast" or is_no_worse
    return objective.side_never_met(at) == side and is_no_worse and not diagnosis.slice


def _versions(frame: Frame, reviewed_in: Length | None, blames_a_slice: bool, at: int) -> Iterator[str]:
    """Where a slice is the cause, versions matter only if those that were wrong no longer serve."""
    busiest = sorted((-rows[at], name) for name, rows in frame[Traffic].versions.items() if rows[at] > 0)
    serving, behind = [name for _, name in busiest[:_MOST_VERSIONS]], dict[str, str]()
    if reviewed_in and (slices := frame.get(Slices)):
        parts = slices.of(frame[ReviewAgreement].measure, reviewed_in)
        versions = [part for part in parts if part.slice == "version" and _wrong_answers(part, at) >= 0.5]
        for part in sorted(versions, key=lambda part: -_wrong_answers(part, at))[:_MOST_VERSIONS]:
            wrong = brief_percent(1 - part.current.value[at])
            figure = f" (wrong in {wrong} of {part.current.rows[at]:.0f} reviews)"
            behind[part.value] = "" if blames_a_slice else figure
    if blames_a_slice and not (behind and behind.keys().isdisjoint(serving)):
        return
    if behind and reviewed_in:
        length = sliced_length(frame[ReviewAgreement].measure, reviewed_in)
        window = over_the_last(frame, LABELS, length, at)
        named = ", ".join(quoted(name) + figure for name, figure in behind.items())
        yield f"Versions behind the wrong answers{window}: {named}."
    if serving:
        yield f"Versions in recent traffic: {', '.join(map(quoted, serving))}."


def _wrong_answers(part: InSlice, at: int) -> float:
    return float(np.nan_to_num(1 - part.current.value[at]) * part.current.rows[at])
