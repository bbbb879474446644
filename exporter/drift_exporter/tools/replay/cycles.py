"""Held against itself, a reference period shows the cycles that its window cuts across."""

import numpy as np

from drift_exporter.config.values import SECONDS_IN
from drift_exporter.monitor.chunks import chunks
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.signals.columns.signal import Columns
from drift_exporter.signals.columns.watched import watched_columns
from drift_exporter.stats.counts import Floats

CYCLES = {"daily": int(SECONDS_IN["d"]), "weekly": int(SECONDS_IN["w"])}
_MOST_REPEATS = 3
_MOST_STEPS = 2500
_LEAST_LIKENESS = 0.5


def find_cycles(timeline: Timeline) -> dict[str, list[str]]:
    """Each cycle's name maps to the columns that drift at the same points of it each time.

    The last weeks of the reference period are read again by step. A cycle must fit in them twice.
    """
    plan, window = timeline.plan, timeline.plan.settings.window
    start, end = plan.settings.reference.period or (0, 0)
    end = min(end, timeline.now)
    span = min(end - start, _MOST_REPEATS * CYCLES["weekly"], _MOST_STEPS * plan.step)
    cut = {name: length for name, length in CYCLES.items() if window % length and 2 * length <= span}
    found, binned = dict[str, list[str]](), [column for column in watched_columns(plan) if column.bins]
    if span < 2 * window or not (binned and cut):
        return found
    drifts, moves = [], []
    for ends in chunks(timeline, end - span + window, end):
        columns = Frame.along(timeline, ends)[Columns].by_bins
        drifts.append(
            [
                (one.psi >= one.column.stated.psi_small) & (one.p_value < one.column.stated.p_value)
                for one in columns
            ]
        )
        moves.append([np.nan_to_num(one.coarse[1].shares - one.coarse[0].shares) for one in columns])

    for index, column in enumerate(binned):
        drifted, moved = (
            any(part[index].any() for part in drifts),
            np.concatenate([part[index] for part in moves]),
        )
        lags = {name: round(length / plan.step) for name, length in cut.items()} if drifted else {}
        if cycle := next((name for name, lag in lags.items() if _repeats(moved, lag)), None):
            found.setdefault(cycle, []).append(column.name)
    return found


def _repeats(moved: Floats, lag: int) -> bool:
    """In a cycle, [step, bin] is like itself a cycle later and unlike itself in between. A trend is not."""
    if not 3 <= lag < len(moved):
        return False
    moved = moved - moved.mean(axis=0)
    between = min(_likeness(moved, lag // 2), _likeness(moved, lag // 3))
    return _likeness(moved, lag) - max(between, 0) >= _LEAST_LIKENESS


def _likeness(moved: Floats, lag: int) -> float:
    before, after = moved[:-lag], moved[lag:]
    return float(2 * (before * after).sum() / ((before**2 + after**2).sum() or np.inf))
