"""What a page and a report say of an objective in one value of a slice."""

from collections.abc import Mapping
from typing import Any

from drift_exporter.addons.slice_objectives.parts import CONFIDENCE, BySlice, Promised
from drift_exporter.indicators.objective import Objective
from drift_exporter.monitor.cuts import Length
from drift_exporter.monitor.report import Cell, Row
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import Words, quoted, wrong_answers_command
from drift_exporter.signals.actions import IS_IT_LIVE
from drift_exporter.signals.objectives import cells_of
from drift_exporter.signals.page_words import title_of, what_was_measured, where_it_truly_is
from drift_exporter.signals.periods import naming_the_window
from drift_exporter.signals.silence import lateness
from drift_exporter.streams import LABELS

_FIND_THE_CHANGE = "Find what changed for this slice alone, such as its data, its settings or its routing."
_WHILE_IT_RECOVERS = (
    "it surely missed the objective a short while ago. The alert ends once a recovery is as sure."
)


def words_of_a_slice(sliced: BySlice, subject: Promised, at: int) -> Words:
    whole = sliced.whole
    frame = whole.measure.frame
    where = f"where {quoted(subject.place.slice)} is {quoted(subject.place.value)}"
    action = _FIND_THE_CHANGE
    if whole.indicator.stream == LABELS:
        command = wrong_answers_command(frame.plan.name, str(subject.place))
        action = f"{IS_IT_LIVE} {action} Send its cases to a person meanwhile. {command}"
    if subject not in sliced.subjects:
        summary = f"{title_of(whole, whole.sides[0])} {where}"
        return Words(summary, f"{where}, {_WHILE_IT_RECOVERS}", action=action, quality="")

    index = sliced.subjects.index(subject)
    objective = sliced.of_value(index)
    strongest = objective.strongest_window(at)
    length = strongest or "main"
    side = objective.worst_side(length, at)
    summary = f"{title_of(objective, side)} {where}"
    if strongest is None:
        return Words(summary, f"{where}, {_WHILE_IT_RECOVERS}", action=action, quality="")

    details = [_on_the_rest(sliced.of_the_rest(index), length, at)]
    if cause := objective.scale.blame(objective.sums(length), side, at):
        details.append(f"Likely cause: {cause}")
    if objective.side_never_met(at):
        details.append("Note: This slice missed the objective in the reference too.")
    if age := lateness(frame, whole.indicator.stream, at):
        details.append(f"Age of the evidence: {age}")
    window = naming_the_window(frame, whole.indicator.stream, length, at)
    certainty = f"{formats.setting(CONFIDENCE)} confidence{window}"
    return Words(
        summary,
        f"{where}, {what_was_measured(objective, length, at)}. The objective is {objective.spelled_targets}.",
        f"{where_it_truly_is(objective, side, length, at)} ({certainty}), so this is not bad luck.",
        action,
        quality="",
        details=details,
    )


def _on_the_rest(rest: Objective, length: Length, at: int) -> str:
    value, _, _, events = (part[at] for part in rest.estimate(length))
    if not events:
        return f"Elsewhere: there are no other {rest.indicator.wording.events}."
    return f"Elsewhere: {rest.scale.spell(value)} over {events:.0f} {rest.indicator.wording.events}."


def row_of(objective: Objective, record: Mapping[str, Any]) -> Row:
    verdict = Cell("")
    if record["breached"]:
        verdict = Cell("breached", "page")
    elif record["events"] < objective.fewest:
        verdict = Cell("too few events")
    return {
        "Measure": record["name"],
        "Slice": f"{formats.isolated(record['slice'])} = {formats.isolated(record['slice_value'])}",
        **cells_of(objective.scale, record),
        "#Objective": objective.spelled_targets,
        "Verdict": verdict,
    }
