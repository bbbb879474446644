"""To count in place, a statement spreads each row into one row per dimension, and groups those by cell."""

from collections import Counter
from collections.abc import Sequence
from functools import reduce
from itertools import accumulate
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drift_exporter.sources.dimensions import Cross, Dimension, Field, Numbers, axes_of
from drift_exporter.sources.query import Query
from drift_exporter.sources.requests import Batches, GroupBy, Key, Named, Rows, Tally
from drift_exporter.sources.rowsets import Relations
from drift_exporter.stats.counts import Floats, Integers

# A dimension with the number of its first cell.
Numbered = tuple[int, Dimension]

_LIKELY_CELLS = 500
_BUNDLE_CELLS = 400
_FIELDS_PER_STATEMENT = 20
# By default, Trino takes a million characters in a statement.
_LONGEST_CELLS = 500_000


def _is_summed(dimension: Dimension) -> bool:
    outermost = axes_of(dimension)[0]
    return isinstance(outermost, Numbers) and outermost.summed


def _size(bundle: Sequence[Numbered]) -> int:
    return prod(dimension.size for _, dimension in bundle)


def _bundled(numbered: Sequence[Numbered]) -> list[list[Numbered]]:
    """Small dimensions are counted crossed, since each one spread costs a pass through the grouping."""
    bundles = [[entry] for entry in numbered if _is_summed(entry[1])]
    small: list[list[Numbered]] = []
    for entry in numbered:
        if not _is_summed(entry[1]):
            roomy = next((bundle for bundle in small if _size([*bundle, entry]) <= _BUNDLE_CELLS), None)
            small.append([entry]) if roomy is None else roomy.append(entry)
    return bundles + small


class Statement:
    """A statement holds all of the SQL but the choice of rows, so that refreshes reuse it."""

    def __init__(
        self,
        relations: Relations,
        rows: Rows,
        numbered: Sequence[Numbered],
        key: Key,
        group_by: GroupBy | None,
    ) -> None:
        self.relations, self.key, self.group_by = relations, key, group_by
        self.cells = cells = relations.cells(rows, key)
        self.engine = relations.engine(rows)
        self.bundles = _bundled(numbered)
        self.starts = np.cumsum([0, *map(_size, self.bundles)])
        self.likely_cells = sum(min(_size(bundle), _LIKELY_CELLS) for bundle in self.bundles)
        spread = [
            cells.cell(reduce(Cross, [dimension for _, dimension in bundle]), int(first))
            for first, bundle in zip(self.starts, self.bundles, strict=False)
        ]
        self.keyed = cells.key("t")
        self.groups = {"named": cells.column("text", group_by.field)} if group_by else {}
        if rows.kind == "reviews":
            self.groups |= {"sgn": "sgn", "origin": cells.key("rt")}
        self.weight = cells.column("weight") if relations.table(rows).weight else None
        self.sums = {"n": "COUNT(*)"} | ({"w1": "SUM(w)", "w2": "SUM(w * w)"} if self.weight else {})
        # Key and cell travel as one integer, which is much quicker to group by than two.
        self.spread = {"slot": [f"base + ({cell.number})" if key else cell.number for cell in spread]}
        if any(cell.value for cell in spread):
            self.sums["total"] = "SUM(w * v)" if self.weight else "SUM(v)"
            self.spread["v"] = [cell.value or self.engine.null(self.engine.double) for cell in spread]
        self.times = ["pt", "rt", "ft"] if relations.is_joined(rows) else []

    def _sql(self, query: Query, source: str, keys: range) -> str:
        carried = self.groups | ({"w": self.weight} if self.weight else {})
        columns = [
            f"({self.keyed} - {keys.start}) * {self.starts[-1]} AS base",
            *(f"{sql} AS {name}" for name, sql in carried.items()),
            *self.times,
            *self.cells.readings.values(),
            *self.cells.derived.values(),
        ]
        source = self.cells.with_derived(query, source)
        source = query.stage(
            f"SELECT {', '.join(columns)} FROM {source}{self.engine.fence}", apart=bool(self.times)
        )
        if len(self.bundles) == 1:
            columns = [*carried, *(f"{sql} AS {name}" for name, (sql,) in self.spread.items())]
            spread = query.stage(f"SELECT {', '.join(columns)} FROM {source}")
        else:
            spread = query.stage(self.engine.unpivot(source, list(carried), self.spread))
        slot = "slot"
        if not isinstance(self.key, Batches | Named):
            # The last moment of the range may round up to the next key.
            slot = self.engine.bounded(slot, (len(keys) + 1) * self.starts[-1])
        groups = ", ".join([*self.groups, slot])
        sums = ", ".join(f"{sql} AS {name}" for name, sql in self.sums.items())
        counted = f"SELECT {groups} AS slot, {sums} FROM {spread} GROUP BY {groups}"
        return (
            self._most_frequent(query, query.stage(counted), self.group_by.most) if self.group_by else counted
        )

    def _most_frequent(self, query: Query, counted: str, most: int) -> str:
        columns = ", ".join([*self.groups, "slot", *self.sums])
        key = f"slot - {self.engine.modulo('slot', int(self.starts[-1]))}"
        sized = query.stage(
            f"SELECT {columns}, {key} AS k, SUM(n) OVER (PARTITION BY {key}, named) AS often FROM {counted}"
        )
        order = f"PARTITION BY k ORDER BY often DESC, {self.engine.ascending('named')}"
        ranked = query.stage(f"SELECT {columns}, DENSE_RANK() OVER ({order}) AS place FROM {sized}")
        return f"SELECT {columns} FROM {ranked} WHERE place <= {most}"

    def count(self, rows: Rows) -> Tally:
        names = [*self.groups, "slot", *self.sums]
        with self.relations.rowset(rows, self.cells.readings, fenced=False) as (query, source):
            sql = self._sql(query, source, rows.keys(self.key))
            if self.group_by:
                table = np.array(query.fetch(sql), dtype=object).reshape(-1, len(names))
            else:
                table = query.matrix(sql, len(names))
        return self._tally(dict(zip(names, table.T, strict=True)), rows.keys(self.key).start)

    def _tally(self, found: dict[str, NDArray[Any]], first_key: int) -> Tally:
        key, slot = np.divmod(found["slot"].astype(np.int64), self.starts[-1])
        key += first_key
        rows = found["n"]
        channels = [rows, found.get("w1", rows), found.get("w2", rows), found.get("total", 0 * rows)]
        sums: Floats = np.nan_to_num(np.array(channels, float)) * np.asarray(found.get("sgn", 1), float)
        entry, cell = self._unbundled(slot)
        origin = found.get("origin", key).astype(np.int64)
        return Tally(
            key[entry], origin[entry], cell, sums[:, entry], found["named"][entry] if self.group_by else None
        )

    def _unbundled(self, slot: Integers) -> tuple[Integers, Integers]:
        """Each dimension of each entry's bundle gives the entry, and the cell as the caller numbers it."""
        entries, cells = [], []
        for bundle, start, end in zip(self.bundles, self.starts, self.starts[1:], strict=False):
            (entry,) = np.nonzero((slot >= start) & (slot < end))
            parts = np.unravel_index(slot[entry] - start, [dimension.size for _, dimension in bundle])
            entries += [entry] * len(bundle)
            cells += [part + first for part, (first, _) in zip(parts, bundle, strict=True)]
        return np.concatenate(entries), np.concatenate(cells)


