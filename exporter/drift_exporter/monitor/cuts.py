"""A cut makes a frame's windows, and reads their counts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from types import MappingProxyType
from typing import ClassVar, Literal

import numpy as np

from drift_exporter.config.values import format_duration
from drift_exporter.errors import InputError
from drift_exporter.monitor.cache.spans import Counting
from drift_exporter.monitor.loads import Load, Loads
from drift_exporter.monitor.plan import Layout, Plan
from drift_exporter.monitor.runs import latest_runs, pause_that_ends_a_run
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.monitor.windows import VALUES_PER_KEY, Grouped, Run, Windows, sum_grouped, sum_over
from drift_exporter.monitor.wording.names import run_name
from drift_exporter.sources.dimensions import Arrival, Dimension, Field, Lag, axes_of
from drift_exporter.sources.requests import (
    Activity,
    Batches,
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
from drift_exporter.streams import LABELS, PREDICTIONS, Group, Stream

Length = Literal["plain", "extended", "step", "fast", "main", "slow"]
"""These are the window, the same reaching back for enough rows, its last step, and the SLO windows."""

SLO_LENGTHS: tuple[Length, ...] = ("fast", "main", "slow")


class Cut(ABC):
    """Some windows, and the way to their counts."""

    is_rolling: ClassVar[bool]
    """Its windows end at consecutive step ends or at the present, so that findings can last."""
    times: Integers
    """Each window ends at one of these."""
    review_times: Integers
    """The same for windows of labels, which end earlier if labels without a time are late."""
    steps: Windows
    """Seasons and samples are known by the step, and these steps cover each window's predictions."""
    titles: Mapping[Length, str]
    """A report shows these lengths of each SLO."""
    has_slow_windows: Flags | bool = True
    is_as_long_as_slow: Flags | bool = False
    """Even its main windows are as long as a slow one."""
    method: Mapping[str, str] = MappingProxyType({})
    """What a report says of how it counts."""
    run_names: list[str | None]
    """Each window is about this run of a batch job, if any."""

    def __init__(self, plan: Plan, source: Source, timeline: Timeline | None) -> None:
        self._plan = plan
        self._source: Source | None = source
        self._timeline = timeline
        self._by_value: dict[Hashable, tuple[Windows, Tally]] = {}

    @property
    def source(self) -> Source:
        assert self._source is not None, "a sealed cut reads nothing"
        return self._source

    @property
    def timeline(self) -> Timeline:
        assert self._timeline is not None, "a sealed cut reads nothing, and two files have no timeline"
        return self._timeline

    def seal(self) -> None:
        """Let another thread use what has been read. Nothing more can be."""
        self._source = None
        self._timeline = None
        self._by_value.clear()

    def forget(self) -> None:
        """Drop the largest counts, which can be read again."""
        self._by_value.clear()

    def of_one_version(self) -> "Cut | None":
        """Return the same windows on the rows of one version, if the reference is for those alone."""
        narrower = self._timeline and self._timeline.of_one_version
        return self._on(narrower) if narrower else None

    @abstractmethod
    def _on(self, timeline: Timeline) -> "Cut": ...

    @abstractmethod
    def counts(self, group: Group, key: str, length: Length) -> Counts: ...

    @abstractmethod
    def _count_by_value(
        self, stream: Stream, breakdown: Breakdown, length: Length
    ) -> tuple[Windows, Tally]: ...

    @abstractmethod
    def counted(self, dimension: Dimension) -> Counts:
        """Count the windows' predictions in a way that the plan did not foresee."""

    @abstractmethod
    def volumes(self, rows: Floats) -> Floats:
        """Given the windows' rows, return each run's, or as many as a window has. A part has NaN."""

    def by_value(self, group: Group, key: str, length: Length) -> tuple[Windows, Tally]:
        """Return the windows, and one dimension's tally for each value of the group's slice."""
        if (group, length) not in self._by_value:
            breakdown = self._plan.breakdown(group)
            self._by_value[group, length] = self._count_by_value(group.stream, breakdown, length)
        windows, tally = self._by_value[group, length]
        return windows, within(tally, self._plan.layouts[group].cells[key])

    def tallied(self, dimensions: Sequence[Dimension]) -> tuple[Windows, Tally]:
        """Return the windows of predictions, and a tally of them that the plan did not foresee."""
        return self._count_by_value(PREDICTIONS, Breakdown(tuple(dimensions)), "extended")

    def grouped(self, stream: Stream, field: Field, dimension: Dimension, length: Length) -> Grouped:
        """Count each value of a field in a way that the plan did not foresee."""
        breakdown = Breakdown((dimension,), GroupBy(field, VALUES_PER_KEY))
        return sum_grouped(*self._count_by_value(stream, breakdown, length), dimension.size)

    @property
    def present(self) -> Integers:
        """The times at which to ask whether rows are still coming."""
        return self.times

    def latest_loads(self, stream: Stream) -> list[Load | None]:
        """Return, for each window, the load that it ends at, if there is one."""
        return [None] * len(self.times)

    def sampled(self, counting: Counting, width: int) -> Counts:
        """Sum what `counting` makes of each step's sample."""
        return sum_over(self.steps, self.timeline.cache.tally(counting, self.steps.steps), width)


