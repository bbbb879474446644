"""A stream fetches the columns that some work needs, in bounded batches, and no more often than it must."""

import math
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from statistics import median
from typing import TypeVar

import numpy as np

from drift_exporter.sources.batch import Coded, Column, Holds, bytes_in, taken
from drift_exporter.sources.count.cells import Batch, Cells
from drift_exporter.sources.count.parts import Parts
from drift_exporter.sources.engines.held import MOST_HELD_BYTES, Held
from drift_exporter.sources.requests import Batches, Key, Rows, Steps
from drift_exporter.sources.rowsets import Relations
from drift_exporter.sources.selection import PRIME
from drift_exporter.sources.table import Reading

T = TypeVar("T")
Name = Reading | str
Columns = dict[Name, Column]

_VALUES_PER_PART = 400_000
# A join gets this many however wide it is, since it has costs that do not shrink with it.
_MOST_ROWS_PER_PART = 25_000
# For many more, a planner scans all the predictions rather than look each one up.
_REVIEWS_PER_PART = 12_000
_MOST_JOINED_COLUMNS = 50
_ROWS_WORTH_A_CONNECTION = 4000
_MOST_PARTS_WITHOUT_INDEX = 8
_TOO_SHORT_TO_ESTIMATE = 600
_SLIVERS = 200


class _Room:
    """The bytes left for holding rows, shared by the threads that fetch them.

    Once a batch has not fitted, there must never seem to be room again, or some rows would pass for all.
    """

    def __init__(self, size: int) -> None:
        self.left = size
        self._lock = threading.Lock()

    def take(self, size: int) -> bool:
        with self._lock:
            self.left -= size
            return self.left > 0


