"""Labelled ids are looked up among recent rows first, and further back only where older rows could matter.

This decides only which rows to fetch. `joins` matches them, and would give the same result from all rows.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from drift_exporter.config.data import Labels
from drift_exporter.sources.copies import Copy, Id
from drift_exporter.sources.reviews.joins import EARLY
from drift_exporter.sources.selection import Selection, has_one_of
from drift_exporter.sources.slices import HOUR

IDS_PER_STATEMENT = 5000
# Athena and ClickHouse take 256 KB of SQL.
_ID_BYTES_PER_STATEMENT = 200_000
_BYTES_AROUND_A_VALUE = len("'', ")
_FIRST_REACH = 6 * HOUR
# Four rounds then reach past the default `max_delay`.
_GROWTH = 8


class Reach(NamedTuple):
    """How many seconds before a label, and after it, predictions bore on its review."""

    back: float = 0
    ahead: float = 0

    def widest(self, other: "Reach") -> "Reach":
        return Reach(max(self.back, other.back), max(self.ahead, other.ahead))


@dataclass(slots=True)
class _Trail:
    """What is known of one id."""

    first: float
    """The time of the first label whose review is wanted."""
    last: float
    searched_from: float = math.inf
    """Its predictions from this time on have been copied, and its labels from `EARLY` before."""
    needed_from: float = -math.inf
    """As far as is known, no older prediction bears on the wanted reviews."""
    may_be_early: bool = False
    """A label has no earlier prediction, so a later one may get it."""
    predictions: list[float] = field(default_factory=list)
    labels: list[float] = field(default_factory=list)

    @property
    def is_settled(self) -> bool:
        return self.searched_from <= self.needed_from


class Side(NamedTuple):
    """All the rows of one table that could matter, and where those that do are copied to."""

    bounds: Selection
    copy: Copy


def lists_of(ids: Iterable[Id]) -> Iterator[list[Id]]:
    """Yield the ids in order, in lists that each fit a statement."""
    some: list[Id] = []
    size = 0
    for identity in ids:
        its_size = sum(len(part.encode()) + _BYTES_AROUND_A_VALUE for part in identity)
        if len(some) == IDS_PER_STATEMENT or (some and size + its_size > _ID_BYTES_PER_STATEMENT):
            yield some
            some = []
            size = 0
        some.append(identity)
        size += its_size
    if some:
        yield some


def with_ids(selection: Selection, ids: Sequence[Id]) -> Selection:
    return replace(selection, conditions=(*selection.conditions, has_one_of(selection.table, ids)))


class Lookup:
    """One search for the predictions, and the other labels, that bear on some labels."""

    def __init__(self, settings: Labels, predictions: Side, labels: Side, oldest_wanted: float) -> None:
        """Reviews of predictions from before `oldest_wanted` may come out wrong."""
        self._horizon = settings.horizon_seconds
        self._longest_delay = settings.longest_delay
        # A prediction that is too old for a label may still be nearer to it than any other.
        self._furthest = max(self._longest_delay, 2 * self._horizon)
        self._scores_all = settings.horizon == "all"
        self._predictions = predictions
        self._labels = labels
        self._oldest_wanted = oldest_wanted
        self._trails: dict[Id, _Trail] = {}

    def want(self, time: float, identity: Id) -> None:
        """Note a label whose review is wanted."""
        trail = self._trails.setdefault(identity, _Trail(time, time))
        trail.first = min(trail.first, time)
        trail.last = max(trail.last, time)

    def run(self) -> Reach:
        """Copy the rows that bear on the wanted labels."""
        # Ids that are close in time share a statement, so that its range is short.
        pending = sorted(self._trails, key=lambda identity: self._trails[identity].first)
        seconds = _FIRST_REACH
        while pending:
            for ids in lists_of(pending):
                self._search({identity: self._trails[identity] for identity in ids}, seconds)
            pending = [identity for identity in pending if not self._trails[identity].is_settled]
            seconds *= _GROWTH
        trails = self._trails.values()
        back = max((trail.last - trail.needed_from for trail in trails), default=0)
        return Reach(back, EARLY if any(trail.may_be_early for trail in trails) else 0)

    def _search(self, trails: dict[Id, _Trail], seconds: int) -> None:
        """Copy the rows of these ids from so many seconds further back."""
        reached = min(min(trail.first - self._horizon, trail.searched_from) for trail in trails.values())
        needed_from = min(trail.needed_from for trail in trails.values())
        start = math.floor(max(reached - seconds, needed_from))
        searched_from = max(trail.searched_from for trail in trails.values())
        after_last = max(trail.last for trail in trails.values()) + 1

        # A list of ids may also select rows of other ids, and rows that an earlier round has copied.
        def keep_prediction(time: float, identity: Id) -> bool:
            trail = trails.get(identity)
            if trail is None or not start <= time < trail.searched_from:
                return False
            trail.predictions.append(time)
            return True

        def keep_label(time: float, identity: Id) -> bool:
            trail = trails.get(identity)
            if trail is None or not start <= time + EARLY < trail.searched_from:
                return False
            trail.labels.append(time)
            return True

        end = min(searched_from, after_last + EARLY)
        for side, keep, earlier in (
            (self._predictions, keep_prediction, 0),
            (self._labels, keep_label, EARLY),
        ):
            # A time in nanoseconds may round up into the range, so a second more is asked for.
            first = max(side.bounds.start, start - earlier - 1)
            last = min(side.bounds.end, math.ceil(end - earlier))
            if first < last:
                side.copy.add(with_ids(replace(side.bounds, start=first, end=last), list(trails)), keep)
        for trail in trails.values():
            trail.searched_from = min(trail.searched_from, start)
            self._assess(trail)

    def _assess(self, trail: _Trail) -> None:
        """Work out, from the rows that are known so far, which others could bear on the wanted reviews."""
        oldest_owner = self._deciding(trail, trail.first)
        if self._scores_all:
            oldest_owner = trail.first - self._longest_delay
        oldest_owner = max(oldest_owner, self._oldest_wanted)
        # Earlier labels may belong to the same predictions, and so their owners must be known too.
        rivals = {trail.first, *(time for time in trail.labels if time >= oldest_owner - EARLY)}
        deciding = {label: self._deciding(trail, label) for label in rivals}
        trail.needed_from = max(min(oldest_owner, *deciding.values()), self._predictions.bounds.start)
        trail.may_be_early = any(label - time >= self._longest_delay for label, time in deciding.items())

    def _deciding(self, trail: _Trail, label: float) -> float:
        """Return the time of the latest prediction before the label's aim, which hides all older ones."""
        aim = label - self._horizon
        return max([label - self._furthest, *[time for time in trail.predictions if time <= aim]])
