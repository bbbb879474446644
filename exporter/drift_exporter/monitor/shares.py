"""Shares of rows that meet a condition, such as those that need a person."""

from dataclasses import dataclass

import numpy as np

from drift_exporter.monitor.layout import Sheet
from drift_exporter.monitor.plan import Plan
from drift_exporter.stats.counts import Flags
from drift_exporter.stats.wilson import Interval, wilson


@dataclass(frozen=True)
class ShareDrift:
    name: str
    reference: Interval
    current: Interval
    shifted: Flags


def compare_share(plan: Plan, name: str, reference: Sheet, current: Sheet) -> ShareDrift:
    key = f"share:{name}"
    own = plan.settings.shares[name].thresholds
    limits = plan.thresholds.overridden_by(own)
    before, now = (wilson(side[key][..., :2], limits.confidence) for side in (reference, current))

    gap = np.maximum(now.lower - before.share, before.share - now.upper)
    apart = (now.lower > before.upper) | (now.upper < before.lower)
    # Between the intervals, since any share is many times a reference that happened to hold none.
    multiplied = (now.lower >= before.upper * limits.share_factor) | (
        now.upper * limits.share_factor <= before.lower
    )
    unusual = np.abs(now.share - before.share) >= (0 if own.model_fields_set else plan.limits.get(key, 0))
    enough = current["rows"].rows[:, 0] >= limits.min_rows
    return ShareDrift(
        name, before, now, enough & apart & unusual & ((gap >= limits.share_shift) | multiplied)
    )
