"""The reference period, the window and the rows that it needs are chosen to suit the traffic."""

from dataclasses import dataclass
from itertools import pairwise
from statistics import median

import numpy as np

from drift_exporter.config.thresholds import Thresholds
from drift_exporter.config.values import format_duration, format_instant
from drift_exporter.errors import InputError
from drift_exporter.monitor.wording.formats import counted
from drift_exporter.sources.dimensions import Everything
from drift_exporter.sources.requests import Rows, Source, Steps

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86400, 604800
FEWEST_ROWS = 20
"""With fewer on either side, not even a gross change is beyond chance."""

# How far back to count, and the rows that make it unnecessary to go further.
_LOOKBACKS = (
    (2 * WEEK, 500_000), (5 * WEEK, 5000), (15 * WEEK, 5000), (60 * WEEK, 1000), (208 * WEEK, 500),
    (1040 * WEEK, 0),
)  # fmt: skip
_FEWEST_DAYS = 4
_WINDOWS = DAY, WEEK, 4 * WEEK, 13 * WEEK, 26 * WEEK, 52 * WEEK, 104 * WEEK, 208 * WEEK
_MIN_ROWS = Thresholds().min_rows
_ROWS_PER_THIN_WINDOW = 50
_SHORTEST_HISTORY = 10 * MINUTE
_SPANS = 12
_STRAY_SHARE = 0.02


@dataclass(frozen=True)
class Periods:
    start: int
    end: int
    window: int
    min_rows: int
    newest: float
    counts: dict[int, int]
    """Each recent hour that has rows has their number. In a short history, each minute has."""

    @property
    def reference_rows(self) -> int:
        return _between(self.counts, self.start, self.end)

    @property
    def window_rows(self) -> int:
        return round(self.reference_rows * self.window / (self.end - self.start))

    @property
    def settings(self) -> dict[str, object]:
        """These are the keys of a monitor, without those whose default will do."""
        start, end = (format_instant(at).removesuffix("T00:00:00Z") for at in (self.start, self.end))
        keys: dict[str, object] = {
            "reference": {"start": start, "end": end},
            "window": format_duration(self.window),
        }
        if self.window > WEEK:
            keys["step"] = format_duration(DAY if self.window <= 13 * WEEK else WEEK)
        return keys | ({"thresholds": {"min_rows": self.min_rows}} if self.min_rows < _MIN_ROWS else {})

    def spans(self, rows: int) -> list[tuple[int, int]]:
        """These hold about so many rows, from all over the recent time and up to the newest."""
        busy, share = sorted(self.counts), min(1, rows / sum(self.counts.values()))
        parts = np.array_split(busy, max(1, min(_SPANS, int(share * len(busy)))))
        return [(int(part[-max(1, int(share * len(part)))]), int(part[-1]) + HOUR) for part in parts]


