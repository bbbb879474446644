"""A page gives its likely cause, and advice that follows from that."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from drift_exporter.monitor.cuts import Length
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.wording.formats import brief_percent, weekday_moment
from drift_exporter.monitor.wording.words import Words, bulleted, quoted, wrong_answers_command
from drift_exporter.signals.agreement import ReviewAgreement
from drift_exporter.signals.columns.signal import Columns
from drift_exporter.signals.coverage import Coverage
from drift_exporter.signals.objective import IS_IT_LIVE, Objective
from drift_exporter.signals.objectives import Objectives
from drift_exporter.signals.silence import load_sentence
from drift_exporter.signals.slices import Slices
from drift_exporter.signals.traffic import Traffic

_MOST_VERSIONS = 3
_HAND_OVER = "Send the cases where {slice} is {value} to a person for now, and "
_ADVICE = {
    "weak_slice": _HAND_OVER + "plan training data for them.",
    "answers_changed": _HAND_OVER
    + "ask the reviewers which rule changed, so that the model can be given it.",
    "slice_fell": _HAND_OVER + "find what changed for them.",
}
_ROLL_BACK = "If version {value} is still serving, roll it back."
_PROMISE_LESS = (
    "Agree with the model's owner on an objective that it can meet, or on a better model. "
    "`drift-exporter backtest` tries a new objective on the past."
)


class Diagnosed(NamedTuple):
    """This is what the diagnosis of agreement has to say."""

    state: str
    slice: str
    value: str
    sentence: str
    figure: str


def words_of_a_page(frame: Frame, objective: str, words: Words, diagnosed: Diagnosed, at: int) -> Words:
    one, lines = frame[Objectives].by_name[objective], list[str]()
    length = frame[Objectives].strongest_window(one, at) or "main"
    if lateness := _lateness(frame, one, at):
        lines.append(f"Age of the evidence: {lateness}")
    never_met = (
        f"The model never met this objective: it was at {one.spell(one.reference_value)} in the reference."
    )
    own, action, blames_a_slice = one.cause(length, at), words.action, False
    if _is_as_ever(one, length, diagnosed, at):
        lines.append(f"Likely cause: {never_met} It has not surely got worse since.")
        return replace(words, details=[*words.details, *lines], action=_PROMISE_LESS)
    if own:
        lines.append(f"Likely cause: {own}")
    elif one.is_of_reviews and diagnosed.sentence:
        lines += filter(None, [f"Likely cause: {diagnosed.sentence}", diagnosed.figure])
        action = _advice(frame, diagnosed) or action
        blames_a_slice = diagnosed.slice not in ("", "version")
    lines += [f"Note: {never_met}"] * one.was_never_met
    if (one.is_of_reviews or one.unit == "value") and (moved := frame[Columns].largest_moves(at)):
        lines.append(bulleted("Also changed", moved))
    if frame.is_rolling:
        lines += _dates(frame, length, at) if one.is_of_reviews else ()
        lines += _versions(frame, length if one.is_of_reviews else None, blames_a_slice, at)
    return replace(words, details=[*words.details, *lines], action=action)


def _lateness(frame: Frame, objective: Objective, at: int) -> str:
    if objective.is_of_reviews:
        return frame[Coverage].lateness(at)
    if not frame.is_rolling:
        return ""
    return load_sentence(frame.plan, frame.rolling.latest_loads(objective.group.counted)[at])


def _is_as_ever(one: Objective, length: Length, diagnosed: Diagnosed, at: int) -> bool:
    """The reference missed the objective too, and the window is no further from it than chance allows."""
    if one.name == "agreement" and diagnosed.state == "never_met":
        return length != "fast" or one.estimates[length].upper[at] >= one.reference_value
    _, lower, upper, _ = (part[at] for part in one.estimates[length])
    is_no_worse = upper >= one.reference_value if one.room > 0 else lower <= one.reference_value
    return one.was_never_met and bool(is_no_worse) and not diagnosed.slice


def _advice(frame: Frame, diagnosed: Diagnosed) -> str:
    if diagnosed.state not in _ADVICE:
        return ""
    advice = _ROLL_BACK if diagnosed.slice == "version" else _ADVICE[diagnosed.state]
    said = advice.format(slice=quoted(diagnosed.slice), value=quoted(diagnosed.value))
    command = wrong_answers_command(frame.plan.name, f"{diagnosed.slice}={diagnosed.value}")
    return f"{IS_IT_LIVE} {said} {command}"


def _dates(frame: Frame, length: Length, at: int) -> Iterator[str]:
    earliest, latest = (bound[at] for bound in frame[ReviewAgreement].disagreement_dates[length])
    if not np.isnan(earliest):
        yield f"Wrong answers date from: {weekday_moment(earliest)} to {weekday_moment(latest)} UTC."


def _versions(frame: Frame, reviewed_in: Length | None, blames_a_slice: bool, at: int) -> Iterator[str]:
    """Where a slice is the cause, versions matter only if those that were wrong no longer serve."""
    busiest = sorted((-rows[at], name) for name, rows in frame[Traffic].versions.items() if rows[at] > 0)
    serving, behind = [name for _, name in busiest[:_MOST_VERSIONS]], dict[str, str]()
    if reviewed_in and (slices := frame.get(Slices)) and (versions := slices.by_name.get("version")):
        share, *_, reviews = (
            part[at] for part in versions.current["slow" if reviewed_in == "slow" else "main"]
        )
        wrong = np.nan_to_num(1 - share) * reviews
        for index in np.argsort(-wrong, kind="stable")[:_MOST_VERSIONS]:
            if wrong[index] >= 0.5:
                figure = f" (wrong in {brief_percent(1 - share[index])} of {reviews[index]:.0f} reviews)"
                behind[versions.values[index]] = "" if blames_a_slice else figure
    if blames_a_slice and not (behind and behind.keys().isdisjoint(serving)):
        return
    if behind:
        yield f"Versions behind them: {', '.join(quoted(name) + figure for name, figure in behind.items())}."
    if serving:
        yield f"Versions in recent traffic: {', '.join(map(quoted, serving))}."
