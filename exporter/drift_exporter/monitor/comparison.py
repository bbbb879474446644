"""Fixed sets of rows against a reference: past windows, before and after, or two files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from drift_exporter.monitor.diagnosis import Diagnosis, explain
from drift_exporter.monitor.drift import Drift
from drift_exporter.monitor.quality import Quality
from drift_exporter.stats.counts import Flags
from drift_exporter.stats.wilson import Interval

FALLS = ("weak_slice", "answers_changed", "slice_fell", "unexplained")
"""The diagnoses of a fall in agreement."""


@dataclass(frozen=True)
class Comparison:
    """Arrays have one value for each set of rows."""

    drift: Drift
    quality: Quality | None = None
    objectives: Mapping[str, Interval] = field(default_factory=dict)
    vanished: Sequence[str] = ()
    """Columns of the reference that the rows lack, and that the plan therefore does not hold."""

    @cached_property
    def diagnosis(self) -> Diagnosis:
        # A target alone has no prediction to agree with.
        return explain(self.drift, self.quality if self.objectives.get("agreement") else None)

    @cached_property
    def findings(self) -> dict[tuple[str, str], Flags]:
        """The conditions that hold in each set. There are no steps here, so nothing persists or is held."""
        drift, plan = self.drift, self.drift.plan
        states = np.array([cause.state for cause in self.diagnosis.causes])
        always = np.ones(len(states), dtype=bool)
        found = {("FeatureDrift", one.column.name): one.level >= 1 for one in drift.everything}
        found |= {("ShareShift", share.name): share.shifted for share in drift.shares}
        for (role, group), large in drift.large.items():
            found[f"{role.title()}Drift", group] = large & (states != "harmless")
        for one in drift.everything:
            for kind in one.bad_values.values():
                key = ("DataQuality", one.column.group)
                found[key] = found.get(key, ~always) | (kind.risen & drift.enough)
        found |= {("DataQuality", group): always for _, group, _ in plan.unreadable}
        if self.vanished:
            found["DataQuality", "inputs"] = always
        if self.quality:
            found["ConceptDrift", "labels"] = self.quality.concept_moved
        breached = ~always
        for name, target in plan.settings.slo.objectives.items():
            events = self.objectives[name]
            found["SLOBreach", name] = (events.rows >= plan.thresholds.min_reviews) & (events.upper < target)
            breached = breached | found["SLOBreach", name]
        found["QualityAtRisk", "agreement"] = np.isin(states, FALLS) & ~breached
        return found
