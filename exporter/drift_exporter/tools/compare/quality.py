"""The current file's predictions are held against the reference's, by the monitor's own indicators."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Literal, NamedTuple

import numpy as np

from drift_exporter.addons.regression.errors import Errors
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.indicators.indicator import Declarer, Indicator, Wording, indicators_of
from drift_exporter.indicators.measure import Measure, flat
from drift_exporter.indicators.scale import Scale, Sums
from drift_exporter.indicators.share import ShareScale
from drift_exporter.monitor.plan import Need, Plan, compared_pairs
from drift_exporter.monitor.reference.learning import Learning
from drift_exporter.monitor.wording import formats
from drift_exporter.signals.agreement import ReviewAgreement
from drift_exporter.signals.columns.watched import target_columns
from drift_exporter.signals.indicators import Indicators
from drift_exporter.sources.dimensions import Agreement, Cross, Dimension, Numbers, Pair, Residual, Spelling
from drift_exporter.stats.holm import holm
from drift_exporter.stats.numeric_bins import numeric_bins
from drift_exporter.stats.wilson import Interval
from drift_exporter.streams import LABELS, Group
from drift_exporter.tools.compare.answers import spellings_that_matter

ANSWERED = "answered"
# The cells are the prediction (a number, missing, unreadable) by the label (likewise).
_ANSWERED_OUTCOMES = (1, -1, -1, 0, -1, -1, 0, -1, -1)

Verdict = Literal["worse", "better", "within chance", "not judged"]


class Estimate(NamedTuple):
    """An indicator's value in one file. What is undefined is None."""

    value: float | None
    lower: float | None
    upper: float | None
    events: int

    @classmethod
    def of(cls, interval: Interval) -> "Estimate":
        value, lower, upper, events = (formats.value_at(part, 0) for part in interval)
        return cls(value, lower, upper, round(events or 0))


class Difference(NamedTuple):
    """One indicator in the two files."""

    indicator: Indicator
    scale: Scale
    reference: Estimate
    current: Estimate
    current_sums: Sums
    p_value: float | None
    """The chance of so large a move, in the way that it went, if the models were alike."""
    verdict: Verdict = "not judged"

    @property
    def gain(self) -> float:
        """The change, which is positive if it is for the better, and 0 if it is undefined."""
        if self.reference.value is None or self.current.value is None:
            return 0
        return self.indicator.better * (self.current.value - self.reference.value)


class Quality(Declarer):
    """Agreement for classes. For a regression, the errors and the share of rows that have an answer."""

    @classmethod
    def needs(cls, settings: MonitorSettings) -> Iterator[Need]:
        return ReviewAgreement.needs(settings)

    @classmethod
    def learn_bins(cls, learning: Learning) -> None:
        ((name, pair),) = compared_pairs(learning.settings).items()
        if pair.within is None:
            actual, predicted = learning.values(learning.reviewed, [pair.actual, pair.predicted])
            learning.binning.classes[name] = spellings_that_matter(actual.keys() & predicted.keys())
        else:
            (residuals,) = learning.numbers(learning.reviewed, [Residual(pair)])
            learning.binning.residuals[name] = numeric_bins(residuals, minimum=0)

    @classmethod
    def indicators(cls, plan: Plan) -> Iterator[Indicator]:
        if plan.settings.compares_classes:
            (agreement,) = ReviewAgreement.indicators(plan)
            yield replace(agreement, counted={"agreement in any spelling": _in_any_spelling(plan)})
        else:
            yield from Errors.indicators(plan)
            yield _answered(*plan.compared.values())

    @classmethod
    def dimensions(cls, plan: Plan) -> Iterator[tuple[Group, str, Dimension]]:
        """Have the reference hold each indicator's own counts, and those that the errors' scale reads."""
        for indicator in indicators_of(plan):
            for key, dimension in indicator.counted.items():
                yield LABELS.detail, key, dimension
        if plan.settings.compares_numbers:
            yield from Errors.dimensions(plan)
            for residual in target_columns(plan):
                yield LABELS.detail, residual.key, residual.dimension()

    @cached_property
    def differences(self) -> list[Difference]:
        """Each indicator's verdict allows for the others, by Holm's correction."""
        found = [self._difference(measure) for measure in self.frame[Indicators].measures.values()]
        p_values = holm(np.array([difference.p_value for difference in found], float))
        return [
            difference._replace(verdict=self._verdict(difference, p_value))
            for difference, p_value in zip(found, p_values, strict=True)
        ]

    @property
    def labelled_rows(self) -> list[int]:
        """The rows that have a label, in the reference and in the current file."""
        return [round(side.filled.rows.sum()) for side in self.frame.sides(LABELS, "agreement")]

    def _difference(self, measure: Measure) -> Difference:
        scale = measure.scale
        before = [flat(self.frame.before(LABELS, key)) for key in measure.indicator.counted]
        now = measure.sums("extended")
        reference = Estimate.of(scale.estimate(before))
        current = Estimate.of(scale.estimate(now))
        p_value = None
        if reference.value is not None and current.value is not None:
            contrast = scale.contrast(before, now)
            has_fallen = current.value < reference.value
            p_value = formats.value_at(contrast.p_fell if has_fallen else contrast.p_rose, 0)
        return Difference(measure.indicator, scale, reference, current, now, p_value)

    def _verdict(self, difference: Difference, corrected_p_value: float) -> Verdict:
        if difference.p_value is None:
            return "not judged"
        if corrected_p_value >= self.thresholds.p_value or not difference.gain:
            return "within chance"
        return "better" if difference.gain > 0 else "worse"


def _in_any_spelling(plan: Plan) -> Agreement:
    """A monitor holds a live model to the reference's spelling, but two files may each have their own."""
    ((name, pair),) = compared_pairs(plan.settings).items()
    classes = plan.binning.known_classes(name)
    predicted, actual = (
        replace(side, spelling=Spelling(side, classes)) for side in (pair.predicted, pair.actual)
    )
    return Agreement((Pair(predicted, actual),))


def _answered(pair: Pair) -> Indicator:
    """Declare the share of labelled rows that have a prediction, since an error leaves the others out."""
    return Indicator(
        name=ANSWERED,
        stream=LABELS,
        counted={ANSWERED: Cross(Numbers(pair.predicted, ()), Numbers(pair.actual, ()))},
        scale=partial(ShareScale, outcomes=_ANSWERED_OUTCOMES),
        wording=Wording("share of rows answered", "reviews", action=""),
        better=1,
        versus=None,
    )


SIGNALS = (Indicators, Quality)
