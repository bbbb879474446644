"""A long period's step ends are taken a bounded run at a time."""

from collections.abc import Iterator

import numpy as np

from drift_exporter.monitor.timeline import Timeline
from drift_exporter.stats.counts import Integers

CELLS_AT_ONCE = 3_000_000
# Windows are summed by a product of matrices, whose cost grows with the square of a run's length.
MOST_STEPS_AT_ONCE = 720


def step_ends(start: int, end: int, step: int) -> range:
    """Both `start` and `end` are included."""
    return range(-(-start // step) * step, end + 1, step)


def chunks(timeline: Timeline, start: int, end: int, most_cells: int = CELLS_AT_ONCE) -> Iterator[Integers]:
    """A chunk is a run of consecutive step ends. The counts that it had no use for are dropped after it."""
    plan, ends = timeline.plan, step_ends(start, end, timeline.plan.step)
    size = min(MOST_STEPS_AT_ONCE, max(plan.steps_per_window, most_cells // plan.cells_per_window))
    for low in range(0, len(ends), size):
        for each in timeline.with_narrower:
            each.frames.clear()
        yield np.array(ends[low : low + size], dtype=np.int64)
        for each in timeline.with_narrower:
            for frame in list(each.frames):
                frame.forget()
            each.forget_joined()
            each.cache.sweep()
