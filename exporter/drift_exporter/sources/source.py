"""This module implements the `Source` protocol in SQL."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.sources.count import drawing, samples
from drift_exporter.sources.count.counter import RowCounter
from drift_exporter.sources.count.fingerprints import count_reviews_about
from drift_exporter.sources.dimensions import Dimension, Everything, Excerpt, Field, Quantity
from drift_exporter.sources.engines.engine import TimedOutError
from drift_exporter.sources.reach import Reach
from drift_exporter.sources.recency import find_activity, find_newest
from drift_exporter.sources.requests import (
    Activity,
    Batches,
    Breakdown,
    Fingerprint,
    GroupBy,
    Hashing,
    Key,
    Named,
    Read,
    Recurrence,
    RowBatch,
    Rows,
    Sample,
    Schema,
    Steps,
    Tally,
    Use,
)
from drift_exporter.sources.reviews.recurrence import find_unscored, measure_recurrence
from drift_exporter.sources.rowsets import Relations
from drift_exporter.sources.table import Table
from drift_exporter.sources.tallies import changes, join
from drift_exporter.stats.counts import Floats, Integers

_FEWEST_APART = 2
# A lot that comes from a text id costs the database a microsecond, for each row that it may draw.
_MOST_DRAWN_BY_ID = 100_000


class SqlSource:
    def __init__(self, relations: Relations) -> None:
        self._relations = relations
        self._counter = RowCounter(relations)
        self.feedback: dict[str, SqlSource] = {}
        self.open_another: Callable[[MonitorSettings], SqlSource]

    def of_version(self, settings: MonitorSettings, version: str | None) -> "SqlSource":
        name = settings.predictions.version or ""
        column = settings.columns.get(name)
        source = self.open_another(settings)
        for each in (source, *source.feedback.values()):
            each._relations.predictions.only = Field(name, column.sql if column else None), version
        return source

    def of_feedback(self, name: str | None) -> "SqlSource":
        return self if name is None else self.feedback[name]

    def inspect(
        self, uses: Collection[tuple[Field, Use]], reach: Reach | None = None, *, training: bool = False
    ) -> Schema:
        relations = self._relations
        if training:
            tables = [relations.training]
            relations.training.inspect(uses)
        else:
            self.release()
            for table in self._dated_tables:
                table.reader.reach = reach
            tables = [relations.predictions]
            relations.predictions.inspect([(field, use) for field, use in uses if field.side == "prediction"])
            if relations.settings.labels is not None:
                relations.labels.inspect([(field, use) for field, use in uses if field.side == "label"])
                tables.append(relations.labels.table)
        return Schema(
            tuple(table.types for table in tables),
            tables[0].unusable,
            tuple(table.version for table in tables),
            all(table.engine.hashes_rows for table in tables),
            all(table.hashes_values for table in tables),
        )

    def finds_more(self) -> bool:
        tables = [table for source in (self, *self.feedback.values()) for table in source._dated_tables]
        found = [table.engine.finds_more(table.finder.relation, table.reader) for table in tables]
        return any(found)

    def count(
        self, rows: Rows, dimensions: Sequence[Dimension], key: Key = None, group_by: GroupBy | None = None
    ) -> Tally:
        try:
            return join(list(self._counter.count(rows.seen, dimensions, key, group_by)))
        except TimedOutError:
            if len(dimensions) < 2 * _FEWEST_APART or rows.is_divisible(key):
                raise
        # These rows cannot be divided by time, so their columns are.
        half = len(dimensions) // 2
        first, rest = (
            self.count(rows, some, key, group_by) for some in (dimensions[:half], dimensions[half:])
        )
        return join([first, replace(rest, cell=rest.cell + sum(one.size for one in dimensions[:half]))])

    def count_steps(
        self, rows: Rows, breakdowns: Sequence[Breakdown], key: Steps, hashing: Hashing
    ) -> Iterator[tuple[list[Tally], dict[int, Fingerprint]]]:
        counter = self._counter
        dimensions, group_by = breakdowns[0]
        fingerprinted = hashing != "none"
        if counter.streams(rows.seen, dimensions, group_by):
            if fingerprinted:
                return counter.count_with_hashes(rows.seen, breakdowns, key, hashing)
            return ((tallies, {}) for tallies in counter.count_streamed(rows.seen, breakdowns, key))
        found = self.fingerprints(rows, key) if fingerprinted else {}
        if fingerprinted and not found:
            return iter(())
        return (([tally], found) for tally in counter.count(rows.seen, dimensions, key, group_by))

    def fingerprints(
        self, rows: Rows, key: Steps | None = None, *, of_values: bool = False
    ) -> dict[int, Fingerprint]:
        return self._counter.fingerprints(rows.seen, key, of_values=of_values)

    def count_reviews_about(self, reviews: Rows, period: Rows) -> int:
        return count_reviews_about(self._relations, reviews.seen, period)

    def fetch_ahead(self, rows: Rows) -> Fingerprint | None:
        return self._counter.fetch_ahead(rows.seen)

    def will_reread(self, rows: Rows) -> None:
        self._counter.stream.will_reread(rows.seen)

    def release(self) -> None:
        self._counter.stream.forget()
        for other in self.feedback.values():
            other.release()

    @property
    def rows_fetched(self) -> int:
        return self._counter.stream.rows_fetched + sum(one.rows_fetched for one in self.feedback.values())

    def recurrence(self, start: int, end: int) -> Recurrence:
        return measure_recurrence(self._relations, start, end)

    def categories_in_digits(self, *, training: bool = False) -> set[Field]:
        tables = [self._relations.training] if training else self._dated_tables
        return {field for table in tables for field in table.categories_in_digits()}

    def unscored_values(self, start: int, end: int, field: Field) -> set[str | None]:
        return find_unscored(self._relations, start, end, field)

    def words_in_labels(self, start: int, end: int) -> Counter[str]:
        return self._relations.labels.unread_words(start, end)

    def count_values(self, rows: Rows, fields: Sequence[Field], most: int) -> list[Counter[str]]:
        return self._counter.count_values(rows.seen, fields, most)

    def sample_numbers(
        self, rows: Rows, quantities: Sequence[Quantity], most: int, total: int | None = None
    ) -> list[Floats]:
        total = total or int(self.count(rows, [Everything()]).sums[0].sum())
        stream = self._counter.stream
        if total > most and (drawn := drawing.draw_by_time(stream, rows.seen, most / total)):
            return drawing.numbers_of(stream, drawn, quantities)
        return samples.sample_numbers(self._relations, stream, rows.seen, quantities, most, total)

    def sample_rows(
        self,
        rows: Rows,
        numbers: Mapping[Quantity, float],
        texts: Sequence[Field | Excerpt],
        about: int,
        totals: Mapping[int, float],
        key: Steps | None = None,
    ) -> Sample:
        stream = self._counter.stream
        is_large = key is None and totals[0] > _MOST_DRAWN_BY_ID
        if is_large and (drawn := drawing.draw_by_time(stream, rows.seen, about / totals[0])):
            return drawing.rows_of(stream, drawn, list(numbers), texts)
        return samples.sample_rows(self._relations, rows.seen, numbers, texts, about, totals, key)

    def sample_vectors(self, rows: Rows, field: Field, key: Key, most: int) -> tuple[Integers, list[Floats]]:
        return samples.sample_vectors(self._relations, rows, field, key, most)

    def sample_unreviewed(
        self, rows: Rows, dimension: Dimension, cells: Collection[int], most: int
    ) -> list[tuple[str, ...]]:
        return samples.sample_unreviewed(
            self._relations, self._counter.stream, rows.seen, dimension, cells, most
        )

    def read(self, rows: Rows, work: Callable[[Iterable[RowBatch]], Read]) -> Iterator[Read]:
        return (result for _, result in self._counter.stream.read(rows.seen, None, work, shares=False))

    def activity(self, rows: Rows, key: Key) -> Activity:
        if not isinstance(key, Batches | Named) and self._counter.stream.holds(rows.seen):
            return self._activity_of_held(rows.seen, key)
        return find_activity(self._relations, rows, key)

    def _activity_of_held(self, rows: Rows, key: Steps | None) -> Activity:
        parts = self._counter.stream.read(
            rows, None, lambda batches: [cells.floats("t") for cells in batches]
        )
        times = np.sort(np.concatenate([[], *(batch for _, batches in parts for batch in batches)]))
        keys = np.floor(times / key.length if key else 0 * times).astype(np.int64)
        return Activity(keys[changes(keys)], times[changes(keys)], times[changes(keys[::-1])[::-1]])

    def newest(self, kind: Literal["predictions", "labels"], before: int) -> float | None:
        return find_newest(self._relations, kind, before)

    @property
    def _dated_tables(self) -> list[Table]:
        relations = self._relations
        return [relations.predictions, *([relations.labels.table] if relations.settings.labels else [])]

    def missing_indexes(self) -> list[str]:
        relations, tables = self._relations, self._dated_tables
        joined = len(tables) > 1 and not relations.settings.labels_are_inline
        found = [sql for table in tables for sql in _missing_indexes(table, joined)]
        found += [sql for other in self.feedback.values() for sql in other.missing_indexes()]
        return list(dict.fromkeys(found))


def _missing_indexes(table: Table, joined: bool) -> list[str]:
    name = table.finder.relation.table
    leading = table.engine.leading_index_columns(name) if name else None
    if name is None or leading is None:
        return []
    indexed = set(map(str.lower, leading))
    wanted = [[table.time_name or ""], *([table.id_names] if joined else [])]
    return [
        statement
        for columns in wanted
        if indexed.isdisjoint(map(str.lower, columns)) and table.finder.keys.keys().isdisjoint(columns)
        for statement in table.engine.index_statements(
            name, [table.finder.names.get(column, column) for column in columns]
        )
    ]
