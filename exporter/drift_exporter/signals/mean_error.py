"""This signal holds a regression's MAE and RMSE against their objectives."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.monitor.cuts import Length
from drift_exporter.monitor.plan import Group, Plan
from drift_exporter.signals.objectives.objective import HasObjectives, Objective
from drift_exporter.sources.dimensions import Dimension, Numbers, Residual
from drift_exporter.stats.counts import Edge
from drift_exporter.stats.regression import CAP, STANDARD_ERRORS, mean_error
from drift_exporter.stats.wilson import Interval

_POWERS = {"mae": 1, "rmse": 2}


def _targets(settings: MonitorSettings) -> dict[str, float]:
    return {name: target for name, target in settings.slo.objectives.items() if name in _POWERS}


def _regression(plan: Plan) -> str:
    return next(name for name, pair in plan.compared.items() if pair.within is not None)


@dataclass
class ErrorObjective(Objective):
    @property
    def confidence(self) -> str:
        return f"{STANDARD_ERRORS} standard errors"

    def estimate(self, length: Length) -> Interval:
        assert self.target is not None
        frame, name = self.frame, _regression(self.frame.plan)
        is_known = name in frame.plan.binning.residuals
        reference = frame.before(Group.QUALITY, f"residual:{name}").filled if is_known else None
        losses = frame.current(self.group, self.name, length).filled
        return mean_error(losses, reference, self.target, _POWERS[self.name])

    def finding(self, length: Length, at: int) -> str:
        value, *_, reviews = (part[at] for part in self.estimates[length])
        spelled = self.spell(value) if np.isfinite(value) else "too large to add up"
        return f"the {self.name.upper()} of the last {reviews:.0f} reviews is {spelled}"


class MeanError(HasObjectives):
    @classmethod
    def is_on(cls, settings: MonitorSettings) -> bool:
        return bool(_targets(settings))

    @classmethod
    def dimensions(cls, plan: Plan) -> Iterator[tuple[Group, str, Dimension]]:
        """The edges set apart the errors that are capped, and keep each cell to one sign."""
        for name, target in _targets(plan.settings).items():
            residual = Residual(plan.compared[_regression(plan)], squared=_POWERS[name] == 2)
            cap = CAP * target ** _POWERS[name]
            yield Group.OUTCOMES, name, Numbers(residual, (Edge(-cap), Edge(0), Edge(cap)), summed=True)

    def objectives(self) -> Iterator[Objective]:
        for name, target in _targets(self.settings).items():
            yield ErrorObjective(self.frame, name, target, Group.OUTCOMES, "the model's errors are too large")
