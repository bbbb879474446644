"""In a folder of many files, a change is traced to the times that it bears on. The rest is not read again."""

from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import groupby
from typing import Any, Literal

import numpy as np

from drift_exporter.sources.dimensions import Field
from drift_exporter.sources.files.folder import FEW_FILES, Folder
from drift_exporter.sources.files.index import FileIndex, entries_of, in_files, overlapping
from drift_exporter.sources.reach import Reach
from drift_exporter.sources.requests import (
    Activity,
    Batches,
    Fingerprint,
    Key,
    Named,
    Recurrence,
    RowKind,
    Rows,
    Schema,
    Steps,
    Use,
)
from drift_exporter.sources.rowsets import Relations
from drift_exporter.sources.selection import Selection
from drift_exporter.sources.source import SqlSource
from drift_exporter.sources.table import Table

# Fingerprints of spans that the cache has dropped would otherwise pile up.
_KEPT_SECONDS = 6 * 3600
_MOST_SPANS = 10_000


class FolderSource(SqlSource):
    def __init__(self, relations: Relations) -> None:
        super().__init__(relations)
        settings = relations.settings
        self._sides = self._dated_tables
        self._in_files = [table for table in self._sides if table.finder.relation.file]
        self._joins_by_id = len(self._in_files) == 2 and not settings.labels_are_inline
        self._after = settings.labels.absent.after if settings.labels and settings.labels.absent else None
        self._indexes: dict[Table, FileIndex] = {}
        self._signature: object = None
        self._kept: dict[tuple[RowKind, int, int, str], Any] = {}
        self._kept_since = self._as_of = 0
        for table in self._in_files:
            table.source_of = self._source_of

    def inspect(
        self, uses: Collection[tuple[Field, Use]], reach: Reach | None = None, *, training: bool = False
    ) -> Schema:
        if training:
            return super().inspect(uses, training=True)
        schema = super().inspect(uses, reach)
        # Indexes that an error leaves half done are made anew.
        indexes, self._indexes = self._indexes, {}
        folders = [table.finder.version for table in self._in_files]
        if max(len(folder.files) for folder in folders if isinstance(folder, Folder)) <= FEW_FILES:
            return schema
        if not indexes or schema.signature != self._signature:
            indexes = {table: FileIndex(table, by_id=self._joins_by_id) for table in self._in_files}
            self._signature, self._kept = schema.signature, {}
        changed = {table: index.add_new_files() for table, index in indexes.items()}
        self._indexes = indexes
        if any(changed.values()):
            try:
                self._forget({table: in_files(numbers) for table, numbers in changed.items()})
                for table, numbers in changed.items():
                    indexes[table].drop(numbers)
            except BaseException:
                self._indexes = {}
                raise
        return schema

    def _source_of(self, selection: Selection) -> str:
        table, index = selection.table, self._indexes.get(selection.table)
        return table.without_nan(index.rows(entries_of(selection, self._indexes))) if index else table.source

    def fingerprints(
        self, rows: Rows, key: Steps | None = None, *, of_values: bool = False
    ) -> dict[int, Fingerprint]:
        if of_values:
            return super().fingerprints(rows, key, of_values=True)
        self._move_to(rows.as_of)
        return self._by_key(super().fingerprints, rows, key)

    def activity(self, rows: Rows, key: Key) -> Activity:
        def first_and_last(rows: Rows, key: Key) -> dict[int, tuple[float, float]]:
            seen = SqlSource.activity(self, rows, key)
            return dict(zip(seen.key.tolist(), zip(seen.first, seen.last, strict=True), strict=True))

        found = self._by_key(first_and_last, rows, key)
        return Activity(np.array(list(found), np.int64), *np.reshape(list(found.values()), (-1, 2)).T)

    def _by_key(self, ask: Callable[[Rows, Any], dict[int, Any]], rows: Rows, key: Key) -> dict[int, Any]:
        """The answer for a span that has ended is kept, until a change bears on it."""
        read = self._sides if self._relations.is_joined(rows) else [self._relations.table(rows)]
        bounds = {0: (rows.start, rows.end)}
        is_endless = isinstance(key, Batches | Named) or (
            key and rows.end - rows.start > _MOST_SPANS * key.length
        )
        if is_endless or not all(table in self._indexes for table in read):
            return ask(rows, key)
        if isinstance(key, Steps):
            bounds = {
                at: (max(rows.start, at * key.length), min(rows.end, (at + 1) * key.length))
                for at in rows.keys(key)
            }
        spans = {at: (rows.kind, start, end, ask.__name__) for at, (start, end) in bounds.items()}
        found = {at: self._kept.get(span) for at, span in spans.items()}
        for is_kept, (*run,) in groupby(spans, lambda at: spans[at] in self._kept):
            if not is_kept:
                found |= ask(replace(rows, start=bounds[run[0]][0], end=bounds[run[-1]][1]), key)
        self._kept |= {span: found[at] for at, span in spans.items() if span[2] <= rows.as_of}
        return {at: answer for at, answer in found.items() if answer is not None}

    def _move_to(self, now: int) -> None:
        """Time alone changes reviews: rows dated in the future come due, and so do absent labels."""
        if not self._as_of <= now < self._kept_since + _KEPT_SECONDS:
            self._kept, self._kept_since = {}, now
        elif now > self._as_of and len(self._indexes) == 2:
            self._forget(dict.fromkeys(self._indexes, overlapping(self._as_of, now)), only_reviews=True)
            if self._after is not None:
                self._forget_times("reviewed", np.array([[self._as_of, now]]) - self._after)
        self._as_of = now

    def _forget(self, changed: dict[Table, str], *, only_reviews: bool = False) -> None:
        """The entries that meet these conditions bear on their own times, and on all reviews of their ids."""
        if not self._kept:
            return

        def times(table: Table, condition: str) -> np.ndarray:
            index = self._indexes[table]
            minutes = f"SELECT DISTINCT first // 60 * 60, last // 60 * 60 + 59 FROM {index.name}"
            return index.engine.matrix(f"{minutes} WHERE {condition}", 2)

        for table, condition in {}.items() if only_reviews else changed.items():
            self._forget_times(
                "predictions" if table is self._sides[0] else "labels", times(table, condition)
            )
        if len(changed) == 2:
            ids = (
                f"SELECT id FROM {self._indexes[table].name} WHERE {how}" for table, how in changed.items()
            )
            related = f"id IN ({' UNION ALL '.join(ids)})"
            predicted, labelled = (times(table, related) for table in self._sides)
            self._forget_times("reviewed", predicted)
            self._forget_times("reviews", labelled)
            if self._after is not None:
                self._forget_times("reviews", predicted + self._after)

    def _forget_times(self, kind: RowKind, ranges: np.ndarray) -> None:
        firsts, lasts = np.sort(ranges, axis=0).T
        for span in [span for span in self._kept if span[0] == kind]:
            if firsts.searchsorted(span[2]) > lasts.searchsorted(span[1]):
                del self._kept[span]

    def newest(self, kind: Literal["predictions", "labels"], before: int) -> float | None:
        """It looks ever further back from the newest entry, which may be of a row that does not count."""
        index = self._indexes.get(self._relations.table(Rows(kind)))
        if index is None:
            return super().newest(kind, before)
        ((last,),) = index.engine.fetch(f"SELECT max(last) FROM {index.name} WHERE first < {before}")
        start, back = min(last or 0, before), 1
        while True:
            found = self.activity(Rows(kind, max(0, start - back), before, before), None).last
            if found.size or back >= start:
                return float(found[0]) if found.size else None
            back *= 16

    def recurrence(self, start: int, end: int) -> Recurrence:
        return super().recurrence(start, end) if self._may_repeat_ids() else Recurrence(0, 0, None)

    def unscored_values(self, start: int, end: int, field: Field) -> set[str | None]:
        return super().unscored_values(start, end, field) if self._may_repeat_ids() else set()

    def _may_repeat_ids(self) -> bool:
        """The indexes can tell, without reading a file, that no labelled id has two predictions."""
        if not (self._indexes and self._joins_by_id):
            return True
        predictions, labels = (self._indexes[table] for table in self._sides)
        labelled = f"SELECT id FROM {predictions.name} WHERE id IN (SELECT id FROM {labels.name})"
        return bool(predictions.engine.fetch(f"{labelled} GROUP BY id HAVING count(*) > 1 LIMIT 1"))
