"""This signal refuses settings about labels that can match nothing, and would page for that alone."""

from collections import Counter
from collections.abc import Iterable
from functools import partial

from drift_exporter.addons.classes.keys import stated_positive
from drift_exporter.config.settings import LONGEST_WINDOW_FACTOR
from drift_exporter.errors import InputError
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.reference.content import Reference
from drift_exporter.monitor.reference.learning import Learning
from drift_exporter.monitor.signal import LabelSignal
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.monitor.wording.formats import listed
from drift_exporter.sources.batch import as_number
from drift_exporter.sources.dimensions import Field
from drift_exporter.sources.requests import Rows
from drift_exporter.stats.categorical_bins import FEWEST_ROWS_NAMED, MOST_KNOWN

_FEWEST_FRACTIONS = 3
_LEAST_MATCHED = 0.1


class Comparable(LabelSignal):
    @classmethod
    def learn(cls, learning: Learning, plan: Plan, reference: Reference) -> None:
        for name, pair in plan.compared.items():
            if pair.within is None:
                reference.compared_values[name] = learning.classes(pair)

    @classmethod
    def problems(cls, timeline: Timeline) -> Iterable[str]:
        """The reference usually settles it. Where it cannot, the newest reviews are asked too."""
        plan = timeline.plan
        for name in (name for name, pair in plan.compared.items() if pair.within is None):
            key = "comparable", name
            is_settled = timeline.settled(key, partial(_is_settled, plan, timeline.reference, name))
            if not is_settled and (why := timeline.cache.remember(key, partial(_ask, timeline, name))):
                raise InputError(why)
        return ()


def _is_settled(plan: Plan, reference: Reference, name: str) -> bool:
    wrong, right = reference.reviews["agreement"].rows[0, :2]
    if wrong + right < plan.thresholds.min_reviews:
        return False
    if name in reference.compared_values:
        return not _objection(plan, name, *reference.compared_values[name])
    # A profile has only the classes of both sides together.
    classes = reference.binning.classes.get(name, ())
    return right >= _LEAST_MATCHED * (wrong + right) and not _lacks_positive(plan, name, classes)


def _ask(timeline: Timeline, name: str, now: int) -> str:
    """Columns that once matched have an outage, and no mistake in the config. So the oldest are asked too."""
    plan, pair, source = timeline.plan, timeline.plan.compared[name], timeline.source
    assert plan.settings.labels is not None
    end, fewest = int(source.newest("labels", now) or 0) + 1, plan.thresholds.min_reviews

    def values(start: int, end: int) -> list[Counter[str]]:
        return source.count_values(
            Rows("reviews", start, end, now), [pair.actual, pair.predicted], MOST_KNOWN
        )

    for windows in (1, LONGEST_WINDOW_FACTOR):
        if (recent := values(end - windows * plan.settings.window, end))[0].total() >= fewest:
            break
    if recent[0].total() < fewest or not _objection(plan, name, *recent):
        return ""
    labels = Rows("labels", max(0, end - plan.settings.labels.max_delay), end, now)
    first = int(source.activity(labels, None).first[0])
    oldest = timeline.reference.compared_values.get(name)
    if not oldest or oldest[0].total() < fewest:
        oldest = values(first, first + plan.settings.window)
        if oldest[0].total() < fewest:
            longer = values(first, first + LONGEST_WINDOW_FACTOR * plan.settings.window)
            oldest = longer if longer[0].total() >= fewest else oldest
    (ever,) = source.count_values(labels, [pair.actual], MOST_KNOWN)
    return _objection(plan, name, oldest[0] + ever, oldest[1]) if oldest[0] else ""


def _lacks_positive(plan: Plan, name: str, classes: Iterable[str]) -> bool:
    """While only one class has been seen, the other may just be rare."""
    positive, seen = stated_positive(plan.settings), set(classes)
    return (
        name == next(iter(plan.compared)) and positive is not None and positive not in seen and len(seen) > 1
    )


def _objection(plan: Plan, name: str, actual: Counter[str], predicted: Counter[str]) -> str:
    labels, label = plan.settings.labels, plan.compared[name].actual.name
    assert labels is not None
    pair = plan.compared[name]
    answers = f"{name}{_examples(plan, pair.predicted, predicted)}"
    matched = sum(rows for value, rows in predicted.items() if value in actual) / max(1, predicted.total())
    if _fractions(predicted) >= _FEWEST_FRACTIONS and not _fractions(actual) and len(actual) <= 2:
        return (
            f"labels.compare: {name} holds fractions, such as probabilities, and {label} holds none, so they "
            "will hardly ever agree. Compare the predicted class, and name a probability under score; for a "
            "regression, give `within`"
        )
    is_other_kind = (predicted.keys() <= {"0", "1"}) != (actual.keys() <= {"0", "1"})
    if (len(predicted) > 1 or is_other_kind) and matched < _LEAST_MATCHED:
        remedy = "give `within`" if _fractions(predicted | actual) else "spell them alike, with `sql`"
        return (
            f"labels.compare: {answers} and {label}{_examples(plan, pair.actual, actual)} have "
            f"{'hardly any' if matched else 'no'} values in common, so they cannot agree; {remedy}"
        )
    if (
        labels.absent
        and len(predicted) == 2
        and labels.absent.value not in predicted
        and len(plan.compared) == 1
    ):
        return f"labels.absent.value is {labels.absent.value}, which {answers} never is"
    if _lacks_positive(plan, name, actual | predicted):
        return (
            f"the positive class is {stated_positive(plan.settings)}, which is never a value of {name} or "
            f"{label}{_examples(plan, pair.actual, actual + predicted)}; "
            "correct labels.positive or score.positive"
        )
    return ""


def _fractions(values: Iterable[str]) -> int:
    return sum(as_number(value) % 1 > 0 for value in values)


def _examples(plan: Plan, field: Field, values: Counter[str]) -> str:
    common = sorted(value for value, rows in values.most_common(3) if rows >= FEWEST_ROWS_NAMED)
    if not common:
        return ""
    others = ["others"] if len(values) > len(common) else []
    return f" ({listed([*plan.names(field, common), *others])})"
