"""The steps from a table or file to a draft of one monitor. Each guess is tried on the data."""

from contextlib import closing
from dataclasses import replace

from drift_exporter.addon_list import parts
from drift_exporter.config.data import Database, Relation
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.errors import InputError
from drift_exporter.monitor.cache.store import Cache
from drift_exporter.monitor.horizon import labels_are_ambiguous
from drift_exporter.monitor.monitor import Monitor
from drift_exporter.signals import signals_for
from drift_exporter.sources.catalog import MOST_TABLE_ROWS, Catalog
from drift_exporter.sources.connect import Connections
from drift_exporter.sources.requests import Rows, Source
from drift_exporter.streams import PREDICTIONS
from drift_exporter.tools.init import roles
from drift_exporter.tools.init.blindness import why_blind, why_unjoined
from drift_exporter.tools.init.classes import find_classes
from drift_exporter.tools.init.drafted import Draft, place_keys
from drift_exporter.tools.init.forecasts import are_forecasts
from drift_exporter.tools.init.guess import is_time
from drift_exporter.tools.init.history import met_objectives, recent_changes
from drift_exporter.tools.init.keys import Referred
from drift_exporter.tools.init.labels import LabelSearch, id_of
from drift_exporter.tools.init.lateness import for_rare_rows, guess_horizon, propose_patience
from drift_exporter.tools.init.layout import View, layouts, view_of
from drift_exporter.tools.init.neighbours import name_of, neighbours_of
from drift_exporter.tools.init.origin import Origin
from drift_exporter.tools.init.periods import DAY, Periods, propose_periods
from drift_exporter.tools.init.sample import Sampled, take_sample
from drift_exporter.tools.init.timing import Clock, seconds_of
from drift_exporter.tools.init.watched import drop_unlearnable, require_an_input, take_columns, take_service

# Files are read to the end, and there is no busy database to spare.
_FOR_FILES = {"timeout": "24h"}
_MOST_NAMED = 30


def draft_monitor(
    origin: Origin, relation: Relation, time_name: str | None, now: int, labels: Relation | None = None
) -> Draft:
    database = Database.model_validate({"url": origin.url} if origin.url else _FOR_FILES)
    with closing(Connections(database)) as connections:
        view = view_of(connections, relation) if relation.places else _evident_table(connections)
        columns, time, periods = _look(connections, view, time_name or view.keys.get("time"), now)
        draft = Draft(view, {}, periods)
        predictions, rest = _take_keys(draft, columns, time)
        rest = _take_feedback(draft, connections, predictions, rest, labels, origin, now)
        id_names = draft.settings.predictions.id
        rest = [column for column in rest if column.name not in id_names]
        times = seconds_of(time)
        take_columns(draft, take_service(draft, rest, origin), origin, Clock(times, periods.window))
        drop_unlearnable(draft, connections.source(draft.settings), columns, times, now)
        require_an_input(draft, columns)
        _try_out(draft, connections, now)
    return draft


def _evident_table(connections: Connections) -> View:
    """Return the database's only table, or the one that a layout knows to hold predictions."""
    tables = connections.catalog(Relation()).tables()
    if len(tables) == 1:
        return view_of(connections, Relation(table=tables[0]))
    known = [layout.table for layout in layouts() if layout.keys and layout.table in tables]
    for table in known:
        view = view_of(connections, Relation(table=table))
        if view.layouts:
            return view
    listed = ", ".join(tables[:_MOST_NAMED]) + (", …" if len(tables) > _MOST_NAMED else "")
    raise InputError(f"name the table of predictions with --table; the database has {listed or 'none'}")


def _look(
    connections: Connections, view: View, time_name: str | None, now: int
) -> tuple[list[Sampled], Sampled, Periods]:
    """Return a sample, its time and the periods. A large table's first rows serve only to find the time."""
    catalog = connections.catalog(view.relation)
    columns = _sample(catalog, view)
    time_name = _time_name(columns, time_name, name_of(view.relation))
    predictions = place_keys(view.relation) | {"time": time_name}
    settings = MonitorSettings.model_validate(
        {"predictions": predictions, "reference": {"start": "1970-01-01", "end": "1970-01-02"}}
    )
    periods = propose_periods(connections.source(settings), now)
    if not catalog.sees_all:
        catalog.narrow(time_name, periods.spans(MOST_TABLE_ROWS))
        columns = _sample(catalog, view)
    return columns, next(column for column in columns if column.name == time_name), periods


def _sample(catalog: Catalog, view: View) -> list[Sampled]:
    """Return a sample. What a layout calls a text is taken apart only if it is an object of plain values."""
    columns = take_sample(catalog)
    with_lists = {column.name.partition(".")[0] for column in columns if column.key and column.structures}
    closed = with_lists.intersection(view.texts)
    return take_sample(catalog, closed) if closed else columns


