"""A draft puts the guesses together as one monitor."""

from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from drift_exporter.addon_list import parts
from drift_exporter.config.data import Database, Relation
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.config.values import format_duration
from drift_exporter.errors import InputError
from drift_exporter.monitor.cache.store import Cache
from drift_exporter.monitor.horizon import labels_are_ambiguous
from drift_exporter.monitor.monitor import Monitor
from drift_exporter.signals import signals_for
from drift_exporter.sources.catalog import MOST_TABLE_ROWS
from drift_exporter.sources.connect import Connections
from drift_exporter.sources.dimensions import Field
from drift_exporter.sources.requests import Rows
from drift_exporter.streams import PREDICTIONS, Stream
from drift_exporter.tools.init import roles
from drift_exporter.tools.init.blindness import why_blind, why_unjoined
from drift_exporter.tools.init.classes import FoundClasses, find_classes
from drift_exporter.tools.init.forecasts import are_forecasts
from drift_exporter.tools.init.guess import Guesses, is_time, sort_columns
from drift_exporter.tools.init.history import met_objectives, recent_changes
from drift_exporter.tools.init.labels import FoundLabels, LabelSearch, name_of, one_or_all
from drift_exporter.tools.init.lateness import Proposal, for_rare_rows, guess_horizon, propose_patience
from drift_exporter.tools.init.origin import Origin
from drift_exporter.tools.init.periods import Periods, propose_periods
from drift_exporter.tools.init.sample import Sampled, take_sample
from drift_exporter.tools.init.timing import Clock, seconds_of

MOST_FEATURES = 500
_MOST_OUTPUTS = 50
# Files are read to the end, and there is no busy database to spare.
_FOR_FILES = {"timeout": "24h"}


class FoundFeedback(NamedTuple):
    """A stream of feedback, as its add-on would write it."""

    place: Relation | None
    """It is None for the predictions' own rows."""
    keys: dict[str, object]
    meaning: str
    """The comment on the section that holds it."""


@dataclass
class Draft:
    relation: Relation
    keys: dict[str, Any]
    """These are the columns for id, time, version and batch, as far as they were found."""
    periods: Periods
    labels: FoundLabels | None = None
    feedback: dict[Stream, FoundFeedback] = field(default_factory=dict)
    """The streams that add-ons have found."""
    classes: FoundClasses | None = None
    features: Guesses = field(default_factory=Guesses)
    outputs: Guesses = field(default_factory=Guesses)
    shares: dict[str, str] = field(default_factory=dict)
    score: dict[str, object] = field(default_factory=dict)
    service: dict[str, object] = field(default_factory=dict)
    patience: dict[Stream, Proposal | None] = field(default_factory=dict)
    """The predictions and the labels each have a proposal if they come late."""
    horizon: int | Literal["all"] | None = None
    objectives: dict[str, object] = field(default_factory=dict)
    """The reference met these, which are only suggested."""
    unusable_labels: dict[str, str] = field(default_factory=dict)
    """Each place that looked as if it held labels has a sentence on why it does not."""
    notes: list[str] = field(default_factory=list)
    """The user is told these, besides finding them in the config."""

    @property
    def settings(self) -> MonitorSettings:
        labels = self.labels and self.labels.relation.model_dump() | self.labels.keys
        if labels and self.horizon is not None:
            labels["horizon"] = self.horizon if self.horizon == "all" else format_duration(self.horizon)
        watched = {"features": self.features.columns, "outputs": self.outputs.columns, "shares": self.shares}
        rest: dict[str, Any] = {
            "predictions": self.relation.model_dump() | self.keys,
            "labels": labels,
        }
        if self.service:
            rest["service"] = self.service
        for stream, (place, keys, _) in self.feedback.items():
            section, name = stream.path
            rest.setdefault(section, {})[name] = (place.model_dump() if place else {}) | keys
        return MonitorSettings.model_validate(self.periods.settings | watched | rest)


