"""This signal asks whether the right answers have changed for the same kind of input."""

from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from drift_exporter.addons.concept.mix import mix_explains_fall
from drift_exporter.addons.concept.statistic import Concept, concept_drift
from drift_exporter.monitor.findings import Finding
from drift_exporter.monitor.frame import Cells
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
from drift_exporter.stats.counts import Counts, Flags, Floats
from drift_exporter.stats.holm import holm
from drift_exporter.stats.numeric_bins import NumericBins
from drift_exporter.streams import LABELS, Group, Stream

_MOST_CLASSES = 12


def _key(feature: Watched, compared: str) -> str:
    return f"answers:{compared!r}:{feature.name}"


def _in_bins(feature: Watched, counts: Counts) -> Counts:
    """This joins the cells of the last axis but one into the feature's bins."""
    return counts.swapped().merged(feature.coarse_groups).swapped()


class ConceptShift(LabelSignal, FeatureFacts):
    metrics = {name: METRICS[name] for name in ("drift_p_value", "drift_distance")}

    @classmethod
    def dimensions(cls, plan: Plan) -> Iterator[tuple[Group, str, Dimension]]:
        for name, pair in plan.compared.items():
            bins = plan.binning.targets.get(name, CategoricalBins((), None))
            answer = (
                Categories(pair.actual, bins.values[:_MOST_CLASSES])
                if isinstance(bins, CategoricalBins)
                else Numbers(pair.actual, bins.coarse)
            )
            for feature in binned_features(plan):
                crossed = Cross(feature.dimension(coarse=True), Cross(answer, plan.agreement))
                yield LABELS.detail, _key(feature, name), crossed

    def _sides(self, feature: Watched, compared: str) -> tuple[Cells, Cells]:
        """Their axes are the window, the feature, the label and agreement."""
        return self.frame.sides(LABELS, _key(feature, compared))

    def agreement_by_bin(self, feature: Watched) -> list[Counts]:
        """This counts [window, bin, (disagree, agree)], in the reference and then in the windows."""
        sides = self._sides(feature, next(iter(self.plan.compared)))
        return [_in_bins(feature, side.filled_on(-1).sum(-2)) for side in sides]

    def answers_by_bin(self, feature: Watched) -> list[tuple[Counts, ...]]:
        """This counts [window, bin, class] of each compared label, in the reference and in the windows."""
        sides = zip(*(self._sides(feature, name) for name in self.plan.compared), strict=True)
        return [tuple(_in_bins(feature, cells.filled_on(-2).sum(-1)) for cells in side) for side in sides]

    @cached_property
    def tests(self) -> dict[str, tuple[Floats, Floats]]:
        """Each feature has the p-value and the distance of the compared label that moved most."""
        found, enough = {}, self.frame.has_enough_reviews
        for feature in binned_features(self.plan):
            tests = [concept_drift(*sides) for sides in zip(*self.answers_by_bin(feature), strict=True)]
            p_value = np.minimum(1, np.fmin.reduce([test.p_value for test in tests]) * len(tests))
            distance = np.fmax.reduce([test.distance for test in tests])
            found[feature.name] = np.where(enough, p_value, np.nan), np.where(enough, distance, np.nan)
        return found

    def adopt(self, tests: Mapping[str, Concept]) -> None:
        """Take each feature's result from a test of whole rows, which counts cannot give."""
        self.tests = {
            name: (np.atleast_1d(test.p_value), np.atleast_1d(test.distance)) for name, test in tests.items()
        }

    def _inputs_explain_fall(self) -> Flags:
        """Return the windows in which the model is as right as it was, for inputs like the reference's."""
        explained = self.frame.never
        for feature in binned_features(self.plan):
            is_numeric = isinstance(feature.bins, NumericBins)
            explained = explained | mix_explains_fall(*self.agreement_by_bin(feature), is_numeric=is_numeric)
        return explained

    def findings(self) -> Iterator[Finding]:
        moved = self.frame.never
        if self.tests:
            p_values, distances = (np.column_stack(part) for part in zip(*self.tests.values(), strict=True))
            limits = [
                (one.thresholds.p_value, one.thresholds["concept_shift"])
                for one in binned_features(self.plan)
            ]
            alpha, shift = np.array(limits).T
            moved = np.asarray(((holm(p_values) < alpha) & (distances >= shift)).any(axis=-1))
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
        agreement, how_sure = self.frame.get(ReviewAgreement), ""
        tested = [
            (p[at], -distance[at], name) for name, (p, distance) in self.tests.items() if distance[at] > 0
        ]
        if tested:
            p_value, distance, name = min(tested)
            how_sure = (
                f"clearest within the values of {quoted(name)} "
                f"({formats.chance(p_value)}, distance {-distance:.2g}), "
                f"by which {formats.percent(-distance, 0)} of the labels changed."
            )
        return Words(
            "the right answers have changed",
            "reviewers now answer differently than in the reference, for the same kind of input."
            + (agreement.fall_sentence if agreement else ""),
            how_sure,
            "Ask the reviewers whether a policy or their instructions changed. "
            "If so, the model or its prompt needs the new rule.",
        )

    def series(self) -> Iterator[Series]:
        for feature in binned_features(self.plan):
            p_value, distance = self.tests[feature.name]
            yield Series("drift_p_value", (*feature.labels, "concept"), p_value)
            yield Series("drift_distance", (*feature.labels, "concept"), distance)


SIGNALS = (ConceptShift,)
