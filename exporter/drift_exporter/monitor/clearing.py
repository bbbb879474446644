"""Reviews of predictions made since a drift became large can show that it is harmless."""

from collections.abc import Mapping

import numpy as np

from drift_exporter.config.settings import LONGEST_WINDOW_FACTOR
from drift_exporter.monitor.breaches import hold_steps
from drift_exporter.monitor.coverage import reviews_of
from drift_exporter.monitor.drift import measure_drift
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.monitor.watched import Role
from drift_exporter.monitor.windows import Windows
from drift_exporter.stats.counts import Flags, Integers
from drift_exporter.stats.persistence import held
from drift_exporter.stats.wilson import wilson

Groups = Mapping[tuple[Role, str], Flags]


def find_cleared(timeline: Timeline, ends: Integers, large: Groups) -> Groups:
    """At consecutive step ends, given which groups are large at them.

    A drift that dips under its threshold for less than a finding's hold is still the same drift.
    """
    plan, objective = timeline.plan, timeline.plan.settings.slo.agreement
    cleared = {group: np.zeros(len(ends), dtype=bool) for group in large}
    if objective is None:
        return cleared
    stops, longest = ends // plan.step, LONGEST_WINDOW_FACTOR * plan.steps_per_window
    drifting = {group: flags for group, flags in large.items() if flags.any()}
    for group, flags in _back_to_their_start(timeline, int(stops[0]), drifting).items():
        steps = np.arange(stops[-1] - len(flags), stops[-1]) + 1
        since = np.maximum.accumulate(np.where(held(flags, hold_steps(plan)), steps[0], steps + 1))
        windows = Windows(np.clip(since[-len(ends) :], stops - longest, stops), stops)
        reviews = wilson(reviews_of(timeline, windows), plan.thresholds.confidence)
        cleared[group] = (
            large[group] & (reviews.rows >= plan.thresholds.min_reviews) & (reviews.lower >= objective)
        )
    return cleared


def _back_to_their_start(timeline: Timeline, first: int, large: Groups) -> Groups:
    """The flags, with earlier ones in front until a break shows before each group's first large step."""
    plan, hold = timeline.plan, hold_steps(timeline.plan)
    from_the_end = {group: int(flags.argmax()) - len(flags) for group, flags in large.items()}
    for _ in range(LONGEST_WINDOW_FACTOR + 1):
        if not any(held(large[group], hold)[hold - 1 : place].all() for group, place in from_the_end.items()):
            break
        first -= plan.steps_per_window
        ends = np.arange(first, first + plan.steps_per_window) * plan.step
        earlier = measure_drift(timeline, timeline.extended("predictions", ends)).large
        large = {group: np.concatenate([earlier[group], flags]) for group, flags in large.items()}
    return large