class Rolling(Cut):
    """Its windows overlap, and end at consecutive step ends or at the present. Reviews count by arrival."""

    is_rolling = True

    def __init__(self, timeline: Timeline, times: Integers, review_times: Integers | None = None) -> None:
        super().__init__(timeline.plan, timeline.source, timeline)
        self.times = times
        self.review_times = times if review_times is None else review_times
        lengths = self._plan.settings.slo_windows
        self.titles = {length: f"{length} ({format_duration(lengths[length])})" for length in SLO_LENGTHS}
        self._windows: dict[tuple[Stream, Length], Windows] = {}
        self._wide: dict[tuple[Group, Length], dict[str, Counts]] = {}
        self._loads: dict[Stream, Loads] = {}
        self._latest_loads: dict[Stream, list[Load | None]] = {}

    def _on(self, timeline: Timeline) -> Cut:
        return Rolling(timeline, self.times, self.review_times)

    def seal(self) -> None:
        self.timeline.forget_joined()
        super().seal()

    def forget(self) -> None:
        self._wide.clear()
        super().forget()

    @property
    def steps(self) -> Windows:  # type: ignore[override]
        return self.windows(PREDICTIONS)

    def windows(self, stream: Stream, length: Length = "extended") -> Windows:
        if (stream, length) not in self._windows:
            self._windows[stream, length] = self._cut_windows(stream, length)
        return self._windows[stream, length]

    def _cut_windows(self, stream: Stream, length: Length) -> Windows:
        times = self._times_of(stream)
        if length == "step":
            return self.timeline.windows(times, self._plan.step)
        seconds = self._plan.settings.slo_windows.get(length)
        if length == "extended":
            windows = self.timeline.extended(stream, times, () if stream.is_feedback else self.runs)
        else:
            windows = self.timeline.windows(times, seconds)
        # A load's windows stay where they are until there is newer evidence.
        load_ends = np.array([load.came.stop if load else 0 for load in self.latest_loads(stream)])
        at_loads = self.timeline.windows(load_ends * self._plan.step, seconds)
        return Windows(np.where(load_ends > 0, at_loads.first, windows.first), windows.stop)

    def _times_of(self, stream: Stream) -> Integers:
        return self.review_times if stream == LABELS else self.times

    def loads(self, stream: Stream) -> Loads:
        if stream not in self._loads:
            self._loads[stream] = Loads(self.timeline, stream)
        return self._loads[stream]

    def latest_loads(self, stream: Stream) -> list[Load | None]:
        if not stream.is_feedback:
            return super().latest_loads(stream)
        if stream not in self._latest_loads:
            self._latest_loads[stream] = self.loads(stream).latest(self.windows(stream, "step").stop)
        return self._latest_loads[stream]

    def _spread(self, stream: Stream, breakdown: Breakdown, steps: range, tally: Tally) -> Tally:
        return self.loads(stream).spread(tally, breakdown, steps) if stream.is_feedback else tally

    def whole_tally(self, group: Group, steps: range) -> Tally:
        """Return the group's counts in these steps, with any load spread out."""
        breakdown = self._plan.breakdown(group)
        return self._spread(group.stream, breakdown, steps, self.timeline.whole_tally(group, steps))

    @cached_property
    def runs(self) -> list[Run | None]:
        return latest_runs(self.timeline, self.times) if self._plan.batch else [None] * len(self.times)

    @property
    def run_names(self) -> list[str | None]:  # type: ignore[override]
        return [run and run_name(run.name) for run in self.runs]

    def volumes(self, rows: Floats) -> Floats:
        return np.array([run.weight if run else np.nan for run in self.runs])

    def counts(self, group: Group, key: str, length: Length) -> Counts:
        layout, windows = self._plan.layouts[group], self.windows(group.stream, length)
        if length not in ("extended", "step") or group.kind != "detail":
            tally = within(self.whole_tally(group, windows.steps), layout.cells[key])
            return layout.shaped(key, sum_over(windows, tally, len(layout.cells[key])))
        if (group, length) not in self._wide:
            tally = self.whole_tally(group, windows.steps)
            self._wide[group, length] = layout.split(sum_over(windows, tally, layout.size))
        return self._wide[group, length][key]

    def long_counts(
        self, group: Group, keys: Sequence[str], seconds: int, out_of_time: Callable[[], bool]
    ) -> dict[str, Counts] | None:
        """These windows are so long that they begin at a whole block of steps."""
        windows, each = self.windows(group.stream, "step"), self.timeline.cache.steps_per_block
        times = self._times_of(group.stream)
        windows = Windows((times - seconds) // (each * self._plan.step) * each, windows.stop)
        tallies = self.timeline.long_tallies(group, keys, windows, out_of_time)
        if tallies is None:
            return None
        cells = self._plan.layouts[group].cells
        return {key: sum_over(windows, tally, len(cells[key])) for key, tally in tallies.items()}

    def counted(self, dimension: Dimension) -> Counts:
        return sum_over(
            self.steps, self.timeline.tally(PREDICTIONS, (dimension,), self.steps.steps), dimension.size
        )

    def _count_by_value(self, stream: Stream, breakdown: Breakdown, length: Length) -> tuple[Windows, Tally]:
        windows = self.windows(stream, length)
        tally = self.timeline.tally(stream, breakdown.dimensions, windows.steps, breakdown.group_by)
        return windows, self._spread(stream, breakdown, windows.steps, tally)


class InsideLoad(Rolling):
    """Its windows run through one load, as if each review had come in its prediction's turn."""

    def __init__(self, timeline: Timeline, stream: Stream, load: Load) -> None:
        super().__init__(timeline, (np.array(load.predicted) + load.delay + 1) * timeline.plan.step)
        self._stream = stream
        self._load = load

    def _on(self, timeline: Timeline) -> Cut:
        return InsideLoad(timeline, self._stream, self._load)

    def latest_loads(self, stream: Stream) -> list[Load | None]:
        return [None] * len(self.times)

    def whole_tally(self, group: Group, steps: range) -> Tally:
        breakdown = self._plan.breakdown(group)
        tally = self.loads(self._stream).of_load(self._load, breakdown, self._load.came)
        return compact(replace(tally, key=tally.origin))


class Partition(Cut):
    """Its windows are the parts of some rows: every so long, every so many, or all of them as one.

    Reviews go with the prediction that they are about. A part is judged alone, so it has one length.
    """

    is_rolling = False

    def __init__(
        self,
        plan: Plan,
        source: Source,
        rows: Rows,
        key: Key,
        parts: Activity,
        timeline: Timeline | None = None,
    ) -> None:
        super().__init__(plan, source, timeline)
        self._key = key
        self._parts = Windows.each_of(parts.key)
        self._rows = rows
        self._activity = parts
        first, last = parts.first.astype(np.int64), parts.last.astype(np.int64)
        self.times = self.review_times = last
        self.steps = Windows(first // plan.step, last // plan.step + 1)
        self.titles = {"main": "latest" if key else "after"}
        self.has_slow_windows = last - first >= plan.settings.slo_windows["slow"] - plan.settings.window / 2
        self.is_as_long_as_slow = self.has_slow_windows
        if plan.settings.labels:
            self.method = {
                "Reviews": "Counted with the prediction that they are about, whenever they arrived."
            }
        self._counts: dict[Stream, dict[str, Counts]] = {}
        self._tallies: dict[tuple[Stream, Breakdown], Tally] = {}
        self.run_names = [run_name(key.values[n]) if isinstance(key, Named) else None for n in parts.key]

    def _on(self, timeline: Timeline) -> Cut:
        if isinstance(self._key, Batches):
            raise InputError("where each version has its own reference, give --windows a length, such as 1d")
        return Partition(self._plan, timeline.source, self._rows, self._key, self._activity, timeline)

    @property
    def present(self) -> Integers:
        return np.array([self.timeline.now])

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

    def _tally(self, stream: Stream, breakdown: Breakdown) -> Tally:
        if (stream, breakdown) not in self._tallies:
            is_joined = stream.is_feedback and self._timeline
            rows = replace(self._rows, kind="reviewed") if is_joined else self._rows
            source = self.source.of_feedback(stream.source_name)
            tally = source.count(rows, breakdown.dimensions, self._key, breakdown.group_by)
            self._tallies[stream, breakdown] = compact(tally)
        return self._tallies[stream, breakdown]

    def counted(self, dimension: Dimension) -> Counts:
        return sum_over(self._parts, self._tally(PREDICTIONS, Breakdown((dimension,))), dimension.size)

    def counts(self, group: Group, key: str, length: Length) -> Counts:
        stream = group.stream
        if stream not in self._counts:
            layouts = self._plan.layouts
            named = {**layouts[stream.detail].named, **layouts[stream.totals].named}
            layout = Layout({name: each for name, each in named.items() if not _goes_by_arrival(each)})
            tally = self._tally(stream, Breakdown(layout.dimensions))
            self._counts[stream] = layout.split(sum_over(self._parts, tally, layout.size))
        return self._counts[stream][key]

    def _count_by_value(self, stream: Stream, breakdown: Breakdown, length: Length) -> tuple[Windows, Tally]:
        return self._parts, self._tally(stream, breakdown)

    def sampled(self, counting: Counting, width: int) -> Counts:
        if self._timeline:
            return super().sampled(counting, width)
        assert counting.sample is not None
        return sum_over(self._parts, compact(counting.sample(self._rows, None)), width)


def _goes_by_arrival(dimension: Dimension) -> bool:
    return isinstance(axes_of(dimension)[0], Lag | Arrival)
