"""What reviews say of the model, against what they said in the reference."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from drift_exporter.monitor.columns import ColumnDrift, compare_columns
from drift_exporter.monitor.layout import Sheet
from drift_exporter.monitor.learning_bins import MOST_CLASSES
from drift_exporter.monitor.plan import DELAY_EDGES, Plan
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.monitor.watched import Watched
from drift_exporter.monitor.windows import Grouped, Windows
from drift_exporter.stats.calibration import calibration_error
from drift_exporter.stats.classification import precision_recall_f1
from drift_exporter.stats.concept import concept_drift
from drift_exporter.stats.counts import Counts, Flags, Floats, ratio
from drift_exporter.stats.holm import holm
from drift_exporter.stats.location import quantile
from drift_exporter.stats.regression import mae, rmse
from drift_exporter.stats.roc_auc import RocAuc, fell, roc_auc
from drift_exporter.stats.wilson import Interval, wilson


@dataclass(frozen=True)
class Reviews:
    """One side's counts of reviews, read in the shapes that statistics take."""

    plan: Plan
    sheet: Sheet
    slices: Mapping[str, Grouped]

    @property
    def agreement(self) -> Counts:
        """[window, (disagree, agree)]"""
        return self.sheet["agreement"][:, :2]

    @property
    def rows(self) -> Floats:
        return np.asarray(self.agreement.rows.sum(axis=-1))

    @cached_property
    def interval(self) -> Interval:
        return wilson(self.agreement, self.plan.thresholds.confidence)

    @cached_property
    def fields(self) -> dict[str, Interval]:
        confidence = self.plan.thresholds.confidence
        return {
            name: wilson(self.sheet[f"field:{name}"][:, :2], confidence) for name in self.plan.fields.compared
        }

    def delay(self, share: float) -> Floats:
        return quantile(self.sheet["delay"][:, :-2], DELAY_EDGES, share)

    def by_bin(self, feature: Watched) -> Counts:
        """[window, bin, (disagree, agree)]"""
        crossed = self.sheet[self.plan.answers_key(feature, next(iter(self.plan.fields.compared)))]
        return crossed.sum(-2)[..., :2].swapped().merged(feature.coarse_groups).swapped()

    def answers(self, feature: Watched) -> tuple[Counts, ...]:
        """[window, bin, class] of each compared label, where it was filled in."""
        return tuple(
            self.sheet[self.plan.answers_key(feature, name)]
            .sum(-1)[..., : -1 if pair.within is None else -2]
            .swapped()
            .merged(feature.coarse_groups)
            .swapped()
            for name, pair in self.plan.fields.compared.items()
        )

    @cached_property
    def scores(self) -> Counts | None:
        """[window, score bin, (negative, positive)], or (disagree, agree) where the score is a confidence."""
        if "score_class" in self.sheet:
            return self.sheet["score_class"][:, :-2].merged(np.array([1, 0, 0, -1]))
        return self.sheet["score"][:, :-2, :2] if "score" in self.sheet else None

    @cached_property
    def roc_auc(self) -> RocAuc | None:
        return roc_auc(self.scores) if self.scores else None

    @cached_property
    def measures(self) -> dict[tuple[str, str], Floats]:
        """By measure and compared column."""
        found: dict[tuple[str, str], Floats] = {}
        for name, pair in self.plan.fields.compared.items():
            classes = self.plan.classes(name)
            if pair.within is not None:
                found["mae", name] = mae(self.sheet[f"residual:{name}"][:, :-2])
                found["rmse", name] = rmse(self.sheet[f"squared:{name}"][:, :-2])
            elif 0 < len(classes) <= MOST_CLASSES:
                sums = self.sheet[f"confusion:{name}"].sums.copy()
                sums[..., -1] = 0  # A label that is not filled in.
                scores = precision_recall_f1(Counts(sums), 0 if len(classes) == 1 else None)
                found |= {(measure, name): values for measure, values in scores._asdict().items()}
        if self.scores and self.roc_auc:
            name = next(iter(self.plan.fields.compared))
            found["roc_auc", name] = self.roc_auc.area
            is_probability = ~(np.abs(ratio(self.scores.total, self.scores.weight) - 0.5) > 0.5001).any(
                axis=(1, 2)
            )
            found["calibration_error", name] = np.where(
                is_probability, calibration_error(self.scores), np.nan
            )
        return found


@dataclass(frozen=True)
class Quality:
    plan: Plan
    reference: Reviews
    current: Reviews

    @property
    def enough(self) -> Flags:
        """Whether both sides have the reviews for a comparison."""
        fewest = self.plan.thresholds.min_reviews
        return (self.current.rows >= fewest) & (self.reference.rows >= fewest)

    @cached_property
    def targets(self) -> list[ColumnDrift]:
        plan, sides = self.plan, (self.reference.sheet, self.current.sheet)
        return compare_columns(plan.targets, *sides, plan.thresholds.min_reviews, plan.measures)

    @cached_property
    def concepts(self) -> dict[str, tuple[Floats, Floats]]:
        """Each feature's p-value and distance, of the compared label that moved most."""
        found = {}
        for feature in self.plan.features:
            sides = zip(self.reference.answers(feature), self.current.answers(feature), strict=True)
            tests = [concept_drift(before, now) for before, now in sides]
            p_value = np.minimum(1, np.fmin.reduce([test.p_value for test in tests]) * len(tests))
            distance = np.fmax.reduce([test.distance for test in tests])
            found[feature.name] = (
                np.where(self.enough, p_value, np.nan),
                np.where(self.enough, distance, np.nan),
            )
        return found

    @property
    def concept_moved(self) -> Flags:
        if not self.concepts:
            return np.zeros(len(self.current.rows), dtype=bool)
        p_values, distances = (np.column_stack(part) for part in zip(*self.concepts.values(), strict=True))
        alpha, shift = np.array(
            [(f.thresholds.p_value, f.thresholds.concept_shift) for f in self.plan.features]
        ).T
        return np.asarray(((holm(p_values) < alpha) & (distances >= shift)).any(axis=-1))

    @property
    def roc_auc_fell(self) -> Flags | None:
        before, now, limits = self.reference.roc_auc, self.current.roc_auc, self.plan.thresholds
        return (
            self.enough & fell(before, now, limits.roc_auc_drop, limits.p_value) if before and now else None
        )


def reference_reviews(timeline: Timeline) -> Reviews:
    return Reviews(timeline.plan, timeline.reference.reviews, timeline.reference.slices)


def count_slices(timeline: Timeline, windows: Windows) -> dict[str, Grouped]:
    plan = timeline.plan
    return {
        name: timeline.named("reviews", field, plan.agreement, windows)
        for name, field in plan.fields.slices.items()
        if field not in plan.unusable
    }


def measure_quality(timeline: Timeline, windows: Windows) -> Quality:
    plan = timeline.plan
    current = Reviews(plan, timeline.sheet("reviews", plan.quality, windows), count_slices(timeline, windows))
    return Quality(plan, reference_reviews(timeline), current)
