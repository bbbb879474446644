"""The last seven windows at each step end, for charts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from drift_exporter.config.settings import LONGEST_WINDOW_FACTOR
from drift_exporter.monitor.drift import measure_drift
from drift_exporter.monitor.evidence import evidence_times
from drift_exporter.monitor.expectation import expected_from_score
from drift_exporter.monitor.objectives import measure_objectives
from drift_exporter.monitor.quality import reference_reviews
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.stats.counts import Floats, Integers
from drift_exporter.stats.wilson import Interval


@dataclass(frozen=True)
class History:
    times: Integers
    rows: Floats
    psi: Mapping[str, Floats]
    level: Mapping[str, Floats]
    shares: Mapping[str, Interval]
    objectives: Mapping[str, Interval]
    """Each SLO's main window; agreement too, where there are labels."""
    expected: Floats
    """Expected agreement."""


def _one_window(timeline: Timeline, ends: Integers) -> History:
    drift = measure_drift(timeline, timeline.extended("predictions", ends))
    expected = expected_from_score(drift, reference_reviews(timeline))
    objectives = measure_objectives(timeline, ends, evidence_times(timeline, ends))
    return History(
        ends,
        drift.rows.copy(),
        {one.column.name: one.psi for one in drift.columns},
        {one.column.name: one.level for one in drift.everything},
        {share.name: share.current for share in drift.shares},
        {name: slo.windows["main"] for name, slo in objectives.items()},
        np.full(len(ends), np.nan) if expected is None else expected,
    )


def recall_history(timeline: Timeline, out_of_time: Callable[[], bool]) -> History | None:
    """None if time ran out. What was read by then is kept, so the next try gets further."""
    plan, parts = timeline.plan, list[History]()
    for back in range(LONGEST_WINDOW_FACTOR):
        if back and out_of_time():
            return None
        last = timeline.now // plan.step - back * plan.steps_per_window
        parts.insert(0, _one_window(timeline, (last - np.arange(plan.steps_per_window)[::-1]) * plan.step))
    return History(
        np.concatenate([part.times for part in parts]),
        np.concatenate([part.rows for part in parts]),
        {name: np.concatenate([part.psi[name] for part in parts]) for name in parts[0].psi},
        {name: np.concatenate([part.level[name] for part in parts]) for name in parts[0].level},
        {name: Interval(*np.hstack([part.shares[name] for part in parts])) for name in parts[0].shares},
        {
            name: Interval(*np.hstack([part.objectives[name] for part in parts]))
            for name in parts[0].objectives
        },
        np.concatenate([part.expected for part in parts]),
    )