def prepare(
    relations: Relations, rows: Rows, dimensions: Sequence[Dimension], key: Key, group_by: GroupBy | None
) -> list[Statement]:
    numbered = list(zip(accumulate((one.size for one in dimensions), initial=0), dimensions, strict=False))
    size = relations.engine(rows).dimensions_per_statement

    def fitted(some: Sequence[Numbered]) -> list[Statement]:
        statement, half = Statement(relations, rows, some, key, group_by), len(some) // 2
        if half and sum(map(len, statement.spread["slot"])) > _LONGEST_CELLS:
            return fitted(some[:half]) + fitted(some[half:])
        return [statement]

    return [one for at in range(0, len(numbered), size) for one in fitted(numbered[at : at + size])]


def count_values(relations: Relations, rows: Rows, fields: Sequence[Field], most: int) -> list[Counter[str]]:
    """One pass over the rows finds the most frequent values of many fields."""
    engine, counters = relations.engine(rows), [Counter[str]() for _ in fields]
    for first in range(0, len(fields), _FIELDS_PER_STATEMENT):
        cells = relations.cells(rows)
        texts = [cells.column("text", field) for field in fields[first : first + _FIELDS_PER_STATEMENT]]
        spread = {"which": [str(first + index) for index in range(len(texts))], "named": texts}
        with relations.rowset(rows, cells.readings) as (query, source):
            values = query.stage(engine.unpivot(cells.with_derived(query, source), [], spread))
            counted = query.stage(f"SELECT which, named, COUNT(*) AS n FROM {values} GROUP BY which, named")
            # A test for NULL before the grouping would be copied into each field's expression.
            order = f"CASE WHEN named IS NULL THEN 0 ELSE n END DESC, {engine.ascending('named')}"
            place = f"ROW_NUMBER() OVER (PARTITION BY which ORDER BY {order})"
            ranked = query.stage(f"SELECT which, named, n, {place} AS place FROM {counted}")
            kept = f"SELECT which, named, n FROM {ranked} WHERE place <= {most} AND named IS NOT NULL"
            for which, value, count in query.fetch(kept):
                counters[which][value] = int(count)
    return counters
