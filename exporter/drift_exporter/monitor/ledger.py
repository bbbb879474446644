"""A cache of counts per step, which reads only what is new or may have changed."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from drift_exporter.monitor.tallies import EMPTY, by_key, compact, join, same
from drift_exporter.sources.requests import Tally

FRESH_SECONDS = 300
"""Rows dated this recently are read again at every refresh."""

Reader = Callable[[int, int, int], Tally]
"""Counts the rows dated in [start, end) as of a time, keyed by step."""


class _Settled(NamedTuple):
    tally: Tally
    until: int


def _unbroken(ranges: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in ranges:
        if merged and merged[-1][1] == start:
            merged[-1] = (merged[-1][0], end)
        elif start < end:
            merged.append((start, end))
    return merged


class Ledger:
    def __init__(self, read: Reader, step: int, now: int, lap: int) -> None:
        """`lap` is about how many steps it will hold."""
        self._read, self._step, self._now, self._lap = read, step, now, lap
        self._settled: dict[int, _Settled] = {}
        self._whole: dict[int, Tally] = {}
        self._fresh: dict[int, Tally] | None = None
        self._oldest_wanted = now // step

    def advance(self, now: int, recheck: float) -> bool:
        """Moves to a new time, and says whether a step that had already closed has changed."""
        before, self._now, self._fresh = self._now, now, None
        if not 0 <= now - before < recheck:
            self._forget(list(self._settled))
            return True
        if now // self._step != before // self._step:
            self.drop_unused()

        due = {
            step
            for step in self._settled
            if self._turn(step, before, recheck) != self._turn(step, now, recheck)
        }
        unsettled = {step for step, part in self._settled.items() if part.until < (step + 1) * self._step}
        outdated = {step: self._whole.pop(step, EMPTY) for step in sorted(due | unsettled)}
        self._forget(due)
        self._load(list(outdated))
        closed = before // self._step
        return any(step < closed and not same(old, self._whole[step]) for step, old in outdated.items())

    def drop_unused(self) -> None:
        """Forgets the steps before the oldest that was asked for since the last time."""
        self._forget([step for step in self._settled if step < self._oldest_wanted])
        self._oldest_wanted = self._now // self._step

    def tally(self, steps: range) -> Tally:
        """The compact counts of these steps, read now if they are not held."""
        self._oldest_wanted = min(self._oldest_wanted, steps.start)
        self._load([step for step in steps if step not in self._whole])
        return join([self._whole[step] for step in steps])

    def _turn(self, step: int, time: int, recheck: float) -> int:
        """Goes up once a period. Neighbours follow each other, so that one statement reads those due."""
        return int(time / recheck - step % self._lap / self._lap)

    def _forget(self, steps: Iterable[int]) -> None:
        for step in steps:
            self._settled.pop(step, None)
            self._whole.pop(step, None)

    def _load(self, steps: list[int]) -> None:
        horizon = self._now - FRESH_SECONDS
        held = {step: self._settled.get(step, _Settled(EMPTY, step * self._step)) for step in steps}
        gaps = {
            step: (part.until, max(part.until, min((step + 1) * self._step, horizon)))
            for step, part in held.items()
        }
        added: dict[int, Tally] = {}
        for start, end in _unbroken(gaps.values()):
            added |= by_key(compact(self._read(start, end, self._now)))
        if self._fresh is None and any((step + 1) * self._step > horizon for step in steps):
            self._fresh = by_key(compact(self._read(horizon, self._now, self._now)))
        for step, part in held.items():
            settled = _plus(part.tally, added.get(step, EMPTY))
            self._settled[step] = _Settled(settled, gaps[step][1])
            self._whole[step] = _plus(settled, (self._fresh or {}).get(step, EMPTY))


def _plus(one: Tally, other: Tally) -> Tally:
    if one is EMPTY or other is EMPTY:
        return other if one is EMPTY else one
    return compact(join([one, other]))
