"""Only the largest values of a slice or version are shown by name."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from drift_exporter.monitor.windows import Windows, sum_grouped
from drift_exporter.sources.requests import Tally
from drift_exporter.stats.categorical_bins import FEWEST_ROWS_NAMED
from drift_exporter.stats.counts import Flags, Floats, ratio

NEWEST_VERSIONS = 5


def largest(size: Floats, most: int) -> Flags:
    top: Flags = np.argsort(np.argsort(-size, kind="stable"), kind="stable") < most
    return top


class Shown(NamedTuple):
    """The values of a slice, and which of them each window shows by name."""

    values: tuple[str | None, ...]
    rows: Floats
    flags: Flags
    """These two are [window, value]."""


def worth_showing(windows: Windows, rows: Tally, most: int, *, newest_too: bool) -> Shown:
    """Choose from a tally of each value's rows."""
    # Summing each row's step tells new values from old.
    with_steps = replace(rows, sums=np.vstack([rows.sums[:-1], rows.sums[1] * rows.origin]))
    values, counts = sum_grouped(windows, with_steps, 1)
    counts = counts[..., 0]
    nameable = counts.rows >= FEWEST_ROWS_NAMED
    shown = largest(counts.rows, most)
    if newest_too:
        mean_step = ratio(counts.total, counts.weight)
        shown |= largest(np.where(nameable, mean_step, -np.inf), NEWEST_VERSIONS)
    return Shown(values, counts.rows, shown & nameable)
