"""The scale of a ratio of two sums, whose rows may move together within a window."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from drift_exporter.indicators.mean import finite
from drift_exporter.indicators.scale import BLAME_NULLS, Contrast, Scale, Side, Sums
from drift_exporter.monitor.reference.limits import limit_key
from drift_exporter.monitor.signal import Size
from drift_exporter.monitor.wording import formats
from drift_exporter.sources.dimensions import Cross, Dimension, Numbers, Pair, Residual, Squared
from drift_exporter.stats.counts import Counts, Edge, Floats, ratio
from drift_exporter.stats.means import CAP, STANDARD_ERRORS, Moments, reach
from drift_exporter.stats.numeric import mean
from drift_exporter.stats.wilson import Interval

# A number without edges is finite, missing or unreadable.
_CELLS_OF_A_NUMBER = 3
# The first and the last bin of the residuals, as actual less predicted, hold the errors beyond the cap.
_FAR_TOO_HIGH = 0
_FAR_TOO_LOW = 3
_BLAME_ZEROS = (
    "Every actual value is 0, so the errors are held against the reference's mean actual value. "
    "Look for labels that were filled in with 0."
)


@dataclass
class RatioScale(Scale):
    """The sum of the errors, as predicted less actual, over the sum of the actual values' sizes.

    Its bounds come from the rows' own spread or, where that is wider, from the spread between the
    reference's windows.
    """

    is_absolute: bool
    """Errors count by their size, and not by their sign."""
    cap: float
    """An error beyond this size cannot hide a breach by widening the bounds."""

    is_percentage = True
    if_undefined = "undefined (every actual value is 0)"

    @staticmethod
    def counted(key: str, pair: Pair, cap: float) -> dict[str, Dimension]:
        """Return the dimensions that this scale reads. An edge at 0 keeps each cell to one sign."""
        by_sign = (Edge(0),)
        by_size = (Edge(-cap), Edge(0), Edge(cap))
        squares = Numbers(Squared(Residual(pair)), (), summed=True)
        return {
            f"{key} errors": Numbers(Residual(pair), by_size, summed=True),
            f"{key} squares": Cross(squares, Numbers(Residual(pair), by_size)),
            f"{key} actuals": Cross(Numbers(pair.actual, by_sign, summed=True), Numbers(pair.predicted, ())),
        }

    def _actuals(self, sums: Sums) -> tuple[Counts, Counts]:
        """Return the sizes of the actual values that have a prediction, then of those that have none."""
        crossed = sums[2].sums.reshape(*sums[2].sums.shape[:-1], -1, _CELLS_OF_A_NUMBER)
        sizes = Counts(np.abs(crossed[..., :-2, :]))
        return sizes[..., 0], sizes[..., 1:].sum(-1)

    def _squares(self, sums: Sums) -> Counts:
        """Return the finite squares in each bin of the residuals."""
        crossed = sums[1].sums.reshape(*sums[1].sums.shape[:-1], _CELLS_OF_A_NUMBER, -1)
        return finite(Counts(crossed[..., 0, :]))

    def _capped(self, sums: Sums, *bins: int) -> Sums:
        """Return the sums as they would be if each error in these bins were at the cap."""
        residuals = Counts(sums[0].sums.copy())
        squares = Counts(sums[1].sums.copy())
        for place in bins:
            weight = residuals.weight[..., place]
            sign = np.sign(residuals.total[..., place])
            residuals.total[..., place] = sign * self.cap * weight
            # The finite squares come first, in the residuals' bins.
            squares.sums[..., place] = residuals.sums[..., place]
            squares.total[..., place] = self.cap**2 * weight
        return [residuals, squares, *sums[2:]]

    def _moments(self, sums: Sums, missing_error: float = 0, unit_if_zero: float = 0) -> Moments:
        """Return the errors' moments in units of the mean actual size.

        With a `missing_error`, a row without a prediction counts as wrong by so many times its actual value.
        Where every actual value is 0, the unit is `unit_if_zero`.
        """
        answered, unanswered = self._actuals(sums)
        errors = finite(sums[0]).sum(-1).sums.copy()
        residuals = finite(sums[0]).total
        errors[-1] = np.abs(residuals).sum(axis=-1) if self.is_absolute else -residuals.sum(axis=-1)
        squares = self._squares(sums).sum(-1).sums
        actuals = answered.sum(-1).sums
        if missing_error:
            missing = unanswered.sum(-1)
            error = missing_error * np.nan_to_num(ratio(missing.total, missing.weight))
            errors = errors + np.stack([*missing.sums[:-1], missing.weight * error])
            squares = squares + np.stack([*missing.sums[:-1], missing.weight * error**2])
            actuals = actuals + missing.sums
        own = Moments.of(Counts(errors[..., None]), Counts(squares[..., None]))
        mean_actual = mean(Counts(actuals[..., None]))
        unit = np.where(mean_actual == 0, unit_if_zero, mean_actual)
        return own._replace(mean=ratio(own.mean, unit), deviation=ratio(own.deviation, unit))

    @cached_property
    def _spread(self) -> float:
        """The standard deviation of the value between the reference's windows, or 0 if that is not known."""
        return self.frame.plan.limits.get(limit_key(self.name, "spread"), 0)

    @cached_property
    def _usual_deviation(self) -> float:
        return float(np.nan_to_num(self._moments(self.before).deviation[0]))

    @cached_property
    def _usual_actual(self) -> float:
        """The mean size of the reference's actual values, or 0 if it has none."""
        answered, _ = self._actuals(self.before)
        return float(np.nan_to_num(mean(answered)[0]))

    def _bounded(self, moments: Moments) -> Interval:
        by_rows = reach(np.fmax(moments.deviation, self._usual_deviation), 0, moments.size)
        margin = np.maximum(by_rows, STANDARD_ERRORS * self._spread)
        lower = np.maximum(moments.mean - margin, 0 if self.is_absolute else -np.inf)
        return Interval(moments.mean, lower, moments.mean + margin, moments.rows)

    def _interval(self, sums: Sums, missing_error: float = 0, unit_if_zero: float = 0) -> Interval:
        """Return the value with its bounds, which are narrower where huge errors would widen them.

        Capping the errors that raise the value can only lower it, so the lower bound of that holds too.
        """

        def bounded_with_capped(*bins: int) -> Interval:
            return self._bounded(self._moments(self._capped(sums, *bins), missing_error, unit_if_zero))

        exact = bounded_with_capped()
        if self.is_absolute:
            lower = bounded_with_capped(_FAR_TOO_HIGH, _FAR_TOO_LOW).lower
            upper = exact.upper
        else:
            lower = bounded_with_capped(_FAR_TOO_HIGH).lower
            upper = bounded_with_capped(_FAR_TOO_LOW).upper
        return exact._replace(lower=np.fmax(exact.lower, lower), upper=np.fmin(exact.upper, upper))

    def estimate(self, sums: Sums) -> Interval:
        return self._interval(sums)

    def judged(self, sums: Sums, side: Side) -> Interval:
        """Return an estimate even where every actual value is 0, so that such rows are no recovery."""
        # A missing prediction has no direction.
        missing_error = CAP * side.target if self.is_absolute else 0
        return self._interval(sums, missing_error, self._usual_actual)

    def contrast(self, first: Sums, second: Sums) -> Contrast:
        return Contrast.of_means(self._moments(first), self._moments(second))

    def deviation(self, compliance: Floats, side: Side, windows: Sequence[Sums]) -> Floats:
        """Rows that move together tell less than as many others, so each is taken to vary more."""
        main = self._moments(windows[1])
        as_if_apart = self._spread * np.sqrt(np.nan_to_num(main.size))
        deviation = np.fmax(np.fmax(main.deviation, self._usual_deviation), as_if_apart)
        return np.asarray(deviation / abs(side.target))

    def sizes(self, sums: Sums) -> Iterator[Size]:
        moments = self._moments(sums)
        is_measured = (moments.rows >= self.frame.plan.thresholds.min_reviews) & np.isfinite(moments.mean)
        learn = partial(_spread_between_windows, self.frame.plan.steps_per_window)
        yield Size(self.name, "spread", moments.mean[is_measured], learn)

    def least_breach(self, side: Side) -> float:
        return side.target - side.sign * STANDARD_ERRORS * self._spread

    def unanswered(self, sums: Sums) -> Floats:
        return self._actuals(sums)[1].rows.sum(axis=-1) if self.is_absolute else super().unanswered(sums)

    def penalty(self, side: Side) -> str:
        return f"an error of {formats.amount(CAP * side.target)} times the actual value"

    def blame(self, sums: Sums, side: Side, at: int) -> str:
        answered, _ = self._actuals(sums)
        if mean(answered)[at] == 0:
            return _BLAME_ZEROS
        is_mostly_missing = self.judged(sums, side).value[at] > 2 * np.nan_to_num(
            self.estimate(sums).value[at]
        )
        return BLAME_NULLS if self.unanswered(sums)[at] and is_mostly_missing else ""


def _spread_between_windows(steps_per_window: int, values: Floats) -> float:
    """Return the standard deviation of windows that overlap, and so are fewer than they seem."""
    windows = len(values) / steps_per_window + 1
    return float(np.std(values) * np.sqrt(windows / (windows - 1)))
