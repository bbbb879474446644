"""This signal measures precision and recall, and holds them to their objectives."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.errors import InputError
from drift_exporter.monitor.plan import Group, Plan, compared_pairs, once_per_plan
from drift_exporter.monitor.reference.learning import TRAINING, Learning
from drift_exporter.monitor.wording.words import quoted
from drift_exporter.signals.objective import HasObjectives, Objective, ShareObjective
from drift_exporter.signals.quality import Measures, QualitySignal
from drift_exporter.sources.dimensions import Categories, Cross, Dimension, Pair, filled_cells
from drift_exporter.sources.requests import Rows
from drift_exporter.stats.classification import precision_recall_f1
from drift_exporter.stats.counts import Counts

MOST_CLASSES = 50

# The cells of a confusion are the predicted class (positive, other, unused, NULL) by the actual one.
_IS_POSITIVE, _IS_FILLED = np.array([1, 0, 0, 0]), np.array([1, 1, 1, 0])
_OBJECTIVES = {
    "recall": (
        "the model misses too many cases",
        "true cases were flagged",
        np.where(_IS_POSITIVE[None, :], _IS_POSITIVE[:, None], -1),
    ),
    "precision": (
        "the model flags too many cases wrongly",
        "flagged cases were true ones",
        np.where(np.outer(_IS_POSITIVE, _IS_FILLED), _IS_POSITIVE, -1),
    ),
}


_OF_A_CLASS = {
    "recall": ("the model misses too many cases of {}", "cases of {} were predicted as that"),
    "precision": ("the model answers {} wrongly too often", "predictions of {} were right"),
}


def classes_with_objectives(settings: MonitorSettings) -> list[str]:
    return list(dict.fromkeys(name for kind in _OBJECTIVES for name in settings.slo.by_class(kind)))


def stated_positive(settings: MonitorSettings) -> str | None:
    labels, score = settings.labels, settings.score
    return (labels and labels.positive) or (score and score.positive) or None


@once_per_plan
def _positive(plan: Plan) -> str | None:
    """Precision and recall are about this class, in the first compared column."""
    labels, slo = plan.settings.labels, plan.settings.slo
    classes = set(plan.binning.classes.get(next(iter(plan.compared)), ()))
    recorded = classes - {labels.absent.value} if labels and labels.absent else set()
    if (stated := stated_positive(plan.settings)) or len(recorded) == 1:
        return stated or recorded.pop()
    if classes <= {"0", "1"}:
        return "1"
    if slo.objectives.keys() & _OBJECTIVES:
        raise InputError("slo.recall and slo.precision need labels.positive, the class that they are about")
    return None


@once_per_plan
def confusion_classes(plan: Plan) -> dict[str, tuple[str, ...]]:
    """Each categorical column's confusion matrix has these classes, or only the positive one."""
    found = {}
    for index, (name, pair) in enumerate(plan.compared.items()):
        classes = plan.binning.classes.get(name, ())
        if index == 0 and (positive := _positive(plan)):
            classes = (positive,)
        elif classes and set(classes) <= {"0", "1"}:
            classes = ("1",)
        if pair.within is None and classes:
            found[name] = classes
    return found


def _recent_classes(learning: Learning, pair: Pair) -> Counter[str]:
    """A reference without reviews names no classes, and the model would be taken for one of 0 and 1."""
    if learning.reviewed == TRAINING or (newest := learning.source.newest("labels", learning.now)) is None:
        return Counter()
    rows = Rows("reviews", int(newest) - learning.settings.slo_windows["slow"], int(newest) + 1, learning.now)
    return sum(learning.classes_in(rows, pair), Counter())


def _confusion(pair: Pair, classes: tuple[str, ...]) -> Dimension:
    return Cross(Categories(pair.predicted, classes), Categories(pair.actual, classes))


class Classification(QualitySignal, HasObjectives):
    @classmethod
    def definitions(cls, settings: MonitorSettings) -> Iterator[tuple[str, object]]:
        yield "positive class", stated_positive(settings)

    @classmethod
    def learn_bins(cls, learning: Learning) -> None:
        for name, pair in compared_pairs(learning.settings).items():
            if pair.within is None:
                actual, predicted = learning.classes(pair)
                classes = actual | predicted or _recent_classes(learning, pair)
                learning.binning.classes[name] = tuple(sorted(classes)[: MOST_CLASSES + 1])

    @classmethod
    def dimensions(cls, plan: Plan) -> Iterator[tuple[Group, str, Dimension]]:
        for name, classes in confusion_classes(plan).items():
            yield Group.QUALITY, f"confusion:{name}", _confusion(plan.compared[name], classes)
        if plan.settings.slo.objectives.keys() & _OBJECTIVES and (positive := _positive(plan)):
            yield Group.OUTCOMES, "positive", _confusion(plan.agreement.pairs[0], (positive,))
        for name in classes_with_objectives(plan.settings):
            yield Group.OUTCOMES, f"class:{name}", _confusion(plan.agreement.pairs[0], (name,))

    @cached_property
    def measures(self) -> Measures:
        found: Measures = {}
        for name, classes in confusion_classes(self.plan).items():
            if len(classes) <= MOST_CLASSES:
                actual = Categories(self.plan.compared[name].actual, classes)
                is_filled = np.arange(actual.size) < filled_cells(actual)
                before, now = (
                    precision_recall_f1(Counts(side.sums * is_filled), 0 if len(classes) == 1 else None)
                    for side in self.frame.sides(Group.QUALITY, f"confusion:{name}")
                )
                for title, was, is_now in zip(now._fields, before, now, strict=True):
                    found[title, name] = was, is_now
        return found

    def objectives(self) -> Iterator[Objective]:
        for name, (summary, good_events, outcomes) in _OBJECTIVES.items():
            if target := self.settings.slo.objectives.get(name):
                yield ShareObjective(
                    self.frame,
                    name,
                    target,
                    Group.OUTCOMES,
                    summary,
                    good_events,
                    "positive",
                    outcomes,
                    in_reference=partial(self._in_reference, name, _positive(self.plan)),
                    bad_where=self._bad_where(name, _positive(self.plan)),
                )
            for of, target in self.settings.slo.by_class(name).items():
                words = (template.format(quoted(of)) for template in _OF_A_CLASS[name])
                yield ShareObjective(
                    self.frame,
                    f"{name}:{of}",
                    target,
                    Group.OUTCOMES,
                    next(words),
                    next(words),
                    f"class:{of}",
                    outcomes,
                    f"{name.capitalize()} of {of} over time",
                    partial(self._in_reference, name, of),
                    bad_where=self._bad_where(name, of),
                )

    def _bad_where(self, measure: str, of: str | None) -> str:
        return f"{next(iter(self.plan.compared))}{'_reviewed' * (measure == 'recall')}={of}"

    def _in_reference(self, measure: str, of: str | None) -> float:
        column = next(iter(self.plan.compared))
        classes = confusion_classes(self.plan).get(column, ())
        if of not in classes:
            return np.nan
        confusion, place = self.frame.before(Group.QUALITY, f"confusion:{column}"), classes.index(of)
        events = confusion[0, :, place] if measure == "recall" else confusion.filled_on(-1)[0, place]
        return float(events.shares[place]) if events.rows.sum() >= self.thresholds.min_reviews else np.nan
