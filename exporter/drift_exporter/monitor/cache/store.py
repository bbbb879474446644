"""Counts by step, and answers to other questions, are kept for as long as checks find the rows unchanged."""

import time
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, TypeVar

from drift_exporter.monitor.cache.schedule import (
    CHEAP_ROWS,
    MAIN_PERIOD,
    OLDER_PERIOD,
    RARE_PERIOD,
    RECENT_SECONDS,
    TICK_SECONDS,
    Budget,
    Checked,
)
from drift_exporter.monitor.cache.spans import (
    Counting,
    Grid,
    Span,
    add_up,
    check_spans,
    coarser,
    count_spans,
    tally_of,
)
from drift_exporter.sources.requests import Hashing, Source, Steps, Tally
from drift_exporter.sources.tallies import compact, join

MOST_PARTS = 20
_FINEST_SECONDS = 60
_BLOCK_SECONDS = 3600
_FIRST_BLOCKS = 6

Answer = TypeVar("Answer")


@dataclass(eq=False, kw_only=True)
class _Memo(Checked):
    ask: Callable[[int], Any]
    answer: Any = None


def _levels(step: int) -> list[Steps]:
    """The open step is held in parts, and its open part by the minute, so that few rows are read twice."""
    parts = max(n for n in range(1, MOST_PARTS + 1) if step % n == 0)
    length = step // parts
    finer = max(n for n in range(1, max(1, length // _FINEST_SECONDS) + 1) if length % n == 0)
    return [Steps(step, n) for n in sorted({1, parts, parts * finer})]


class Cache:
    def __init__(
        self,
        source: Source,
        step: int,
        now: int,
        *,
        is_checked: bool = False,
        sees_updates: bool = True,
        hashes_versions: bool = False,
    ) -> None:
        """A cache that is not checked takes no fingerprints, and serves only its first `now`."""
        self.source, self.is_checked, self.tick = source, is_checked, 1
        self.now = self.created_at = now
        self.main_windows: Sequence[range] = ()
        """The counts of these times are checked most often."""
        self.changes = 0
        """This counts the times that anything held was found to be out of date."""
        self.epoch = 0
        """This goes up when a closed step changes, and at each sweep."""
        self.grew_at: dict[int, int] = {}
        """A check last found more predictions in each of these steps at that time."""
        self.steps_per_block = -(-_BLOCK_SECONDS // step)
        self._steps, *_ = levels = _levels(step)
        self._finer = dict(pairwise(levels))
        self.sees_updates = sees_updates
        self._hashes_versions = hashes_versions and is_checked
        self.overdue: float = 0
        """What was last checked, or vouched for, before this time cannot wait for another refresh."""
        self._spans: dict[tuple[Grid, int], Span] = {}
        self._tokens: dict[Hashable, object] = {}
        self._memos: dict[Hashable, _Memo] = {}
        self._open_steps: dict[Hashable, Tally] = {}
        self._budget = Budget()
        self._is_static = False

    def tally(self, counting: Counting, steps: range) -> Tally:
        """The compact counts of these steps are read now if they are not held."""
        counting = self._with_token(counting)
        open_step, into_it = divmod(self.now, self._steps.seconds)
        closed = self._counted(counting, self._steps, range(steps.start, min(steps.stop, open_step)))
        tally = tally_of(closed, counting)
        if not (into_it and open_step in steps):
            return tally
        parts = {key: self._counted(counting, key, some) for key, some in self._open_parts.items()}
        if counting.identity not in self._open_steps:
            by_level = [coarser(tally_of(spans, counting), key.parts) for key, spans in parts.items()]
            self._open_steps[counting.identity] = compact(join(by_level))
        return join([tally, self._open_steps[counting.identity]])

    def long_tally(
        self, counting: Counting, steps: range, exact_from: int, out_of_time: Callable[[], bool]
    ) -> Tally | None:
        """Steps before `exact_from` are counted in blocks, under each block's first step.

        No finding waits for their checks. If time runs out, the next try gets further.
        """
        each, known = self.steps_per_block, self._with_token(counting)
        key = Steps(each * self._steps.seconds)
        blocks = range(steps.start // each, min(exact_from, self.now // self._steps.seconds) // each)
        spans = self._held(Grid(counting.kind, key, counting.feedback), blocks)
        for span in spans:
            span.wanted.add(known.identity)
        lacking, at_once = [span for span in spans if known.identity not in span.tallies], _FIRST_BLOCKS
        while lacking:
            if at_once > _FIRST_BLOCKS and out_of_time():
                return None
            self._count(known, lacking[-at_once:])
            lacking, at_once = lacking[:-at_once], 3 * at_once
        old = tally_of(spans, known)
        recent = self.tally(counting, range(max(blocks.start, blocks.stop) * each, steps.stop))
        return join([replace(old, key=old.key * each, origin=old.origin * each), recent])

    def remember(self, key: Hashable, ask: Callable[[int], Answer], period: int = OLDER_PERIOD) -> Answer:
        """The last answer of `ask`, which takes the time, is kept. To check it is to ask again."""
        if key not in self._memos:
            memo = _Memo(ask=ask)
            self._ask(memo)
            self._memos[key] = memo
        memo = self._memos[key]
        memo.ask, memo.period, memo.used_tick = ask, period, self.tick
        answer: Answer = memo.answer
        return answer

    def settle(self, key: Hashable, answer: object) -> None:
        """Take this as the answer that asking now would give."""
        memo = _Memo(ask=lambda _: answer, answer=answer, checked_tick=self.tick, checked_at=self.now)
        self._memos[key] = memo

    def advance(self, now: int, recheck: float, *, is_static: bool, check_all: bool) -> None:
        """The cache moves on in time, and makes the checks that are due.

        Predictions that are `static` are in a file that has not changed since the last refresh.
        """
        before, self.now, self._is_static = self.now, now, is_static
        # Parts outlive what they divide, which takes their counts, and again when its last rows land late.
        recent = before - RECENT_SECONDS
        first = {key: recent // whole.length * whole.length for whole, key in self._finer.items()}
        self._spans = {
            at: one for at, one in self._spans.items() if one.start >= first.get(one.grid.key, one.start)
        }
        for span in self._counted_spans:
            span.period = self._period(span)
        if now // self._steps.seconds != before // self._steps.seconds:
            self.sweep()
        self._open_steps.clear()
        self.tick += max(1, (now - before) // TICK_SECONDS)

        spans = self._counted_spans
        held: list[Checked] = [*spans, *self._memos.values()]
        self.overdue = now + (now - before) - recheck
        forced = {one for one in held if check_all or one.checked_at < self.overdue}
        if self._hashes_versions:
            forced |= {span for span in spans if span.rows and span.vouched_at < self.overdue}
        forced |= {span for span in spans if not span.is_whole or self._needs_no_scan(span)}
        self._budget.spend(held, self.tick, forced, self._check)

    def verify(self, *, by_counting: bool) -> None:
        """Whatever this refresh has used unchecked is checked, at any cost."""
        used = [one for one in (*self._spans.values(), *self._memos.values()) if one.used_tick == self.tick]
        if by_counting:
            for span in (one for one in used if isinstance(one, Span) and one.counted_tick != self.tick):
                span.tallies = {}
                self._note_change(span.end)
        unchecked = [one for one in used if one.checked_tick != self.tick]
        self._check(unchecked)
        self._budget.charge(sum(one.cost for one in unchecked))

    def sweep(self) -> None:
        """The cache forgets what was not asked for since the last sweep."""
        self.epoch += 1
        for place, span in list(self._spans.items()):
            span.tallies = {
                identity: span.tallies[identity] for identity in span.wanted & span.tallies.keys()
            }
            if not span.wanted:
                del self._spans[place]
            span.wanted, span.is_judged = set(), False
        self.grew_at = {step: at for step, at in self.grew_at.items() if self.now - at <= self._steps.seconds}
        in_use = {token for span in self._spans.values() for token in span.tallies}
        self._tokens = {identity: token for identity, token in self._tokens.items() if token in in_use}
        self._memos = {key: memo for key, memo in self._memos.items() if memo.used_tick == self.tick}

    def ages(self) -> dict[str, float]:
        """These are the seconds since the oldest check in the main window, and since the oldest of all."""
        spans = self._counted_spans if self.is_checked else []
        held = [*spans, *self._memos.values()] if self.is_checked else []
        main = [span for span in spans if self._period(span) <= MAIN_PERIOD]
        return {
            scope: max((self.now - one.checked_at for one in some), default=0)
            for scope, some in (("main", main), ("all", held))
        }

    def _with_token(self, counting: Counting) -> Counting:
        """Dimensions are slow to hash, so the spans know each counting by a token."""
        return counting._replace(identity=self._tokens.setdefault(counting.identity, object()))

    @property
    def _counted_spans(self) -> list[Span]:
        return [span for span in self._spans.values() if span.tallies]

    @property
    def _open_parts(self) -> dict[Steps, range]:
        """Each level covers what the one above leaves open. Only the finest has a part that has not ended."""
        return {
            key: range(
                self.now // whole.length * (key.parts // whole.parts),
                self.now // key.length if key in self._finer else -(-self.now // key.length),
            )
            for whole, key in (self._finer or {self._steps: self._steps}).items()
        }

    def _period(self, span: Span) -> int:
        start, end = span.start, span.end
        if end > self.now - RECENT_SECONDS:
            return 1
        for window in self.main_windows:
            if start < window.stop and window.start < end:
                return MAIN_PERIOD
        return OLDER_PERIOD if span.is_judged or abs(span.rows) <= CHEAP_ROWS else RARE_PERIOD

    def _needs_no_scan(self, span: Span) -> bool:
        return self._is_static and span.is_whole and span.grid.kind == "predictions" and bool(span.tallies)

    def _held(self, grid: Grid, indices: range) -> list[Span]:
        for index in indices:
            if (grid, index) not in self._spans:
                self._spans[grid, index] = Span(grid=grid, index=index)
        return [self._spans[grid, index] for index in indices]

    def _counted(self, counting: Counting, key: Steps, indices: range) -> list[Span]:
        """Return these spans, each with this counting's tally."""
        spans = self._held(Grid(counting.kind, key, counting.feedback), indices)
        for span in spans:
            span.used_tick, span.is_judged = self.tick, True
            span.wanted.add(counting.identity)
        if lacking := [span for span in spans if counting.identity not in span.tallies]:
            self._count(counting, lacking)
        return spans

    def _count(self, counting: Counting, spans: list[Span]) -> None:
        for span in spans:
            self._take_from_parts(counting, span)
        spans = [span for span in spans if counting.identity not in span.tallies]
        unchecked = [span for span in spans if self.is_checked and span.checked_tick != self.tick]
        # With no other counts to vouch for, a span gets its fingerprint from the pass that counts it.
        new = {span for span in spans if counting.counts_every_row and not span.tallies}
        self._check([span for span in unchecked if span not in new])
        # The others are counted apart, since their rows may still be held.
        count_spans(self.source, [counting], set(spans) - new, self.now, self.tick, "none")
        countings = [counting, *map(self._with_token, counting.companions if new else ())]
        # A check has the rows' versions, but only the pass that counts them can vouch for their values.
        lacks_values = self._hashes_versions and any(span.rows for span in new)
        hashing: Hashing = "none"
        if unchecked or lacks_values:
            hashing = "quick" if self.tick == 1 else "thorough"
        count_spans(self.source, countings, new, self.now, self.tick, hashing)

    def _take_from_parts(self, counting: Counting, span: Span) -> None:
        """Where checks miss updates, the end of a step is a chance to see them."""
        key = self._finer.get(span.grid.key)
        if (
            not key
            or not self.is_checked
            or counting.sample
            or not (self.sees_updates or span.grid.key.parts > 1)
        ):
            return
        grid, indices = span.grid._replace(key=key), range(span.start // key.length, span.end // key.length)
        held = (self._spans.get((grid, index)) for index in indices)
        if any(part and counting.identity in part.tallies for part in held):
            parts = self._held(grid, indices)
            self._check([part for part in parts if part.tallies and part.checked_tick != self.tick])
            self._counted(counting, key, indices)
            add_up(span, counting, parts, self.now, self.tick)

    def _check(self, due: Iterable[Checked]) -> None:
        spans = []
        for one in due:
            if isinstance(one, _Memo):
                if one.answer != self._ask(one):
                    self._note_change(0)
            elif isinstance(one, Span) and self._needs_no_scan(one):
                one.checked_tick, one.checked_at, one.cost = self.tick, self.now, 0
            elif isinstance(one, Span):
                spans.append(one)
        vouched_since = self.overdue if self._hashes_versions else None
        for span, gained in check_spans(self.source, spans, self.now, self.tick, vouched_since):
            self._note_change(span.end)
            if gained > 0 and span.grid.kind == "predictions":
                self.grew_at[span.start // self._steps.seconds] = self.now

    def _note_change(self, until: int) -> None:
        is_past = until <= self.now - self.now % self._steps.seconds
        self.changes, self.epoch = self.changes + 1, self.epoch + is_past
        self._open_steps.clear()

    def _ask(self, memo: _Memo) -> Any:
        started = time.monotonic()
        memo.answer = memo.ask(self.now)
        memo.checked_tick, memo.checked_at, memo.cost = self.tick, self.now, time.monotonic() - started
        return memo.answer
