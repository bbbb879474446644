"""This module implements the `Source` protocol in SQL."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Literal

import numpy as np

from drift_exporter.sources.count import samples
from drift_exporter.sources.count.counter import SqlCounter
from drift_exporter.sources.dimensions import Checksum, Dimension, Field, Quantity
from drift_exporter.sources.query import Query
from drift_exporter.sources.requests import (
    Activity,
    Fingerprint,
    GroupBy,
    Key,
    Recurrence,
    Rows,
    Schema,
    Tally,
    Use,
)
from drift_exporter.sources.reviews.recurrence import measure_recurrence
from drift_exporter.sources.rowsets import Relations
from drift_exporter.sources.selection import PRIME
from drift_exporter.sources.table import Table
from drift_exporter.stats.counts import Floats, Integers

_FIELDS_PER_STATEMENT = 20


class SqlSource:
    def __init__(self, relations: Relations) -> None:
        self._relations = relations
        self._counter = SqlCounter(relations)

    def inspect(self, uses: Collection[tuple[Field, Use]], *, training: bool = False) -> Schema:
        relations = self._relations
        if training:
            tables = [relations.training]
            relations.training.inspect(uses)
        else:
            tables = [relations.predictions]
            relations.predictions.inspect([(field, use) for field, use in uses if field.side == "prediction"])
            if relations.settings.labels is not None:
                relations.labels.inspect([(field, use) for field, use in uses if field.side == "label"])
                tables.append(relations.labels.table)
        return Schema(
            tuple(table.types for table in tables),
            tables[0].unusable,
            tuple(table.finder.version for table in tables),
            all(table.engine.hashes_rows for table in tables),
        )

    def count(
        self, rows: Rows, dimensions: Sequence[Dimension], key: Key = None, group_by: GroupBy | None = None
    ) -> Tally:
        return self._counter.count(rows, dimensions, key, group_by)

    def fingerprints(self, rows: Rows, key: Key = None) -> dict[int, Fingerprint]:
        tally = self.count(rows, [Checksum(self._relations.is_joined(rows))], key)
        entries = defaultdict(list)
        for under, origin, count, total in zip(
            *map(np.ndarray.tolist, (tally.key, tally.origin, *tally.sums[[0, -1]])), strict=True
        ):
            entries[under].append((origin, int(count), int(total)))
        return {under: _fingerprint(found) for under, found in entries.items()}

    def recurrence(self, start: int, end: int) -> Recurrence:
        return measure_recurrence(self._relations, start, end)

    def count_values(self, rows: Rows, fields: Sequence[Field], most: int) -> list[Counter[str]]:
        """One pass over the rows finds the most frequent values of many fields."""
        engine, counters = self._relations.engine(rows), [Counter[str]() for _ in fields]
        for first in range(0, len(fields), _FIELDS_PER_STATEMENT):
            cells = self._relations.cells(rows)
            texts = [cells.column("text", field) for field in fields[first : first + _FIELDS_PER_STATEMENT]]
            spread = {"which": [str(first + index) for index in range(len(texts))], "named": texts}
            with self._relations.rowset(rows, cells.readings) as (query, source):
                values = query.stage(engine.unpivot(source, [], spread))
                counted = query.stage(
                    f"SELECT which, named, COUNT(*) AS n FROM {values} GROUP BY which, named"
                )
                # A test for NULL before the grouping would be copied into each field's expression.
                order = f"CASE WHEN named IS NULL THEN 0 ELSE n END DESC, {engine.ascending('named')}"
                place = f"ROW_NUMBER() OVER (PARTITION BY which ORDER BY {order})"
                ranked = query.stage(f"SELECT which, named, n, {place} AS place FROM {counted}")
                kept = f"SELECT which, named, n FROM {ranked} WHERE place <= {most} AND named IS NOT NULL"
                for which, value, count in query.fetch(kept):
                    counters[which][value] = int(count)
        return counters

    def sample_numbers(self, rows: Rows, quantities: Sequence[Quantity], most: int) -> list[Floats]:
        return samples.sample_numbers(self._relations, rows, quantities, most)

    def sample_vectors(self, rows: Rows, field: Field, key: Key, most: int) -> tuple[Integers, list[Floats]]:
        return samples.sample_vectors(self._relations, rows, field, key, most)

    def sample_unreviewed(
        self, rows: Rows, dimension: Dimension, cells: Collection[int], most: int
    ) -> list[tuple[str, ...]]:
        return samples.sample_unreviewed(self._relations, rows, dimension, cells, most)

    def activity(self, rows: Rows, key: Key) -> Activity:
        cells = self._relations.cells(rows, key)
        keyed = cells.key("t")
        with self._relations.rowset(rows, cells.readings) as (query, source):
            times = query.stage(f"SELECT {keyed} AS k, t FROM {source}")
            sql = f"SELECT k, MIN(t), MAX(t) FROM {times} GROUP BY k ORDER BY k"
            keys, first, last = query.matrix(sql, 3).T
        return Activity(keys.astype(np.int64), first, last)

    def newest(self, kind: Literal["predictions", "labels"], before: int) -> float | None:
        everything = self._relations.selection(kind, 0, before)
        engine, time_column = everything.table.engine, everything.table.time_column
        query = Query(engine)
        select = everything.select(query, [everything.time])
        found = query.fetch(f"{select} ORDER BY {time_column.column.sql} DESC LIMIT 1")
        if found and time_column.is_text:
            # Text with different offsets is not in order of time, but the last of it is close to the newest.
            since = self._relations.selection(kind, int(found[0][0]), before)
            found = query.fetch(since.select(query, [f"MAX({since.time})"]))
        return None if not found or found[0][0] is None else float(found[0][0])

    def missing_indexes(self) -> list[str]:
        relations = self._relations
        tables = [relations.predictions, *([relations.labels.table] if relations.settings.labels else [])]
        joined = len(tables) > 1 and not relations.settings.labels_are_inline
        return list(dict.fromkeys(sql for table in tables for sql in _missing_indexes(table, joined)))


def _fingerprint(entries: list[tuple[int, int, int]]) -> Fingerprint:
    """A fingerprint is a sum, since the same rows may come in any number of entries."""
    digest = sum((count + total * PRIME) * (2 * origin + 1) for origin, count, total in entries)
    return Fingerprint(sum(count for _, count, _ in entries), digest)


def _missing_indexes(table: Table, joined: bool) -> list[str]:
    name = table.finder.relation.table
    leading = table.engine.leading_index_columns(name) if name else None
    if name is None or leading is None:
        return []
    indexed = set(map(str.lower, leading))
    wanted = [[table.time_name or ""], *([table.id_names] if joined else [])]
    return [
        table.engine.index_statement(name, [table.finder.names.get(column, column) for column in columns])
        for columns in wanted
        if indexed.isdisjoint(map(str.lower, columns))
    ]
