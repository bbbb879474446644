"""A cut makes a frame's windows, and reads their counts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np

from drift_exporter.config.values import format_duration
from drift_exporter.monitor.cache.spans import Counting
from drift_exporter.monitor.loads import Load, Loads
from drift_exporter.monitor.plan import Counted, Feedback, Group, Layout, Plan, Rated
from drift_exporter.monitor.runs import Run, latest_runs, pause_that_ends_a_run
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.monitor.windows import VALUES_PER_KEY, Grouped, Windows, sum_grouped, sum_over
from drift_exporter.monitor.wording.names import run_name
from drift_exporter.sources.dimensions import Arrival, Dimension, Field, Lag, axes_of
from drift_exporter.sources.requests import (
    Activity,
    Breakdown,
    GroupBy,
    Key,
    Named,
    Rows,
    Source,
    Steps,
    Tally,
)
from drift_exporter.sources.tallies import compact, within
from drift_exporter.stats.counts import Counts, Flags, Floats, Integers

Length = Literal["plain", "extended", "step", "fast", "main", "slow"]
"""These are the window, the same reaching back for enough rows, its last step, and the SLO windows."""

SLO_LENGTHS: tuple[Length, ...] = ("fast", "main", "slow")


class Cut(ABC):
    times: Integers
    """Each window ends at one of these."""
    source: Source
    timeline: Timeline | None
    steps: Windows
    """Seasons and samples are known by the step, and these steps cover each window's predictions."""
    titles: Mapping[Length, str]
    """A report shows these lengths of each SLO."""
    has_slow_windows: Flags | bool = True
    run_names: list[str | None]
    """Each window is about this run of a batch job, if any."""

    @abstractmethod
    def counts(self, group: Group | Rated, key: str, length: Length) -> Counts: ...

    @abstractmethod
    def grouped(
        self, counted: Counted, field: Field, dimensions: Sequence[Dimension], length: Length
    ) -> Grouped: ...

    @abstractmethod
    def counted(self, dimension: Dimension) -> Counts:
        """This counts the windows' predictions in a way that the plan did not foresee."""

    @abstractmethod
    def volumes(self, rows: Floats) -> Floats:
        """Given the windows' rows, these are each run's, or as many as a window has. A part has NaN."""

    def sampled(self, counting: Counting, width: int) -> Counts:
        """This sums what `counting` makes of each step's sample."""
        assert self.timeline is not None
        return sum_over(self.steps, self.timeline.cache.tally(counting, self.steps.steps), width)


