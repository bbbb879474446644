"""This signal holds a regression's MAE and RMSE against their objectives."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.monitor.cuts import SLO_LENGTHS, Length
from drift_exporter.monitor.plan import Group, Plan
from drift_exporter.monitor.wording import formats
from drift_exporter.signals.diagnosis import Diagnostics
from drift_exporter.signals.objective import HasObjectives, Objective
from drift_exporter.signals.regression import Regression, regressions
from drift_exporter.sources.dimensions import Cross, Dimension, Numbers, Residual, Squared
from drift_exporter.stats.counts import Counts, Edge, Floats
from drift_exporter.stats.means import CAP, TAIL_EDGES, tail_deviation
from drift_exporter.stats.regression import mean_error
from drift_exporter.stats.wilson import Interval

_POWERS = {"mae": 1, "rmse": 2}


def error_targets(settings: MonitorSettings) -> dict[str, float]:
    return {name: target for name, target in settings.slo.objectives.items() if name in _POWERS}


def blame_huge_errors(losses: Counts, cap: float) -> str:
    """The first and last bins hold the errors over the cap. This sentence is empty unless they dominate."""
    huge = losses[[0, -1]]
    if not 2 * np.abs(huge.total).sum() > np.abs(losses.total).sum():
        return ""
    return (
        f"Most of it comes from {formats.counted(huge.rows.sum(), 'error')} of over {formats.figure(cap)}. "
        "Look for wrong units or placeholder values, in the predictions or the labels."
    )


@dataclass
class ErrorObjective(Objective):
    column: str

    @property
    def _cap(self) -> float:
        """No error counts toward a breach as larger than this."""
        assert self.target is not None
        return float(CAP ** (1 / _POWERS[self.name]) * self.target)

    def _unanswered(self, length: Length) -> Counts:
        """Count the reviews whose prediction is no number, as [window, 1]."""
        reviewed = self.frame.current(self.group, "answered", length).filled_on(-1).sum(-1)
        return reviewed.merged(np.array([-1, 0, 0]))

    def _losses(self, length: Length) -> Counts:
        """Count the errors in their bins, then the missing answers, each as an error at the cap."""
        unanswered = self._unanswered(length)
        at_the_cap = unanswered.sums.copy()
        at_the_cap[-1] = unanswered.weight * self._cap ** _POWERS[self.name]
        errors = self.frame.current(self.group, self.name, length).filled
        return Counts(np.concatenate([errors.sums, at_the_cap], axis=-1))

    def _mean_error(self, losses: Counts) -> Interval:
        assert self.target is not None
        power = _POWERS[self.name]
        shape = self.frame[Regression].reference_shape(self.column, power)
        return mean_error(losses, shape, self.target, power)

    def estimate(self, length: Length) -> Interval:
        """The value is that of the answers given. Only the bounds allow for the missing ones."""
        answered = self._mean_error(self.frame.current(self.group, self.name, length).filled)
        return self.judged(length)._replace(share=answered.share)

    def judged(self, length: Length) -> Interval:
        return self._mean_error(self._losses(length))

    def counting(self, length: Length, at: int) -> str:
        if not self._unanswered(length).rows[at, 0]:
            return ""
        return f", if a missing prediction counts as an error of {formats.figure(self._cap)}"

    def deviation(self, compliance: Floats) -> Floats:
        """A breach that is made of rare huge errors has many hours without one, and those are no recovery."""
        assert self.target is not None
        power = _POWERS[self.name]
        windows = map(self._losses, SLO_LENGTHS)
        allowed = self.target**power
        tails = np.fmax.reduce([tail_deviation(Counts(abs(one.sums)), 0, CAP * allowed) for one in windows])
        # The root of a mean moves less than the mean does.
        scaled: Floats = tails / allowed / (1.5 - compliance) ** (power - 1)
        return np.fmax(super().deviation(compliance), scaled)

    def finding(self, length: Length, at: int) -> str:
        value, *_, reviews = (part[at] for part in self.estimates[length])
        missing = self._unanswered(length).rows[at, 0]
        if missing == reviews:
            return f"none of the last {reviews:.0f} reviewed predictions has a value"
        spelled = self.spell(value) if np.isfinite(value) else "too large to add up"
        measured = f"is {spelled}{self.against_reference}"
        if not missing:
            return f"the {self.measure} of the last {reviews:.0f} reviews {measured}"
        return (
            f"the prediction is missing for {missing:.0f} of the last {reviews:.0f} reviews, "
            f"and the {self.measure} of the rest {measured}"
        )

    @property
    def reference_value(self) -> float:
        return float(self.frame[Regression].measures[self.name, self.column][0][0])

    def cause(self, length: Length, at: int) -> str:
        """Agreement hardly moves with a few huge errors, so its diagnosis would sound like good news."""
        losses = self._losses(length)[at]
        toward_a_breach = np.minimum(abs(losses.total), losses.weight * self._cap ** _POWERS[self.name])
        if 2 * toward_a_breach[-1] > toward_a_breach.sum():
            return "Most of it comes from predictions that are NULL, or no number. Find what makes them so."
        blamed = blame_huge_errors(losses[:-1], self._cap)
        return blamed or ("" if self.frame[Diagnostics].fell[at] else "Nothing that is watched explains it.")


class MeanError(HasObjectives):
    @classmethod
    def is_on(cls, settings: MonitorSettings) -> bool:
        return bool(error_targets(settings))

    @classmethod
    def dimensions(cls, plan: Plan) -> Iterator[tuple[Group, str, Dimension]]:
        """The edges set apart the errors that are capped, and keep each cell to one sign."""
        residual = Residual(next(iter(regressions(plan.settings).values())))
        answered = Cross(Numbers(residual.pair.predicted, ()), Numbers(residual.pair.actual, ()))
        yield Group.OUTCOMES, "answered", answered
        for name, target in error_targets(plan.settings).items():
            loss, allowed = Squared(residual) if name == "rmse" else residual, target ** _POWERS[name]
            edges = sorted({Edge(sign * times * allowed) for times in TAIL_EDGES for sign in (-1, 0, 1)})
            yield Group.OUTCOMES, name, Numbers(loss, tuple(edges), summed=True)

    def objectives(self) -> Iterator[Objective]:
        summary, column = "the model's errors are too large", next(iter(regressions(self.settings)))
        for name, target in error_targets(self.settings).items():
            yield ErrorObjective(self.frame, name, target, Group.OUTCOMES, summary, column)
