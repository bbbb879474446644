"""Samples are bounded. Rows are chosen by a hash of their time and id, never by where they are stored."""

import json
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from drift_exporter.errors import InputError
from drift_exporter.sources.count.cell_sql import CellSql
from drift_exporter.sources.count.statement import needs_first_review
from drift_exporter.sources.dimensions import Dimension, Field, Quantity
from drift_exporter.sources.engines.dialect import bisection
from drift_exporter.sources.engines.engine import Row
from drift_exporter.sources.requests import Key, Rows
from drift_exporter.sources.rowsets import Relations
from drift_exporter.sources.selection import PRIME, scrambled
from drift_exporter.stats.counts import Edge, Floats, Integers

# A driver holds a whole result, at about 4 MB a column of 100,000 rows.
_QUANTITIES_PER_STATEMENT = 7
_VECTORS_PER_FETCH = 100
_SPARE = 2


def sample_numbers(
    relations: Relations, rows: Rows, quantities: Sequence[Quantity], most: int
) -> list[Floats]:
    if not quantities:
        return []
    engine = relations.engine(rows)
    arrived = "sgn = 1" if rows.kind == "reviews" else "1 = 1"
    with relations.rowset(rows, {}) as (query, source):
        total = int(query.fetch(f"SELECT COUNT(*) FROM {source} WHERE {arrived}")[0][0])
    samples: list[Floats] = []
    for first in range(0, len(quantities), _QUANTITIES_PER_STATEMENT):
        cells = relations.cells(rows)
        values = [
            cells.quantity(quantity) for quantity in quantities[first : first + _QUANTITIES_PER_STATEMENT]
        ]
        if total > most and relations.table(rows).ids:
            seed = cells.column("seed")
        else:
            seed = f"ROW_NUMBER() OVER (ORDER BY {', '.join(['t', *map(engine.ascending, values)])})"
        names = ", ".join(f"x{index}" for index in range(len(values)))
        selected = ", ".join(f"{sql} AS x{index}" for index, sql in enumerate(values))
        with relations.rowset(rows, cells.readings) as (query, source):
            if total <= most:
                sql = f"SELECT {selected} FROM {source} WHERE {arrived} LIMIT {most}"
            else:
                # A few more than needed pass the cheap test, so that only those are sorted.
                ceiling = round(PRIME * min(1, (most + 8 * most**0.5 + 50) / total))
                seeded = query.stage(f"SELECT {seed} AS seed, {selected} FROM {source} WHERE {arrived}")
                lot = scrambled(engine, "seed")
                order = ", ".join([lot, *(engine.ascending(f"x{index}") for index in range(len(values)))])
                sql = f"SELECT {names} FROM {seeded} WHERE {lot} <= {ceiling} ORDER BY {order} LIMIT {most}"
            samples += [column[np.isfinite(column)] for column in query.matrix(sql, len(values)).T]
    return samples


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
    cells = relations.cells(rows, key)
    columns = f"{cells.key('t')} AS k, {_lot(rows, cells)} AS lot"
    where = f" WHERE {cells.column('present', having)} = 1" if having else ""
    with relations.rowset(rows, cells.readings) as (query, source):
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
        place = f"ROW_NUMBER() OVER (PARTITION BY k ORDER BY lot, {query.engine.vector_digest('v')})"
        ranked = query.stage(f"SELECT k, v, {place} AS place FROM {drawn}")
        sql = query.ending(f"SELECT k, v FROM {ranked} WHERE place <= {most} ORDER BY k, place")
        batches = query.engine.stream(
            sql, lambda batch: [(k, _as_vector(v)) for k, v in batch], _VECTORS_PER_FETCH
        )
    return [entry for batch in batches for entry in batch]


def sample_unreviewed(
    relations: Relations, rows: Rows, dimension: Dimension, chosen: Collection[int], most: int
) -> list[tuple[str, ...]]:
    if not relations.predictions.ids:
        raise InputError("predictions.id is needed to say which rows to review")
    if not chosen:
        return []
    has_labels = relations.settings.labels is not None or needs_first_review(dimension)
    cells = relations.cells(rows, first_review=has_labels)
    ids = [cells.column("id", Field(name)) for name in relations.predictions.id_names]
    tests = [f"({cells.cell(dimension).number}) IN ({', '.join(str(int(cell)) for cell in chosen)})"]
    tests += [f"{name} IS NOT NULL" for name in ids] + ["rt IS NULL"] * has_labels
    listed, lot = ", ".join(ids), scrambled(cells.dialect, cells.column("seed"))
    with relations.rowset(rows, cells.readings, first_review=has_labels, audited=False) as (query, source):
        sql = f"SELECT {listed} FROM {source} WHERE {' AND '.join(tests)} GROUP BY {listed}"
        sql += f" ORDER BY MIN({lot}), {listed} LIMIT {most}"
        return [tuple(row) for row in query.fetch(sql)]
