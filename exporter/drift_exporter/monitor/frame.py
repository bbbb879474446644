"""A frame holds the counts of some windows, and what each signal makes of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from drift_exporter.monitor.cuts import Cut, Length, Rolling
from drift_exporter.monitor.evidence import evidence_times
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.reference.content import Reference
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.sources.dimensions import Dimension, axes_of, filled_cells
from drift_exporter.stats.counts import Counts, Flags, Floats, Integers
from drift_exporter.stats.wilson import Interval, wilson
from drift_exporter.streams import LABELS, PREDICTIONS, Group, Stream

Reader = TypeVar("Reader")


@dataclass(frozen=True, slots=True)
class Cells(Counts):
    """These counts know their dimension. The first axis is the window, and each crossed one has its own."""

    dimension: Dimension

    @property
    def filled(self) -> Counts:
        """This leaves out, on every axis, the cells of rows that have no value."""
        return self[(..., *(slice(filled_cells(axis)) for axis in axes_of(self.dimension)))]

    def filled_on(self, axis: int) -> Counts:
        """This leaves them out on one axis, which is counted from the end."""
        kept = slice(filled_cells(axes_of(self.dimension)[axis]))
        return self[(..., kept, *[slice(None)] * (-axis - 1))]

    @property
    def missing(self) -> Flags:
        """These flags mark the cells of rows that have no value, where nothing is crossed."""
        return np.arange(self.dimension.size) >= filled_cells(self.dimension)


def no_rows(dimension: Dimension) -> Counts:
    """Return the counts of one empty window."""
    return Counts.of(np.zeros((1, dimension.size)))


class Frame:
    """It reads counts when they are first asked for, and only through its cut."""

    def __init__(self, plan: Plan, reference: Reference, cut: Cut, warm_up: int = 0) -> None:
        """The first `warm_up` windows are there only for the sake of those that follow."""
        self.warm_up = warm_up
        self.plan, self.reference, self.times = plan, reference, cut.times
        self.cut = cut
        self.never = np.zeros(len(cut.times), dtype=bool)
        self._kinds = [kind for kind in plan.signals if cut.is_rolling or not kind.is_live_only]
        self._signals: dict[object, Any] = {}
        self._counts: dict[tuple[Group, str, Length], Cells] = {}
        if cut.is_rolling:
            cut.timeline.frames.add(self)

    @classmethod
    def at(cls, timeline: Timeline, times: Integers) -> "Frame":
        """This frame is what the exporter sees at these times."""
        return cls(
            timeline.plan, timeline.reference, Rolling(timeline, times, evidence_times(timeline, times))
        )

    @classmethod
    def along(cls, timeline: Timeline, ends: Integers, earlier_steps: int = 0) -> "Frame":
        """All windows of this frame end at these step ends and some before, even if labels are late."""
        step = timeline.plan.step
        times = np.arange(ends[0] - earlier_steps * step, ends[-1] + 1, step)
        return cls(timeline.plan, timeline.reference, Rolling(timeline, times), earlier_steps)

    def forget(self) -> None:
        """Free the large arrays now, since a frame and its signals refer to each other and linger."""
        self._signals.clear()
        self._counts.clear()
        self.cut.forget()

    def __getitem__(self, signal: Callable[["Frame"], Reader]) -> Reader:
        """Return what this signal makes of the frame."""
        if signal not in self._signals:
            narrower = self._of_one_version if getattr(signal, "is_of_one_version", False) else None
            self._signals[signal] = narrower[signal] if narrower else signal(self)
        found: Reader = self._signals[signal]
        return found

    @cached_property
    def _of_one_version(self) -> "Frame | None":
        cut = self.cut.of_one_version()
        return Frame(self.plan, self.reference, cut, self.warm_up) if cut else None

    def seal(self) -> None:
        """Let another thread use what has been read. Nothing more can be."""
        if self._of_one_version:
            self._of_one_version.seal()
        self.cut.seal()

    def every(self, role: type[Reader]) -> list[Reader]:
        """Return the signals that are on and of this class."""
        kinds: list[Any] = [kind for kind in self._kinds if issubclass(kind, role)]
        return [self[kind] for kind in kinds]

    def get(self, role: type[Reader]) -> Reader | None:
        """Return the first signal of this class, if any is on."""
        return next(iter(self.every(role)), None)

    @property
    def rolling(self) -> Rolling:
        assert isinstance(self.cut, Rolling)
        return self.cut

    @property
    def timeline(self) -> Timeline:
        return self.cut.timeline

    def at_step_ends(self, times: Integers | None = None) -> "Frame":
        """Return the frame of the step ends at or before the times, and of those that persistence needs."""
        if not self.cut.is_rolling:
            return self
        plan, timeline = self.plan, self.timeline
        ends = (self.times if times is None else times) // plan.step * plan.step
        earlier = plan.hold_steps + plan.thresholds.persist - 2
        return timeline.settled(("frame", ends[0], ends[-1]), lambda: Frame.along(timeline, ends, earlier))

    def from_the_end(self, at: int) -> int:
        """Return a window's index as a negative one, which holds in the frame `at_step_ends` too."""
        return at % len(self.times) - len(self.times)

    def current(self, group: Group, key: str, length: Length = "extended") -> Cells:
        if (group, key, length) not in self._counts:
            dimension = self.plan.layouts[group].named[key]
            self._counts[group, key, length] = Cells(self.cut.counts(group, key, length).sums, dimension)
        return self._counts[group, key, length]

    def before(self, stream: Stream, key: str) -> Cells:
        """Return the reference's counts of a dimension in the stream's detail.

        One window stands for all, unless there are seasons. An older profile may lack the dimension, and
        then has no rows of it.
        """
        layout = self.plan.layouts[stream.detail]
        held = self.reference.reviews if stream.is_feedback else self._expected
        counts = held.get(stream.prefix + key) or layout.shaped(key, no_rows(layout.named[key]))
        return Cells(counts.sums, layout.named[key])

    def sides(self, stream: Stream, key: str) -> tuple[Cells, Cells]:
        return self.before(stream, key), self.current(stream.detail, key)

    @cached_property
    def _expected(self) -> dict[str, Counts]:
        if len(self.reference.predictions["rows"].rows) == 1:
            return self.reference.predictions
        return self.timeline.seasonal_reference(self.cut.steps)

    @property
    def rows(self) -> Floats:
        return self.current(PREDICTIONS.detail, "rows").rows[:, 0]

    @property
    def has_enough_rows(self) -> Flags:
        return self.rows >= self.plan.thresholds.min_rows

    @property
    def has_enough_reviews(self) -> Flags:
        """This says whether both the reference and the window have the reviews for a comparison."""
        sides = self.before(LABELS, "agreement"), self.current(LABELS.totals, "agreement")
        before, now = (side.filled.rows.sum(axis=-1) for side in sides)
        enough: Flags = np.minimum(before, now) >= self.plan.thresholds.min_reviews
        return enough

    def interval(self, no_and_yes: Counts) -> Interval:
        return wilson(no_and_yes, self.plan.thresholds.confidence)

    @property
    def has_lasted(self) -> str:
        """This ends a sentence on how sure a finding is."""
        return ", and it has lasted." if self.cut.is_rolling and not self.plan.batch else "."
