"""One look tells roughly how late rows and labels land, and which settings suit that."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.config.values import format_duration, format_instant
from drift_exporter.monitor.evidence import labelled_until
from drift_exporter.monitor.reference.learning import count_rows
from drift_exporter.monitor.timeline import Timeline, rows_of
from drift_exporter.signals.silence import measure_silence
from drift_exporter.sources.requests import Rows, Source, Steps
from drift_exporter.streams import LABELS, PREDICTIONS, Stream
from drift_exporter.tools.init.periods import DAY, HOUR, WEEK, Periods

_LOADS = {HOUR: "hourly", DAY: "daily", WEEK: "weekly"}
_MARGIN = 1.5
# With this many rows due, a silence is chance once in 20,000 looks.
_FEWEST_DUE = 10


class Proposal(NamedTuple):
    expect_every: int
    reason: str


def propose_patience(
    settings: MonitorSettings, source: Source, now: int, timeline: Callable[[], Timeline]
) -> dict[Stream, Proposal | None]:
    """Each stream that is late gets an `expect_every`. Only labels without a time need the timeline."""
    loaded, labels = _for_loads(source, PREDICTIONS, now), None
    if settings.labels_are_untimed:
        read, times = timeline(), np.array([now])
        age = now - labelled_until(read, times)[0]
        if age > (0 if loaded else measure_silence(read, LABELS, times).expect_every):
            reason = f"the newest labelled predictions are about {format_duration(_rounded(age))} old"
            # They may come in daily loads, of which one has just run.
            labels = Proposal(_rounded(max(_MARGIN * age, age + _MARGIN * DAY), math.ceil), reason)
    elif settings.labels and settings.labels.time:
        labels = _for_loads(source, LABELS, now)
    found: dict[Stream, Proposal | None] = {PREDICTIONS: loaded, LABELS: labels}
    dated = (stream for stream, rows in settings.other_feedback.items() if rows.time)
    return found | {stream: _for_loads(source, stream, now) for stream in dated}


def _for_loads(source: Source, stream: Stream, now: int) -> Proposal | None:
    """A table may lack its latest rows, where the same hours a week or a day before have some.

    An outage looks the same, and a table that has just been loaded looks live.
    """
    source, kind = rows_of(source, stream)
    newest = source.newest(kind, now)
    if newest is None or now - newest > _MARGIN * WEEK:
        return None
    since = int(newest) + 1
    for cycle in (WEEK, DAY):
        back = -(-(now - since) // cycle) * cycle
        if source.newest(kind, since - back) is not None:
            break
    usual = Rows(kind, since - back, now - back, now)
    if count_rows(source, usual) < _FEWEST_DUE:
        return None
    waited = now - back - source.activity(usual, None).first[0]
    # Rows that stop at midnight are a day's load, however lately it ran.
    if count_rows(source, replace(usual, end=-(-usual.start // DAY) * DAY)) < _FEWEST_DUE:
        waited = max(waited, DAY)
    every = next(period for period in _LOADS if waited <= _MARGIN * period)
    past = source.activity(Rows(kind, since - 2 * WEEK, since, now), Steps(HOUR))
    longest_gap = np.max(past.first[1:] - past.last[:-1], initial=0)
    rows = stream.path[0]
    reason = f"the newest row is from {format_instant(newest)}, as if {rows} were loaded {_LOADS[every]}"
    patience = max(_MARGIN * every + longest_gap, _MARGIN * longest_gap)
    return Proposal(_rounded(patience, math.ceil), reason)


def for_rare_rows(periods: Periods, now: int) -> Proposal | None:
    """Rows that come a day or more apart may pause, or lag, for longer than the reference shows."""
    busy = np.array(list(periods.counts))
    longest, age = np.diff(busy).max(), now - periods.newest
    learned = np.diff(busy[busy < periods.end]).max(initial=0)
    if longest < DAY - HOUR:
        return None
    if longest < age <= max(_MARGIN * WEEK, 2 * longest):
        reason = f"the newest row is about {format_duration(_rounded(age))} old"
        return Proposal(_rounded(_MARGIN * age + longest, math.ceil), reason)
    if longest > _MARGIN * learned:
        reason = f"rows have come as much as {format_duration(_rounded(longest))} apart"
        return Proposal(_rounded(_MARGIN * longest, math.ceil), reason)
    return None


def guess_horizon(source: Source, now: int) -> int | None:
    """It is the usual time from an id's first prediction to its first label. Retention may shorten it."""
    delay = source.recurrence(0, now).first_delay
    return None if delay is None else _rounded(delay)


def _rounded(seconds: float, to_whole: Callable[[float], int] = round) -> int:
    unit = DAY if seconds > 3 * DAY else HOUR
    return to_whole(seconds / unit) * unit
