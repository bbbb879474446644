"""Shares of rows that meet a condition, such as those that need a person."""

from dataclasses import dataclass

import numpy as np

from drift_exporter.monitor.layout import Sheet
from drift_exporter.monitor.limits import in_force
from drift_exporter.monitor.plan import Plan
from drift_exporter.stats.counts import Flags, Floats, ratio
from drift_exporter.stats.wilson import Interval, wilson


@dataclass(frozen=True)
class ShareDrift:
    name: str
    reference: Interval
    current: Interval
    shifted: Flags
    sure_shift: Floats
    sure_factor: Floats
    """How far it has surely moved, either way. Undefined in a window with too few rows."""


def compare_share(plan: Plan, name: str, reference: Sheet, current: Sheet) -> ShareDrift:
    key = f"share:{name}"
    limits = in_force(plan.thresholds, plan.limits, key, plan.settings.shares[name].thresholds)
    before, now = (wilson(side[key][..., :2], limits.confidence) for side in (reference, current))

    # Between the intervals, since any share is many times a reference that happened to hold none.
    factor = np.maximum(ratio(now.lower, before.upper), ratio(before.lower, now.upper))
    shift = np.maximum(now.lower - before.share, before.share - now.upper) * (factor > 1)
    enough = current["rows"].rows[:, 0] >= limits.min_rows
    shift, factor = (np.where(enough, size, np.nan) for size in (shift, factor))
    shifted = (shift >= limits.share_shift) | (factor >= limits.share_factor)
    return ShareDrift(name, before, now, shifted, shift, factor)
