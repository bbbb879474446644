"""Each column that is no key becomes a feature, output, share or part of the service, or is left out."""

from collections.abc import Sequence

from drift_exporter.config.watched import Column
from drift_exporter.errors import InputError
from drift_exporter.sources.dimensions import Field
from drift_exporter.sources.requests import Rows, Source
from drift_exporter.tools.init import roles
from drift_exporter.tools.init.drafted import Draft
from drift_exporter.tools.init.guess import Guesses, sort_columns
from drift_exporter.tools.init.neighbours import name_of
from drift_exporter.tools.init.origin import Origin
from drift_exporter.tools.init.sample import Sampled
from drift_exporter.tools.init.timing import Clock

_MOST_FEATURES = 500
_MOST_OUTPUTS = 50
_MOST_REASONS = 20


def take_service(draft: Draft, columns: Sequence[Sampled], origin: Origin) -> list[Sampled]:
    """Take the latency and the errors, and return the other columns."""
    latency = roles.find_latency(columns)
    status = roles.find_http_status(columns)
    failure = None if status else roles.find_failure(columns)
    if latency:
        draft.service["latency"] = {"column": latency.column.name, "unit": latency.unit}
    if status:
        draft.service["error"] = origin.sql_for(status) + (" LIKE '5%'" if status.key else " >= 500")
    if failure:
        draft.service["error"] = origin.sql_for(failure)
    draft.service |= draft.view.service
    # A layout gives its condition as SQL, which names the column that it reads.
    stated_error = str(draft.view.service.get("error", "")).split()
    taken = (latency and latency.column, status, failure)
    return [column for column in columns if column not in taken and column.name not in stated_error]


def take_columns(draft: Draft, columns: Sequence[Sampled], origin: Origin, clock: Clock) -> None:
    """Sort the columns into features, outputs and shares, and find a score among the outputs."""
    pairs = draft.labels.answers if draft.labels else []
    compared = [pair.predicted for pair in pairs]
    columns = [column for column in columns if all(column is not pair.actual for pair in pairs)]
    others = [column for column in columns if not roles.is_input(column)]
    score = None if draft.classes else roles.find_score([one for one in others if not roles.is_truth(one)])
    known_outputs = [*compared, score, *roles.generated_among(others)]
    if draft.classes:
        known_outputs += [draft.classes.predicted, *draft.classes.columns.values()]
    outputs = [column for column in others if column in known_outputs or roles.is_output(column)]
    truths = [column for column in others if column not in outputs and roles.is_truth(column)]
    handoffs = [column for column in others if roles.is_handoff(column)]
    taken = {*outputs, *truths, *handoffs}
    inputs = [column for column in columns if column not in taken]

    draft.shares = {column.name: origin.sql_for(column) for column in handoffs}
    draft.outputs = _watchable(draft, outputs, _MOST_OUTPUTS)
    draft.features = _watchable(draft, inputs, _MOST_FEATURES, clock)
    draft.features.left_out |= {column.name: "known only afterwards" for column in truths}
    draft.slices = [name for name in draft.view.slices if name in draft.features.columns]
    if draft.classes and draft.classes.predicted in (compared[:1] or [draft.classes.predicted]):
        draft.score = {"classes": {name: column.name for name, column in draft.classes.columns.items()}}
    if score and score.name in draft.outputs.columns:
        draft.score = {"column": score.name}
        flag = next(iter(compared or [column for column in outputs if column.is_flag]), None)
        if flag and flag.is_flag and roles.is_probability_of(score, flag):
            draft.score["positive"] = True


def _watchable(draft: Draft, columns: Sequence[Sampled], most: int, clock: Clock | None = None) -> Guesses:
    guesses = sort_columns(columns)
    for column in columns:
        if column.name in draft.view.texts and column.filled:
            guesses.left_out.pop(column.name, None)
            guesses.columns[column.name] = Column(type="text")
        if column.name in guesses.columns:
            reason = "constant" if column.is_constant else clock and clock.why_not(column)
            if reason:
                guesses.leave_out(column.name, reason)
    for name in list(guesses.columns)[most:]:
        guesses.leave_out(name, f"beyond the first {most}")
    return guesses


def drop_unlearnable(
    draft: Draft, source: Source, columns: Sequence[Sampled], times: Sequence[float], now: int
) -> None:
    """Leave out what has no value in the reference. Only what the sample leaves in doubt is counted."""
    reference = Rows("predictions", draft.periods.start, draft.periods.end, now)
    inside = [row for row, at in enumerate(times) if reference.start <= at < reference.end]
    unseen = {column.name for column in columns if all(column.values[row] in (None, "") for row in inside)}
    for guesses in (draft.features, draft.outputs):
        if fields := [Field(name) for name in guesses.columns if name in unseen]:
            source.inspect([(field, "text") for field in fields])
            for field, values in zip(fields, source.count_values(reference, fields, 2), strict=True):
                if not any(values):
                    guesses.leave_out(field.name, "empty in the reference period")


def require_an_input(draft: Draft, columns: Sequence[Sampled]) -> None:
    """Refuse a draft that would stay quiet whatever the model is given. With feedback, a note is enough."""
    watched = [column for column in columns if column.name in draft.features.columns and column.varies]
    requests = [
        column for column in columns if roles.is_in_a_request(column) or column.name in draft.view.texts
    ]
    # Beside a request that cannot be taken apart, the other columns are its envelope.
    if any(column.structures and column.name in draft.features.left_out for column in requests):
        watched = [column for column in watched if column in requests]
    if any(column.name not in draft.slices for column in watched):
        return
    if draft.labels or draft.feedback:
        draft.notes.append("No input of the model was found, so drift in its inputs will not show.")
        return
    left_out = [f"{name} ({reason})" for name, reason in draft.features.left_out.items()]
    reasons = ", ".join(left_out[:_MOST_REASONS]) or "none"
    refusal = (
        f"{name_of(draft.relation)} has no column to watch that is an input of the model, so nothing was "
        f"written. Left out: {reasons}."
    )
    advice = "If the inputs are inside a list or a text, write a config whose `query` takes them out."
    raise InputError(" ".join([refusal, *draft.notes, advice]))
