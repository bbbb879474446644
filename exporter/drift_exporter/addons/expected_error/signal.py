"""This signal estimates a regression's MAE before its labels come."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from drift_exporter.addons.expected_error.boosting import fit_trees, predictor
from drift_exporter.addons.regression.errors import error_targets, reference_shape, regressions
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
from drift_exporter.signals.quality import add_measure
from drift_exporter.signals.sampling import StepSamples
from drift_exporter.sources.dimensions import Field, Length, Quantity, Residual
from drift_exporter.sources.requests import Sample
from drift_exporter.stats.categorical_bins import CategoricalBins
from drift_exporter.stats.counts import Floats, Integers
from drift_exporter.stats.means import CAP
from drift_exporter.stats.numeric import mean

FEWEST_REVIEWS = 200
_FITTED_ROWS, _WINDOW_ROWS = 100_000, 36_000
_MOST_VALUES = 1_500_000
TREES = Part[str](
    ("bins", "error_model"), lambda trees, only_exact: None if only_exact else trees.split("\n"), "\n".join
)
"""They are in LightGBM's text, and predict the size of an error."""


class Inputs(NamedTuple):
    """The trees see the prediction and the features: first the numbers, then the categories."""

    numbers: dict[Quantity, float]
    categories: dict[Field, dict[str | None, int]]

    @classmethod
    def of(cls, settings: MonitorSettings, binning: Binning) -> "Inputs":
        name, pair = next(iter(regressions(settings).items()))
        inputs = cls({pair.predicted: getattr(binning.targets[name], "spread", 0) or 1}, {})
        for name, column in sorted(settings.features.items()):
            field, bins = field_named(settings, name), binning.columns.get(name)
            if isinstance(bins, CategoricalBins):
                inputs.categories[field] = {value: code for code, value in enumerate([None, *bins.values], 1)}
            elif bins:
                inputs.numbers[field if column.type == "numeric" else Length(field)] = bins.spread or 1
        return inputs

    def most_rows(self, wanted: int) -> int:
        return min(wanted, _MOST_VALUES // (len(self.numbers) + len(self.categories)))

    def matrix(self, sample: Sample) -> Floats:
        codes = [
            [known.get(text, 0) for text in texts]
            for known, texts in zip(self.categories.values(), sample.texts, strict=True)
        ]
        return np.column_stack([*sample.numbers[: len(self.numbers)], *codes])


class ExpectedError(Signal):
    metrics = {"drift_expected_mae": Metric("A regression's MAE as its inputs predict it, before any review")}

    @classmethod
    def is_on(cls, settings: MonitorSettings) -> bool:
        return settings.labels is not None

    @classmethod
    def definitions(cls, settings: MonitorSettings) -> Iterator[tuple[str, object]]:
        yield "estimate_error", sorted(settings.features)

    @classmethod
    def learn_bins(cls, learning: Learning) -> None:
        settings, rows = learning.settings, learning.reviewed
        if rows is None or (total := count_rows(learning.source, rows)) < FEWEST_REVIEWS:
            return
        inputs, residual = (
            Inputs.of(settings, learning.binning),
            Residual(next(iter(regressions(settings).values()))),
        )
        numbers, about = inputs.numbers | {residual: 1}, inputs.most_rows(_FITTED_ROWS)
        sample = learning.source.sample_rows(rows, numbers, list(inputs.categories), about, {0: total})
        if (known := np.isfinite(losses := np.abs(sample.numbers[-1]))).sum() >= FEWEST_REVIEWS:
            # One label in the wrong unit must not become a rule.
            losses = np.minimum(losses[known], CAP * np.quantile(losses[known], 0.9) or np.inf)
            categorical = range(len(inputs.numbers), len(inputs.numbers) + len(inputs.categories))
            learning.binning.put(TREES, fit_trees(inputs.matrix(sample)[known], losses, categorical))

    @cached_property
    def expected(self) -> Floats:
        plan, trees = self.plan, self.plan.binning.get(TREES)
        if trees is None or any(
            field_named(self.settings, name) in plan.unusable for name in self.settings.features
        ):
            return np.full(len(self.frame.times), np.nan)
        inputs = Inputs.of(self.settings, plan.binning)

        def count(sample: Sample) -> tuple[Integers, Integers, Floats]:
            answered = np.flatnonzero(np.isfinite(sample.numbers[0]))
            losses = predictor(trees)(inputs.matrix(sample)[answered]) if len(answered) else np.zeros(0)
            return answered, 0 * answered, losses

        samples = StepSamples(
            trees, inputs.numbers, list(inputs.categories), inputs.most_rows(_WINDOW_ROWS), count, 1
        )
        return np.where(self.frame.has_enough_rows, mean(samples.counts(self.frame)), np.nan)

    @property
    def _column(self) -> str:
        return next(iter(regressions(self.settings)))

    @cached_property
    def _usual(self) -> float:
        return reference_shape(self.frame, self._column).mean

    def findings(self) -> Iterator[Finding]:
        limit = error_targets(self.settings).get("mae") or self.thresholds["error_factor"] * self._usual
        lasts = 2 * self.expected > limit + min(self._usual, limit)
        yield Finding(
            "QualityAtRisk", "expected_error", self.expected > limit, ExpectedError._harder, lasts=lasts
        )

    def _harder(self, _: str, at: int) -> Words:
        summary, objective = (
            "the model's errors are expected to grow",
            error_targets(self.settings).get("mae"),
        )
        action = f"Have recent predictions reviewed now: {sample_command(self.plan.name)}"
        if not self.expected[at] > self._usual:
            return Words(summary, EASING, action=action, quality="")
        moved = self.frame[Columns].largest_moves(at)
        return Words(
            summary,
            f"for these inputs, the MAE of {quoted(self._column)} should be about "
            f"{formats.figure(self.expected[at])}, against {formats.figure(self._usual)} in the reference"
            + (f" and an objective of {formats.figure(objective)}." if objective else "."),
            "this is a forecast. Only reviews can confirm it.",
            action,
            quality="",
            details=[bulleted("Also changed", moved)] * bool(moved),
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
