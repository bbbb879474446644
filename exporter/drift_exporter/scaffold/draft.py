"""A draft puts the guesses together as one monitor."""

from contextlib import closing
from dataclasses import dataclass, field

from drift_exporter.config.data import Database, Relation
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.config.values import format_duration, format_instant
from drift_exporter.errors import InputError
from drift_exporter.monitor.cache.store import Cache
from drift_exporter.monitor.horizon import labels_are_ambiguous
from drift_exporter.monitor.monitor import Monitor
from drift_exporter.monitor.timeline import Stream
from drift_exporter.scaffold import roles
from drift_exporter.scaffold.guess import Guesses, Sampled, sort_columns, take_sample
from drift_exporter.scaffold.labels import FoundLabels, find_labels, name_of
from drift_exporter.scaffold.lateness import Proposal, guess_horizon, propose_patience
from drift_exporter.scaffold.origin import Origin
from drift_exporter.scaffold.periods import Periods, propose_periods
from drift_exporter.signals import SIGNALS
from drift_exporter.sources.connect import Connections

MOST_FEATURES = 500
_MOST_OUTPUTS = 50


@dataclass
class Draft:
    relation: Relation
    keys: dict[str, str]
    """These are the columns for id, time and version, as far as they were found."""
    periods: Periods
    labels: FoundLabels | None
    features: Guesses = field(default_factory=Guesses)
    outputs: Guesses = field(default_factory=Guesses)
    shares: dict[str, str] = field(default_factory=dict)
    score: dict[str, object] = field(default_factory=dict)
    service: dict[str, object] = field(default_factory=dict)
    patience: dict[Stream, Proposal | None] = field(default_factory=dict)
    """The predictions and the labels each have a proposal if they come late."""
    ids_recur: bool = False
    horizon: int | None = None


def draft_monitor(origin: Origin, relation: Relation, time_name: str | None, now: int) -> Draft:
    with closing(Connections(Database.model_validate({"url": origin.url}))) as connections:
        if not relation.places:
            relation = _only_table(connections)
        time_name = _time_name(take_sample(connections, relation), time_name, name_of(relation))
        columns = take_sample(connections, relation, newest_by=time_name)
        key, version = roles.find_id(columns, name_of(relation)), roles.find_version(columns)
        keys = {"id": key and key.name, "time": time_name, "version": version and version.name}
        rest = [column for column in columns if column.name not in keys.values()]
        predictions = relation.model_dump() | {"time": time_name}
        settings = MonitorSettings.model_validate(
            {"predictions": predictions, "reference": {"start": "1970-01-01", "end": "1970-01-02"}}
        )
        draft = Draft(
            relation,
            {role: name for role, name in keys.items() if name},
            propose_periods(connections.source(settings), now),
            find_labels(connections, relation, rest, key),
        )
        _note_lateness(draft, connections, now)
    _assign(draft, _take_service(draft, rest, origin), origin)
    if not (draft.features.columns or draft.outputs.columns or draft.shares or draft.service):
        reasons = ", ".join(f"{name} ({reason})" for name, reason in draft.features.left_out.items())
        raise InputError(f"{name_of(relation)} has no column to watch; left out: {reasons or 'none'}")
    return draft


def _note_lateness(draft: Draft, connections: Connections, now: int) -> None:
    periods, labels = draft.periods, draft.labels
    settings = MonitorSettings.model_validate(
        {
            "predictions": draft.relation.model_dump() | draft.keys,
            "reference": {"start": format_instant(periods.start), "end": format_instant(periods.end)},
            "window": format_duration(periods.window),
            "labels": labels and labels.relation.model_dump() | labels.keys,
        }
    )
    monitor = Monitor("", settings, SIGNALS, source := connections.source(settings))
    source.inspect([])
    draft.patience = propose_patience(settings, source, now, lambda: monitor.timeline_at(now))
    if labels_are_ambiguous(settings, Cache(source, settings.step_seconds, now)):
        draft.ids_recur, draft.horizon = True, guess_horizon(source, now)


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
        for name in sorted(names, key=lambda name: name != stated):
            if name.lower() == stated.lower():
                return name
        raise InputError(f"{table} has no column {stated}; it has {', '.join(names[:50])}")
    if time := roles.find_time(columns):
        return time.name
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
        draft.service["error"] = f"{origin.quote(status.name)} >= 500"
    return [column for column in columns if column not in (latency and latency[0], status)]


def _assign(draft: Draft, columns: list[Sampled], origin: Origin) -> None:
    pairs = draft.labels.answers if draft.labels else []
    compared, used = [pair.predicted for pair in pairs], [pair.actual.name for pair in pairs]
    score = roles.find_score([column for column in columns if not roles.is_truth(column)])
    inputs, outputs, answers = [], [], []
    for column in columns:
        if roles.is_handoff(column):
            draft.shares[column.name] = origin.quote(column.name)
        if column in compared or column is score or roles.is_output(column):
            outputs.append(column)
        elif roles.is_truth(column):
            answers.append(column.name)
        elif not roles.is_handoff(column):
            inputs += list(roles.unpack_json(column, origin.json_value)) or [column]
    draft.features, draft.outputs = sort_columns(inputs), sort_columns(outputs)
    draft.features.left_out |= {name: "known only afterwards" for name in answers if name not in used}
    for guesses, most in ((draft.features, MOST_FEATURES), (draft.outputs, _MOST_OUTPUTS)):
        for name in list(guesses.columns)[most:]:
            del guesses.columns[name]
            guesses.left_out[name] = f"beyond the first {most}"
    if score:
        draft.score = {"column": score.name}
        flag = next(iter(compared or [column for column in outputs if column.is_flag]), None)
        if flag and flag.is_flag and roles.is_probability_of(score, flag):
            draft.score["positive"] = True
