"""Samples are bounded. Rows are chosen by a hash of their time and id, never by where they are stored."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from heapq import nsmallest
from typing import Any

import numpy as np

from drift_exporter.errors import InputError
from drift_exporter.sources.count.cell_sql import CellSql
from drift_exporter.sources.count.cells import Cells
from drift_exporter.sources.count.stream import Stream
from drift_exporter.sources.dimensions import Dimension, Excerpt, Field, Quantity
from drift_exporter.sources.engines.dialect import bisection
from drift_exporter.sources.engines.engine import Row
from drift_exporter.sources.requests import Key, Rows, Sample, Steps
from drift_exporter.sources.rowsets import Relations
from drift_exporter.sources.selection import PRIME, scrambled
from drift_exporter.sources.table import Reading
from drift_exporter.stats.counts import Edge, Floats, Integers

# A driver holds a whole result, at about 4 MB a column of 100,000 rows.
_QUANTITIES_PER_STATEMENT = 7
_VECTORS_PER_FETCH = 100
_SPARE = 2
_NUMBERS_IN_A_LOT = 3
_SPARE_LOTS = 10

_Drawn = tuple[float, tuple[Any, ...]]
"""A lot comes with its row's id."""


def sample_numbers(
    relations: Relations, stream: Stream, rows: Rows, quantities: Sequence[Quantity], most: int, total: int
) -> list[Floats]:
    """The rows number `total`."""
    engine = relations.engine(rows)
    # A few more than needed pass this cheap test, so that only those are sorted.
    last_lot = round(PRIME * min(1, (most + 8 * most**0.5 + 50) / max(1, total)))
    if not engine.counts_in_place and total <= most:
        return _streamed_numbers(stream, rows, quantities, most)
    if not engine.counts_in_place and rows.kind == "predictions" and relations.predictions.ids:
        return _streamed_numbers(stream, replace(rows, last_lot=last_lot), quantities, most)
    ranked = total > most and not relations.table(rows).ids
    engine = relations.engine(rows, ranked=ranked)
    samples: list[Floats] = []
    for first in range(0, len(quantities), _QUANTITIES_PER_STATEMENT):
        cells = relations.cells(rows, ranked=ranked)
        values = [
            cells.quantity(quantity) for quantity in quantities[first : first + _QUANTITIES_PER_STATEMENT]
        ]
        if total > most and relations.table(rows).ids:
            seed = cells.column("seed")
        else:
            seed = f"ROW_NUMBER() OVER (ORDER BY {', '.join(['t', *map(engine.ascending, values)])})"
        names = ", ".join(f"x{index}" for index in range(len(values)))
        selected = ", ".join(f"{sql} AS x{index}" for index, sql in enumerate(values))
        with relations.rowset(rows, cells.readings, ranked=ranked) as (query, source):
            if total <= most:
                sql = f"SELECT {selected} FROM {source}"
            else:
                seeded = query.stage(f"SELECT {seed} AS seed, {selected} FROM {source}")
                lot = scrambled(engine, "seed")
                order = ", ".join([lot, *(engine.ascending(f"x{index}") for index in range(len(values)))])
                sql = f"SELECT {names} FROM {seeded} WHERE {lot} <= {last_lot} ORDER BY {order}"
            samples += [
                column[np.isfinite(column)]
                for column in query.matrix(engine.limited(sql, most), len(values)).T
            ]
    return samples


def _streamed_numbers(stream: Stream, rows: Rows, quantities: Sequence[Quantity], most: int) -> list[Floats]:
    def read(cells: Cells) -> list[Floats]:
        return [cells.floats(Reading("lot") if rows.last_lot else "t"), *map(cells.numbers, quantities)]

    batches = [
        batch for _, some in stream.read(rows, None, lambda some: list(map(read, some))) for batch in some
    ]
    columns = map(np.concatenate, zip([np.empty(0)] * (1 + len(quantities)), *batches, strict=True))
    lots = next(columns)
    drawn = lots <= (np.sort(lots)[most - 1] if rows.last_lot and len(lots) > most else np.inf)
    return [column[drawn & ~np.isnan(column)] for column in columns]