def draft_monitor(
    origin: Origin, relation: Relation, time_name: str | None, now: int, labels: Relation | None = None
) -> Draft:
    database = Database.model_validate({"url": origin.url} if origin.url else _FOR_FILES)
    with closing(Connections(database)) as connections:
        if not relation.places:
            relation = _only_table(connections)
        columns, time_name, periods = _look(connections, relation, time_name, now)
        time = next(column for column in columns if column.name == time_name)
        times = seconds_of(time)
        runs = [column for column in columns if roles.is_run(column, times)]
        version, batch = roles.find_version(columns), min(runs, key=is_time, default=None)
        ids = roles.find_ids(columns, name_of(relation), batch or _days_of(times))
        roles_of = {"id": ids[0] if ids else None, "time": time, "version": version, "batch": batch}
        draft = Draft(relation, {role: column.name for role, column in roles_of.items() if column}, periods)
        rest = [column for column in columns if column not in (time, version, batch)]
        draft.classes = find_classes(rest)
        guessers = list(parts("guess"))
        claimed = [column for module in guessers for column in module.own_columns(rest)]
        taken = [
            *ids,
            *(draft.classes.columns.values() if draft.classes else ()),
            *claimed,
        ]
        search = LabelSearch(connections, relation, [one for one in rest if one not in taken], ids, batch)
        _take_labels(draft, search, labels, now)
        for module in guessers:
            module.add_to(draft, claimed, search, origin, now)
        places = {name_of(place) for place, _, _ in draft.feedback.values() if place}
        draft.notes += [f"{why}." for name, why in draft.unusable_labels.items() if name not in places]
        rest = [column for column in rest if all(column is not taken for taken in claimed)]
        rest = [
            column for column in rest if column not in ids or column.name not in draft.settings.predictions.id
        ]
        _assign(draft, _take_service(draft, rest, origin), origin, Clock(times, periods.window))
        _drop_unlearnable(draft, connections, columns, times, now)
        if not (
            draft.features.columns or draft.outputs.columns or draft.shares or draft.service or draft.feedback
        ):
            left_out = draft.features.left_out | draft.outputs.left_out
            reasons = ", ".join(f"{name} ({reason})" for name, reason in left_out.items())
            raise InputError(f"{name_of(relation)} has no column to watch; left out: {reasons or 'none'}")
        _try_out(draft, connections, now)
    return draft


def _look(
    connections: Connections, relation: Relation, stated: str | None, now: int
) -> tuple[list[Sampled], str, Periods]:
    """A large table's first rows only tell its time. The sample then comes from all over the recent weeks."""
    catalog = connections.catalog(relation)
    columns = take_sample(catalog)
    time_name = _time_name(columns, stated, name_of(relation))
    predictions = relation.model_dump() | {"time": time_name}
    settings = MonitorSettings.model_validate(
        {"predictions": predictions, "reference": {"start": "1970-01-01", "end": "1970-01-02"}}
    )
    periods = propose_periods(connections.source(settings), now)
    if not catalog.sees_all:
        catalog.narrow(time_name, periods.spans(MOST_TABLE_ROWS))
        columns = take_sample(catalog)
    return columns, time_name, periods


