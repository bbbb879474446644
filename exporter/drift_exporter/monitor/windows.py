"""A window is a run of steps, over which tallies are summed."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from drift_exporter.sources.requests import Tally
from drift_exporter.sources.tallies import changes, compact, is_unweighted, select
from drift_exporter.stats.counts import CHANNELS, ROWS_AND_TOTAL, Counts, Flags, Floats, Integers

_BLOCK_CELLS = 500_000
MOST_NAMES = 500
VALUES_PER_KEY = 200


@dataclass(frozen=True)
class Windows:
    """Window i is the steps from `first[i]` up to, and without, `stop[i]`."""

    first: Integers
    stop: Integers

    @classmethod
    def ending(cls, times: Integers, seconds: int, step: int) -> "Windows":
        return cls((times - seconds) // step, -(-times // step))

    @classmethod
    def each_of(cls, keys: Integers) -> "Windows":
        return cls(keys, keys + 1)

    @property
    def steps(self) -> range:
        return range(int(self.first.min()), int(self.stop.max()))

    def holding(self, key: Integers, origin: Integers) -> Flags:
        """The flags are [window, entry]. A cancellation belongs to the windows that hold its review."""
        return (key < self.stop[:, None]) & (origin >= self.first[:, None])

    def reaching(self, enough: int, rows: Floats, longest: "Windows") -> "Windows":
        """Windows reach back until they hold `enough`, given the `rows` in each of `longest.steps`."""
        base = longest.steps.start
        before = np.concatenate([[0], np.cumsum(np.maximum(rows, 0))])
        latest = np.searchsorted(before, before[self.stop - base] - enough, side="right") - 1 + base
        return Windows(np.clip(latest, longest.first, self.first), self.stop)


class Run(NamedTuple):
    """One run of a batch job."""

    first: int
    last: int
    """These are its first step and its last."""
    name: str
    weight: float


ONE_WINDOW = Windows.each_of(np.zeros(1, dtype=np.int64))
"""This window holds all rows that were counted without a key."""


def sum_over(windows: Windows, tally: Tally, width: int) -> Counts:
    """A compact tally gives [window, cell]. A running sum would be quicker, but outliers would poison it."""
    summed = Counts(np.zeros((CHANNELS, len(windows.first), width)))
    has_no_weights = is_unweighted(tally)
    channels = ROWS_AND_TOTAL if has_no_weights else slice(None)
    _add_to(summed.sums[channels], windows, tally, tally.sums[channels])
    if has_no_weights:
        summed.weight[...] = summed.squares[...] = summed.rows
    has_cancellations = (tally.sums[0] <= 0).any()
    if has_cancellations:
        np.copyto(summed.sums, 0, where=summed.rows <= 0)  # Cancelled weights leave rounding dust.
    return summed


def _add_to(summed: Floats, windows: Windows, tally: Tally, sums: Floats) -> None:
    """Add some channels of the tally's `sums` to [channel, window, cell], a block of steps at a time."""
    channels, _, width = summed.shape
    starts = np.flatnonzero(changes(tally.key, tally.origin))
    bounds = np.append(starts, len(tally.key))
    block = max(1, _BLOCK_CELLS // max(channels * width, len(windows.first)))
    for low in range(0, len(starts), block):
        heads = starts[low : low + block]
        inside = windows.holding(tally.key[heads], tally.origin[heads])
        # In a long replay, few of the windows hold any of this block.
        touched = np.flatnonzero(inside.any(axis=1))
        if not len(touched):
            continue
        ends = bounds[low + 1 : low + 1 + len(heads)]
        entries = slice(heads[0], ends[-1])
        places = np.repeat(np.arange(len(heads)) * width, ends - heads) + tally.cell[entries]
        dense = np.zeros((channels, len(heads) * width))
        for cells, values in zip(dense, sums[:, entries], strict=True):
            cells[places] = values
        some = slice(touched[0], touched[-1] + 1)
        summed[:, some] += inside[some].astype(np.float64) @ dense.reshape(channels, len(heads), width)


class Grouped(NamedTuple):
    """Each value of a column has its own counts, as [window, value, cell]."""

    names: tuple[str | None, ...]
    counts: Counts

    def aligned(self, names: tuple[str | None, ...]) -> Counts:
        """The counts follow those names, with 0 for one that is not here."""
        place = {name: index for index, name in enumerate(self.names)}
        padded = np.pad(self.counts.sums, [(0, 0), (0, 0), (0, 1), (0, 0)])
        return Counts(padded[:, :, [place.get(name, -1) for name in names]])


def commonest_values(tally: Tally) -> tuple[str | None, ...]:
    """Return, sorted, the values that have the most rows in a tally by value."""
    rows: Counter[str | None] = Counter()
    for name, count in zip(_names_in(tally), tally.sums[0].tolist(), strict=True):
        rows[name] += int(count)
    kept = (name for name, _ in rows.most_common(MOST_NAMES))
    return tuple(sorted(kept, key=lambda name: (name is None, name)))


def sum_grouped(
    windows: Windows, tally: Tally, width: int, names: tuple[str | None, ...] | None = None
) -> Grouped:
    """Sum a tally of `width` cells for each of these values, or else for the commonest."""
    names = commonest_values(tally) if names is None else names
    place = {name: index for index, name in enumerate(names)}
    codes = np.array([place.get(name, -1) for name in _names_in(tally)], dtype=np.int64)
    coded = replace(tally, cell=codes * width + tally.cell, name=None)
    summed = sum_over(windows, compact(select(coded, codes >= 0)), len(names) * width)
    return Grouped(names, Counts(summed.sums.reshape(CHANNELS, len(windows.first), len(names), width)))


def _names_in(tally: Tally) -> list[str | None]:
    return [] if tally.name is None else list(tally.name.tolist())
