"""Data that keeps coming, but too thinly to judge by. No silence shows this, and waiting will not end it."""

from collections.abc import Iterable

import numpy as np

from drift_exporter.config.settings import LONGEST_WINDOW_FACTOR
from drift_exporter.monitor.coverage import measure_silence
from drift_exporter.monitor.drift import Drift
from drift_exporter.monitor.objectives import Objective
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.stats.counts import Flags, Integers

_SHRUNK_BY = 10


def rows_are_scarce(timeline: Timeline, ends: Integers, drift: Drift) -> Flags:
    """Whether even the longest window is under `min_rows`, though predictions began before it."""
    plan = timeline.plan
    scarce = ~drift.enough & (drift.rows > 0) & bool(plan.columns or plan.fields.shares)
    if scarce.any():
        scarce &= timeline.began_before("predictions", ends - LONGEST_WINDOW_FACTOR * plan.settings.window)
        scarce &= ~measure_silence(timeline, "predictions", ends).too_long
    return scarce


def reference_is_scarce(timeline: Timeline, times: Integers) -> Flags:
    """Whether the reference is under `min_rows`, and has far fewer than today's traffic would give it."""
    plan, rows, chosen = timeline.plan, timeline.reference.rows, timeline.plan.settings.reference
    if chosen.profile or (chosen.end or 0) > timeline.now or not 0 < rows < plan.thresholds.min_rows:
        return np.zeros(len(times), dtype=bool)
    seconds = (
        plan.settings.window if chosen.places or not chosen.period else chosen.period[1] - chosen.period[0]
    )
    windows = timeline.extended("predictions", times)
    current = timeline.sheet("predictions", plan.predictions, windows)["rows"].rows[:, 0]
    return current * seconds / ((windows.stop - windows.first) * plan.step) >= _SHRUNK_BY * rows


def reviews_are_scarce(timeline: Timeline, ends: Integers, slos: Iterable[Objective]) -> Flags:
    """Whether labels arrive, yet none matches a prediction, or too few count for an SLO ever to page."""
    settings, fewest = timeline.plan.settings, timeline.plan.thresholds.min_reviews
    slow = settings.slo_windows["slow"]
    after = settings.labels.absent.after if settings.labels and settings.labels.absent else 0
    none, too_few = np.zeros((2, len(ends)), dtype=bool)
    for slo in slos:
        events = slo.windows["slow"].rows
        none |= (events == 0) & (slo.name == "agreement") & (after == 0)
        too_few |= (events < fewest) & (slo.target is not None)
    if too_few.any():
        too_few &= timeline.began_before("labels", ends - slow - after)
    scarce: Flags = none | too_few
    return scarce & (timeline.last_seen("labels", ends) >= ends - slow) if scarce.any() else scarce
