"""A span holds the counts of a stretch of time, with a fingerprint of the rows that they were made from."""

import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import groupby, repeat
from typing import NamedTuple

from drift_exporter.monitor.cache.kept import NOTHING, Kept, kept_by_key, restored
from drift_exporter.monitor.cache.schedule import Checked
from drift_exporter.sources.requests import (
    NO_ROWS,
    Breakdown,
    Fingerprint,
    Hashing,
    RowKind,
    Rows,
    Source,
    Steps,
    Tally,
)

# Until a span has been checked, the time that it took to count is the only guide to what that costs.
_CHECKS_PER_COUNT = 5


class Counting(NamedTuple):
    """A counting is one way of counting rows: by dimensions, or by a function that samples them."""

    identity: Hashable
    kind: RowKind
    sample: Callable[[Rows, Steps | None], Tally] | None = None
    breakdown: Breakdown = Breakdown(())
    feedback: str | None = None
    """Its reviews are those of this other stream, and not the labels."""
    companions: Sequence["Counting"] = ()
    """These will be asked for too, so the pass that first reads some rows may count them as well."""

    @property
    def counts_every_row(self) -> bool:
        return not (self.sample or self.breakdown.group_by)


class Grid(NamedTuple):
    """The spans of one grid can be checked together."""

    kind: RowKind
    key: Steps
    feedback: str | None


@dataclass(eq=False, kw_only=True)
class Span(Checked):
    grid: Grid
    index: int
    fingerprint: Fingerprint | None = None
    """It is never newer than the tallies."""
    is_whole: bool = False
    """It had ended when it was last checked, and nothing since has put the check in doubt."""
    vouched_at: int = 0
    """Its rows' values were last read at this time, to count or to hash them."""
    counted_tick: int = 0
    """Its oldest tally was counted at this tick."""
    tallies: dict[Hashable, Kept] = field(default_factory=dict)
    wanted: set[Hashable] = field(default_factory=set)
    """These tallies were asked for since the last sweep."""
    is_judged: bool = False
    """One of them was asked for by something that may raise a finding."""

    @cached_property
    def start(self) -> int:
        return self.index * self.grid.key.length

    @cached_property
    def end(self) -> int:
        return self.start + self.grid.key.length

    @property
    def rows(self) -> int:
        return self.fingerprint.rows if self.fingerprint else 0

    def stamp(self, fingerprint: Fingerprint, now: int, tick: int) -> None:
        self.fingerprint, self.checked_tick, self.checked_at = fingerprint, tick, now
        self.is_whole = self.end <= now

    def keep(self, counting: Counting, tally: Kept, tick: int) -> None:
        self.counted_tick = min(self.counted_tick, tick) if self.tallies else tick
        self.tallies[counting.identity] = tally
        if counting.counts_every_row and tally.sums[0].sum() != self.rows * len(
            counting.breakdown.dimensions
        ):
            # Rows that went between the check and the count may come back, as in a reload, unnoticed.
            self.fingerprint, self.is_whole = None, False


def _runs(spans: Iterable[Span]) -> Iterator[list[Span]]:
    """A run is of neighbours, which one statement can read."""
    ordered = sorted(
        spans, key=lambda one: (one.grid.feedback or "", one.grid.kind, one.grid.key.length, one.index)
    )
    for _, run in groupby(enumerate(ordered), lambda entry: (entry[1].grid, entry[1].index - entry[0])):
        yield [span for _, span in run]


def _share_cost(run: list[Span], seconds: float) -> None:
    per_row = seconds / sum(1 + abs(span.rows) for span in run)
    for span in run:
        span.cost = (1 + abs(span.rows)) * per_row


def check_spans(
    source: Source, spans: Iterable[Span], now: int, tick: int, vouched_since: float | None
) -> Iterator[tuple[Span, int]]:
    """A span is yielded as soon as its tallies are dropped, with the rows that it is known to have gained.

    Where fingerprints are of rows' versions, `vouched_since` says how lately the values must have been read.
    """
    spans = set(spans)
    unvouched: set[Span] = set()
    if vouched_since is not None:
        unvouched = {span for span in spans if span.tallies and span.rows and span.vouched_at < vouched_since}
    same = _have_the_same_values(source, unvouched, now)
    for span in same:
        assert span.fingerprint is not None
        span.stamp(span.fingerprint, now, tick)

    for run in _runs(spans - same):
        started = time.monotonic()
        found = _fingerprints(source, run, now)
        seconds = time.monotonic() - started
        doubted = {span for span in run if span.tallies and found[span] != span.fingerprint}
        if vouched_since is not None:
            as_many = [span for span in doubted - unvouched if found[span].rows == span.rows]
            doubted -= _have_the_same_values(source, as_many, now)
            doubted |= unvouched.intersection(run)
        for span in run:
            fingerprint = found[span]
            if span in doubted:
                span.tallies = {}
                yield span, fingerprint.rows - span.rows if span.fingerprint else 0
            elif span.tallies and span.fingerprint:
                fingerprint = replace(fingerprint, of_values=span.fingerprint.of_values)
            span.stamp(fingerprint, now, tick)
        _share_cost(run, seconds)