def sample_rows(
    relations: Relations,
    rows: Rows,
    numbers: Mapping[Quantity, float],
    texts: Sequence[Field | Excerpt],
    about: int,
    totals: Mapping[int, float],
    key: Steps | None,
) -> Sample:
    ranked = not numbers and not relations.table(rows).ids
    engine = relations.engine(rows, ranked=ranked)
    cells = relations.cells(rows, key, ranked=ranked)
    keys = sorted(totals)
    values = [
        *map(cells.quantity, numbers),
        *(
            cells.column("text", one) if isinstance(one, Field) else cells.column(one.form, one.field)
            for one in texts
        ),
    ]
    last_lots = [round(PRIME * min(1, about / totals[at])) for at in keys]
    if relations.table(rows).ids:
        seed, rows = cells.column("seed"), replace(rows, last_lot=max(last_lots))
    else:
        seed = _seed_without_id(cells, rows, values, list(numbers.values()))
    names = [f"x{index}" for index in range(len(values))]
    selected = ", ".join(f"{sql} AS {name}" for sql, name in zip(values, names, strict=True))
    keyed = cells.key("t")
    with relations.rowset(rows, cells.readings, fenced=False, ranked=ranked) as (query, source):
        lot = scrambled(engine, "seed")
        seeded = query.stage(f"SELECT {keyed} AS k, {seed} AS seed, {selected} FROM {source}")
        last_lot = bisection(
            [*map(Edge, keys[1:])], lambda edge: f"k >= {edge.value}", [*map(str, last_lots)]
        )
        order = ", ".join([lot, *map(engine.ascending, names[: 2 * _NUMBERS_IN_A_LOT])])
        sql = f"SELECT k, {', '.join(names)} FROM {seeded} WHERE {lot} <= {last_lot} ORDER BY {order}"
        found = query.fetch(engine.limited(sql, _SPARE * about * len(keys)))
    drawn, *columns = list(zip(*found, strict=True)) or [()] * (1 + len(values))
    return Sample(
        np.array(drawn, np.int64), np.array(columns[: len(numbers)], float), list(columns[len(numbers) :])
    )


def _seed_without_id(cells: CellSql, rows: Rows, values: Sequence[str], spreads: Sequence[float]) -> str:
    """Rows may share their time, so their first numbers help to draw their lots, or else their order does."""
    sql, seed = cells.dialect, "0" if rows.kind == "training" else cells.column("seed")
    mixed = [
        sql.floor(sql.clamp(f"ABS(COALESCE({value}, 0)) * {sql.real(min(1e6 / spread, 1e100))}", 0, "1e15"))
        for value, spread in zip(values[:_NUMBERS_IN_A_LOT], spreads, strict=False)
    ]
    for number in mixed or [f"ROW_NUMBER() OVER (PARTITION BY t ORDER BY {sql.ascending(values[0])})"]:
        seed = sql.modulo(f"{seed} * 48271 + {number}", PRIME)
    return seed


def _as_vector(value: object) -> Floats:
    try:
        vector = np.array(json.loads(value) if isinstance(value, str | bytes) else value, dtype=np.float64)
    except (ValueError, TypeError, OverflowError, RecursionError):
        return np.empty(0)
    return vector if vector.ndim == 1 and np.isfinite(vector).all() else np.empty(0)


def sample_vectors(
    relations: Relations, rows: Rows, field: Field, key: Key, most: int
) -> tuple[Integers, list[Floats]]:
    """Rows draw lots. The lot that is the last in under each key is found first; then those rows are read."""
    # Even asking whether a vector is NULL reads it from a file, so spare rows are tried first.
    last = _last_lots(relations, rows, key, _SPARE * most, None)
    found = _drawn_vectors(relations, rows, field, key, most, last)
    sizes = Counter(k for k, _ in found)
    if any(drawn == _SPARE * most and sizes[k] < most for k, _, drawn in last):
        last = _last_lots(relations, rows, key, most, field)
        found = _drawn_vectors(relations, rows, field, key, most, last)
    return np.array([k for k, _ in found], np.int64), [vector for _, vector in found]


def _lot(rows: Rows, cells: CellSql) -> str:
    return "0" if rows.kind == "training" else scrambled(cells.dialect, cells.column("seed"))