def _time_name(columns: list[Sampled], stated: str | None, table: str) -> str:
    if not any(column.values for column in columns):
        raise InputError(f"{table} has no rows yet; init needs some to guess from")
    if stated is not None:
        for column in sorted(columns, key=lambda column: column.name != stated):
            if column.name.lower() == stated.lower():
                column.require_readable()
                return column.name
        names = ", ".join(column.name for column in columns[:_MOST_NAMED])
        raise InputError(f"{table} has no column {stated}; it has {names}")
    if time := roles.find_time(columns):
        return time.name
    for column in columns:  # It may be one whose dates are ambiguous.
        column.require_readable()
    raise InputError(
        f"no column of {table} looks like the time of a prediction; name it with --time. "
        "For two files without times, use `drift-exporter compare`"
    )


def _take_keys(draft: Draft, columns: list[Sampled], time: Sampled) -> tuple[Referred, list[Sampled]]:
    """Take the id, time, version and batch. Return them, and the columns that may yet be watched."""
    times = seconds_of(time)
    own = [column for column in columns if not roles.is_input(column)]
    version = roles.find_version(own)
    batch = min((column for column in own if roles.is_run(column, times)), key=is_time, default=None)
    # Where no column names a run, its day does.
    run = batch or Sampled("", "integer", [int(at // DAY) for at in times])
    stated = [column for column in columns if column.name == draft.view.keys.get("id")]
    ids = list(dict.fromkeys([*stated, *roles.find_ids(columns, name_of(draft.relation), run)]))
    found = {"id": next(iter(ids), None), "time": time, "version": version, "batch": batch}
    draft.keys = {key: column.name for key, column in found.items() if column}
    rest = [column for column in columns if column not in (time, version, batch)]
    return Referred(name_of(draft.relation), [*rest, *filter(None, [batch])], ids, time, batch), rest


def _take_feedback(
    draft: Draft,
    connections: Connections,
    predictions: Referred,
    columns: list[Sampled],
    labels: Relation | None,
    origin: Origin,
    now: int,
) -> list[Sampled]:
    """Take the labels and the add-ons' feedback. Return the columns that no add-on took."""
    own = [column for column in columns if not roles.is_input(column)]
    draft.classes = find_classes(own)
    guessers = list(parts("guess"))
    claimed = [column for module in guessers for column in module.own_columns(own)]
    taken = {*predictions.ids, *claimed, *(draft.classes.columns.values() if draft.classes else ())}
    free = [column for column in own if column not in taken]
    neighbours = neighbours_of(connections, draft.view)
    search = LabelSearch(connections, draft.relation, predictions, free, neighbours)
    _take_labels(draft, search, labels and view_of(connections, labels).relation, now)
    for module in guessers:
        module.add_to(draft, claimed, search, origin, now)
    used = {name_of(place) for place, _, _ in draft.feedback.values() if place}
    if not draft.labels:
        unused = ((name, why) for name, why in search.passed_over.items() if name not in used)
        draft.notes += [f"{name} cannot serve as labels: {why}." for name, why in unused]
    return [column for column in columns if column not in claimed]


def _take_labels(draft: Draft, search: LabelSearch, stated: Relation | None, now: int) -> None:
    """Take the first labels that join."""
    for labels in search.found(stated):
        keys = draft.keys | ({"id": id_of(list(labels.key))} if labels.key else {})
        trial = replace(draft, labels=labels, keys=keys)
        source = _inspected(search.connections, trial)
        if _are_ambiguous(trial.settings, source, now):
            trial.horizon = guess_horizon(source, now) or 0
            source = _inspected(search.connections, trial)
        if unjoined := why_unjoined(trial.settings, source, now):
            search.passed_over[name_of(labels.relation)] = unjoined
            continue
        if trial.horizon is None and labels.key:
            every = search.connections.source(replace(trial, horizon="all").settings)
            if are_forecasts(labels, source, every, Rows("reviewed", draft.periods.start, now, now)):
                trial.horizon = "all"
        draft.labels = labels
        draft.keys = keys
        draft.horizon = trial.horizon
        return
    if stated:
        raise InputError(f"{name_of(stated)} cannot serve as labels: {search.passed_over[name_of(stated)]}")


def _inspected(connections: Connections, draft: Draft) -> Source:
    source = connections.source(draft.settings)
    source.inspect([])
    return source


def _are_ambiguous(settings: MonitorSettings, source: Source, now: int) -> bool:
    # Data that ended long ago is judged as it stood then.
    moments = {now, min(now, int(source.newest("labels", now) or now) + 1)}
    return any(labels_are_ambiguous(settings, Cache(source, settings.step_seconds, at)) for at in moments)


def _try_out(draft: Draft, connections: Connections, now: int) -> None:
    settings = draft.settings
    source = connections.source(settings)
    monitor = Monitor("", settings, signals_for, source)
    timeline = monitor.timeline_at(now)
    if problems := [*monitor.problems, *why_blind(timeline)]:
        raise InputError(f"a config for {name_of(draft.relation)} would be blind: {'; '.join(problems)}")
    draft.patience = propose_patience(settings, source, now, lambda: timeline)
    draft.patience[PREDICTIONS] = draft.patience[PREDICTIONS] or for_rare_rows(draft.periods, now)
    draft.objectives = met_objectives(timeline, draft.periods)
    if draft.labels and source.newest("labels", now) is None:
        draft.notes.append("There is no label yet. If none is to come, remove `labels`.")
    draft.notes += recent_changes(monitor, draft.periods, now)
