"""A timeline reads a monitor's counts step by step, through its cache."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple, Protocol, TypeVar
from weakref import WeakSet

import numpy as np

from drift_exporter.config.settings import LONGEST_WINDOW_FACTOR
from drift_exporter.monitor.cache.schedule import MAIN_PERIOD
from drift_exporter.monitor.cache.spans import Counting
from drift_exporter.monitor.cache.store import Cache
from drift_exporter.monitor.plan import Plan, group_of_rows
from drift_exporter.monitor.reference.content import Reference
from drift_exporter.monitor.reference.profile_format import reference_hash
from drift_exporter.monitor.reference.seasons import expected, seasons_of
from drift_exporter.monitor.windows import Run, Windows
from drift_exporter.sources.dimensions import Dimension
from drift_exporter.sources.requests import Breakdown, GroupBy, RowKind, Rows, Source, Steps, Tally
from drift_exporter.sources.tallies import join, select, within
from drift_exporter.stats.counts import Counts, Flags, Floats, Integers
from drift_exporter.streams import BY_VERSION, LABELS, PREDICTIONS, Group, Stream

Settled = TypeVar("Settled")

_GAP_MARGIN = 1.5


class Forgetful(Protocol):
    def forget(self) -> None: ...


class _Joined(NamedTuple):
    """The counts of some steps, as they stood in one state of the cache."""

    steps: range
    cache_state: Hashable
    tally: Tally

    def during(self, steps: range) -> Tally:
        first, stop = self.tally.key.searchsorted([steps.start, steps.stop])
        return select(self.tally, slice(first, stop))


def _counting(stream: Stream, breakdown: Breakdown) -> Counting:
    kind: RowKind = "reviews" if stream.is_feedback else "predictions"
    return Counting((stream, breakdown), kind, None, breakdown, stream.source_name)


def rows_of(source: Source, stream: Stream) -> tuple[Source, Literal["predictions", "labels"]]:
    """Return the source that has the stream's own rows, and what they are called there."""
    return source.of_feedback(stream.source_name), "labels" if stream.is_feedback else "predictions"


def stated_patience(plan: Plan, stream: Stream) -> int | None:
    return plan.feedback.get(stream, plan.settings.predictions).expect_every


