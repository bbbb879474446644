"""The scale of a regression's MAE or RMSE, whose bounds a few huge errors cannot widen."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from drift_exporter.addons.regression.statistic import loss_shape, mae, mean_error, rmse
from drift_exporter.indicators.mean import finite
from drift_exporter.indicators.scale import BLAME_NULLS, Contrast, Scale, Side, Sums
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.wording import formats
from drift_exporter.sources.dimensions import Numbers, Pair, Residual, Squared
from drift_exporter.stats.counts import Counts, Edge, Floats, ratio
from drift_exporter.stats.means import CAP, Moments, Shape, cautious_size, reach, tail_deviation
from drift_exporter.stats.wilson import Interval

# An ordinary error's size is about this share of the span of the residuals' deciles.
_OF_THE_DECILES = 0.5


def usual_cap(plan: Plan, column: str) -> float:
    """Return the size beyond which an error is huge, going by the reference."""
    bins = plan.binning.residuals[column]
    span = np.ptp([0, *(edge.value for edge in bins.coarse)])
    ordinary_size = _OF_THE_DECILES * span or bins.spread or 1
    return float(f"{CAP * ordinary_size:.2g}")


def blame_huge_errors(losses: Counts, cap: float) -> str:
    """Return a sentence on the errors over the cap, in the first and last bins, if they dominate."""
    huge = losses[[0, -1]]
    huge_dominate = 2 * np.abs(huge.total).sum() > np.abs(losses.total).sum()
    if not huge_dominate:
        return ""
    return (
        f"Most of it comes from {formats.counted(huge.rows.sum(), 'error')} of over {formats.figure(cap)}. "
        "Look for wrong units or placeholder values, in the predictions or the labels."
    )


@dataclass
class ErrorScale(Scale):
    """The mean of a loss, which is an error's size to some power, and then that root of it.

    Its sums are the losses and, for an objective, the losses by that one's caps and which reviews have a
    prediction. The reference has the residuals' bins, and then the losses.
    """

    power: int
    largest_loss: float
    """Apart from an objective, no loss counts toward a bound or a comparison as more than this."""

    @staticmethod
    def losses(pair: Pair, power: int, caps: Iterable[float]) -> Numbers:
        """Return the dimension of the losses. Its edges are at the caps and at 0, so no cell mixes signs."""
        edges = sorted({Edge(sign * cap) for cap in caps for sign in (-1, 0, 1)})
        loss = Residual(pair) if power == 1 else Squared(Residual(pair))
        return Numbers(loss, tuple(edges), summed=True)

    @cached_property
    def shape(self) -> Shape:
        return loss_shape(finite(self.before[0]), self.power)

    @cached_property
    def reference(self) -> Interval:
        losses = finite(self.before[-1])
        value = mae(losses) if self.power == 1 else rmse(losses)
        return Interval(value, value, value, losses.rows.sum(axis=-1))

    def _capped(self, sums: Sums) -> Moments:
        losses = Counts(np.abs(finite(sums[0]).sums))
        capped_totals = np.fmin(losses.total, self.largest_loss * losses.weight)
        capped = ratio(capped_totals.sum(-1), losses.weight.sum(-1))
        deviation = np.fmax(self.shape.deviation * capped, tail_deviation(losses, 0, self.largest_loss))
        return Moments(capped, deviation, cautious_size(losses), losses.rows.sum(axis=-1))

    def estimate(self, sums: Sums) -> Interval:
        with np.errstate(over="ignore", invalid="ignore"):
            exact = mae(finite(sums[0]))
            capped = self._capped(sums)
            margin = reach(capped.deviation, self.shape.skew, capped.size)
        value, lower, upper = np.maximum([exact, capped.mean - margin, exact + margin], 0) ** (1 / self.power)
        return Interval(value, lower, upper, capped.rows)

    def contrast(self, first: Sums, second: Sums) -> Contrast:
        return Contrast.of_means(self._capped(first), self._capped(second))

    def _cap(self, side: Side) -> float:
        """Return the size that no error counts as more than, toward a breach."""
        return float(CAP ** (1 / self.power) * side.target)

    def _without_an_answer(self, sums: Sums) -> Counts:
        """Count the reviews whose prediction is no number, as [window, 1]."""
        predicted_by_actual = np.array([[-1, -1, -1], [0, -1, -1], [0, -1, -1]])
        return sums[2].merged(predicted_by_actual.ravel())

    def _held_against(self, sums: Sums, side: Side) -> Counts:
        """Count the errors in their bins, then the missing answers, each as an error at the cap."""
        missing = self._without_an_answer(sums)
        at_the_cap = missing.sums.copy()
        at_the_cap[-1] = missing.weight * self._cap(side) ** self.power
        return Counts(np.concatenate([finite(sums[1]).sums, at_the_cap], axis=-1))

    def judged(self, sums: Sums, side: Side) -> Interval:
        return mean_error(self._held_against(sums, side), self.shape, side.target, self.power)

    def deviation(self, compliance: Floats, side: Side, windows: Sequence[Sums]) -> Floats:
        """Allow for rare huge errors. A breach made of them has many hours without one, yet no recovery."""
        allowed = side.target**self.power
        losses = (Counts(np.abs(self._held_against(sums, side).sums)) for sums in windows)
        tails = np.fmax.reduce([tail_deviation(counts, 0, CAP * allowed) for counts in losses])
        # The root of a mean moves less than the mean does.
        scaled: Floats = tails / allowed / (1.5 - compliance) ** (self.power - 1)
        return np.fmax(super().deviation(compliance, side, windows), scaled)

    def unanswered(self, sums: Sums) -> Floats:
        return self._without_an_answer(sums).rows[:, 0]

    def penalty(self, side: Side) -> str:
        return f"an error of {formats.figure(self._cap(side))}"

    def blame(self, sums: Sums, side: Side, at: int) -> str:
        losses = self._held_against(sums, side)[at]
        toward_a_breach = np.minimum(abs(losses.total), losses.weight * self._cap(side) ** self.power)
        if 2 * toward_a_breach[-1] > toward_a_breach.sum():
            return BLAME_NULLS
        return blame_huge_errors(losses[:-1], self._cap(side))
