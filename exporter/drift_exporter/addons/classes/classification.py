"""Precision and recall, and the objectives on them."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from drift_exporter.addons.classes.keys import ClassObjectives, by_class, stated_positive
from drift_exporter.addons.classes.statistic import precision_recall_f1
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.errors import InputError
from drift_exporter.indicators.indicator import Declarer, Indicator, Promise, Versus, Wording
from drift_exporter.indicators.scale import Sums
from drift_exporter.indicators.share import ShareScale
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.plan import Plan, once_per_plan
from drift_exporter.monitor.wording.words import quoted
from drift_exporter.signals.actions import on_wrong_answers
from drift_exporter.signals.agreement import MOST_CLASSES
from drift_exporter.signals.quality import Measures, QualitySignal
from drift_exporter.sources.dimensions import Categories, Cross, Dimension, Pair, filled_cells
from drift_exporter.stats.counts import Counts, Integers
from drift_exporter.streams import LABELS, Group

# The cells of a confusion are the predicted class (this one, other, unused, NULL) by the actual one.
_IS_THE_CLASS = np.array([1, 0, 0, 0])
_IS_FILLED = np.array([1, 1, 1, 0])


class ClassRate(NamedTuple):
    """Recall or precision. Each pair of texts is a page's title and its good events."""

    outcomes: Integers
    of_the_positive: tuple[str, str]
    of_a_class: tuple[str, str]
    column_suffix: str
    """`sample --slice` finds its bad events by the compared column with this ending."""


_RATES = {
    "recall": ClassRate(
        np.where(_IS_THE_CLASS[None, :], _IS_THE_CLASS[:, None], -1),
        ("the model misses too many cases", "true cases were flagged"),
        ("the model misses too many cases of {}", "cases of {} were predicted as that"),
        "_reviewed",
    ),
    "precision": ClassRate(
        np.where(np.outer(_IS_THE_CLASS, _IS_FILLED), _IS_THE_CLASS, -1),
        ("the model flags too many cases wrongly", "flagged cases were true ones"),
        ("the model answers {} wrongly too often", "predictions of {} were right"),
        "",
    ),
}


def first_compared(plan: Plan) -> str:
    """Return the column that classes are taken from."""
    return next(iter(plan.compared))


@once_per_plan
def _positive(plan: Plan) -> str | None:
    """Return the class that precision and recall are about, in the first compared column."""
    if stated := stated_positive(plan.settings):
        return stated
    labels = plan.settings.labels
    classes = set(plan.binning.classes.get(first_compared(plan), ()))
    if labels and labels.absent:
        recorded = classes - {labels.absent.value}
        if len(recorded) == 1:
            return recorded.pop()
    if classes <= {"0", "1"}:
        return "1"
    if any(isinstance(target, float) for _, target in ClassObjectives.of(plan.settings.slo)):
        raise InputError("slo.recall and slo.precision need labels.positive, the class that they are about")
    return None


@once_per_plan
def confusion_classes(plan: Plan) -> dict[str, tuple[str, ...]]:
    """Return the classes of each categorical column's confusion matrix: all, or only the positive one."""
    found = {}
    for name, pair in plan.compared.items():
        classes = plan.binning.classes.get(name, ())
        if name == first_compared(plan) and (positive := _positive(plan)):
            classes = (positive,)
        elif classes and set(classes) <= {"0", "1"}:
            classes = ("1",)
        if pair.within is None and classes:
            found[name] = classes
    return found


def _confusion(pair: Pair, classes: tuple[str, ...]) -> Dimension:
    return Cross(Categories(pair.predicted, classes), Categories(pair.actual, classes))


class Classification(QualitySignal, Declarer):
    titles = {"f1": "F1"}

    @classmethod
    def definitions(cls, settings: MonitorSettings) -> Iterator[tuple[str, object]]:
        yield "positive class", stated_positive(settings)

    @classmethod
    def dimensions(cls, plan: Plan) -> Iterator[tuple[Group, str, Dimension]]:
        for name, classes in confusion_classes(plan).items():
            yield LABELS.detail, f"confusion:{name}", _confusion(plan.compared[name], classes)

    @classmethod
    def indicators(cls, plan: Plan) -> Iterator[Indicator]:
        for kind, stated in ClassObjectives.of(plan.settings.slo):
            if isinstance(stated, float) and (positive := _positive(plan)):
                yield _rate(plan, kind, positive, stated, is_named=False)
            for of_class, target in by_class(stated).items():
                yield _rate(plan, kind, of_class, target, is_named=True)

    @cached_property
    def measures(self) -> Measures:
        found: Measures = {}
        for name, classes in confusion_classes(self.plan).items():
            if len(classes) > MOST_CLASSES:
                continue
            actual = Categories(self.plan.compared[name].actual, classes)
            is_filled = np.arange(actual.size) < filled_cells(actual)
            positive = 0 if len(classes) == 1 else None
            before, now = (
                precision_recall_f1(Counts(side.sums * is_filled), positive)
                for side in self.frame.sides(LABELS, f"confusion:{name}")
            )
            for measure, reference, current in zip(now._fields, before, now, strict=True):
                found[measure, name] = reference, current
        return found


def _rate(plan: Plan, kind: str, of_class: str, target: float, *, is_named: bool) -> Indicator:
    """Declare the recall or the precision of one class."""
    rate = _RATES[kind]
    name = f"{kind}:{of_class}" if is_named else kind
    too_bad, good_events = rate.of_a_class if is_named else rate.of_the_positive
    column = first_compared(plan)
    pair = plan.compared[column]
    return Indicator(
        name=name,
        stream=LABELS,
        counted={f"class:{of_class}": _confusion(pair, (of_class,))},
        scale=partial(ShareScale, outcomes=rate.outcomes.ravel().tolist(), target=target),
        wording=Wording(
            measure=f"{kind} of {quoted(of_class)}" if is_named else kind,
            events="reviews",
            good_events=good_events.format(quoted(of_class)),
            too_bad=too_bad.format(quoted(of_class)),
            action=on_wrong_answers(plan, f"{column}{rate.column_suffix}={of_class}"),
        ),
        better=1,
        versus=Versus("quality", name),
        promise=Promise(name, over=target),
        reference=partial(_in_the_reference, column, of_class),
    )


def _in_the_reference(column: str, of_class: str, frame: Frame) -> Sums:
    """Return the reference's confusion of this class against all others."""
    classes = confusion_classes(frame.plan).get(column, ())
    if of_class not in classes:
        return [Counts.of(np.zeros((1, len(_IS_THE_CLASS) ** 2)))]
    groups = np.array([*(0 if name == of_class else 1 for name in classes), 1, 2, 3])
    return [frame.before(LABELS, f"confusion:{column}").merged(groups).swapped().merged(groups).swapped()]
