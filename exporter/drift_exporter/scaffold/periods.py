"""The reference period and the window are chosen to suit the traffic."""

from dataclasses import dataclass
from itertools import pairwise
from statistics import median

import numpy as np

from drift_exporter.errors import InputError
from drift_exporter.sources.dimensions import Everything
from drift_exporter.sources.requests import Rows, Source, Steps

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86400, 604800
# How far back to count, and the rows that make it unnecessary to go further.
_LOOKBACKS = ((2 * WEEK, 500_000), (5 * WEEK, 5000), (15 * WEEK, 5000), (60 * WEEK, 0))
# A window extends by itself to reach min_rows, so about half of that is enough.
_ROWS_PER_WINDOW = 250


@dataclass(frozen=True)
class Periods:
    start: int
    end: int
    reference_rows: int
    window: int
    window_rows: int
    newest: float


def propose_periods(source: Source, now: int) -> Periods:
    """The reference is recent, but ends before the newest rows so that there is something to compare."""
    source.inspect([])
    newest = source.newest("predictions", now)
    if newest is None:
        raise InputError("no prediction has a time in the past, so there is nothing to take a reference from")
    end = int(newest) + 1
    for lookback, enough in _LOOKBACKS:
        counts = _count(source, end // DAY * DAY - lookback, end, HOUR)
        if sum(counts.values()) >= enough:
            break
    unit = DAY if end - min(counts) >= 3 * DAY else HOUR if end - min(counts) >= 4 * HOUR else MINUTE
    if unit == MINUTE:
        counts = _count(source, min(counts), end, MINUTE)
    start, stop = _reference(sorted({at // unit * unit for at in counts}), unit)
    rows = sum(count for at, count in counts.items() if start <= at < stop)
    window = _window([at for at in counts if start <= at < stop], stop - start, rows, unit)
    return Periods(start, stop, rows, window, round(rows * window / (stop - start)), newest)


def _count(source: Source, start: int, end: int, step: int) -> dict[int, int]:
    tally = source.count(Rows("predictions", max(0, start), end, end), [Everything()], Steps(step))
    keys, positions = np.unique(tally.key, return_inverse=True)
    rows = np.bincount(positions, tally.sums[0])
    return {int(key) * step: int(count) for key, count in zip(keys, rows, strict=True)}


def _reference(busy: list[int], unit: int) -> tuple[int, int]:
    """It takes whole weeks before the last, so that weekdays weigh alike, or a short history's first half."""
    start, span = busy[0], busy[-1] - busy[0]
    if span >= 2 * WEEK:
        return start, start + (span // WEEK - 1) * WEEK
    if span > WEEK:
        return start, start + WEEK
    return start, start + max(1, (span // unit + 1) // 2) * unit


def _window(busy: list[int], length: int, rows: int, unit: int) -> int:
    if unit < DAY:
        return max(window for window in (MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, DAY) if window <= length)
    # Never under a day, where the daily cycle would look like drift, nor under the time between batches.
    days = sorted({at // DAY * DAY for at in busy})
    gap = median(later - earlier for earlier, later in pairwise(days)) if len(days) > 1 else length
    fitting = (w for w in (DAY, WEEK) if w >= gap and rows * w / length >= _ROWS_PER_WINDOW)
    return next(fitting, 4 * WEEK if length >= 4 * WEEK else WEEK if length >= WEEK else DAY)
