"""Whether the right answers have changed for the same kind of input."""

from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from drift_exporter.addons.concept.mix import mix_explains_fall
from drift_exporter.addons.concept.statistic import MOST_CLASSES, Concept, concept_drift
from drift_exporter.monitor.findings import Finding
from drift_exporter.monitor.frame import Cells, Frame
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.signal import LabelSignal, Series
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import Words, quoted
from drift_exporter.signals.agreement import ReviewAgreement
from drift_exporter.signals.columns.roles import FeatureFacts
from drift_exporter.signals.columns.series import METRICS
from drift_exporter.signals.columns.watched import Watched, binned_features
from drift_exporter.sources.dimensions import Categories, Cross, Dimension, Numbers
from drift_exporter.stats.categorical_bins import CategoricalBins
from drift_exporter.stats.counts import Counts, Flags
from drift_exporter.stats.holm import holm
from drift_exporter.stats.numeric_bins import NumericBins
from drift_exporter.stats.stacking import each_pair
from drift_exporter.streams import LABELS, Group, Stream


def _key(feature: Watched, compared: str) -> str:
    return f"answers:{compared!r}:{feature.name}"


def _in_bins(feature: Watched, counts: Counts) -> Counts:
    """Join the cells of the last axis but one into the feature's bins."""
    return counts.swapped().merged(feature.coarse_groups).swapped()


class ConceptShift(LabelSignal, FeatureFacts):
    metrics = {name: METRICS[name] for name in ("drift_p_value", "drift_distance")}

    def __init__(self, frame: Frame) -> None:
        super().__init__(frame)
        self._agreement: dict[str, list[Counts]] = {}
        self._answers: dict[str, list[tuple[Counts, ...]]] = {}

    @classmethod
    def dimensions(cls, plan: Plan) -> Iterator[tuple[Group, str, Dimension]]:
        for name, pair in plan.compared.items():
            bins = plan.binning.targets.get(name, CategoricalBins((), None))
            answer = (
                Categories(pair.actual, bins.values[:MOST_CLASSES])
                if isinstance(bins, CategoricalBins)
                else Numbers(pair.actual, bins.coarse)
            )
            for feature in binned_features(plan):
                crossed = Cross(feature.dimension(coarse=True), Cross(answer, plan.agreement))
                yield LABELS.detail, _key(feature, name), crossed

    def _sides(self, feature: Watched, compared: str) -> tuple[Cells, Cells]:
        """Return the reference's and the windows' counts, as [window, feature, label, agreement]."""
        return self.frame.sides(LABELS, _key(feature, compared))

    def agreement_by_bin(self, feature: Watched) -> list[Counts]:
        """Count [window, bin, (disagree, agree)], in the reference and then in the windows."""
        if feature.name not in self._agreement:
            sides = self._sides(feature, next(iter(self.plan.compared)))
            self._agreement[feature.name] = [_in_bins(feature, side.filled_on(-1).sum(-2)) for side in sides]
        return self._agreement[feature.name]

    def answers_by_bin(self, feature: Watched) -> list[tuple[Counts, ...]]:
        """Count [window, bin, class] of each compared label, in the reference and in the windows."""
        if feature.name not in self._answers:
            sides = zip(*(self._sides(feature, name) for name in self.plan.compared), strict=True)
            self._answers[feature.name] = [
                tuple(_in_bins(feature, cells.filled_on(-2).sum(-1)) for cells in side) for side in sides
            ]
        return self._answers[feature.name]

    @cached_property
    def tests(self) -> dict[str, Concept]:
        """For each feature, the p-value and the distance of the compared label that moved most."""
        has_enough = self.frame.has_enough_reviews
        features = binned_features(self.plan)
        if not features:
            return {}
        pairs = [pair for feature in features for pair in zip(*self.answers_by_bin(feature), strict=True)]
        labels = len(self.plan.compared)
        results = np.reshape(each_pair(concept_drift, pairs), (len(features), labels, 2, -1))
        results = np.where(has_enough, results, np.nan)
        p_values = np.minimum(1, np.fmin.reduce(results[:, :, 0], axis=1) * labels)
        distances = np.fmax.reduce(results[:, :, 1], axis=1)
        return {
            feature.name: Concept(p_value, distance)
            for feature, p_value, distance in zip(features, p_values, distances, strict=True)
        }

    def adopt(self, tests: Mapping[str, Concept]) -> None:
        """Take each feature's result from a test of whole rows, which counts cannot give."""
        self.tests = {
            name: Concept(np.atleast_1d(test.p_value), np.atleast_1d(test.distance))
            for name, test in tests.items()
        }

    def _inputs_explain_fall(self) -> Flags:
        """Return the windows in which the model is as right as it was, for inputs like the reference's."""
        explained = self.frame.never
        for feature in binned_features(self.plan):
            is_numeric = isinstance(feature.bins, NumericBins)
            explained = explained | mix_explains_fall(*self.agreement_by_bin(feature), is_numeric=is_numeric)
        return explained

    def _labels_moved(self) -> Flags:
        """Return the windows in which the labels moved surely and far, within some feature's bins."""
        if not self.tests:
            return self.frame.never
        p_values = np.column_stack([test.p_value for test in self.tests.values()])
        distances = np.column_stack([test.distance for test in self.tests.values()])
        thresholds = [feature.thresholds for feature in binned_features(self.plan)]
        is_sure = holm(p_values) < np.array([limits.p_value for limits in thresholds])
        is_far = distances >= np.array([limits["concept_shift"] for limits in thresholds])
        return np.asarray((is_sure & is_far).any(axis=-1))

    def findings(self) -> Iterator[Finding]:
        moved = self._labels_moved()
        # Labels move with whatever nobody watches. That matters only when the model does not follow.
        if agreement := self.frame.get(ReviewAgreement):
            moved = moved & agreement.has_fallen_enough
            if moved.any():
                moved = moved & ~self._inputs_explain_fall()
        yield Finding("ConceptDrift", LABELS, moved, ConceptShift._moved, topic=LABELS.name)

    def facts(self, feature: str, at: int) -> dict[str, float | None]:
        if feature not in self.tests:
            return {}
        p_value, distance = (formats.value_at(part, at) for part in self.tests[feature])
        return {"concept_p_value": p_value, "concept_distance": distance}

    def _moved(self, _: Stream, at: int) -> Words:
        what = "reviewers now answer differently than in the reference, for the same kind of input."
        if agreement := self.frame.get(ReviewAgreement):
            what += agreement.fall_sentence
        return Words(
            "the right answers have changed",
            what,
            self._where_clearest(at),
            "Ask the reviewers whether a policy or their instructions changed. "
            "If so, the model or its prompt needs the new rule.",
        )

    def _where_clearest(self, at: int) -> str:
        """Return a sentence on the feature with the surest change. Of equals, the farthest is taken."""
        ranked = [
            (test.p_value[at], -test.distance[at], name)
            for name, test in self.tests.items()
            if test.distance[at] > 0
        ]
        if not ranked:
            return ""
        p_value, _, name = min(ranked)
        distance = self.tests[name].distance[at]
        return (
            f"clearest within the values of {quoted(name)} "
            f"({formats.chance(p_value)}, distance {distance:.2g}), "
            f"by which {formats.percent(distance, 0)} of the labels changed."
        )

    def series(self) -> Iterator[Series]:
        for feature in binned_features(self.plan):
            p_value, distance = self.tests[feature.name]
            yield Series("drift_p_value", (*feature.labels, "concept"), p_value)
            yield Series("drift_distance", (*feature.labels, "concept"), distance)


SIGNALS = (ConceptShift,)
