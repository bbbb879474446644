"""Playback gives what the exporter would have published at each step end of a past period."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from drift_exporter.config.values import format_duration, format_instant
from drift_exporter.errors import InputError
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.judge import judge
from drift_exporter.monitor.monitor import Monitor
from drift_exporter.monitor.series import series_of
from drift_exporter.monitor.signal import Series
from drift_exporter.replay.chunks import chunks, step_ends
from drift_exporter.serve.exposition import health_series
from drift_exporter.serve.state import State
from drift_exporter.stats.counts import Integers

MOST_STEPS = 1_000_000


@dataclass(frozen=True)
class Stretch:
    times: Integers
    series: list[Series]


def check_period(monitors: Collection[Monitor], start: int, end: int, now: int) -> None:
    if end <= start:
        raise InputError("--end must be after --start")
    if end > now:
        raise InputError(f"--end is yet to come; it is now {format_instant(now)}")
    for monitor in monitors:
        step = monitor.settings.step_seconds
        steps, whose = len(step_ends(start, end, step)), f"{monitor.name}'s steps of {format_duration(step)}"
        if not steps:
            raise InputError(f"none of {whose} ends in this period")
        if steps > MOST_STEPS:
            raise InputError(f"the period holds {steps:,} of {whose}, and the most is {MOST_STEPS:,}")


def play(monitor: Monitor, start: int, end: int, metrics: Collection[str] | None = None) -> Iterator[Stretch]:
    """All of it is compared with the reference as it stood at `end`."""
    timeline = monitor.timeline_at(end)
    for times in chunks(timeline, start, end):
        frame = Frame.at(timeline, times)
        every = [*_health(monitor.name, times), *series_of(frame, judge(frame))]
        yield Stretch(times, [series for series in every if metrics is None or series.metric in metrics])


def _health(name: str, times: Integers) -> Iterator[Series]:
    """The exporter is taken to have refreshed at each of these times."""
    for series in health_series(State(name), stale=False):
        is_clock = series.metric == "drift_last_success_timestamp_seconds"
        yield series._replace(values=times.astype(np.float64)) if is_clock else series