def _fingerprints(
    source: Source, run: list[Span], now: int, *, of_values: bool = False
) -> dict[Span, Fingerprint]:
    kind, key, feedback = run[0].grid
    rows = Rows(kind, run[0].start, run[-1].end, now)
    found = source.of_feedback(feedback).fingerprints(rows, key, of_values=of_values)
    return {span: found.get(span.index, NO_ROWS) for span in run}


def _have_the_same_values(source: Source, spans: Iterable[Span], now: int) -> set[Span]:
    """Return the spans whose watched values are still those that were counted."""
    counted = {span: span.fingerprint.of_values for span in spans if span.fingerprint}
    same = set()
    for run in _runs(span for span, digest in counted.items() if digest is not None):
        for span, found in _fingerprints(source, run, now, of_values=True).items():
            if found == Fingerprint(span.rows, counted[span] or 0):
                span.vouched_at = now
                same.add(span)
    return same


def count_spans(
    source: Source,
    countings: Sequence[Counting],
    spans: Iterable[Span],
    now: int,
    tick: int,
    hashing: Hashing,
) -> None:
    """Spans are filled in as their counts come, so that a failure loses little.

    They get the first counting's tally, and any other's that the same pass can give.
    """
    fingerprinted = hashing != "none"
    for run in _runs(spans):
        key, started, left = run[0].grid.key, time.monotonic(), {span.index: span for span in run}
        rows = Rows(countings[0].kind, run[0].start, min(run[-1].end, now), now)
        parts: Iterable[tuple[list[Tally], dict[int, Fingerprint]]]
        if not fingerprinted and all(span.fingerprint == NO_ROWS for span in run):
            parts = []
        elif sample := countings[0].sample:
            parts = [([sample(rows, key)], {})]
        else:
            breakdowns = [one.breakdown for one in countings]
            parts = source.of_feedback(run[0].grid.feedback).count_steps(rows, breakdowns, key, hashing)

        def fill(span: Span, tallies: Iterable[Kept], fingerprint: Fingerprint) -> None:
            if fingerprinted:
                span.stamp(fingerprint, now, tick)
            if not span.tallies:
                span.vouched_at = now
            for counting, tally in zip(countings, tallies, strict=False):
                span.keep(counting, tally, tick)

        for tallies, fingerprints in parts:
            keyed = list(map(kept_by_key, tallies))
            for index in keyed[0]:
                fill(left.pop(index), (one[index] for one in keyed), fingerprints.get(index, NO_ROWS))
        for span in left.values():
            fill(span, repeat(NOTHING), NO_ROWS)
        if fingerprinted:
            _share_cost(run, (time.monotonic() - started) / _CHECKS_PER_COUNT)


def tally_of(spans: Sequence[Span], counting: Counting) -> Tally:
    """Return the counts that these spans hold, each under its index."""
    return restored([span.index for span in spans], [span.tallies[counting.identity] for span in spans])


def coarser(tally: Tally, each: int) -> Tally:
    """Return a tally of parts under the keys of spans that are `each` times as long."""
    return replace(tally, key=tally.key // each, origin=tally.origin // each)


def add_up(span: Span, counting: Counting, parts: Sequence[Span], now: int, tick: int) -> None:
    """The span takes the counts of its parts, just checked, if that is what counting it would give."""
    fingerprints = [part.fingerprint for part in parts if part.fingerprint]
    fingerprint = reduce(Fingerprint.plus, fingerprints, NO_ROWS)
    tally = kept_by_key(coarser(tally_of(parts, counting), len(parts))).get(span.index, NOTHING)
    group_by = counting.breakdown.group_by
    may_lack_values = group_by and tally.name is not None and len(set(tally.name)) >= group_by.most
    if (
        len(fingerprints) < len(parts)
        or may_lack_values
        or (span.tallies and span.fingerprint != fingerprint)
    ):
        return
    vouched_at = min((part.vouched_at for part in parts if part.rows), default=now)
    span.vouched_at = min(vouched_at, span.vouched_at) if span.tallies else vouched_at
    span.stamp(fingerprint, now, tick)
    span.keep(counting, tally, min(part.counted_tick for part in parts))
    span.cost = sum(part.cost for part in parts)