def _last_lots(relations: Relations, rows: Rows, key: Key, most: int, having: Field | None) -> list[Row]:
    """Each result row has a key, its last lot, and how many rows were drawn."""
    cells = relations.cells(rows, key, ranked=True)
    columns = f"{cells.key('t')} AS k, {_lot(rows, cells)} AS lot"
    where = f" WHERE {cells.column('present', having)} = 1" if having else ""
    with relations.rowset(rows, cells.readings, ranked=True) as (query, source):
        lots = query.stage(f"SELECT {columns} FROM {source}{where}")
        ranked = query.stage(
            f"SELECT k, lot, ROW_NUMBER() OVER (PARTITION BY k ORDER BY lot) AS place FROM {lots}"
        )
        return query.fetch(
            f"SELECT k, MAX(lot), COUNT(*) FROM {ranked} WHERE place <= {most} GROUP BY k ORDER BY k"
        )


def _drawn_vectors(
    relations: Relations, rows: Rows, field: Field, key: Key, most: int, last: list[Row]
) -> list[tuple[int, Floats]]:
    if not last:
        return []
    cells = relations.cells(rows, key)
    keyed, lot = cells.key("t"), _lot(rows, cells)
    keys, ceilings = [Edge(row[0]) for row in last[1:]], [str(row[1]) for row in last]
    ceiling = bisection(keys, lambda edge: f"{keyed} >= {edge.value}", ceilings)
    columns = f"{keyed} AS k, {lot} AS lot, {cells.column('vector', field)} AS v"
    tests = f"{lot} <= {ceiling} AND {cells.column('present', field)} = 1"
    with relations.rowset(rows, cells.readings, fenced=False) as (query, source):
        drawn = query.stage(f"SELECT {columns} FROM {source} WHERE {tests}")
        order = f"lot, {query.engine.vector_digest('v')}"
        if query.engine.only_plain_questions:
            # Only rows that tie for a key's last lot are sent in vain.
            sql = f"SELECT k, v FROM {drawn} ORDER BY k, {order}"
            sql = query.engine.limited(sql, most) if len(last) == 1 else sql
        else:
            place = f"ROW_NUMBER() OVER (PARTITION BY k ORDER BY {order})"
            ranked = query.stage(f"SELECT k, v, {place} AS place FROM {drawn}")
            sql = f"SELECT k, v FROM {ranked} WHERE place <= {most} ORDER BY k, place"
        return query.engine.run(query.ending(sql), lambda cursor: _first_vectors(cursor, most))


def _first_vectors(cursor: Any, most: int) -> list[tuple[int, Floats]]:
    """Read at most so many vectors under each key."""
    found = []
    seen: Counter[int] = Counter()
    while batch := cursor.fetchmany(_VECTORS_PER_FETCH):
        for key, vector in batch:
            seen[key] += 1
            if seen[key] <= most:
                found.append((key, _as_vector(vector)))
    return found


def sample_unreviewed(
    relations: Relations, stream: Stream, rows: Rows, dimension: Dimension, chosen: Collection[int], most: int
) -> list[tuple[str, ...]]:
    """Only the predictions with the lowest lots are joined to labels, and more until enough remain."""
    if not relations.predictions.ids:
        raise InputError("predictions.id is needed to say which rows to review")

    def drawn(cells: Cells) -> Iterable[_Drawn]:
        lots, names = cells.floats(Reading("lot")), map(Field, relations.predictions.id_names)
        ids = [cells.coded(Reading("id", name)).mapped(lambda part: part, object) for name in names]
        found = np.isin(cells.cell(dimension), list(chosen)) & (lots <= last_lot)
        return zip(lots[found].tolist(), zip(*(part[found] for part in ids), strict=True), strict=True)

    last_lot = _SPARE_LOTS * most * PRIME // (stream.estimate(rows) + 1)
    while True:
        last_lot = min(max(1, last_lot), PRIME)
        unreviewed = replace(rows, kind="unreviewed", last_lot=last_lot)
        parts = stream.read(unreviewed, None, lambda batches: _lowest(map(drawn, batches), most))
        found = _lowest((some for _, some in parts), most)
        if len(found) == most or last_lot == PRIME:
            return [identity for _, identity in found]
        last_lot *= min(_SPARE_LOTS**2, _SPARE * most // (len(found) + 1) + 1)


def _lowest(batches: Iterable[Iterable[_Drawn]], most: int) -> list[_Drawn]:
    """An id that repeats has the lowest of its lots."""
    lowest: list[_Drawn] = []
    for batch in batches:
        drawn = sorted([*lowest, *(one for one in batch if None not in one[1])], reverse=True)
        lots = {identity: lot for lot, identity in drawn}
        lowest = nsmallest(most, ((lot, identity) for identity, lot in lots.items()))
    return lowest