class Timeline:
    """The times that it is asked about are step ends up to `now`, or `now` itself."""

    of_one_version: "Timeline | None" = None
    """Where each version has its own reference, this has only the rows that are held against it."""

    def __init__(
        self, cache: Cache, plan: Plan, reference: Reference, *, withholds_labels: bool = False
    ) -> None:
        self.cache, self.source, self.plan, self.reference = cache, cache.source, plan, reference
        self.withholds_labels = withholds_labels
        self._settled: dict[Hashable, Any] = {}
        self._epoch = self._epochs
        self.frames: WeakSet[Forgetful] = WeakSet()
        """Rolling frames note themselves here, so that a replay can free those of each chunk."""
        self._joined: dict[Group, _Joined] = {}

    @property
    def now(self) -> int:
        return self.cache.now

    @cached_property
    def reference_hash(self) -> str:
        return reference_hash(self.reference)

    def has_own_reference(self, version: str) -> bool:
        """Return whether there is a reference for this version alone."""
        return False

    @property
    def with_narrower(self) -> list["Timeline"]:
        """Itself, and the timeline of one version if there is one."""
        return [self, self.of_one_version] if self.of_one_version else [self]

    @property
    def _epochs(self) -> list[int]:
        return [timeline.cache.epoch for timeline in self.with_narrower]

    def settled(self, key: Hashable, work_out: Callable[[], Settled]) -> Settled:
        """This keeps a result of closed steps until a step closes or one of them changes."""
        if self._epoch != (epoch := self._epochs):
            self._settled, self._epoch = {}, epoch
        results = self._settled
        if key not in results:
            results[key] = work_out()
        result: Settled = results[key]
        return result

    def tally(
        self, stream: Stream, dimensions: Sequence[Dimension], steps: range, group_by: GroupBy | None = None
    ) -> Tally:
        return self.cache.tally(_counting(stream, Breakdown(dimensions, group_by)), steps)

    def whole_tally(self, group: Group, steps: range) -> Tally:
        """Return the group's counts. A frame asks for much the same steps often, so the last are kept."""
        joined = self._joined.get(group)
        if joined is None or joined.cache_state != self._cache_state:
            return self._join(group, steps)
        held = joined.steps
        if held.start <= steps.start and steps.stop <= held.stop:
            return joined.during(steps)
        if held.start < steps.stop <= held.stop:  # A look further back.
            return self._join(group, steps, joined)
        return self._join(group, steps)

    def _join(self, group: Group, steps: range, later: _Joined | None = None) -> Tally:
        """Read the group's counts in these steps, apart from the last ones if `later` has those."""
        state = self._cache_state
        self._joined.pop(group, None)
        lacking = range(steps.start, later.steps.start) if later else steps
        counting = self._countings[group]
        is_recent = lacking.stop * self.plan.step > self.now - self.plan.settings.window
        if group == PREDICTIONS.detail and is_recent:
            # Charts and learned limits read older steps, and have no use for these.
            counting = counting._replace(companions=[*counting.companions, *self._tallied_by_signals])
        tally = self.cache.tally(counting, lacking)
        if later:
            tally = join([tally, later.during(steps)])
        # If the reading found any count out of date, the state has moved on, and this is not used again.
        self._joined[group] = _Joined(steps, state, tally)
        return tally

    def forget_joined(self) -> None:
        """Drop what `whole_tally` keeps, which is a second copy of the cache's counts."""
        self._joined.clear()

    @property
    def _cache_state(self) -> Hashable:
        """It changes with each refresh and sweep, and when a check finds any count out of date."""
        return self.cache.tick, self.cache.epoch, self.cache.changes

    @cached_property
    def _countings(self) -> dict[Group, Counting]:
        return {
            group: _counting(group.stream, self.plan.breakdown(group))._replace(
                companions=[_counting(group.stream, other) for other in self._counted_along(group)]
            )
            for group in self.plan.layouts
        }

    @cached_property
    def _tallied_by_signals(self) -> list[Counting]:
        asked = (dimensions for signal in self.plan.signals for dimensions in signal.will_tally(self.plan))
        return [_counting(PREDICTIONS, Breakdown(tuple(dimensions))) for dimensions in asked]

    def _counted_along(self, group: Group) -> Iterator[Breakdown]:
        """Yield what else will be asked of the same rows, if this group is the first to read them."""
        plan = self.plan
        stream = group.stream
        if group != group_of_rows(stream)[0]:
            return
        if lags := plan.lags(stream):
            yield Breakdown((lags,))
        if stream == LABELS:
            return  # Their totals are read much further back than their slices.
        for other, layout in plan.layouts.items():
            is_wanted = layout.named.keys() - {"rows"} or other == BY_VERSION
            if other.stream == stream and other.kind != "detail" and other != group and is_wanted:
                yield plan.breakdown(other)

    def tally_of(self, group: Group, key: str, steps: range) -> Tally:
        return within(self.whole_tally(group, steps), self.plan.layouts[group].cells[key])

    def long_tallies(
        self, group: Group, keys: Sequence[str], windows: Windows, out_of_time: Callable[[], bool]
    ) -> dict[str, Tally] | None:
        """Return some dimensions' counts in windows of many steps, or None if time ran out."""
        steps = windows.steps
        closed = range(steps.start, min(steps.stop, self.now // self.plan.step))
        exact_from = int(windows.stop.min())
        found = self.settled(("long", group, tuple(keys), closed, exact_from), dict[str, Tally])
        if not found:
            tally = self.cache.long_tally(self._countings[group], closed, exact_from, out_of_time)
            if tally is None:
                return None
            found |= {key: within(tally, self.plan.layouts[group].cells[key]) for key in keys}
        still_open = range(closed.stop, steps.stop)
        return {key: join([found[key], self.tally_of(group, key, still_open)]) for key in keys}

    def windows(self, times: Integers, seconds: int | None = None) -> Windows:
        return Windows.ending(times, seconds or self.plan.settings.window, self.plan.step)

    def extended(self, stream: Stream, times: Integers, runs: Sequence[Run | None] = ()) -> Windows:
        """Each window, or its run's steps, reaches back as far as it must to hold enough rows or reviews."""
        plan, plain, times = self.plan, self.windows(times), times.copy()
        for at, run in enumerate(runs):
            if run:
                plain.first[at], plain.stop[at], times[at] = (
                    run.first,
                    run.last + 1,
                    (run.last + 1) * plan.step,
                )
        enough = plan.thresholds.min_reviews if stream.is_feedback else plan.thresholds.min_rows
        # A window at a time, so that a quiet night does not read a busy week.
        for factor in range(1, LONGEST_WINDOW_FACTOR + 1):
            longest = self.windows(times, factor * plan.settings.window)
            rows = self._per_step(stream, longest.steps).rows
            steps = np.array(longest.steps)
            if (longest.holding(steps, steps) @ rows >= enough).all():
                break
        return plain.reaching(enough, rows, longest)

    def _per_step(self, stream: Stream, steps: range) -> Counts:
        tally = self.tally_of(*group_of_rows(stream), steps)
        return Counts(
            np.array([np.bincount(tally.key - steps.start, sums, len(steps)) for sums in tally.sums])
        )

    def seasonal_reference(self, windows: Windows) -> dict[str, Counts]:
        """This mixes the seasons' references as each window's traffic is mixed."""
        steps, settings = np.array(windows.steps), self.plan.settings
        traffic = np.eye(len(settings.seasons) + 1)[seasons_of(steps, settings)]
        traffic *= self._per_step(PREDICTIONS, windows.steps).weight[:, None]
        return expected(self.reference.predictions, windows.holding(steps, steps) @ traffic)

    def patience(self, stream: Stream) -> float:
        """Return the longest silence that is normal, in seconds."""
        plan = self.plan
        if stated := stated_patience(plan, stream):
            return stated
        least = 2 * plan.step
        if stream.source_name:
            # People give feedback at random, and a judge may fill its column in once a night.
            least = plan.settings.window * (2 if plan.is_undated(stream) else 1)
        gap = self.reference.longest_gaps.get(stream.name)
        return max(plan.settings.window if gap is None else _GAP_MARGIN * gap, least)

    def last_seen(self, stream: Stream, times: Integers) -> Floats:
        """This gives the newest row's time before each of these times."""
        if times[-1] % self.plan.step:
            return self._last_seen(stream, times, self.now)
        # A verdict outlasts its refresh, so what it rests on has to be checked.
        ask = partial(self._last_seen, stream, times)
        found = self.cache.remember((stream, times.tobytes()), lambda now: ask(now).tobytes(), MAIN_PERIOD)
        return np.frombuffer(found)

    def _last_seen(self, stream: Stream, times: Integers, now: int) -> Floats:
        source, kind = rows_of(self.source, stream)
        before = source.newest(kind, int(times[0]))
        lasts = np.array([np.nan if before is None else before])
        if len(times) > 1:
            rows = Rows(kind, int(times[0]), int(times[-1]), now)
            lasts = np.append(lasts, source.activity(rows, Steps(self.plan.step)).last)
        return lasts[np.searchsorted(lasts[1:], times)]

    def began_before(self, stream: Stream, times: Integers) -> Flags:
        """This says whether there is any row before the step that each of these times is in."""
        return ~np.isnan(self.last_seen(stream, times // self.plan.step * self.plan.step))
