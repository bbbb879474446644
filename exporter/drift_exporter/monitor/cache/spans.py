"""A span holds the counts of a stretch of time, with a fingerprint of the rows that they were made from."""

import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from drift_exporter.monitor.cache.schedule import Checked
from drift_exporter.monitor.tallies import EMPTY, by_key, compact
from drift_exporter.sources.requests import Fingerprint, RowKind, Rows, Source, Steps, Tally


class Counting(NamedTuple):
    """A counting is one way of counting rows."""

    identity: Hashable
    kind: RowKind
    read: Callable[[Rows, Steps | None], Tally]
    cells_per_row: int | None = None
    """It is None unless each row is counted in the same number of cells."""
    reviewed_within: int = 0
    """Where counts of predictions depend on their reviews, those may come this long after them."""


class Grid(NamedTuple):
    """The spans of one grid can be checked together."""

    kind: RowKind
    key: Steps
    reviewed_within: int

    @property
    def kinds(self) -> tuple[RowKind, ...]:
        return (self.kind, "reviewed") if self.reviewed_within else (self.kind,)


@dataclass(eq=False, kw_only=True)
class Span(Checked):
    grid: Grid
    index: int
    fingerprints: tuple[Fingerprint | None, ...] = ()
    """Each kind has one, or None if it has no rows. They are never newer than the tallies."""
    is_whole: bool = False
    """It had ended when it was last checked, and nothing since has put the check in doubt."""
    counted_tick: int = 0
    """Its oldest tally was counted at this tick."""
    tallies: dict[Hashable, Tally] = field(default_factory=dict)
    wanted: set[Hashable] = field(default_factory=set)
    """These tallies were asked for since the last sweep."""

    @property
    def start(self) -> int:
        return self.index * self.grid.key.length

    @property
    def end(self) -> int:
        return self.start + self.grid.key.length

    @property
    def rows(self) -> int:
        return self.fingerprints[0].rows if self.fingerprints and self.fingerprints[0] else 0


def _runs(spans: Iterable[Span]) -> Iterator[list[Span]]:
    """A run is of neighbours, which one statement can read."""
    ordered = sorted(
        spans, key=lambda span: (span.grid.kind, span.grid.reviewed_within, span.grid.key.parts, span.index)
    )
    for _, run in groupby(enumerate(ordered), lambda entry: (entry[1].grid, entry[1].index - entry[0])):
        yield [span for _, span in run]


def check_spans(source: Source, spans: Iterable[Span], now: int, tick: int) -> Iterator[Span]:
    """A span is yielded as soon as its tallies are dropped."""
    for run in _runs(spans):
        kinds, key, started = run[0].grid.kinds, run[0].grid.key, time.monotonic()
        found = [source.fingerprints(Rows(kind, run[0].start, run[-1].end, now), key) for kind in kinds]
        seconds = time.monotonic() - started
        for span in run:
            fingerprints = tuple(each.get(span.index) for each in found)
            if span.tallies and fingerprints != span.fingerprints:
                span.tallies = {}
                yield span
            span.fingerprints = fingerprints
            span.checked_tick, span.checked_at, span.is_whole = tick, now, span.end <= now
        shares = [1 + abs(span.rows) for span in run]
        per_share = seconds / sum(shares)
        for span, share in zip(run, shares, strict=True):
            span.cost = share * per_share


def count_spans(counting: Counting, spans: Iterable[Span], now: int, tick: int) -> None:
    for run in _runs(spans):
        counted = {}
        if not all(span.fingerprints and span.fingerprints[0] is None for span in run):
            rows = Rows(counting.kind, run[0].start, min(run[-1].end, now), now)
            counted = by_key(compact(counting.read(rows, run[0].grid.key)))
        for span in run:
            span.counted_tick = span.counted_tick if span.tallies else tick
            span.tallies[counting.identity] = tally = counted.get(span.index, EMPTY)
            if counting.cells_per_row and tally.sums[0].sum() != span.rows * counting.cells_per_row:
                # Rows that went between the check and the count may come back, as in a reload, unnoticed.
                span.fingerprints, span.is_whole = (), False
