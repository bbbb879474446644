"""When rows came: the newest of them, and the first and last of each step."""

from dataclasses import replace
from typing import Literal

import numpy as np

from drift_exporter.sources.query import Query
from drift_exporter.sources.requests import Activity, Key, Rows
from drift_exporter.sources.rowsets import Relations
from drift_exporter.sources.selection import Selection
from drift_exporter.sources.slices import ever_further


def find_activity(relations: Relations, rows: Rows, key: Key) -> Activity:
    cells = relations.cells(rows, key)
    keyed = cells.key("t")
    with relations.rowset(rows, cells.readings) as (query, source):
        times = query.stage(f"SELECT {keyed} AS k, t FROM {source}")
        sql = f"SELECT k, MIN(t), MAX(t) FROM {times} GROUP BY k ORDER BY k"
        keys, first, last = query.matrix(sql, 3).T
    return Activity(keys.astype(np.int64), first, last)


def find_newest(relations: Relations, kind: Literal["predictions", "labels"], before: int) -> float | None:
    for selection in ever_further(relations.selection(kind, 0, before), backwards=True):
        if (newest := _newest_in_any_form(selection)) is not None:
            return newest
    return None


def _newest_in_any_form(selection: Selection) -> float | None:
    time_column = selection.table.time_column
    if not time_column.others:
        return _newest_in(selection, is_text=time_column.is_text)
    # Each form of time has an order of its own.
    found = []
    for form in time_column.forms:
        is_in_form = form.between(selection.start, selection.end)
        in_form = replace(selection, conditions=(*selection.conditions, is_in_form))
        found.append(_newest_in(in_form, is_text=form.is_text))
    return max((time for time in found if time is not None), default=None)


def _newest_in(selection: Selection, *, is_text: bool) -> float | None:
    table = selection.table
    query = Query(table.engine)
    select = selection.select(query, [selection.time])
    found = query.fetch(table.engine.limited(f"{select} ORDER BY {table.time_column.column.sql} DESC", 1))
    if found and is_text:
        # Text with different offsets is not in order of time, but the last of it is close to the newest.
        since = replace(selection, start=int(found[0][0]))
        found = query.fetch(since.select(query, [f"MAX({since.time})"]))
    return None if not found or found[0][0] is None else float(found[0][0])
