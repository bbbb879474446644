"""How much agreement each feature's change of mix alone would cost."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from drift_exporter.addons.concept.signal import ConceptShift
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.monitor.report import Report
from drift_exporter.monitor.signal import Metric, Series
from drift_exporter.monitor.wording import formats
from drift_exporter.signals.agreement import ReviewAgreement
from drift_exporter.signals.columns.measures import ColumnDrift
from drift_exporter.signals.columns.roles import FeatureFacts
from drift_exporter.signals.columns.signal import Columns
from drift_exporter.signals.columns.watched import COLUMN, binned_features
from drift_exporter.stats.counts import Counts, Floats
from drift_exporter.stats.reweighting import impact, impact_p_value

# A smaller loss of agreement is mostly noise, and would outrank real drift.
_NOTABLE_COST = 0.005


class Impacts(FeatureFacts):
    metrics = {
        "drift_impact_ratio": Metric("Change in agreement that the feature's change of mix predicts", COLUMN)
    }

    @classmethod
    def is_on(cls, settings: MonitorSettings) -> bool:
        return settings.labels is not None

    @cached_property
    def _features(self) -> dict[str, ColumnDrift]:
        names = {feature.name for feature in binned_features(self.plan)}
        return {
            drift.column.name: drift for drift in self.frame[Columns].by_bins if drift.column.name in names
        }

    def _reviews_before(self, drift: ColumnDrift) -> Counts:
        """Count the reference's reviews, as [bin, (disagree, agree)]."""
        before, _ = self.frame[ConceptShift].agreement_by_bin(drift.column)
        return before[0]

    @cached_property
    def _impacts(self) -> dict[str, Floats]:
        is_known = self.frame.has_enough_rows & self.frame[ReviewAgreement].has_reference
        fewest = self.thresholds.min_reviews
        return {
            name: np.where(is_known, impact(self._reviews_before(drift), *drift.coarse, fewest), np.nan)
            for name, drift in self._features.items()
        }

    @cached_property
    def _sure_costs(self) -> dict[str, Floats]:
        """Each feature's cost in agreement, or 0 where the luck of the reference's reviews may explain it."""
        found = {}
        for name, drift in self._features.items():
            p_value = impact_p_value(self._reviews_before(drift), *drift.coarse, self.thresholds.min_reviews)
            is_sure = p_value * len(self._features) < self.thresholds.p_value
            cost = -self._impacts[name]
            found[name] = np.where(is_sure & (cost >= _NOTABLE_COST), cost, 0)
        return found

    def facts(self, feature: str, at: int) -> dict[str, float | None]:
        return {"impact": formats.value_at(self._impacts[feature], at)} if feature in self._impacts else {}

    def cost(self, feature: str, at: int) -> float:
        return float(self._sure_costs[feature][at]) if feature in self._features else 0

    def series(self) -> Iterator[Series]:
        for name, drift in self._features.items():
            yield Series("drift_impact_ratio", drift.column.labels, self._impacts[name])

    def report(self, report: Report, at: int) -> None:
        if self._features:
            report.method["Impact"] = (
                "The change in agreement that a feature's new mix alone predicts, in percentage points."
            )
