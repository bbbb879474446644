"""When each SLO's page stands."""

import numpy as np

from drift_exporter.monitor.objectives import measure_of_kind
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.timeline import Kind, Timeline
from drift_exporter.stats.counts import Flags, Integers
from drift_exporter.stats.persistence import held
from drift_exporter.stats.slo import breached

_HOLDS_PER_WINDOW = 4


def hold_steps(plan: Plan) -> int:
    """How long any finding outlasts its condition, so that one incident is one message."""
    return -(-plan.settings.window // (_HOLDS_PER_WINDOW * plan.step))


def from_earlier(ends: Integers, steps: int, plan: Plan) -> Integers:
    return np.arange(ends[0] - steps * plan.step, ends[-1] + 1, plan.step)


def find_breaches(timeline: Timeline, kind: Kind, ends: Integers) -> dict[str, Flags]:
    """By SLO, at consecutive step ends."""
    plan, found = timeline.plan, {}
    window, hold = plan.steps_per_window, hold_steps(plan)
    for slo in measure_of_kind(timeline, kind, from_earlier(ends, window + hold, plan)).values():
        if slo.target is not None:
            fast, main, slow = slo.windows.values()
            breach = breached(fast, main, slow, slo.target, plan.thresholds.min_reviews, window)
            found[slo.name] = held(breach, hold)[-len(ends) :]
    return found
