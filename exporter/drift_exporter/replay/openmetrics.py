"""This module writes history in the OpenMetrics format, which `promtool tsdb create-blocks-from` reads."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import IO

import numpy as np

from drift_exporter.replay.playback import Stretch
from drift_exporter.serve.exposition import CATALOG, header, series_name

_BYTES_PER_VALUE = 8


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
            for series in stretch.series:
                key = series.metric, series_name(monitor, series.metric, series.labels, self._target)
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
                out.write(header(metric).encode())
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