def _days_of(times: list[float]) -> Sampled:
    """Where no column names a run, its day does."""
    return Sampled("", "integer", [int(at // 86400) for at in times])


def _take_labels(draft: Draft, search: LabelSearch, stated: Relation | None, now: int) -> None:
    own_keys = draft.keys
    for labels in search.found(stated):
        draft.labels, draft.horizon = labels, None
        draft.keys = own_keys | ({"id": one_or_all(list(labels.ids))} if labels.ids else {})
        source = search.connections.source(settings := draft.settings)
        source.inspect([])
        # Data that ended long ago is judged as it stood then.
        moments = {now, min(now, int(source.newest("labels", now) or now) + 1)}
        if any(labels_are_ambiguous(settings, Cache(source, settings.step_seconds, at)) for at in moments):
            draft.horizon = guess_horizon(source, now) or 0
            source = search.connections.source(settings := draft.settings)
            source.inspect([])
        if not (unjoined := why_unjoined(settings, source, now)):
            if (
                draft.horizon is None
                and labels.ids
                and _has_forecasts(draft, labels, search.connections, now)
            ):
                draft.horizon = "all"
            return
        search.passed_over[name_of(labels.relation)] = unjoined
    draft.labels, draft.horizon, draft.keys = None, None, own_keys
    reasons = [f"{name} cannot serve as labels: {why}" for name, why in search.passed_over.items()]
    if stated:
        raise InputError(reasons[0])
    draft.unusable_labels = dict(zip(search.passed_over, reasons, strict=True))


def _has_forecasts(draft: Draft, labels: FoundLabels, connections: Connections, now: int) -> bool:
    latest = connections.source(draft.settings)
    every = connections.source(replace(draft, horizon="all").settings)
    return are_forecasts(labels, latest, every, Rows("reviewed", draft.periods.start, now, now))


def _drop_unlearnable(
    draft: Draft, connections: Connections, columns: list[Sampled], times: list[float], now: int
) -> None:
    """A column needs values in the reference. Only those that the sample leaves in doubt are counted."""
    start, end = draft.periods.start, draft.periods.end
    inside = [row for row, at in enumerate(times) if start <= at < end]
    unseen = {column.name for column in columns if all(column.values[row] in (None, "") for row in inside)}
    for guesses in (draft.features, draft.outputs):
        if fields := [Field(name) for name in guesses.columns if name in unseen]:
            source = connections.source(draft.settings)
            source.inspect([(one, "text") for one in fields])
            counted = source.count_values(Rows("predictions", start, end, now), fields, 2)
            for one, values in zip(fields, counted, strict=True):
                if not any(values):
                    del guesses.columns[one.name]
                    guesses.left_out[one.name] = "empty in the reference period"


def _try_out(draft: Draft, connections: Connections, now: int) -> None:
    settings, periods = draft.settings, draft.periods
    monitor = Monitor("", settings, signals_for, source := connections.source(settings))
    timeline = monitor.timeline_at(now)
    if problems := [*monitor.problems, *why_blind(timeline)]:
        raise InputError(f"a config for {name_of(draft.relation)} would be blind: {'; '.join(problems)}")
    draft.patience = propose_patience(settings, source, now, lambda: timeline)
    draft.patience[PREDICTIONS] = draft.patience[PREDICTIONS] or for_rare_rows(periods, now)
    draft.objectives = met_objectives(timeline, periods)
    if draft.labels and source.newest("labels", now) is None:
        draft.notes.append("There is no label yet. If none is to come, remove `labels`.")
    draft.notes += recent_changes(monitor, periods, now)


def _only_table(connections: Connections) -> Relation:
    tables = connections.catalog(Relation()).tables()
    if len(tables) != 1:
        listed = ", ".join(tables[:30]) + (", …" if len(tables) > 30 else "")
        raise InputError(f"name the table of predictions with --table; the database has {listed or 'none'}")
    return Relation(table=tables[0])


def _time_name(columns: list[Sampled], stated: str | None, table: str) -> str:
    if not any(column.values for column in columns):
        raise InputError(f"{table} has no rows yet; init needs some to guess from")
    names = [column.name for column in columns]
    if stated is not None:
        for column in sorted(columns, key=lambda column: column.name != stated):
            if column.name.lower() == stated.lower():
                column.require_readable()
                return column.name
        raise InputError(f"{table} has no column {stated}; it has {', '.join(names[:50])}")
    if time := roles.find_time(columns):
        return time.name
    for column in columns:  # It may be one whose dates are ambiguous.
        column.require_readable()
    raise InputError(
        f"no column of {table} looks like the time of a prediction; name it with --time. "
        "For two files without times, use `drift-exporter compare`"
    )


def _take_service(draft: Draft, columns: list[Sampled], origin: Origin) -> list[Sampled]:
    """The columns that it does not take are returned."""
    latency, status = roles.find_latency(columns), roles.find_http_status(columns)
    if latency:
        draft.service["latency"] = {"column": latency[0].name, "unit": latency[1]}
    if status:
        draft.service["error"] = sql_for(status, origin) + (" LIKE '5%'" if status.key else " >= 500")
    elif status := roles.find_failure(columns):
        draft.service["error"] = sql_for(status, origin)
    return [column for column in columns if column not in (latency and latency[0], status)]


def sql_for(column: Sampled, origin: Origin) -> str:
    return column.catalog.sql_of(column.name) if column.key and column.catalog else origin.quote(column.name)


def _assign(draft: Draft, columns: list[Sampled], origin: Origin, clock: Clock) -> None:
    pairs = draft.labels.answers if draft.labels else []
    compared, used = [pair.predicted for pair in pairs], [pair.actual for pair in pairs]
    classes = draft.classes
    score = (
        None if classes else roles.find_score([column for column in columns if not roles.is_truth(column)])
    )
    plain_outputs = [*compared, score, *roles.generated_among(columns)]
    plain_outputs += [classes.predicted, *classes.columns.values()] if classes else []
    inputs, outputs, answers = [], [], []
    for column in (column for column in columns if column not in used):
        if roles.is_handoff(column):
            draft.shares[column.name] = sql_for(column, origin)
        if column in plain_outputs or roles.is_output(column):
            outputs.append(column)
        elif roles.is_truth(column):
            answers.append(column.name)
        elif not roles.is_handoff(column):
            inputs.append(column)
    draft.features, draft.outputs = sort_columns(inputs), sort_columns(outputs)
    draft.features.left_out |= dict.fromkeys(answers, "known only afterwards")
    for column in inputs:
        if column.name in draft.features.columns and (reason := clock.why_not(column)):
            del draft.features.columns[column.name]
            draft.features.left_out[column.name] = reason
    for guesses, most in ((draft.features, MOST_FEATURES), (draft.outputs, _MOST_OUTPUTS)):
        for name in list(guesses.columns)[most:]:
            del guesses.columns[name]
            guesses.left_out[name] = f"beyond the first {most}"
    if classes and classes.predicted in (compared[:1] or [classes.predicted]):
        draft.score = {"classes": {name: column.name for name, column in classes.columns.items()}}
    if score and score.name in draft.outputs.columns:
        draft.score = {"column": score.name}
        flag = next(iter(compared or [column for column in outputs if column.is_flag]), None)
        if flag and flag.is_flag and roles.is_probability_of(score, flag):
            draft.score["positive"] = True
