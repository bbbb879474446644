"""A long range of time is cut into slices, so that no statement reads or sends more than it needs to."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from drift_exporter.sources.query import Query
from drift_exporter.sources.selection import Selection

HOUR = 3600
# Six slices then reach from now to 1970.
_GROWTH = 16
# Many drivers hold a whole result in memory.
_ROWS_PER_SLICE = 25_000


def ever_further(selection: Selection, *, backwards: bool) -> Iterator[Selection]:
    """Yield ever longer slices from one end of the range, for a search that stops at its first find.

    A database with an engine of its own gets the whole range, and finds the row by its index.
    """
    whole = selection.end - selection.start
    near = 0
    far = HOUR if selection.table.engine.only_plain_questions else whole
    while near < whole:
        far = min(far, whole)
        if backwards:
            yield replace(selection, start=selection.end - far, end=selection.end - near)
        else:
            yield replace(selection, start=selection.start + near, end=selection.start + far)
        near = far
        far *= _GROWTH


def count_by_time(selection: Selection, seconds: int) -> dict[int, int]:
    """Count the rows under each `floor(time / seconds)` that has any."""
    engine = selection.table.engine
    query = Query(engine)
    key = engine.floor(f"{selection.time} / {seconds}")
    keyed = query.stage(selection.select(query, [f"{key} AS drift_key"]))
    counted = query.fetch(f"SELECT drift_key, COUNT(*) FROM {keyed} GROUP BY drift_key")
    return {int(key): int(rows) for key, rows in counted}


def small_slices(selection: Selection) -> list[Selection]:
    """Cut the range at whole hours, into slices whose rows can be fetched at once."""
    if selection.end - selection.start <= HOUR:
        return [selection]
    cuts = []
    rows_since_cut = 0
    for hour, rows in sorted(count_by_time(selection, HOUR).items()):
        if rows_since_cut and rows_since_cut + rows > _ROWS_PER_SLICE:
            cuts.append(hour * HOUR)
            rows_since_cut = 0
        rows_since_cut += rows
    bounds = [selection.start, *cuts, selection.end]
    return [replace(selection, start=start, end=end) for start, end in pairwise(bounds)]
