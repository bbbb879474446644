"""Shares of good events in the three SLO windows."""

from dataclasses import dataclass

import numpy as np

from drift_exporter.monitor.timeline import Kind, Timeline
from drift_exporter.monitor.windows import sum_over
from drift_exporter.stats.counts import Counts, Integers
from drift_exporter.stats.wilson import Interval, wilson

# Which cells of which dimension are bad events (0) and good ones (1). The rest (-1) are no event.
# A confusion's cells are the answer given (positive, other, unused, NULL) by the right one (likewise).
_IS_POSITIVE, _IS_FILLED = np.array([1, 0, 0, 0]), np.array([1, 1, 1, 0])
EVENTS: dict[str, tuple[Kind, str, Integers]] = {
    "agreement": ("reviews", "agreement", np.array([0, 1, -1])),
    "recall": ("reviews", "positive", np.where(_IS_POSITIVE[None, :], _IS_POSITIVE[:, None], -1).ravel()),
    "precision": (
        "reviews",
        "positive",
        np.where(np.outer(_IS_POSITIVE, _IS_FILLED), _IS_POSITIVE, -1).ravel(),
    ),
    "success": ("predictions", "error", np.array([1, 0, -1])),
    "latency": ("predictions", "late", np.array([1, 0, -1, -1])),
}


@dataclass(frozen=True)
class Objective:
    name: str
    target: float | None
    """Agreement is measured even where no objective is set."""
    events: dict[str, Counts]
    """[time, (bad, good)] in `fast`, `main` and `slow`."""
    windows: dict[str, Interval]


def measure_objectives(
    timeline: Timeline, times: Integers, reviewed: Integers | None = None
) -> dict[str, Objective]:
    """Windows of reviews end at the times in `reviewed`, where those are given."""
    return measure_of_kind(timeline, "reviews", times if reviewed is None else reviewed) | measure_of_kind(
        timeline, "predictions", times
    )


def measure_of_kind(timeline: Timeline, kind: Kind, times: Integers) -> dict[str, Objective]:
    plan, found = timeline.plan, {}
    targets = plan.settings.slo.objectives
    windows = {name: timeline.windows(times, seconds) for name, seconds in plan.settings.slo_windows.items()}
    for name, (its_kind, key, groups) in EVENTS.items():
        if its_kind == kind and (name in targets or (name == "agreement" and plan.settings.labels)):
            layout = plan.outcomes if kind == "reviews" else plan.service
            tally = timeline.cells(kind, layout, key, windows["slow"].steps)
            events = {
                window: sum_over(steps, tally, len(groups)).merged(groups)
                for window, steps in windows.items()
            }
            bounds = {window: wilson(counts, plan.thresholds.confidence) for window, counts in events.items()}
            found[name] = Objective(name, targets.get(name), events, bounds)
    return found
