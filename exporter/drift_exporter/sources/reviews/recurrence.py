"""If labelled ids are predicted again, a label's id does not name its prediction."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import median

import numpy as np

from drift_exporter.sources.dimensions import Field
from drift_exporter.sources.engines.engine import Row
from drift_exporter.sources.query import Query
from drift_exporter.sources.requests import Recurrence
from drift_exporter.sources.rowsets import Relations
from drift_exporter.sources.selection import Selection, has_one_of
from drift_exporter.sources.slices import ever_further
from drift_exporter.sources.table import Reading

_SAMPLE_PLACES = 4
_LABELS_PER_PLACE = 250
# So many ids show that a value is passed over by design, and not by chance.
_FEWEST_PASSED_OVER = 30
# Late rows and retries get a few predictions of any value scored.
_SHARE_SCORED_BY_ACCIDENT = 0.1


def measure_recurrence(relations: Relations, start: int, end: int) -> Recurrence:
    """It samples labels at a few places in time, so that with indexes it reads few rows."""
    # Labels may outlive their predictions, and those say nothing.
    if not (oldest := _earliest(Selection(relations.predictions, start, end), 1)):
        return Recurrence(0, 0, None)
    labelled = _sample_labels(relations, oldest[0][0], end)
    delays, ids = [], 0
    for first, last, *identity in (
        _spans(relations, int(oldest[0][0]), end, list(labelled)) if labelled else ()
    ):
        if first <= (label := labelled.get(tuple(identity), -np.inf)):
            ids += 1
            delays += [label - float(first)] if last > label else []
    return Recurrence(ids, len(delays), median(delays) if delays else None)


def find_unscored(relations: Relations, start: int, end: int, field: Field) -> set[str | None]:
    """Return the values whose predictions lose their labels to a later prediction of the same id."""
    labelled = _sample_labels(relations, start, end)
    if not labelled:
        return set()
    oldest = max(0, start - relations.labels.settings.longest_delay)
    last_times: defaultdict[Row, dict[str | None, float]] = defaultdict(dict)
    for _, last, *identity, value in _spans(relations, oldest, end, list(labelled), [field]):
        last_times[tuple(identity)][value] = last

    predicted: Counter[str | None] = Counter()
    scored: Counter[str | None] = Counter()
    for labelled_id, by_value in last_times.items():
        latest = max(by_value.values())
        if latest <= labelled.get(labelled_id, -np.inf):
            predicted.update(by_value.keys())
            scored.update(value for value, last in by_value.items() if last == latest)
    return {
        value
        for value, ids in predicted.items()
        if ids >= _FEWEST_PASSED_OVER and scored[value] < _SHARE_SCORED_BY_ACCIDENT * ids
    }


def _sample_labels(relations: Relations, start: float, end: int) -> dict[Row, float]:
    """Return some labelled ids, each with the time of its first label in the sample."""
    labelled: dict[Row, float] = {}
    for place in np.linspace(start, end, _SAMPLE_PLACES, endpoint=False):
        for time, *identity in _earliest(relations.labels.selection(int(place), end), _LABELS_PER_PLACE):
            labelled[tuple(identity)] = min(float(time), labelled.get(tuple(identity), np.inf))
    return labelled


def _earliest(selection: Selection, most: int) -> list[Row]:
    """Each row gives its time and id. Ties go by id, in a second statement, as no index has that order."""
    order = [column.sql for column in [selection.table.time_column.column, *selection.table.ids]]
    found: list[Row] = []
    for part in ever_further(selection, backwards=False):
        found += _first_rows(part, order[:1], most - len(found))
        if len(found) == most:
            break
    if len(found) == most > 1:
        found = _first_rows(replace(selection, end=int(found[-1][0]) + 1), order, most)
    return found


def _first_rows(selection: Selection, order: list[str], most: int) -> list[Row]:
    query = Query(selection.table.engine)
    select = selection.select(query, [f"{selection.time} AS drift_time", *selection.table.id_texts()])
    return query.fetch(query.engine.limited(f"{select} ORDER BY {', '.join(order)}", most))


def _spans(
    relations: Relations, start: int, end: int, ids: list[Row], fields: Sequence[Field] = ()
) -> list[Row]:
    """Return the first and last time of a prediction for each id and value of the fields, which follow."""
    table = relations.predictions
    selection = Selection(table, start, end, (has_one_of(table, ids),))
    query = Query(table.engine)
    values = [f"{table.read(Reading('text', field))} AS value{index}" for index, field in enumerate(fields)]
    rows = query.stage(selection.select(query, [f"{selection.time} AS t", *table.id_texts(), *values]))
    names = [f"drift_id{index}" for index in range(len(table.ids))]
    names += [f"value{index}" for index in range(len(fields))]
    keys = ", ".join(names)
    return query.fetch(f"SELECT MIN(t), MAX(t), {keys} FROM {rows} GROUP BY {keys}")
