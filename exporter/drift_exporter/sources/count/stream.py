"""A stream fetches the columns that some work needs, in bounded batches, and no more often than it must."""

import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial
from statistics import median
from typing import NamedTuple, TypeVar

import numpy as np

from drift_exporter.sources.batch import Coded, Column, Holds
from drift_exporter.sources.count.cells import Batch, Cells
from drift_exporter.sources.count.held import MOST_HELD_BYTES, Held, Name, room_for_rereading
from drift_exporter.sources.count.parts import Parts
from drift_exporter.sources.requests import Batches, Key, Rows, Steps
from drift_exporter.sources.rowsets import Relations
from drift_exporter.sources.selection import PRIME
from drift_exporter.sources.table import LEAD, Reading

T = TypeVar("T")
Columns = dict[Name, Column]

_VALUES_PER_PART = 400_000
# A join gets this many however wide it is, since it has costs that do not shrink with it.
_MOST_ROWS_PER_PART = 25_000
# For many more, a planner scans all the predictions rather than look each one up.
_REVIEWS_PER_PART = 12_000
# A statement that searches many more predictions for their labels outgrows its memory.
_LEAST_SHARE_REVIEWED = 0.04
_MOST_JOINED_COLUMNS = 50
_ROWS_WORTH_A_CONNECTION = 4000
_REVIEWS_WORTH_A_CONNECTION = 1000
_MOST_PARTS_WITHOUT_INDEX = 8
_TOO_SHORT_TO_ESTIMATE = 600
_SLIVERS = 200


class _Estimate(NamedTuple):
    rows: int
    seconds: float
    """How long they took to count."""


