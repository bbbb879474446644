"""An objective of 90% allows 10% of events to be bad. This signal says how much of that is left."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.config.values import SECONDS_IN
from drift_exporter.indicators.objective import Objective
from drift_exporter.monitor.signal import LongAgo, Metric, Series
from drift_exporter.signals.indicators import Indicators

PERIOD = 28 * int(SECONDS_IN["d"])


class Budgets(LongAgo):
    metrics = {
        "drift_slo_budget_remaining_ratio": Metric(
            "Share of the error budget that is left over 28 days; negative when overspent", ("slo",)
        )
    }

    @classmethod
    def is_on(cls, settings: MonitorSettings) -> bool:
        return settings.slo.is_stated

    @cached_property
    def objectives(self) -> list[Objective]:
        return [objective for objective in self.frame[Indicators].stated() if objective.has_budget]

    def series_of_long_ago(self, out_of_time: Callable[[], bool]) -> Iterator[Series]:
        for group in dict.fromkeys(objective.indicator.group for objective in self.objectives):
            objectives = [objective for objective in self.objectives if objective.indicator.group == group]
            keys = [key for objective in objectives for key in objective.indicator.counted]
            counts = self.frame.rolling.long_counts(group, keys, PERIOD, out_of_time)
            if counts is None:
                continue
            for objective in objectives:
                value = objective.scale.estimate([counts[key] for key in objective.indicator.counted]).value
                left = np.min([objective.compliance_of(value, side) for side in objective.sides], axis=0)
                yield Series("drift_slo_budget_remaining_ratio", (objective.name,), left)
