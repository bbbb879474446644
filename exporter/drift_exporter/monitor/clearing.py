"""Reviews of predictions made since a drift became large can show that it is harmless."""

from collections.abc import Mapping

import numpy as np

from drift_exporter.config.settings import LONGEST_WINDOW_FACTOR
from drift_exporter.monitor.coverage import reviews_of
from drift_exporter.monitor.drift import measure_drift
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.monitor.watched import Role
from drift_exporter.monitor.windows import Windows
from drift_exporter.stats.counts import Flags, Integers
from drift_exporter.stats.wilson import wilson

Groups = Mapping[tuple[Role, str], Flags]


def find_cleared(timeline: Timeline, ends: Integers, large: Groups) -> Groups:
    """At consecutive step ends, given which groups are large at them."""
    plan, objective = timeline.plan, timeline.plan.settings.slo.agreement
    cleared = {group: np.zeros(len(ends), dtype=bool) for group in large}
    if objective is None:
        return cleared
    stops, longest = ends // plan.step, LONGEST_WINDOW_FACTOR * plan.steps_per_window
    for group, flags in _back_to_their_start(timeline, int(stops[0]), large).items():
        if large[group].any():
            steps = np.arange(stops[-1] - len(flags), stops[-1]) + 1
            since = np.maximum.accumulate(np.where(flags, steps[0], steps + 1))[-len(ends) :]
            windows = Windows(np.clip(since, stops - longest, stops), stops)
            reviews = wilson(reviews_of(timeline, windows), plan.thresholds.confidence)
            cleared[group] = (
                large[group] & (reviews.rows >= plan.thresholds.min_reviews) & (reviews.lower >= objective)
            )
    return cleared


def _back_to_their_start(timeline: Timeline, first: int, large: Groups) -> Groups:
    """The flags, with earlier ones in front for as long as some group has been large without a break."""
    plan = timeline.plan
    unbroken = {group for group, flags in large.items() if flags[0]}
    for _ in range(LONGEST_WINDOW_FACTOR):
        if not unbroken:
            break
        first -= plan.steps_per_window
        ends = np.arange(first, first + plan.steps_per_window) * plan.step
        earlier = measure_drift(timeline, timeline.extended("predictions", ends)).large
        large = {group: np.concatenate([earlier[group], flags]) for group, flags in large.items()}
        unbroken = {group for group in unbroken if earlier[group].all()}
    return large