class Stream:
    def __init__(self, relations: Relations, parts: Parts) -> None:
        self._relations = relations
        self._parts = parts
        self.rows_fetched = 0
        self._lock = threading.Lock()
        self._too_many: Rows | None = None
        self._held: list[Held] = []
        self._to_reread: dict[Rows, int] = {}
        """Rows that are to be held however many they are, each with the room that there is."""
        self._estimates: dict[Rows, _Estimate] = {}

    def will_reread(self, rows: Rows) -> bool:
        """Have the next read of these rows hold them for all others. Return whether they should fit."""
        if self._relations.engine(rows).counts_in_place:
            return False
        if self.holds(rows):
            return True
        room = room_for_rereading()
        fits = self._may_fit(rows, self.estimate(rows), len(self._watched(rows)), room)
        if fits:
            self._to_reread[rows] = room
        return fits

    def holds(self, rows: Rows) -> bool:
        return self._find(rows, ()) is not None

    def is_to_be_reread(self, rows: Rows) -> bool:
        return rows in self._to_reread and replace(rows, as_of=0) != self._too_many

    def forget(self, rows: Rows | None = None) -> None:
        """Let go of the held rows that share a moment with these, or else of all."""
        for held in [held for held in self._held if rows is None or held.overlaps(rows)]:
            self._held.remove(held)
            held.close()
        self._estimates = {}
        if rows is None:
            self._to_reread = {}

    def _find(self, rows: Rows, names: Collection[Name]) -> Held | None:
        return next((held for held in reversed(self._held) if held.has(rows, names)), None)

    def read(
        self, rows: Rows, key: Key, work: Callable[[Iterable[Cells]], T], *, shares: bool = True
    ) -> Iterator[tuple[Rows, T]]:
        """The work is done on each part's batches, and its results come in order of time.

        Rows that are few enough are held for this refresh's other work, with the columns that it may need.
        """
        relations = self._relations

        def on(batches: Iterable[Batch]) -> T:
            table_of = partial(relations.table_of, rows)
            return work(Cells(batch, table_of, key, relations.settings.step_seconds) for batch in batches)

        names = _needed_by(on)
        if rows.kind in ("reviews", "reviewed"):
            names |= dict.fromkeys(["pt", "rt", "ft"])
        if held := self._find(rows, names):
            if rows.start == rows.end and rows.kind != "training":
                yield rows, on([])
            else:
                yield from ((part, on(batches)) for part, batches in held.parts(rows))
            return
        newest = self._find(replace(rows, start=rows.end - 1), names)
        if newest and rows.is_divisible(key) and rows.start < newest.rows.start:
            # Only the older rows need fetching.
            yield from self.read(replace(rows, end=newest.rows.start), key, work, shares=shares)
            yield from self.read(replace(rows, start=newest.rows.start), key, work, shares=shares)
            return
        held = self._holder(rows, key, names, shares=shares)
        try:
            yield from self._fetch_in_parts(held, key, on)
        except BaseException:
            held.close()
            raise
        if held.is_whole:
            self._keep(held)
        else:
            held.close()

    def _keep(self, new: Held) -> None:
        """Make room by letting go of the oldest, but not of rows that will surely be read again."""
        self._held.append(new)
        spare = [held for held in self._held if held.rows not in self._to_reread]
        while sum(held.size for held in spare) > MOST_HELD_BYTES:
            self._held.remove(spare.pop(0))

    def _holder(self, rows: Rows, key: Key, names: dict[Name, None], *, shares: bool) -> Held:
        """Decide whether to hold these rows, and with which columns."""
        watched = self._watched(rows) | names
        if self.is_to_be_reread(rows) and not self.holds(rows):
            return Held(rows, watched, self._to_reread[rows])
        size = self.estimate(rows)
        if isinstance(key, Batches) or not self._may_fit(rows, size, len(watched), MOST_HELD_BYTES):
            return Held(rows, names, 0)
        has_other_readers = self._has_other_readers(rows, key, size, len(watched) / len(names), shares)
        return Held(rows, watched if has_other_readers else names, MOST_HELD_BYTES)

    def _fetch_in_parts(
        self, held: Held, key: Key, work: Callable[[Iterable[Batch]], T]
    ) -> Iterator[tuple[Rows, T]]:
        rows = held.rows
        was_to_be_held = held.is_whole
        is_hashed_here = self._relations.engine(rows).is_hashed_here

        def keeping(part: Rows, batches: Iterable[Columns]) -> Iterator[Batch]:
            held.begin(part)
            for batch in batches:
                with self._lock:
                    self.rows_fetched += len(batch["t"])
                held.add(part, batch)
                yield batch.__getitem__

        def fetch(part: Rows, *, likely_few: bool) -> T:
            sent = _sent(part, key, held.names, keeps_times=held.is_whole or is_hashed_here)
            return self._fetch(part, sent, lambda some: work(keeping(part, some)), likely_few=likely_few)

        total = self.estimate(rows)
        rows_per_part = self._rows_per_part(rows, total, len(held.names))
        for stretch, size, parts in self._stretches(rows, key, total, rows_per_part):
            likely_few = size <= 2 * max(rows_per_part, _MOST_ROWS_PER_PART) * parts
            in_parts = partial(fetch, likely_few=likely_few)
            yield from self._parts.run(stretch, key, parts, in_parts, within_keys=True)
        if was_to_be_held and not held.is_whole:
            self._too_many = replace(rows, as_of=0)

    def _has_other_readers(self, rows: Rows, key: Key, size: int, times_as_wide: float, shares: bool) -> bool:
        """Nearly all work reads the newest rows. Each column of a join costs, though."""
        if self._relations.is_joined(rows):
            is_new = not key or rows.end > rows.as_of - self._relations.settings.window
            return times_as_wide < 2 or (
                shares and is_new and len(self._watched(rows)) <= _MOST_JOINED_COLUMNS
            )
        return times_as_wide < 2 or not key or not size

    def _may_fit(self, rows: Rows, size: int, width: int, room: int) -> bool:
        """Reviewed predictions cannot be estimated, and are dear to join again, so holding them is tried."""
        if rows.last_lot or replace(rows, as_of=0) == self._too_many:
            return False
        return rows.kind == "reviewed" or 8 * size * (width + 1) <= room

    def _stretches(
        self, rows: Rows, key: Key, size: int, rows_per_part: float, *, is_indexed: bool = False
    ) -> Iterator[tuple[Rows, int, int]]:
        """Yield stretches of about even traffic, each with its rows and its number of equal parts."""
        drawn = size * (rows.last_lot or PRIME) // PRIME
        worth = _REVIEWS_WORTH_A_CONNECTION if rows.kind == "reviews" else _ROWS_WORTH_A_CONNECTION
        sharing = min(self._relations.engine(rows).connections_per_monitor, drawn // worth)
        wanted = max(int(drawn // rows_per_part), sharing, 1)
        parts = self._parts.worthwhile(rows, wanted) if rows.is_divisible(key) else 1
        if parts <= _MOST_PARTS_WITHOUT_INDEX:
            yield rows, size, parts
        elif not (is_indexed or self._finds_a_moment_quickly(rows)):
            yield rows, size, _MOST_PARTS_WITHOUT_INDEX
        elif middle := self._middle_if_uneven(rows, key, size):
            early = replace(rows, end=middle)
            early_size = self._count(early)
            yield from self._stretches(early, key, early_size, rows_per_part, is_indexed=True)
            late = replace(rows, start=middle)
            yield from self._stretches(late, key, size - early_size, rows_per_part, is_indexed=True)
        else:
            self._parts.density[rows.kind] = size / (rows.end - rows.start)
            yield rows, size, parts

    def _rows_per_part(self, rows: Rows, size: int, width: int) -> float:
        """Return how many of the rows that `estimate` counts one statement should start from."""
        relations = self._relations
        if not relations.is_joined(rows):
            return min(_MOST_ROWS_PER_PART, _VALUES_PER_PART // width + 1)
        if rows.kind == "reviews":
            return _REVIEWS_PER_PART
        labels = relations.labels.settings
        if rows.kind == "reviewed" and not labels.absent and size > 2 * _MOST_ROWS_PER_PART:
            # Each statement searches the labels, and only the few predictions that have one are joined.
            most = self._count(Rows("labels", rows.start, min(rows.as_of, rows.end + labels.longest_delay)))
            share = max(most / size, _LEAST_SHARE_REVIEWED)
            return max(_MOST_ROWS_PER_PART, _REVIEWS_PER_PART / share)
        return _MOST_ROWS_PER_PART

    def _finds_a_moment_quickly(self, rows: Rows) -> bool:
        """Without an index, as on many views, a moment takes as long to find as the whole range."""
        started = time.monotonic()
        self._count(replace(rows, end=rows.start + 1))
        return time.monotonic() - started <= self._estimates[rows].seconds / 3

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
        """Return the columns that any counting of these rows may need."""
        relations = self._relations
        table = relations.table(rows)
        names: list[Name] = [table.sent_as(field, use) for field, use in table.uses]
        if relations.is_joined(rows):
            labels = relations.labels
            names += [labels.table.sent_as(field, use) for field, use in labels.table.uses]
            if labels.settings.horizon == "all":
                names.append(LEAD)
        if table.weight:
            names.append(Reading("weight"))
        return dict.fromkeys(names)

    def estimate(self, rows: Rows) -> int:
        if rows.kind != "training" and rows.end - rows.start <= _TOO_SHORT_TO_ESTIMATE:
            return 0
        if rows not in self._estimates:
            started = time.monotonic()
            size = self._count(rows)
            self._estimates[rows] = _Estimate(size, time.monotonic() - started)
        return self._estimates[rows].rows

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


def _sent(rows: Rows, key: Key, names: Collection[Name], *, keeps_times: bool) -> list[Name]:
    """Rows that have one key need no times to be counted."""
    needs_times = keeps_times or rows.lots_go_by_time or len(rows.keys(key)) != 1
    return [name for name in names if name != "t" or needs_times] or ["t"]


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
    if name in (Reading("hash"), Reading("value_hash")) and "t" not in sent:
        return "addends"
    return "text" if isinstance(name, Reading) and name.is_text else "numbers"
