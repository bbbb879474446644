"""A value of a slice has lost its traffic when it has far less, beside the others, than it ever had."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from drift_exporter.addons.slice_faults.columns import SliceFault
from drift_exporter.addons.slice_faults.counting import FEWEST_ROWS, by_step, running
from drift_exporter.addons.slice_faults.profile import Usual
from drift_exporter.config.settings import LONGEST_WINDOW_FACTOR
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.windows import Windows
from drift_exporter.monitor.wording import formats
from drift_exporter.sources.dimensions import Categories, Cross, Everything
from drift_exporter.sources.requests import Tally
from drift_exporter.stats.counts import Flags, Floats, Integers, ratio
from drift_exporter.streams import PREDICTIONS

_TIMES_FEWER = 3
# Rows that are lacking count only where even the lowest level would have given this many.
FEWEST_EXPECTED = 10


def rows_by_value(plan: Plan, slice_name: str, values: tuple[str, ...]) -> Cross:
    return Cross(Everything(), Categories(plan.slices[slice_name], values))


def _own_and_others(before: Floats, first: Integers, stop: Integers) -> tuple[Floats, Floats]:
    """Return rows as [window, value], from running sums whose last value is the rest.

    The others are the other watched values, so that a column which is renamed throughout accuses none.
    """
    values = np.arange(before.shape[1] - 1)
    of_all = (before[:, :-1] if len(values) > 1 else before).sum(axis=-1)
    own = before[stop, values] - before[first, values]
    return own, of_all[stop] - of_all[first] - own


def lowest_traffic(
    plan: Plan, tally: Tally, steps: range, dimension: Cross, values: tuple[str, ...]
) -> Floats:
    """Return `Usual.traffic`. A value's span is as many whole windows as usually hold enough of its rows."""
    before = running(by_step(tally, steps, dimension, values)).rows[..., 0]
    per_window = before[-1, :-1] * plan.steps_per_window / len(steps)
    spans = np.minimum(np.ceil(FEWEST_ROWS / per_window), LONGEST_WINDOW_FACTOR).astype(np.int64)
    stop = np.arange(len(steps) + 1)[:, None]
    first = stop - spans * plan.steps_per_window
    own, others = _own_and_others(before, np.maximum(first, 0), stop)
    # A span in which all was quiet, as between a job's runs, says nothing of one value.
    is_telling = (first >= 0) & (others >= FEWEST_ROWS)
    least = [np.where(is_telling, level, np.inf).min(axis=0) for level in (own, ratio(own, others))]
    known = np.where(is_telling.any(axis=0), least, 0)
    return np.array([spans, known[0], [float(f"{level:.3g}") for level in known[1]]])


def can_be_missed(usual: Usual) -> Flags:
    """Return which values always had enough rows for their lack to show."""
    return np.asarray(usual.traffic[1] >= FEWEST_EXPECTED)


def lost_traffic(frame: Frame, slice_name: str, usual: Usual) -> Iterator[SliceFault]:
    if not usual.traffic.size:
        return
    plan = frame.plan
    spans, least_rows, least_ratio = usual.traffic
    dimension = rows_by_value(plan, slice_name, usual.values)
    windows, tally = frame.cut.tallied([dimension])
    first = np.repeat(windows.first[:, None], len(usual.values), axis=1)
    if frame.cut.is_rolling:
        reach = np.where(least_rows > 0, spans, 1).astype(np.int64) * plan.steps_per_window
        first = np.minimum(first, windows.stop[:, None] - reach)
        windows = Windows(first.min(axis=1), windows.stop)
        tally = frame.timeline.tally(PREDICTIONS, (dimension,), windows.steps)
        is_long_enough = True
    else:
        steps = frame.cut.steps
        is_long_enough = plan.batch is not None or (steps.stop - steps.first + 1)[:, None] >= (
            spans * plan.steps_per_window
        )
    start = windows.steps.start
    before = running(by_step(tally, windows.steps, dimension, usual.values)).rows[..., 0]
    own, others = _own_and_others(before, first - start, windows.stop[:, None] - start)
    expected = least_ratio * others
    # A surge elsewhere lowers the ratio too, so the rows themselves must be under half of their fewest.
    is_lost = (expected >= FEWEST_EXPECTED) & (_TIMES_FEWER * own < expected) & (2 * own < least_rows)
    is_lost &= is_long_enough

    def change(index: int, at: int) -> str:
        return (
            f"has {formats.counted(own[at, index], 'row')}, where its quietest time in the reference "
            f"would give {expected[at, index]:,.0f} beside the others' {others[at, index]:,.0f}"
        )

    for index in np.flatnonzero(is_lost.any(axis=0)).tolist():
        yield SliceFault(
            index, slice_name, "lost traffic", is_lost[:, index], own[:, index], partial(change, index)
        )
