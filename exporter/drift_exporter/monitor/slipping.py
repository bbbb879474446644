"""Whether agreement is far enough under the reference's for another sign of trouble to matter."""

import numpy as np

from drift_exporter.monitor.limits import limit_key
from drift_exporter.monitor.quality import Quality
from drift_exporter.stats.counts import Flags


def slipped(quality: Quality) -> Flags:
    """By `agreement_drop` or by half the room above the objective. True where there is no telling.

    This asks only how large the fall is. The sign that it goes with has its own test against chance.
    """
    plan, before = quality.plan, quality.reference.interval.share
    objective, stated = plan.settings.slo.agreement, plan.settings.thresholds
    room = np.maximum(before - objective, 0) if objective else 1 - before
    drop = np.minimum(stated.agreement_drop, room / 2)
    if "agreement_drop" not in stated.model_fields_set:
        learned = plan.limits.get(limit_key("reviews", "agreement_drop"), 0)
        drop = np.maximum(drop, np.minimum(learned, room))  # To be under the objective always matters.
    return ~quality.enough | (before - quality.current.interval.share >= drop)
