"""This signal holds a regression's MAE and RMSE against their objectives."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.monitor.cuts import Length
from drift_exporter.monitor.plan import Group, Plan
from drift_exporter.monitor.wording import formats
from drift_exporter.signals.diagnosis import Diagnostics
from drift_exporter.signals.objectives import HasObjectives, Objective
from drift_exporter.signals.regression import Regression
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
        before = self.frame[Regression].measures[self.name, _regression(self.frame.plan)][0][0]
        against = f", against {self.spell(before)} in the reference" * bool(np.isfinite(before))
        return f"the {self.name.upper()} of the last {reviews:.0f} reviews is {spelled}{against}"

    def bounds(self, length: Length, at: int) -> tuple[str, str]:
        least = self.spell(self.estimates[length].lower[at])
        return f"the true {self.name.upper()} is at least {least}", f"{STANDARD_ERRORS} standard errors"

    def cause(self, length: Length, at: int) -> str:
        """Agreement hardly moves with a few huge errors, so its diagnosis would sound like good news."""
        assert self.target is not None
        losses = self.frame.current(self.group, self.name, length).filled[at]
        huge, cap = losses[[0, -1]], self.spell(CAP ** (1 / _POWERS[self.name]) * self.target)
        if 2 * np.abs(huge.total).sum() > np.abs(losses.total).sum():
            return (
                f"Most of it comes from {formats.counted(huge.rows.sum(), 'error')} of over {cap}. "
                "Look for wrong units or placeholder values, in the predictions or the labels."
            )
        return "" if self.frame[Diagnostics].fell[at] else "Nothing that is watched explains it."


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
