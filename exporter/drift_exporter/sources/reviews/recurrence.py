"""If labelled ids are predicted again, a label's id does not name its prediction."""

from dataclasses import replace
from statistics import median

import numpy as np

from drift_exporter.sources.engines.engine import Row
from drift_exporter.sources.query import Query
from drift_exporter.sources.requests import Recurrence
from drift_exporter.sources.rowsets import Relations
from drift_exporter.sources.selection import Selection, has_one_of

_SAMPLE_PLACES = 4
_LABELS_PER_PLACE = 250


def measure_recurrence(relations: Relations, start: int, end: int) -> Recurrence:
    """It samples labels at a few places in time, so that with indexes it reads few rows."""
    labelled: dict[Row, float] = {}
    # Labels may outlive their predictions, and those say nothing.
    if not (oldest := _earliest(Selection(relations.predictions, start, end), 1)):
        return Recurrence(0, 0, None)
    for place in np.linspace(oldest[0][0], end, _SAMPLE_PLACES, endpoint=False):
        for time, *identity in _earliest(relations.labels.selection(int(place), end), _LABELS_PER_PLACE):
            labelled[tuple(identity)] = min(float(time), labelled.get(tuple(identity), np.inf))

    delays, ids = [], 0
    for first, last, *identity in _spans(relations, start, end, list(labelled)) if labelled else ():
        if first <= (label := labelled.get(tuple(identity), -np.inf)):
            ids += 1
            delays += [label - float(first)] if last > label else []
    return Recurrence(ids, len(delays), median(delays) if delays else None)


def _earliest(selection: Selection, most: int) -> list[Row]:
    """Each row gives its time and id. Ties go by id, in a second statement, as no index has that order."""
    order = [column.sql for column in [selection.table.time_column.column, *selection.table.ids]]
    found = _first_rows(selection, order[:1], most)
    if len(found) == most > 1:
        found = _first_rows(replace(selection, end=int(found[-1][0]) + 1), order, most)
    return found


def _first_rows(selection: Selection, order: list[str], most: int) -> list[Row]:
    query = Query(selection.table.engine)
    select = selection.select(query, [f"{selection.time} AS drift_time", *selection.table.id_texts()])
    return query.fetch(query.engine.limited(f"{select} ORDER BY {', '.join(order)}", most))


def _spans(relations: Relations, start: int, end: int, ids: list[Row]) -> list[Row]:
    """Each result row has the first and last time at which an id was predicted, then the id."""
    table = relations.predictions
    selection, query = Selection(table, start, end, (has_one_of(table, ids),)), Query(table.engine)
    rows = query.stage(selection.select(query, [f"{selection.time} AS t", *table.id_texts()]))
    keys = ", ".join(f"drift_id{index}" for index in range(len(table.ids)))
    return query.fetch(f"SELECT MIN(t), MAX(t), {keys} FROM {rows} GROUP BY {keys}")
