"""A backfill is what the exporter would have published at each step end of a past period.

It is written in the OpenMetrics format, which `promtool tsdb create-blocks-from` reads.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat
from typing import IO

import numpy as np

from drift_exporter.config.values import format_duration, format_instant
from drift_exporter.errors import InputError
from drift_exporter.monitor.chunks import chunks, step_ends
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.judge import judge
from drift_exporter.monitor.monitor import Monitor
from drift_exporter.monitor.series import series_of, series_of_long_ago
from drift_exporter.monitor.signal import Series
from drift_exporter.serve import routing
from drift_exporter.serve.exposition import header, health_series, series_name
from drift_exporter.serve.state import State
from drift_exporter.stats.counts import Integers
from drift_exporter.tools.catalog import CATALOG

MOST_STEPS = 1_000_000
_BYTES_PER_VALUE = 8


@dataclass(frozen=True)
class Stretch:
    times: Integers
    series: list[Series]
    routed: Sequence[tuple[Series, routing.Labels]] = ()
    """The routing series, each with the labels that the config adds to it."""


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


def play(
    monitor: Monitor,
    start: int,
    end: int,
    metrics: Collection[str] | None = None,
    external_url: str | None = None,
) -> Iterator[Stretch]:
    """All of it is compared with the reference as it stood at `end`."""
    state = State(monitor.name, settings=monitor.settings, external_url=external_url)
    for timeline, first, last in monitor.timelines(start, end):
        for times in chunks(timeline, first, last):
            frame = Frame.at(timeline, times)
            findings = judge(frame)
            every = [*_health(monitor.name, times), *series_of(frame, findings, metrics)]
            every += series_of_long_ago(frame, wanted=metrics)
            wanted = [series for series in every if metrics is None or series.metric in metrics]
            yield Stretch(times, wanted, list(routing.of_replay(state, findings)))


def _health(name: str, times: Integers) -> Iterator[Series]:
    """The exporter is taken to have refreshed at each of these times."""
    for series in health_series(State(name), stale=False):
        is_clock = series.metric == "drift_last_success_timestamp_seconds"
        yield series._replace(values=times.astype(np.float64)) if is_clock else series


@dataclass
class _Played:
    """A monitor's stretches wait in the spool. Each is [series, time], of the series seen until then."""

    offsets: Sequence[int]
    end: int
    rows: dict[tuple[str, str], int] = field(default_factory=dict)
    stretches: list[tuple[int, int, list[int]]] = field(default_factory=list)
    """Each has its place in the spool, its number of series, and its times."""


class Backfill:
    """The format wants each series whole, and a replay gives each time whole, so values wait in a file."""

    def __init__(self, spool: IO[bytes], target: Mapping[str, str]) -> None:
        self._spool, self._target = spool, tuple(target.items())
        self._families: dict[str, list[tuple[_Played, str, int]]] = defaultdict(list)
        """Each metric's series have a monitor, a name and a row."""

    def add(self, monitor: str, stretches: Iterable[Stretch], offsets: Sequence[int], end: int) -> None:
        """Each step end's values are repeated at these `offsets` in seconds, up to `end`."""
        played = _Played(offsets, end)
        for stretch in stretches:
            found = {}
            for series, more in chain(zip(stretch.series, repeat(())), stretch.routed):
                key = (
                    series.metric,
                    series_name(
                        monitor, series.metric, CATALOG[series.metric], series.labels, self._target + more
                    ),
                )
                found[played.rows.setdefault(key, len(played.rows))] = series.values
            table = np.full((len(played.rows), len(stretch.times)), np.nan)
            for row, values in found.items():
                table[row] = values
            played.stretches.append((self._spool.tell(), len(table), stretch.times.tolist()))
            self._spool.write(table.tobytes())
        for (metric, name), row in played.rows.items():
            self._families[metric].append((played, name, row))

    def write(self, out: IO[bytes]) -> None:
        for metric in CATALOG:
            if metric in self._families:
                out.write(header(metric, CATALOG[metric]).encode())
                for played, name, row in self._families[metric]:
                    self._write_series(out, played, name, row)
        out.write(b"# EOF\n")

    def _write_series(self, out: IO[bytes], played: _Played, name: str, row: int) -> None:
        for place, rows, times in played.stretches:
            if row < rows:
                size = len(times) * _BYTES_PER_VALUE
                self._spool.seek(place + row * size)
                values = np.frombuffer(self._spool.read(size)).tolist()
                lines = [
                    f"{start}{time + offset}\n"
                    for time, value in zip(times, values, strict=True)
                    if math.isfinite(value)
                    for start in [f"{name} {value!r} "]
                    for offset in played.offsets
                    if time + offset <= played.end
                ]
                out.write("".join(lines).encode())


def offsets_within(step: int, every: int) -> list[int]:
    """The offsets are even, and as few as leave at most `every` seconds between samples."""
    samples = -(-step // every)
    return [index * step // samples for index in range(samples)]
