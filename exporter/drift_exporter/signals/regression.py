"""This signal measures the size of a regression's errors."""

from collections.abc import Iterator
from functools import cached_property

from drift_exporter.monitor.plan import Group, Plan
from drift_exporter.signals.quality import Measures, QualitySignal
from drift_exporter.sources.dimensions import Dimension, Numbers, Residual
from drift_exporter.stats.regression import mae, rmse


class Regression(QualitySignal):
    @classmethod
    def dimensions(cls, plan: Plan) -> Iterator[tuple[Group, str, Dimension]]:
        """The residuals themselves are counted as a column."""
        for name, pair in plan.compared.items():
            if pair.within is not None:
                yield Group.QUALITY, f"squared:{name}", Numbers(Residual(pair, squared=True), (), summed=True)

    @cached_property
    def measures(self) -> Measures:
        found: Measures = {}
        for name in (name for name, pair in self.plan.compared.items() if pair.within is not None):
            for title, measure, key in (("mae", mae, "residual"), ("rmse", rmse, "squared")):
                before, now = self.frame.sides(Group.QUALITY, f"{key}:{name}")
                found[title, name] = measure(before.filled), measure(now.filled)
        return found
