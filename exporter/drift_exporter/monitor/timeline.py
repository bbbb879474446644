"""A timeline reads a monitor's counts step by step, through its cache."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, partial
from typing import Any, Literal, TypeVar

import numpy as np

from drift_exporter.config.data import Predictions, Verdicts
from drift_exporter.config.settings import LONGEST_WINDOW_FACTOR, MonitorSettings
from drift_exporter.monitor.cache.schedule import MAIN_PERIOD
from drift_exporter.monitor.cache.spans import Counting
from drift_exporter.monitor.cache.store import Cache
from drift_exporter.monitor.plan import Counted, Group, Plan, Rated
from drift_exporter.monitor.reference.content import Reference
from drift_exporter.monitor.reference.profile import reference_hash
from drift_exporter.monitor.reference.seasons import expected, seasons_of
from drift_exporter.monitor.runs import Run
from drift_exporter.monitor.windows import VALUES_PER_KEY, Windows
from drift_exporter.sources.dimensions import Dimension
from drift_exporter.sources.requests import Breakdown, GroupBy, Rows, Source, Steps, Tally
from drift_exporter.sources.tallies import within
from drift_exporter.stats.counts import Counts, Flags, Floats, Integers

Stream = Literal["predictions", "labels"] | Rated
Settled = TypeVar("Settled")

_GAP_MARGIN = 1.5


def _counting(counted: Counted, breakdown: Breakdown) -> Counting:
    if isinstance(counted, Rated):
        return Counting((counted, breakdown), "reviews", None, breakdown, counted.name)
    return Counting((counted, breakdown), counted, None, breakdown)


def rows_of(source: Source, stream: Stream) -> tuple[Source, Literal["predictions", "labels"]]:
    """A rating's rows are the labels of its own source."""
    return (source.of_feedback(stream.name), "labels") if isinstance(stream, Rated) else (source, stream)


def settings_of(settings: MonitorSettings, stream: Stream) -> Predictions | Verdicts:
    found: Predictions | Verdicts = (
        settings.ratings[stream.name] if isinstance(stream, Rated) else getattr(settings, stream)
    )
    return found


def name_of(stream: Stream) -> str:
    return f"rating={stream.name}" if isinstance(stream, Rated) else stream


class Timeline:
    """The times that it is asked about are step ends up to `now`, or `now` itself."""

    def __init__(
        self, cache: Cache, plan: Plan, reference: Reference, *, withholds_labels: bool = False
    ) -> None:
        self.cache, self.source, self.plan, self.reference = cache, cache.source, plan, reference
        self.withholds_labels = withholds_labels
        self._settled: dict[Hashable, Any] = {}
        self._epoch = cache.epoch

    @property
    def now(self) -> int:
        return self.cache.now

    @cached_property
    def reference_hash(self) -> str:
        return reference_hash(self.reference)

    def settled(self, key: Hashable, work_out: Callable[[], Settled]) -> Settled:
        """This keeps a result of closed steps until a step closes or one of them changes."""
        if self._epoch != (epoch := self.cache.epoch):
            self._settled, self._epoch = {}, epoch
        results = self._settled
        if key not in results:
            results[key] = work_out()
        result: Settled = results[key]
        return result

    def tally(
        self, counted: Counted, dimensions: Sequence[Dimension], steps: range, group_by: GroupBy | None = None
    ) -> Tally:
        return self.cache.tally(_counting(counted, Breakdown(dimensions, group_by)), steps)

    def whole_tally(self, group: Group | Rated, steps: range) -> Tally:
        return self.cache.tally(self._countings[group], steps)

    @cached_property
    def _countings(self) -> dict[Group | Rated, Counting]:
        plan, found = self.plan, dict[Group | Rated, Counting]()
        for group, layout in plan.layouts.items():
            fields = plan.slices.values() if isinstance(group, Rated) else ()
            sliced = (Breakdown(layout.dimensions, GroupBy(field, VALUES_PER_KEY)) for field in fields)
            by_version = (
                GroupBy(plan.version, VALUES_PER_KEY) if group is Group.VERSIONS and plan.version else None
            )
            companions = list(sliced)
            if group is not Group.QUALITY and (lags := plan.lags(group.counted)):
                companions.append(Breakdown((lags,)))
            found[group] = _counting(group.counted, Breakdown(layout.dimensions, by_version))._replace(
                companions=[_counting(group.counted, one) for one in companions]
            )
        along = [found[Group.SERVICE]] * bool(plan.layouts[Group.SERVICE].size) + [
            found[Group.VERSIONS]
        ] * bool(plan.version)
        return found | {Group.PREDICTIONS: found[Group.PREDICTIONS]._replace(companions=along)}

    def tally_of(self, group: Group | Rated, key: str, steps: range) -> Tally:
        return within(self.whole_tally(group, steps), self.plan.layouts[group].cells[key])

    def long_tally(
        self, group: Group | Rated, windows: Windows, out_of_time: Callable[[], bool]
    ) -> Tally | None:
        return self.cache.long_tally(
            self._countings[group], windows.steps, int(windows.stop.min()), out_of_time
        )

    def windows(self, times: Integers, seconds: int | None = None) -> Windows:
        return Windows.ending(times, seconds or self.plan.settings.window, self.plan.step)

    def extended(self, counted: Counted, times: Integers, runs: Sequence[Run | None] = ()) -> Windows:
        """Each window, or its run's steps, reaches back as far as it must to hold enough rows or reviews."""
        plan, plain, times = self.plan, self.windows(times), times.copy()
        for at, run in enumerate(runs):
            if run:
                plain.first[at], plain.stop[at], times[at] = (
                    run.first,
                    run.last + 1,
                    (run.last + 1) * plan.step,
                )
        enough = plan.thresholds.min_rows if counted == "predictions" else plan.thresholds.min_reviews
        # A window at a time, so that a quiet night does not read a busy week.
        for factor in range(1, LONGEST_WINDOW_FACTOR + 1):
            longest = self.windows(times, factor * plan.settings.window)
            rows = self._per_step(counted, longest.steps).rows
            steps = np.array(longest.steps)
            if (longest.holding(steps, steps) @ rows >= enough).all():
                break
        return plain.reaching(enough, rows, longest)

    def _per_step(self, counted: Counted, steps: range) -> Counts:
        if counted == "reviews":
            tally = self.tally_of(Group.OUTCOMES, "agreement", steps)
        else:
            tally = self.tally_of(Group.PREDICTIONS if counted == "predictions" else counted, "rows", steps)
        return Counts(
            np.array([np.bincount(tally.key - steps.start, sums, len(steps)) for sums in tally.sums])
        )

    def seasonal_reference(self, windows: Windows) -> dict[str, Counts]:
        """This mixes the seasons' references as each window's traffic is mixed."""
        steps, settings = np.array(windows.steps), self.plan.settings
        traffic = np.eye(len(settings.seasons) + 1)[seasons_of(steps, settings)]
        traffic *= self._per_step("predictions", windows.steps).weight[:, None]
        return expected(self.reference.predictions, windows.holding(steps, steps) @ traffic)

    def patience(self, stream: Stream) -> float:
        """A silence of up to so many seconds is normal."""
        settings, gap = self.plan.settings, self.reference.longest_gaps.get(name_of(stream))
        stated, least = settings_of(settings, stream).expect_every, 2 * self.plan.step
        if isinstance(stream, Rated):
            # People rate at random, and a judge may fill its column in once a night.
            least = settings.window * (1 if settings.ratings[stream.name].time else 2)
        return stated or (max(settings.window, least) if gap is None else max(_GAP_MARGIN * gap, least))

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
