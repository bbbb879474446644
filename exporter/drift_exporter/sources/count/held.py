"""Rows are held for the length of one refresh, so that its several counts fetch them once."""

import pickle
import shutil
import threading
import weakref
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache, partial
from tempfile import SpooledTemporaryFile, gettempdir

import numpy as np

from drift_exporter.sources.batch import Column, taken
from drift_exporter.sources.count.cells import Batch
from drift_exporter.sources.requests import Rows
from drift_exporter.sources.table import Reading

Name = Reading | str
_Places = dict[Name, tuple[int, int]]
"""Where each column of a batch starts in the file, and its length."""

MOST_HELD_BYTES = 32_000_000
"""A source holds so much, in all, of rows that may be read again."""
_MOST_REREAD_BYTES = 2_000_000_000
_MOST_BYTES_IN_MEMORY = 8_000_000


def room_for_rereading() -> int:
    """Return how many bytes may be held of rows that will surely be read again."""
    try:
        return min(_MOST_REREAD_BYTES, shutil.disk_usage(gettempdir()).free // 2)
    except OSError:  # No folder can be written to.
        return _MOST_BYTES_IN_MEMORY


class Held:
    """Some columns of some rows, part by part. All but a few megabytes are in a file that has no name."""

    def __init__(self, rows: Rows, names: Collection[Name], room: int) -> None:
        self.rows = rows
        self.names = names
        self.is_whole = room > 0
        """Once a batch has not fitted, it takes no more and must not be read."""
        self.size = 0
        self._room = room
        self._file = SpooledTemporaryFile(_MOST_BYTES_IN_MEMORY, prefix="drift-exporter-")  # noqa: SIM115
        self.close = weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._parts: dict[int, tuple[Rows, list[_Places]]] = {}

    def begin(self, part: Rows) -> None:
        """Start a part, in place of whatever a failed try at it has left."""
        with self._lock:
            for start in [start for start in self._parts if part.start <= start < part.end]:
                del self._parts[start]
            self._parts[part.start] = part, []

    def add(self, part: Rows, batch: dict[Name, Column]) -> None:
        with self._lock:
            try:
                if self.is_whole:
                    self._parts[part.start][1].append({name: self._write(batch[name]) for name in batch})
                    self.is_whole = self.size <= self._room
            except OSError:  # The disk is full, so the rows will be fetched again.
                self.is_whole = False

    def _write(self, column: Column) -> tuple[int, int]:
        start = self.size
        length = self._file.write(pickle.dumps(column, pickle.HIGHEST_PROTOCOL))
        self.size += length
        return start, length

    def _read(self, places: _Places, name: Name) -> Column:
        start, length = places[name]
        with self._lock:
            self._file.seek(start)
            stored = self._file.read(length)
        column: Column = pickle.loads(stored)
        return column

    def has(self, rows: Rows, names: Collection[Name]) -> bool:
        own = self.rows
        is_alike = (own.kind, own.as_of) == (rows.kind, rows.as_of)
        covers = own.start <= rows.start and rows.end <= own.end
        return is_alike and covers and all(name in self.names for name in names)

    def overlaps(self, rows: Rows) -> bool:
        return self.rows.kind == rows.kind and self.rows.start < rows.end and rows.start < self.rows.end

    def parts(self, rows: Rows) -> Iterator[tuple[Rows, Iterator[Batch]]]:
        """Yield these rows in parts, oldest first, each with its batches."""
        for start in sorted(self._parts):
            part, stored = self._parts[start]
            wanted = replace(rows, start=max(part.start, rows.start), end=min(part.end, rows.end))
            batches: Iterator[Batch] = (cache(partial(self._read, places)) for places in stored)
            if (wanted.start, wanted.end) == (part.start, part.end):
                yield wanted, batches
            elif wanted.start < wanted.end:
                yield wanted, map(partial(_within, wanted), batches)


def _within(rows: Rows, batch: Batch) -> Batch:
    times = np.asarray(batch("t"))
    inside = np.flatnonzero((times >= rows.start) & (times < rows.end))
    return cache(lambda name: taken(batch(name), inside))
