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
    predictions: list[float] = field(default_factory=list)
    labels: list[float] = field(default_factory=list)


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
        self._settings = settings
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
            pending = [identity for identity in pending if not self._is_settled(self._trails[identity])]
            seconds *= _GROWTH
        reach = Reach()
        for trail in self._trails.values():
            reach = reach.widest(self._reach(trail))
        return reach

    def _search(self, trails: dict[Id, _Trail], seconds: int) -> None:
        """Copy the rows of these ids from so many seconds further back."""
        horizon = self._settings.horizon_seconds
        reached = min(min(trail.first - horizon, trail.searched_from) for trail in trails.values())
        start = math.floor(max(reached - seconds, min(map(self._needed_from, trails.values()))))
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

    def _is_settled(self, trail: _Trail) -> bool:
        return trail.searched_from <= self._needed_from(trail)

    def _needed_from(self, trail: _Trail) -> float:
        """Return the time before which, as far as is known, no prediction bears on the wanted reviews."""
        first_rival = min(self._rivals(trail))
        needed = min(self._oldest_owner(trail), self._deciding(trail, first_rival))
        return max(needed, self._predictions.bounds.start)

    def _oldest_owner(self, trail: _Trail) -> float:
        """Return the earliest time of a prediction that a wanted label could belong to."""
        if self._settings.horizon == "all":
            return max(trail.first - self._settings.longest_delay, self._oldest_wanted)
        return max(self._deciding(trail, trail.first), self._oldest_wanted)

    def _rivals(self, trail: _Trail) -> list[float]:
        """Return the times of the labels that could belong to the same predictions as the wanted ones."""
        since = self._oldest_owner(trail) - EARLY
        return [trail.first, *(time for time in trail.labels if time >= since)]

    def _deciding(self, trail: _Trail, label: float) -> float:
        """Return the time of the latest prediction before the label's aim, which hides all older ones."""
        horizon = self._settings.horizon_seconds
        # A prediction that is too old for a label may still be nearer to it than any other.
        too_old = label - max(self._settings.longest_delay, 2 * horizon)
        return max([too_old, *(time for time in trail.predictions if time <= label - horizon)])

    def _reach(self, trail: _Trail) -> Reach:
        delay = self._settings.longest_delay
        may_be_early = any(label - self._deciding(trail, label) >= delay for label in self._rivals(trail))
        return Reach(trail.last - self._needed_from(trail), EARLY if may_be_early else 0)
