"""Only the largest values of a slice or version are shown by name."""

import numpy as np

from drift_exporter.monitor.plan import Plan
from drift_exporter.stats.categorical_bins import FEWEST_ROWS_NAMED
from drift_exporter.stats.counts import Counts, Flags, Floats, ratio

NEWEST_VERSIONS = 5


def largest(size: Floats, most: int) -> Flags:
    top: Flags = np.argsort(np.argsort(-size, kind="stable"), kind="stable") < most
    return top


def worth_showing(counts: Counts, plan: Plan, *, newest_too: bool) -> Flags:
    """This marks [window, value], given `Grouped.counts`."""
    summed = counts.sum(-1)
    nameable = summed.rows >= FEWEST_ROWS_NAMED
    shown = largest(summed.rows, plan.settings.max_slice_values)
    if newest_too:
        shown |= largest(np.where(nameable, ratio(summed.total, summed.weight), -np.inf), NEWEST_VERSIONS)
    return shown & nameable
