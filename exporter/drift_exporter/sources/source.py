"""This module implements the `Source` protocol in SQL."""

import collections
from collections.abc import Collection, Sequence
from typing import Literal

import numpy as np

from drift_exporter.sources.count import frequent, samples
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
from drift_exporter.sources.selection import PRIME, Selection
from drift_exporter.sources.table import Table
from drift_exporter.stats.counts import Floats, Integers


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
        entries = collections.defaultdict(list)
        for under, origin, count, total in zip(
            *map(np.ndarray.tolist, (tally.key, tally.origin, *tally.sums[[0, -1]])), strict=True
        ):
            entries[under].append((origin, int(count), int(total)))
        return {under: _fingerprint(found) for under, found in entries.items()}

    def recurrence(self, start: int, end: int) -> Recurrence:
        return measure_recurrence(self._relations, start, end)

    def count_values(self, rows: Rows, fields: Sequence[Field], most: int) -> list[collections.Counter[str]]:
        return frequent.count_values(self._relations, rows, fields, most)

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
        def selection(start: int) -> Selection:
            if kind == "labels":
                return self._relations.labels.selection(start, before)
            return Selection(self._relations.predictions, start, before)

        everything = selection(0)
        engine, time_column = everything.table.engine, everything.table.time_column
        query = Query(engine)
        found = query.fetch(
            engine.limit(
                f"{everything.select(query, [everything.time])} ORDER BY {time_column.column.sql} DESC", 1
            )
        )
        if found and time_column.is_text:
            # Text with different offsets is not in order of time, but the last of it is close to the newest.
            since = selection(int(found[0][0]))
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
