"""Agreement as the model's own scores predict it, before any review."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from drift_exporter.addons.scores.rankings import score_fields
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.monitor.findings import Finding
from drift_exporter.monitor.report import Report, Trend
from drift_exporter.monitor.signal import Metric, Series, Signal
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import Words, sample_command
from drift_exporter.signals.agreement import ReviewAgreement
from drift_exporter.signals.objectives import chart_of
from drift_exporter.sources.dimensions import filled_cells
from drift_exporter.stats.counts import Floats
from drift_exporter.stats.reweighting import expected_agreement
from drift_exporter.streams import LABELS, PREDICTIONS


class ExpectedAgreement(Signal):
    is_of_one_version = True
    metrics = {
        "drift_expected_agreement_ratio": Metric("Agreement that the scores predict, before any review")
    }

    @classmethod
    def is_on(cls, settings: MonitorSettings) -> bool:
        return settings.labels is not None

    @cached_property
    def _expected(self) -> Floats | None:
        frame = self.frame
        fewest = self.thresholds.min_reviews
        if self.plan.unusable.keys() & score_fields(self.settings):
            return None
        now = frame.current(PREDICTIONS.detail, "score")
        groups = np.minimum(np.arange(now.dimension.size), filled_cells(now.dimension))
        reviews = frame.before(LABELS, "score").filled_on(-1)[0].swapped().merged(groups).swapped()
        has_scores = now.filled.rows.any(axis=-1)
        is_known = frame.has_enough_rows & has_scores & (reviews.rows.sum() >= fewest)
        return np.where(is_known, expected_agreement(reviews, now.merged(groups), fewest), np.nan)

    def findings(self) -> Iterator[Finding]:
        if self._expected is not None and (objective := self.settings.slo.agreement):
            yield Finding(
                "QualityAtRisk", "expected", self._expected < objective, ExpectedAgreement._less_sure
            )

    def _less_sure(self, _: str, at: int) -> Words:
        summary = "the model is less sure of its answers"
        action = f"Have recent predictions reviewed now: {sample_command(self.plan.name)}"
        if self._expected is None or np.isnan(self._expected[at]):
            return Words(summary, action=action)
        expected = formats.brief_percent(self._expected[at])
        before = formats.brief_percent(self.frame[ReviewAgreement].reference.value[0])
        objective = formats.brief_percent(self.settings.slo.agreement or 0)
        what = (
            f"the model's own scores predict {expected} agreement, "
            f"against {before} in the reference and an objective of {objective}."
        )
        return Words(summary, what, "this is a forecast. Only reviews can confirm it.", action)

    def series(self) -> Iterator[Series]:
        if self._expected is not None:
            yield Series("drift_expected_agreement_ratio", (), self._expected)

    def trends(self) -> Iterator[Trend]:
        if self._expected is not None:
            yield Trend(chart_of(self.frame[ReviewAgreement].measure.indicator), "expected", self._expected)

    def report(self, report: Report, at: int) -> None:
        if self._expected is not None:
            report.facts["expected_agreement"] = formats.value_at(self._expected, at)
            report.method["Expected"] = (
                "The agreement that the scores predict, from the reference's reviews alone."
            )
