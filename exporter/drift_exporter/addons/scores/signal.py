"""The counts of the model's score, and how well it separates cases."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from drift_exporter.addons.classes.by_class import ClassMeasures, known_classes
from drift_exporter.addons.classes.classification import first_compared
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
from drift_exporter.signals.actions import read_wrong_answers
from drift_exporter.signals.agreement import LARGEST_LEARNED_DROP, ReviewAgreement, risk
from drift_exporter.signals.quality import Measures, QualitySignal
from drift_exporter.sources.dimensions import Cross, Dimension, Field, Numbers
from drift_exporter.stats.counts import Counts, Floats, ratio
from drift_exporter.stats.numeric_bins import score_bins
from drift_exporter.streams import LABELS, PREDICTIONS, Group

# A probability is at most this far from a half, with some room for rounding.
_FARTHEST_FROM_A_HALF = 0.5001


def _key_of(settings: MonitorSettings, field: Field) -> str:
    """Return the key of the counts that show whether one of the score's columns is missing."""
    return f"score:{field.name}" if scored_classes(settings) else "score"


def _calibration_error(scores: Counts) -> Floats:
    """Return the calibration error of each window whose scores may be probabilities."""
    is_no_probability = np.abs(ratio(scores.total, scores.weight) - 0.5) > _FARTHEST_FROM_A_HALF
    return np.where(is_no_probability.any(axis=(1, 2)), np.nan, calibration_error(scores))


def _mean_pr_auc(ranked: Sequence[Counts]) -> Floats:
    return mean_of_defined(np.column_stack([pr_auc(counts) for counts in ranked]))


class ScoreColumns(Signal):
    """The counts of the score, which must not be NULL throughout even where there are no labels."""

    is_of_one_version = True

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
        """Learn one set of bins, which the classes' probabilities share."""
        fields = score_fields(learning.settings)
        samples = learning.numbers(learning.places.get(fields[0]), fields)
        learning.binning.put(SCORE_BINS, score_bins(np.concatenate(list(samples))))

    @classmethod
    def dimensions(cls, plan: Plan) -> Iterator[tuple[Group, str, Dimension]]:
        for column in score_fields(plan.settings):
            yield PREDICTIONS.detail, _key_of(plan.settings, column), Numbers(column, ())
        yield PREDICTIONS.detail, "score", Numbers(confidence_of(plan.settings), score_edges(plan))


class Scores(QualitySignal, Declarer, ClassMeasures):
    is_of_one_version = True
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
        """Yield a misspelling in score.classes."""
        seen = known_classes(timeline.plan)
        scored = scored_classes(timeline.plan.settings)
        unknown = [name for name in scored if name not in seen]
        # A class may be too rare for the reference. It is misspelt only if another there has no column.
        if unknown and seen.difference(scored):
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
                "pr_auc": [pr_auc(side) for side in ranked],
            }
        return found

    @cached_property
    def ranked(self) -> dict[str, list[Counts]]:
        """For each ranking, the reference's counts and then the windows'."""
        return {key: self._by_outcome(key) for key in rankings(self.plan)}

    def _by_outcome(self, key: str) -> list[Counts]:
        return [by_outcome(side) for side in self.frame.sides(LABELS, key)]

    @property
    def _sides(self) -> list[tuple[Counts, ...]]:
        """The reference's counts of all rankings, and then the windows'."""
        return list(zip(*self.ranked.values(), strict=True))

    @cached_property
    def _roc_auc(self) -> tuple[RocAuc, RocAuc]:
        before, now = (mean_area([roc_auc(counts) for counts in side]) for side in self._sides)
        return before, now

    @cached_property
    def measures(self) -> Measures:
        name = first_compared(self.plan)
        before, now = self._roc_auc
        found: Measures = {("roc_auc", name): (before.area, now.area)}
        is_of_classes = "score" not in self.ranked
        if is_of_classes:
            reference, current = self._sides
            found["pr_auc", name] = _mean_pr_auc(reference), _mean_pr_auc(current)
        scores_before, scores_now = self.ranked.get("score_class") or self._by_outcome("score")
        found["calibration_error", name] = _calibration_error(scores_before), _calibration_error(scores_now)
        return found

    def findings(self) -> Iterator[Finding]:
        fallen = fell(*self._roc_auc, self.thresholds["roc_auc_drop"], self.thresholds.p_value)
        yield risk("roc_auc", self.frame.has_enough_reviews & fallen, Scores._less_apart)

    def _less_apart(self, _: str, at: int) -> Words:
        before, now = (formats.score(formats.value_at(side.area, at)) for side in self._roc_auc)
        return Words(
            "the model's scores separate cases less well",
            f"ROC AUC went from {before} to {now}.",
            f"the fall is beyond chance{self.frame.has_lasted}",
            read_wrong_answers(self.plan),
        )

    def sizes(self) -> Iterator[Size]:
        before, now = self._roc_auc
        sure_fall = (before.area - now.area) * fell(before, now, 0, self.thresholds.p_value)
        is_healthy = self.frame[ReviewAgreement].is_healthy
        yield Size("reviews", "roc_auc_drop", sure_fall[is_healthy], ceiling=LARGEST_LEARNED_DROP)


SIGNALS = (ScoreColumns, ExpectedAgreement, Scores)
