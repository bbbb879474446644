"""A regression's MAE, estimated before its labels come."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from drift_exporter.addons.expected_error.boosting import fit_trees, predictor
from drift_exporter.addons.regression.errors import (
    error_targets,
    first_regression,
    reference_shape,
    regressions,
)
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.monitor.findings import Finding
from drift_exporter.monitor.plan import field_named
from drift_exporter.monitor.reference.content import Binning, Part
from drift_exporter.monitor.reference.learning import Learning, count_rows
from drift_exporter.monitor.report import Report, Trend
from drift_exporter.monitor.signal import Metric, Series, Signal
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import EASING, Words, bulleted, quoted, sample_command
from drift_exporter.signals.columns.signal import Columns
from drift_exporter.signals.periods import also_changed
from drift_exporter.signals.quality import add_measure
from drift_exporter.signals.sampling import StepSamples
from drift_exporter.sources.dimensions import Field, Length, Quantity, Residual
from drift_exporter.sources.requests import Sample
from drift_exporter.stats.categorical_bins import CategoricalBins
from drift_exporter.stats.counts import Floats, Integers
from drift_exporter.stats.means import CAP
from drift_exporter.stats.numeric import mean

FEWEST_REVIEWS = 200
_FITTED_ROWS = 100_000
_WINDOW_ROWS = 36_000
_MOST_VALUES = 1_500_000
# One label in the wrong unit must not become a rule, so losses are capped at a multiple of this quantile.
_USUAL_QUANTILE = 0.9
TREES = Part[str](
    ("bins", "error_model"), lambda trees, only_exact: None if only_exact else trees.split("\n"), "\n".join
)
"""Trees that predict the size of an error, in LightGBM's text."""


class Inputs(NamedTuple):
    """What the trees see of the prediction and the features: first the numbers, then the categories."""

    numbers: dict[Quantity, float]
    """Each number's spread."""
    categories: dict[Field, dict[str | None, int]]
    """Each category's code. Those that the reference does not name have 0."""

    @classmethod
    def of(cls, settings: MonitorSettings, binning: Binning) -> "Inputs":
        target, pair = next(iter(regressions(settings).items()))
        numbers: dict[Quantity, float] = {pair.predicted: getattr(binning.targets[target], "spread", 0) or 1}
        categories = {}
        for name, column in sorted(settings.features.items()):
            field = field_named(settings, name)
            bins = binning.columns.get(name)
            if isinstance(bins, CategoricalBins):
                categories[field] = {value: code for code, value in enumerate([None, *bins.values], 1)}
            elif bins:
                quantity = field if column.type == "numeric" else Length(field)
                numbers[quantity] = bins.spread or 1
        return cls(numbers, categories)

    def most_rows(self, wanted: int) -> int:
        return min(wanted, _MOST_VALUES // (len(self.numbers) + len(self.categories)))

    def matrix(self, sample: Sample) -> Floats:
        codes = [
            [known.get(text, 0) for text in texts]
            for known, texts in zip(self.categories.values(), sample.texts, strict=True)
        ]
        return np.column_stack([*sample.numbers[: len(self.numbers)], *codes])


class ExpectedError(Signal):
    is_of_one_version = True
    metrics = {"drift_expected_mae": Metric("A regression's MAE as its inputs predict it, before any review")}

    @classmethod
    def is_on(cls, settings: MonitorSettings) -> bool:
        return settings.labels is not None

    @classmethod
    def definitions(cls, settings: MonitorSettings) -> Iterator[tuple[str, object]]:
        yield "estimate_error", sorted(settings.features)

    @classmethod
    def learn_bins(cls, learning: Learning) -> None:
        settings = learning.settings
        rows = learning.reviewed
        if rows is None:
            return
        total = count_rows(learning.source, rows)
        if total < FEWEST_REVIEWS:
            return
        inputs = Inputs.of(settings, learning.binning)
        residual = Residual(regressions(settings)[first_regression(settings)])
        numbers = inputs.numbers | {residual: 1}
        wanted = inputs.most_rows(_FITTED_ROWS)
        sample = learning.source.sample_rows(rows, numbers, list(inputs.categories), wanted, {0: total})

        losses = np.abs(sample.numbers[-1])
        is_known = np.isfinite(losses)
        if is_known.sum() < FEWEST_REVIEWS:
            return
        cap = CAP * np.quantile(losses[is_known], _USUAL_QUANTILE) or np.inf
        capped = np.minimum(losses[is_known], cap)
        categorical = range(len(inputs.numbers), len(inputs.numbers) + len(inputs.categories))
        learning.binning.put(TREES, fit_trees(inputs.matrix(sample)[is_known], capped, categorical))

    @cached_property
    def expected(self) -> Floats:
        trees = self.plan.binning.get(TREES)
        features = (field_named(self.settings, name) for name in self.settings.features)
        if trees is None or any(feature in self.plan.unusable for feature in features):
            return np.full(len(self.frame.times), np.nan)
        inputs = Inputs.of(self.settings, self.plan.binning)

        def count(sample: Sample) -> tuple[Integers, Integers, Floats]:
            answered = np.flatnonzero(np.isfinite(sample.numbers[0]))
            losses = predictor(trees)(inputs.matrix(sample)[answered]) if len(answered) else np.zeros(0)
            return answered, np.zeros_like(answered), losses

        samples = StepSamples(
            identity=trees,
            numbers=inputs.numbers,
            texts=list(inputs.categories),
            rows_in_a_window=inputs.most_rows(_WINDOW_ROWS),
            count=count,
            cells=1,
        )
        return np.where(self.frame.has_enough_rows, mean(samples.counts(self.frame)), np.nan)

    @property
    def _objective(self) -> float | None:
        return error_targets(self.settings).get("mae")

    @cached_property
    def _usual(self) -> float:
        return reference_shape(self.frame, first_regression(self.settings)).mean

    def findings(self) -> Iterator[Finding]:
        limit = self._objective or self.thresholds["error_factor"] * self._usual
        holds = self.expected > limit
        half_way = (limit + min(self._usual, limit)) / 2
        lasts = self.expected > half_way
        yield Finding("QualityAtRisk", "expected_error", holds, ExpectedError._harder, lasts=lasts)

    def _harder(self, _: str, at: int) -> Words:
        summary = "the model's errors are expected to grow"
        action = f"Have recent predictions reviewed now: {sample_command(self.plan.name)}"
        if not self.expected[at] > self._usual:
            return Words(summary, EASING, action=action, quality="")
        what = (
            f"for these inputs, the MAE of {quoted(first_regression(self.settings))} should be about "
            f"{formats.figure(self.expected[at])}, against {formats.figure(self._usual)} in the reference"
        )
        if self._objective:
            what += f" and an objective of {formats.figure(self._objective)}"
        moved = self.frame[Columns].largest_moves(at)
        return Words(
            summary,
            f"{what}.",
            "this is a forecast. Only reviews can confirm it.",
            action,
            quality="",
            details=[bulleted(also_changed(self.frame, at), moved)] if moved else [],
        )

    def series(self) -> Iterator[Series]:
        yield Series("drift_expected_mae", (), self.expected)

    def trends(self) -> Iterator[Trend]:
        yield Trend("MAE over time", "expected", self.expected, is_share=False)

    def report(self, report: Report, at: int) -> None:
        add_measure(report, "expected MAE", np.array([self._usual]), self.expected, at)
        report.method["Expected MAE"] = (
            "Boosted trees learn from the reference's reviews how large the error is for each kind of input. "
            "They cannot see the right answers change."
        )


SIGNALS = (ExpectedError,)
