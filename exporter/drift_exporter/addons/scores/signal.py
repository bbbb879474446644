"""These signals count the model's score, and ask how well it separates cases."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from drift_exporter.addons.classes.by_class import ClassMeasures, known_classes
from drift_exporter.addons.classes.keys import by_class
from drift_exporter.addons.scores.area import area_indicator
from drift_exporter.addons.scores.expected import ExpectedAgreement
from drift_exporter.addons.scores.keys import AreaObjectives, scored_classes
from drift_exporter.addons.scores.rankings import (
    SCORE_BINS,
    by_outcome,
    confidence_of,
    rankings,
    score_edges,
    score_fields,
    stated_score,
)
from drift_exporter.addons.scores.statistic import (
    RocAuc,
    calibration_error,
    fell,
    mean_area,
    mean_of_defined,
    pr_auc,
    roc_auc,
)
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.indicators.indicator import Declarer, Indicator
from drift_exporter.monitor.findings import Finding
from drift_exporter.monitor.plan import Need, Plan
from drift_exporter.monitor.reference.learning import Learning
from drift_exporter.monitor.signal import Signal, Size
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import Words
from drift_exporter.signals.actions import READ_WRONG_ANSWERS
from drift_exporter.signals.agreement import LARGEST_LEARNED_DROP, ReviewAgreement, risk
from drift_exporter.signals.quality import Measures, QualitySignal
from drift_exporter.sources.dimensions import (
    Cross,
    Dimension,
    Field,
    Numbers,
)
from drift_exporter.stats.counts import Counts, Floats, ratio
from drift_exporter.stats.numeric_bins import score_bins
from drift_exporter.streams import LABELS, PREDICTIONS, Group


def _key_of(settings: MonitorSettings, field: Field) -> str:
    """These counts show whether one of the score's columns is missing."""
    return f"score:{field.name}" if scored_classes(settings) else "score"


def _calibration_error(scores: Counts) -> Floats:
    is_probability = ~(np.abs(ratio(scores.total, scores.weight) - 0.5) > 0.5001).any(axis=(1, 2))
    return np.where(is_probability, calibration_error(scores), np.nan)


class ScoreColumns(Signal):
    """It counts the score, which must not be NULL throughout even where there are no labels."""

    @classmethod
    def needs(cls, settings: MonitorSettings) -> Iterator[Need]:
        is_vital = settings.labels is not None and AreaObjectives.of(settings.slo).roc_auc is not None
        for column in score_fields(settings):
            counted_in = PREDICTIONS.detail, _key_of(settings, column)
            yield Need(column, "number", "score", "output", is_vital, counted_in, is_always_given=True)

    @classmethod
    def definitions(cls, settings: MonitorSettings) -> Iterator[tuple[str, object]]:
        yield "score", stated_score(settings).model_dump(exclude_none=True)

    @classmethod
    def learn_bins(cls, learning: Learning) -> None:
        """The classes' probabilities share their bins."""
        fields = score_fields(learning.settings)
        samples = learning.numbers(learning.places.get(fields[0]), fields)
        learning.binning.put(SCORE_BINS, score_bins(np.concatenate(list(samples))))

    @classmethod
    def dimensions(cls, plan: Plan) -> Iterator[tuple[Group, str, Dimension]]:
        for column in score_fields(plan.settings):
            yield PREDICTIONS.detail, _key_of(plan.settings, column), Numbers(column, ())
        yield PREDICTIONS.detail, "score", Numbers(confidence_of(plan.settings), score_edges(plan))


class Scores(QualitySignal, Declarer, ClassMeasures):
    titles = {"roc_auc": "ROC AUC", "pr_auc": "PR AUC"}

    @classmethod
    def dimensions(cls, plan: Plan) -> Iterator[tuple[Group, str, Dimension]]:
        confidence = Numbers(confidence_of(plan.settings), score_edges(plan), summed=True)
        yield LABELS.detail, "score", Cross(confidence, plan.agreement)
        for key, ranking in rankings(plan).items():
            yield LABELS.detail, key, ranking

    @classmethod
    def indicators(cls, plan: Plan) -> Iterator[Indicator]:
        stated = AreaObjectives.of(plan.settings.slo).roc_auc
        if isinstance(stated, float):
            yield area_indicator(plan, stated)
        for of_class, target in by_class(stated).items():
            yield area_indicator(plan, target, of_class)

    @classmethod
    def problems(cls, timeline: Timeline) -> Iterator[str]:
        """A class may be too rare for the reference. It is misspelt only if another there has no column."""
        seen = known_classes(timeline.plan)
        scored = scored_classes(timeline.plan.settings)
        if (unknown := [name for name in scored if name not in seen]) and seen.difference(scored):
            yield (
                f"score.classes has {formats.listed(unknown)}, which no review of the reference has; "
                "spell each class as the labels do"
            )

    def of_each_class(self) -> dict[str, dict[str, list[Floats]]]:
        found = {}
        for name in scored_classes(self.settings):
            ranked = self.ranked[f"score_class:{name}"]
            found[name] = {
                "roc_auc": [roc_auc(side).area for side in ranked],
                "pr_auc": list(map(pr_auc, ranked)),
            }
        return found

    @cached_property
    def ranked(self) -> dict[str, list[Counts]]:
        """Each ranking has the reference's counts, then the windows'."""
        return {key: list(map(by_outcome, self.frame.sides(LABELS, key))) for key in rankings(self.plan)}

    @cached_property
    def _roc_auc(self) -> tuple[RocAuc, RocAuc]:
        before, now = (
            mean_area(list(map(roc_auc, side))) for side in zip(*self.ranked.values(), strict=True)
        )
        return before, now

    @cached_property
    def measures(self) -> Measures:
        name, ranked = next(iter(self.plan.compared)), self.ranked
        calibrated = ranked.get("score_class") or map(by_outcome, self.frame.sides(LABELS, "score"))
        before, now = map(_calibration_error, calibrated)
        found: Measures = {("roc_auc", name): (self._roc_auc[0].area, self._roc_auc[1].area)}
        if "score" not in ranked:
            areas = (np.column_stack(list(map(pr_auc, side))) for side in zip(*ranked.values(), strict=True))
            found["pr_auc", name] = mean_of_defined(next(areas)), mean_of_defined(next(areas))
        return found | {("calibration_error", name): (before, now)}

    def findings(self) -> Iterator[Finding]:
        fallen = fell(*self._roc_auc, self.thresholds["roc_auc_drop"], self.thresholds.p_value)
        yield risk("roc_auc", self.frame.has_enough_reviews & fallen, Scores._less_apart)

    def _less_apart(self, _: str, at: int) -> Words:
        before, now = (formats.score(formats.value_at(side.area, at)) for side in self._roc_auc)
        return Words(
            "the model's scores separate cases less well",
            f"ROC AUC went from {before} to {now}.",
            f"the fall is beyond chance{self.frame.has_lasted}",
            READ_WRONG_ANSWERS,
        )

    def sizes(self) -> Iterator[Size]:
        before, now = self._roc_auc
        fall = (before.area - now.area) * fell(before, now, 0, self.thresholds.p_value)
        yield Size(
            "reviews",
            "roc_auc_drop",
            fall[self.frame[ReviewAgreement].is_healthy],
            ceiling=LARGEST_LEARNED_DROP,
        )


SIGNALS = (
    ScoreColumns,
    ExpectedAgreement,
    Scores,
)
