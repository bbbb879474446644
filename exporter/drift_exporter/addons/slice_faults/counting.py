"""Columns are counted by the values of a slice, in windows that reach back for each value on its own."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from drift_exporter.addons.slice_faults.profile import Usual
from drift_exporter.config.settings import LONGEST_WINDOW_FACTOR
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.plan import Layout, Plan
from drift_exporter.monitor.windows import Windows
from drift_exporter.signals.columns.watched import Watched, watched_columns
from drift_exporter.sources.dimensions import Categories, Cross, Dimension, Everything, LogSize, Numbers
from drift_exporter.sources.requests import Tally
from drift_exporter.sources.tallies import within
from drift_exporter.stats.counts import CHANNELS, Counts, Integers
from drift_exporter.streams import PREDICTIONS

FEWEST_ROWS = 30
# A value with so many rows in its quietest window has enough in any, unless its traffic is lost.
_PLENTY = 2 * FEWEST_ROWS


def columns_by(plan: Plan, slice_name: str) -> list[Watched]:
    own = plan.slices[slice_name]
    return [column for column in watched_columns(plan) if column.is_measured and column.field != own]


def size_key(column: Watched) -> str:
    return f"size of {column.key}"


def dimensions_by(plan: Plan, slice_name: str) -> dict[str, Dimension]:
    """Return what is counted for each value of a slice."""
    found: dict[str, Dimension] = {"rows": Everything()}
    for column in columns_by(plan, slice_name):
        coarse = column.dimension(coarse=True)
        if isinstance(coarse, Numbers) and column.has_own_bins:
            coarse = replace(coarse, summed=True)
            if column.role == "input":
                found[size_key(column)] = Numbers(LogSize(column.field), (), summed=True)
        found[column.key] = coarse
    return found


def layout_by(plan: Plan, slice_name: str, values: tuple[str, ...]) -> Layout:
    """Return those dimensions, each crossed with these values."""
    by_value = Categories(plan.slices[slice_name], values)
    dimensions = dimensions_by(plan, slice_name)
    return Layout({key: Cross(dimension, by_value) for key, dimension in dimensions.items()})


def places_of(counted: Categories, values: Sequence[str]) -> Integers:
    """Return the place among the values of each cell of `counted`. The rest come after them."""
    places = [values.index(value) for value in counted.values]
    return np.array(places + [len(values)] * (counted.size - len(places)), dtype=np.int64)


def by_step(tally: Tally, steps: range, dimension: Cross, values: Sequence[str]) -> Counts:
    """Turn one crossed dimension's tally into [step, value, cell], with a last value for all the rest."""
    assert isinstance(dimension.inner, Categories)
    cell, inner = np.divmod(tally.cell, dimension.inner.size)
    shape = len(steps), len(values) + 1, dimension.outer.size
    place = tally.key - steps.start, places_of(dimension.inner, values)[inner], cell
    slots = np.ravel_multi_index(place, shape)
    sums = [np.bincount(slots, channel, np.prod(shape)) for channel in tally.sums]
    return Counts(np.reshape(sums, (CHANNELS, *shape)).astype(np.float64))


def running(counts: Counts) -> Counts:
    """Sum all that comes before each step, and then the whole."""
    sums = np.zeros((CHANNELS, counts.rows.shape[0] + 1, *counts.rows.shape[1:]))
    np.cumsum(counts.sums, axis=1, out=sums[:, 1:])
    return Counts(sums)


class ByValue:
    """A frame's predictions by the values of one slice."""

    def __init__(self, frame: Frame, slice_name: str, usual: Usual) -> None:
        self._frame = frame
        self._usual = usual
        self.field = frame.plan.slices[slice_name]
        self._slice_name = slice_name
        self._layout = layout_by(frame.plan, slice_name, usual.values)
        self._windows, self._recent = frame.cut.tallied(self._layout.dimensions)

    @cached_property
    def _thin(self) -> Integers:
        """The values whose windows may reach back. Only those are told apart in the older steps."""
        if not self._frame.cut.is_rolling:
            return np.zeros(0, dtype=np.int64)
        if not self._usual.traffic.size:
            return np.arange(len(self._usual.values))
        spans, least_rows, _ = self._usual.traffic
        return np.flatnonzero(~(least_rows >= _PLENTY * spans))

    @cached_property
    def _thin_layout(self) -> Layout:
        values = tuple(self._usual.values[index] for index in self._thin)
        return layout_by(self._frame.plan, self._slice_name, values)

    def _by_step(self, key: str, first_step: int) -> Counts:
        steps = self._windows.steps
        parts = [(self._layout, self._recent, steps)]
        if older := range(first_step, steps.start):
            tally = self._frame.timeline.tally(PREDICTIONS, self._thin_layout.dimensions, older)
            parts.insert(0, (self._thin_layout, tally, older))
        counted = []
        for layout, tally, its_steps in parts:
            dimension = layout.named[key]
            assert isinstance(dimension, Cross)
            counted.append(
                by_step(within(tally, layout.cells[key]), its_steps, dimension, self._usual.values)
            )
        return Counts(np.concatenate([counts.sums for counts in counted], axis=1))

    @cached_property
    def first(self) -> Integers:
        """The first step of each [window, value]. It goes back for enough rows, a window at a time."""
        windows = self._windows
        first = np.repeat(windows.first[:, None], len(self._usual.values), axis=1)
        for factor in range(1, LONGEST_WINDOW_FACTOR + 1) if len(self._thin) else ():
            furthest = np.minimum(windows.first, windows.stop - factor * self._frame.plan.steps_per_window)
            longest = Windows(furthest, windows.stop)
            rows = self._by_step("rows", longest.steps.start).rows[:, :, 0]
            steps = np.array(longest.steps)
            for index in self._thin:
                first[:, index] = windows.reaching(FEWEST_ROWS, rows[:, index], longest).first
            if (longest.holding(steps, steps) @ rows[:, self._thin] >= FEWEST_ROWS).all():
                break
        return first

    def own_and_others(self, key: str) -> tuple[Counts, Counts]:
        """Count [window, value, cell] of each value's own rows, and of all others in the same steps."""
        start = int(self.first.min())
        before = running(self._by_step(key, start))
        of_all = before.sum(-2)
        first = self.first - start
        stop = self._windows.stop[:, None] - start
        values = np.arange(len(self._usual.values))
        own = before[stop, values].sums - before[first, values].sums
        return Counts(own), Counts(of_all[stop].sums - of_all[first].sums - own)

    def mean_of(self, key: str, index: int, windows: Integers) -> list[float]:
        """Return one value's mean in some windows. A running sum is not exact enough for that."""
        start = int(self.first.min())
        counts = self._by_step(key, start)[:, index, :-2].sum(-1)
        means = []
        for at in windows:
            window = counts[self.first[at, index] - start : self._windows.stop[at] - start].sum(-1)
            means.append(float(window.total / window.weight))
        return means

    def counted(self, dimension: Dimension, index: int) -> Counts:
        """Count [window, cell] of one value's rows, in another pass."""
        value = self._usual.values[index]
        both = Cross(dimension, Categories(self.field, (value,)))
        windows = Windows(self.first[:, index], self._windows.stop)
        if self._frame.cut.is_rolling:
            tally = self._frame.timeline.tally(PREDICTIONS, (both,), windows.steps)
        else:
            _, tally = self._frame.cut.tallied([both])
        start = windows.steps.start
        before = running(by_step(tally, windows.steps, both, [value]))[:, 0]
        return Counts(before[windows.stop - start].sums - before[windows.first - start].sums)