def propose_periods(source: Source, now: int) -> Periods:
    """The reference is recent, but ends before the newest rows so that there is something to compare."""
    source.inspect([])
    newest = source.newest("predictions", now)
    if newest is None:
        raise InputError("no prediction has a time in the past, so there is nothing to take a reference from")
    end = int(newest) + 1
    for lookback, enough in _LOOKBACKS:
        since = max(0, end // DAY * DAY - lookback)
        counts = _without_strays(_count(source, since, end, HOUR))
        is_enough = sum(counts.values()) >= enough and len({at // DAY for at in counts}) >= _FEWEST_DAYS
        if is_enough or source.newest("predictions", since) is None:
            break
    span = min(end, max(counts) + HOUR) - min(counts)
    unit = DAY if span >= 3 * DAY or _gap(counts, HOUR) >= DAY else HOUR if span >= 4 * HOUR else MINUTE
    if unit == MINUTE:
        counts = _count(source, min(counts), min(end, max(counts) + HOUR), MINUTE)
    _require_history(counts)
    start, stop = _reference(sorted({at // unit * unit for at in counts}), unit)
    window, min_rows = _window(counts, unit, stop - start)
    stop = _leaving(min_rows, counts, start, stop, WEEK if stop - start > 4 * WEEK else unit)
    fewest = min(_between(counts, start, stop), _between(counts, stop, end))
    if fewest < FEWEST_ROWS:
        raise InputError(
            f"the predictions cannot be divided by time into a reference and a window of {FEWEST_ROWS} rows "
            "each, since nearly all have the same time; run init again when there are more"
        )
    return Periods(start, stop, window, max(FEWEST_ROWS, min(min_rows, fewest // 10 * 10)), newest, counts)


def _count(source: Source, start: int, end: int, step: int) -> dict[int, int]:
    tally = source.count(Rows("predictions", start, end, end), [Everything()], Steps(step))
    keys, positions = np.unique(tally.key, return_inverse=True)
    rows = np.bincount(positions, tally.sums[0])
    return {int(key) * step: int(count) for key, count in zip(keys, rows, strict=True)}


def _between(counts: dict[int, int], start: int, end: int) -> int:
    return sum(count for at, count in counts.items() if start <= at < end)


def _gap(counts: dict[int, int], unit: int) -> float:
    """This is the usual time from one busy hour or day to the next."""
    busy = sorted({at // unit * unit for at in counts})
    return median([later - earlier for earlier, later in pairwise(busy)] or [unit])


def _without_strays(counts: dict[int, int]) -> dict[int, int]:
    """Drop the rows that lie far from the rest, as from a trial or a backfill, if they are few."""
    times = list(counts)
    before = np.cumsum(list(counts.values()))
    few = min(FEWEST_ROWS, _STRAY_SHARE * before[-1])
    long_pause = max(WEEK, 10 * _gap(counts, HOUR))
    first = 0
    stop = len(times)
    for at in range(1, len(times)):
        pause = times[at] - times[at - 1]
        earlier = before[at - 1]
        later = before[-1] - earlier
        # Whatever their number, rows belong to another era if the pause outlasts a greater number after it.
        is_another_era = pause > times[-1] - times[at] and earlier < later
        if pause > long_pause and (earlier <= few or is_another_era):
            first = at
        elif pause > long_pause and later <= few:
            stop = min(stop, at)
    return {at: counts[at] for at in times[first:stop]}


def _require_history(counts: dict[int, int]) -> None:
    if (rows := sum(counts.values())) < 2 * FEWEST_ROWS:
        raise InputError(
            f"there are too few predictions to measure drift: {counted(rows, 'row')}, where a reference and "
            f"a window need {FEWEST_ROWS} each; run init again when there are more"
        )
    if max(counts) - min(counts) < _SHORTEST_HISTORY:
        raise InputError(
            f"all predictions are dated within minutes of {format_instant(min(counts))}, as after one load "
            "or run, so none could be held against earlier ones. Name another time with --time, run init "
            "again after the next run, or use `drift-exporter compare` on two files"
        )


def _reference(busy: list[int], unit: int) -> tuple[int, int]:
    """It takes whole weeks before the last, so that weekdays weigh alike, or a short history's first half."""
    start, span = busy[0], busy[-1] - busy[0]
    if span >= 2 * WEEK:
        return start, start + (span // WEEK - 1) * WEEK
    if span > WEEK:
        return start, start + WEEK
    return start, start + max(1, (span // unit + 1) // 2) * unit


def _leaving(rows: int, counts: dict[int, int], start: int, stop: int, unit: int) -> int:
    """The reference ends early enough for so many rows to follow it, or else half of all."""
    total = sum(counts.values())

    def fewest(end: int) -> int:
        before = _between(counts, start, end)
        return min(rows, before, total - before)

    if fewest(stop) == rows:
        return stop
    ends = {start + ((at - start) // unit + 1) * unit for at in counts}
    return max(ends, key=lambda end: (fewest(end), -abs(end - stop)))


def _window(counts: dict[int, int], unit: int, reference: int) -> tuple[int, int]:
    """The result is the window and its `min_rows`."""
    # Never under a day, where the daily cycle would look like drift, nor far under the time between batches.
    gap = _gap(counts, unit)
    history = max(counts) // unit * unit - min(counts) // unit * unit + gap
    if unit < DAY:
        windows = [max(one for one in (MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, DAY) if one <= reference)]
    else:
        long_enough = [one for one in _WINDOWS if one >= 0.9 * gap] or [_WINDOWS[-1]]
        windows = [one for one in long_enough if 2 * one <= history] or long_enough[:1]
    rows = {one: sum(counts.values()) * min(1, one / history) for one in windows}
    # A window extends by itself to reach min_rows, so about half of that is enough.
    for window in windows:
        if 2 * rows[window] >= _MIN_ROWS and window <= max(4 * WEEK, windows[0]):
            return window, _MIN_ROWS
    window = next((one for one in windows if rows[one] >= _ROWS_PER_THIN_WINDOW), windows[-1])
    return window, max(FEWEST_ROWS, int(0.9 * rows[window]) // 10 * 10)