class Stream:
    def __init__(self, relations: Relations, parts: Parts) -> None:
        self._relations, self._parts = relations, parts
        self.rows_fetched = 0
        self._lock = threading.Lock()
        self._too_many: Rows | None = None

    def holds(self, rows: Rows) -> bool:
        return self._relations.engine(rows).held.find(self, rows, ()) is not None

    def has_room_for(self, rows: Rows) -> bool:
        return self._may_fit(rows, self.estimate(rows), len(self._watched(rows)) + 2)

    def read(
        self, rows: Rows, key: Key, work: Callable[[Iterable[Cells]], T], *, shares: bool = True
    ) -> Iterator[tuple[Rows, T]]:
        """The work is done on each part's batches, and its results come in order of time.

        Rows that are few enough are held for this refresh's other work, with the columns that it may need.
        """
        relations, held = self._relations, self._relations.engine(rows).held

        def on(batches: Iterable[Batch]) -> T:
            table_of, step = partial(relations.table_of, rows), relations.settings.step_seconds
            return work(Cells(batch, table_of, key, step) for batch in batches)

        names = _needed_by(on) | dict.fromkeys(["pt", "rt", "ft"] * (rows.kind in ("reviews", "reviewed")))
        if found := held.find(self, rows, names):
            batches = (one.__getitem__ if rows == found.rows else _within(one, rows) for one in found.batches)
            yield rows, on(batches)
            return
        newest = held.find(self, replace(rows, start=rows.end - 1), names)
        if newest and rows.is_divisible(key) and rows.start < newest.rows.start:
            # Only the older rows need fetching.
            yield from self.read(replace(rows, end=newest.rows.start), key, work, shares=shares)
            yield from self.read(replace(rows, start=newest.rows.start), key, work, shares=shares)
            return
        started, size, watched = time.monotonic(), self.estimate(rows), self._watched(rows) | names
        holds = not isinstance(key, Batches) and self._may_fit(rows, size, len(watched))
        if holds and self._has_other_readers(rows, key, size, len(watched) / len(names), shares):
            names = watched
        room = _Room(MOST_HELD_BYTES if holds else 0)
        kept: dict[Rows, list[Columns]] = {}

        def keeping(part: Rows, batches: Iterable[Columns]) -> Iterator[Batch]:
            kept[part] = []
            for batch in batches:
                with self._lock:
                    self.rows_fetched += len(batch["t"])
                if room.take(sum(map(bytes_in, batch.values()))):
                    kept[part].append(batch)
                yield batch.__getitem__

        def fetch(part: Rows, *, likely_few: bool) -> T:
            sent = _sent(part, key, names, holds=room.left > 0)
            return self._fetch(part, sent, lambda some: on(keeping(part, some)), likely_few=likely_few)

        done = []
        for stretch, its_size, parts in self._stretches(
            rows, key, size, len(names), time.monotonic() - started
        ):
            likely_few = its_size <= 2 * _MOST_ROWS_PER_PART * parts
            for part, result in self._parts.run(
                stretch, key, parts, partial(fetch, likely_few=likely_few), within_keys=True
            ):
                done += kept.pop(part)
                yield part, result
        if room.left > 0:
            held.add(Held(self, rows, names.keys(), done, MOST_HELD_BYTES - room.left))
        elif holds:
            self._too_many = replace(rows, as_of=0)

    def _has_other_readers(self, rows: Rows, key: Key, size: int, times_as_wide: float, shares: bool) -> bool:
        """Nearly all work reads the reference and the newest rows. Each column of a join costs, though."""
        if self._relations.is_joined(rows):
            is_new = not key or rows.end > rows.as_of - self._relations.settings.window
            return times_as_wide < 2 or (
                shares and is_new and len(self._watched(rows)) <= _MOST_JOINED_COLUMNS
            )
        return times_as_wide < 2 or not key or not size

    def _may_fit(self, rows: Rows, size: int, width: int) -> bool:
        """Reviewed predictions cannot be estimated, and are dear to join again, so holding them is tried."""
        if rows.last_lot or replace(rows, as_of=0) == self._too_many:
            return False
        return rows.kind == "reviewed" or 8 * size * width <= MOST_HELD_BYTES

    def _stretches(
        self, rows: Rows, key: Key, size: int, width: int, seconds_to_estimate: float
    ) -> Iterator[tuple[Rows, int, int]]:
        """A stretch comes with its rows and its number of parts, which are of equal time."""
        drawn = size * (rows.last_lot or PRIME) // PRIME
        is_joined = self._relations.is_joined(rows)
        sharing = min(self._relations.engine(rows).connections_per_monitor, drawn // _ROWS_WORTH_A_CONNECTION)
        each = _MOST_ROWS_PER_PART if is_joined else min(_MOST_ROWS_PER_PART, _VALUES_PER_PART // width + 1)
        each = _REVIEWS_PER_PART if rows.kind == "reviews" else each
        parts = max(drawn // each, sharing, 1) if rows.is_divisible(key) else 1
        if parts <= _MOST_PARTS_WITHOUT_INDEX:
            yield rows, size, parts
            return
        # Without an index, as on many views, a moment takes as long to find as the whole range.
        started = time.monotonic()
        self._count(replace(rows, end=rows.start + 1))
        if time.monotonic() - started > seconds_to_estimate / 3:
            yield rows, size, _MOST_PARTS_WITHOUT_INDEX
        elif middle := self._middle_if_uneven(rows, key, size):
            early = self._count(replace(rows, end=middle))
            for half, its_size in (
                (replace(rows, end=middle), early),
                (replace(rows, start=middle), size - early),
            ):
                yield from self._stretches(half, key, its_size, width, math.inf)
        else:
            self._parts.density[rows.kind] = size / (rows.end - rows.start)
            yield rows, size, parts

    def _middle_if_uneven(self, rows: Rows, key: Key, size: int) -> int | None:
        """Where most of a range is nearly empty, a few of its parts would have all the rows."""
        seconds, grain = rows.end - rows.start, key.length if isinstance(key, Steps) else 1
        middle, sliver = (rows.start + seconds // 2) // grain * grain, seconds // _SLIVERS
        if not sliver or middle <= rows.start:
            return None
        starts = (rows.start + seconds * sixths // 6 for sixths in (1, 3, 5))
        usual = median(self._count(replace(rows, start=start, end=start + sliver)) for start in starts)
        return middle if 3 * _SLIVERS * usual < size else None

    def _watched(self, rows: Rows) -> dict[Name, None]:
        relations, table = self._relations, self._relations.table(rows)
        is_joined = relations.is_joined(rows)
        tables = [table, relations.labels.table] if is_joined else [table]
        return dict.fromkeys([
            *(one.sent_as(field, use) for one in tables for field, use in one.uses),
            *[Reading("weight")] * bool(table.weight),
        ])  # fmt: skip

    def estimate(self, rows: Rows) -> int:
        is_short = rows.kind != "training" and rows.end - rows.start <= _TOO_SHORT_TO_ESTIMATE
        return 0 if is_short else self._count(rows)

    def _count(self, rows: Rows) -> int:
        """An index alone counts the rows that the statement will start from."""
        relations, labels = self._relations, self._relations.settings.labels
        by_label = rows.kind == "reviews" and labels and not labels.absent
        table = relations.labels.table if by_label else relations.table(rows)
        sql = f"SELECT COUNT(*) FROM {table.source}"
        if rows.kind != "training":
            sql += f" WHERE {table.time_column.roughly_between(rows.start, rows.end)}"
        return int(table.engine.fetch(sql)[0][0])

    def _fetch(
        self, rows: Rows, sent: list[Name], use: Callable[[Iterable[Columns]], T], *, likely_few: bool
    ) -> T:
        aliases = {name: f"c{index}" for index, name in enumerate(sent) if isinstance(name, Reading)}

        def named(columns: list[Column]) -> Columns:
            first = columns[0].codes if isinstance(columns[0], Coded) else columns[0]
            return {"t": np.full(len(first), float(rows.start)), **dict(zip(sent, columns, strict=True))}

        with self._relations.rowset(rows, aliases, fenced=False) as (query, source):
            wanted = [(name if isinstance(name, str) else aliases[name], _holds(name, sent)) for name in sent]
            return query.columns(
                source,
                wanted,
                lambda batches: use(map(named, batches)),
                likely_few=likely_few,
            )


def _sent(rows: Rows, key: Key, names: Collection[Name], *, holds: bool) -> list[Name]:
    """Rows that have one key, and are not held, need no times."""
    return [name for name in names if name != "t" or holds or len(rows.keys(key)) != 1] or ["t"]


def _needed_by(work: Callable[[Iterable[Batch]], object]) -> dict[Name, None]:
    """A trial on no rows shows which columns the work asks for."""
    names: dict[Name, None] = {"t": None}

    def nothing(name: Name) -> Column:
        names[name] = None
        return Coded.of([]) if _holds(name, names) == "text" else np.empty(0)

    work([nothing])
    return names


def _holds(name: Name, sent: Collection[Name]) -> Holds:
    """Rows that come without times have one key, and so one checksum."""
    if name == Reading("hash") and "t" not in sent:
        return "addends"
    return "text" if isinstance(name, Reading) and name.is_text else "numbers"


def _within(batch: Columns, rows: Rows) -> Batch:
    times = np.asarray(batch["t"])
    inside = np.flatnonzero((times >= rows.start) & (times < rows.end))
    return cache(lambda name: taken(batch[name], inside))
