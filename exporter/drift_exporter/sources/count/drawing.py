"""A sample of many rows is drawn by their times alone, so that it needs no ids and can use held rows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drift_exporter.sources.count.cells import Cells
from drift_exporter.sources.count.stream import Stream
from drift_exporter.sources.dimensions import Excerpt, Field, Quantity
from drift_exporter.sources.requests import Rows, Sample
from drift_exporter.sources.selection import PRIME
from drift_exporter.sources.table import Reading
from drift_exporter.stats.counts import Floats, Integers

# With more rows to a time, as from a batch job, a sample would be of a few times and not of many rows.
_MOST_ROWS_TO_A_TIME = 2


def draw_by_time(stream: Stream, rows: Rows, share: float) -> Rows | None:
    """Return a request for about this share of the rows, or None if their times do not tell them apart."""
    if rows.kind != "predictions":
        return None
    last_lot = max(1, round(PRIME * min(1, share)))
    drawn = replace(rows, last_lot=last_lot, lots_go_by_time=True)

    def count(batches: Iterable[Cells]) -> tuple[int, int]:
        size = 0
        distinct = np.empty(0, np.int64)
        for lots in map(_lots, batches):
            kept = lots[lots <= last_lot]
            size += len(kept)
            distinct = np.unique(np.append(distinct, kept))
        return size, len(distinct)

    parts = [counted for _, counted in stream.read(drawn, None, count)]
    size = sum(size for size, _ in parts)
    times = sum(times for _, times in parts)
    return drawn if 0 < size <= _MOST_ROWS_TO_A_TIME * times else None


def numbers_of(stream: Stream, drawn: Rows, quantities: Sequence[Quantity]) -> list[Floats]:
    """Return each quantity's finite values in the drawn rows."""
    _, *columns = _read(stream, drawn, lambda cells: list(map(cells.numbers, quantities)), len(quantities))
    return [column[~np.isnan(column)] for column in columns]


def rows_of(
    stream: Stream, drawn: Rows, quantities: Sequence[Quantity], texts: Sequence[Field | Excerpt]
) -> Sample:
    """Return the drawn rows in an order that does not depend on how they are stored."""

    def read(cells: Cells) -> list[NDArray[Any]]:
        return [*map(cells.numbers, quantities), *(_texts(cells, text) for text in texts)]

    lots, *columns = _read(stream, drawn, read, len(quantities) + len(texts))
    numbers = columns[: len(quantities)]
    order = np.lexsort([*numbers, lots])
    return Sample(
        np.zeros(len(lots), np.int64),
        np.array([column[order] for column in numbers]),
        [column[order].tolist() for column in columns[len(quantities) :]],
    )


def _texts(cells: Cells, text: Field | Excerpt) -> NDArray[Any]:
    coded = cells.texts(text) if isinstance(text, Field) else cells.coded(Reading(text.form, text.field))
    return coded.mapped(lambda value: value, object)


def _read(
    stream: Stream, drawn: Rows, read: Callable[[Cells], list[NDArray[Any]]], width: int
) -> list[NDArray[Any]]:
    """Return the drawn rows' lots, and then the columns that `read` gives for them."""

    def keep_drawn(cells: Cells) -> list[NDArray[Any]]:
        lots = _lots(cells)
        chosen = np.flatnonzero(lots <= (drawn.last_lot or PRIME))
        return [column[chosen] for column in (lots, *read(cells))]

    parts = stream.read(drawn, None, lambda batches: list(map(keep_drawn, batches)))
    batches = [batch for _, some in parts for batch in some]
    return [np.concatenate([np.empty(0), *(batch[index] for batch in batches)]) for index in range(1 + width)]


def _lots(cells: Cells) -> Integers:
    """Return the lots that `Selection.drawn` has a database work out."""
    milliseconds = np.floor(cells.floats("t") * 1000 + 0.5).astype(np.int64)
    residue = (milliseconds % PRIME * 1103515245 + 12345) % PRIME
    lots: Integers = residue * residue % PRIME * 950706376 % PRIME
    return lots