class Rolling(Cut):
    """Its windows overlap, and end at consecutive step ends or at the present. Reviews count by arrival."""

    timeline: Timeline

    def __init__(self, timeline: Timeline, times: Integers, review_times: Integers | None = None) -> None:
        self.source, self.timeline, self.times = timeline.source, timeline, times
        self.review_times = times if review_times is None else review_times
        self._plan = timeline.plan
        lengths = self._plan.settings.slo_windows
        self.titles = {length: f"{length} ({format_duration(lengths[length])})" for length in SLO_LENGTHS}
        self._windows: dict[tuple[Counted, Length], Windows] = {}
        self._wide: dict[tuple[Group | Rated, Length], dict[str, Counts]] = {}
        self._loads: dict[Counted, Loads] = {}
        self._latest_loads: dict[Counted, list[Load | None]] = {}

    @property
    def steps(self) -> Windows:  # type: ignore[override]
        return self.windows("predictions")

    def windows(self, counted: Counted, length: Length = "extended") -> Windows:
        if (counted, length) not in self._windows:
            self._windows[counted, length] = self._cut_windows(counted, length)
        return self._windows[counted, length]

    def _cut_windows(self, counted: Counted, length: Length) -> Windows:
        times = self._times_of(counted)
        if length == "step":
            return self.timeline.windows(times, self._plan.step)
        seconds = self._plan.settings.slo_windows.get(length)
        if length == "extended":
            windows = self.timeline.extended(counted, times, self.runs if counted == "predictions" else ())
        else:
            windows = self.timeline.windows(times, seconds)
        # A load's windows stay where they are until there is newer evidence.
        load_ends = np.array([load.came.stop if load else 0 for load in self.latest_loads(counted)])
        at_loads = self.timeline.windows(load_ends * self._plan.step, seconds)
        return Windows(np.where(load_ends > 0, at_loads.first, windows.first), windows.stop)

    def _times_of(self, counted: Counted) -> Integers:
        return self.review_times if counted == "reviews" else self.times

    def loads(self, counted: Feedback) -> Loads:
        if counted not in self._loads:
            self._loads[counted] = Loads(self.timeline, counted)
        return self._loads[counted]

    def latest_loads(self, counted: Counted) -> list[Load | None]:
        """Return, for each window, the load that it ends at, if there is one."""
        if counted == "predictions":
            return [None] * len(self.times)
        if counted not in self._latest_loads:
            self._latest_loads[counted] = self.loads(counted).latest(self.windows(counted, "step").stop)
        return self._latest_loads[counted]

    def _spread(self, counted: Counted, breakdown: Breakdown, steps: range, tally: Tally) -> Tally:
        return tally if counted == "predictions" else self.loads(counted).spread(tally, breakdown, steps)

    def whole_tally(self, group: Group | Rated, steps: range) -> Tally:
        """Return the group's counts in these steps, with any load spread out."""
        breakdown = Breakdown(self._plan.layouts[group].dimensions)
        return self._spread(group.counted, breakdown, steps, self.timeline.whole_tally(group, steps))

    @cached_property
    def runs(self) -> list[Run | None]:
        return latest_runs(self.timeline, self.times) if self._plan.batch else [None] * len(self.times)

    @property
    def run_names(self) -> list[str | None]:  # type: ignore[override]
        return [run and run_name(run.name) for run in self.runs]

    def volumes(self, rows: Floats) -> Floats:
        return np.array([run.weight if run else np.nan for run in self.runs])

    def counts(self, group: Group | Rated, key: str, length: Length) -> Counts:
        layout, windows = self._plan.layouts[group], self.windows(group.counted, length)
        if length not in ("extended", "step") or group not in (Group.PREDICTIONS, Group.QUALITY):
            tally = within(self.whole_tally(group, windows.steps), layout.cells[key])
            return layout.shaped(key, sum_over(windows, tally, len(layout.cells[key])))
        if (group, length) not in self._wide:
            tally = self.whole_tally(group, windows.steps)
            self._wide[group, length] = layout.split(sum_over(windows, tally, layout.size))
        return self._wide[group, length][key]

    def long_counts(
        self, group: Group | Rated, keys: Sequence[str], seconds: int, out_of_time: Callable[[], bool]
    ) -> dict[str, Counts] | None:
        """These windows are so long that they begin at a whole block of steps."""
        windows, each = self.windows(group.counted, "step"), self.timeline.cache.steps_per_block
        times = self._times_of(group.counted)
        windows = Windows((times - seconds) // (each * self._plan.step) * each, windows.stop)
        tally, cells = self.timeline.long_tally(group, windows, out_of_time), self._plan.layouts[group].cells
        if tally is None:
            return None
        return {key: sum_over(windows, within(tally, cells[key]), len(cells[key])) for key in keys}

    def counted(self, dimension: Dimension) -> Counts:
        return sum_over(
            self.steps, self.timeline.tally("predictions", (dimension,), self.steps.steps), dimension.size
        )

    def grouped(
        self, counted: Counted, field: Field, dimensions: Sequence[Dimension], length: Length
    ) -> Grouped:
        windows = self.windows(counted, length)
        by_value = GroupBy(field, VALUES_PER_KEY)
        tally = self.timeline.tally(counted, dimensions, windows.steps, by_value)
        spread = self._spread(counted, Breakdown(dimensions, by_value), windows.steps, tally)
        return sum_grouped(windows, spread, dimensions)


class InsideLoad(Rolling):
    """Its windows run through one load, as if each review had come in its prediction's turn."""

    def __init__(self, timeline: Timeline, counted: Feedback, load: Load) -> None:
        super().__init__(timeline, (np.array(load.predicted) + load.delay + 1) * timeline.plan.step)
        self._counted = counted
        self._load = load

    def latest_loads(self, counted: Counted) -> list[Load | None]:
        return [None] * len(self.times)

    def whole_tally(self, group: Group | Rated, steps: range) -> Tally:
        breakdown = Breakdown(self._plan.layouts[group].dimensions)
        tally = self.loads(self._counted).of_load(self._load, breakdown, self._load.came)
        return compact(replace(tally, key=tally.origin))


class Partition(Cut):
    """Its windows are the parts of some rows: every so long, every so many, or all of them as one.

    Reviews go with the prediction that they are about. A part is judged alone, so it has one length.
    """

    def __init__(
        self,
        plan: Plan,
        source: Source,
        rows: Rows,
        key: Key,
        parts: Activity,
        timeline: Timeline | None = None,
    ) -> None:
        self._plan, self.source, self._key, self._parts = plan, source, key, Windows.each_of(parts.key)
        self._rows = rows
        first, last = parts.first.astype(np.int64), parts.last.astype(np.int64)
        self.timeline, self.times = timeline, last
        self.steps = Windows(first // plan.step, last // plan.step + 1)
        self.titles = {"main": "latest" if key else "after"}
        self.has_slow_windows = last - first >= plan.settings.slo_windows["slow"] - plan.settings.window / 2
        self._counts: dict[Counted, dict[str, Counts]] = {}
        self._grouped: dict[tuple[Counted, Field], Grouped] = {}
        self.run_names = [run_name(key.values[n]) if isinstance(key, Named) else None for n in parts.key]

    def volumes(self, rows: Floats) -> Floats:
        key, plan, whole = self._key, self._plan, self._rows
        if isinstance(key, Named):
            may_go_on = (self.times == self.times.max()) & (
                whole.end - self.times < pause_that_ends_a_run(plan.step)
            )
            return np.where(may_go_on, np.nan, rows)
        if plan.batch or not isinstance(key, Steps) or key.seconds < plan.settings.window:
            return rows * np.nan
        starts = self._parts.first * key.seconds
        is_whole = (starts + plan.step > whole.start) & (starts + key.seconds <= whole.end)
        return np.where(is_whole, rows * plan.settings.window / key.seconds, np.nan)

    def _tally(
        self, counted: Counted, dimensions: Sequence[Dimension], group_by: GroupBy | None = None
    ) -> Tally:
        is_joined = counted != "predictions" and self.timeline
        rows = replace(self._rows, kind="reviewed") if is_joined else self._rows
        source = self.source.of_feedback(counted.name if isinstance(counted, Rated) else None)
        return compact(source.count(rows, dimensions, self._key, group_by))

    def counted(self, dimension: Dimension) -> Counts:
        return sum_over(self._parts, self._tally("predictions", [dimension]), dimension.size)

    def counts(self, group: Group | Rated, key: str, length: Length) -> Counts:
        if (counted := group.counted) not in self._counts:
            alike = (
                layout
                for other, layout in self._plan.layouts.items()
                if other.counted == counted and other is not Group.VERSIONS
            )
            named = (entry for layout in alike for entry in layout.named.items())
            layout = Layout(
                {name: one for name, one in named if not isinstance(axes_of(one)[0], Lag | Arrival)}
            )
            tally = self._tally(counted, layout.dimensions)
            self._counts[counted] = layout.split(sum_over(self._parts, tally, layout.size))
        return self._counts[counted][key]

    def grouped(
        self, counted: Counted, field: Field, dimensions: Sequence[Dimension], length: Length
    ) -> Grouped:
        if (counted, field) not in self._grouped:
            tally = self._tally(counted, dimensions, GroupBy(field, VALUES_PER_KEY))
            self._grouped[counted, field] = sum_grouped(self._parts, tally, dimensions)
        return self._grouped[counted, field]

    def sampled(self, counting: Counting, width: int) -> Counts:
        if self.timeline:
            return super().sampled(counting, width)
        assert counting.sample is not None
        return sum_over(self._parts, compact(counting.sample(self._rows, None)), width)
