"""A refusal of settings about labels that can match nothing, and would page for that alone."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial

from drift_exporter.addons.classes.classification import first_compared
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

# Predictions with this many distinct fractions are taken for probabilities, and not for classes.
_FEWEST_FRACTIONS = 3
# Under this share of matches, two columns have hardly any values in common.
_LEAST_MATCHED = 0.1
_MOST_EXAMPLES = 3


class Comparable(LabelSignal):
    @classmethod
    def learn(cls, learning: Learning, plan: Plan, reference: Reference) -> None:
        for name, pair in plan.compared.items():
            if pair.within is None:
                reference.compared_values[name] = learning.classes(pair)

    @classmethod
    def problems(cls, timeline: Timeline) -> Iterable[str]:
        """Raise if a compared column cannot agree. Where the reference leaves that open, reviews decide."""
        plan = timeline.plan
        for name, pair in plan.compared.items():
            if pair.within is not None:
                continue
            key = "comparable", name
            if timeline.settled(key, partial(_is_settled, plan, timeline.reference, name)):
                continue
            if objection := timeline.cache.remember(key, partial(_ask_the_reviews, timeline, name)):
                raise InputError(objection)
        return ()


def _is_settled(plan: Plan, reference: Reference, name: str) -> bool:
    """Return whether the reference shows that a column can agree with its label."""
    wrong, right = reference.reviews["agreement"].rows[0, :2]
    if wrong + right < plan.thresholds.min_reviews:
        return False
    if name in reference.compared_values:
        return not _objection(plan, name, *reference.compared_values[name])
    # A profile has only the classes of both sides together.
    classes = reference.binning.classes.get(name, ())
    return right >= _LEAST_MATCHED * (wrong + right) and not _lacks_positive(plan, name, classes)


def _ask_the_reviews(timeline: Timeline, name: str, now: int) -> str:
    """Return an objection only if both the newest and the oldest reviews give one.

    Columns that once matched have an outage, and no mistake in the config.
    """
    plan = timeline.plan
    source = timeline.source
    assert plan.settings.labels is not None
    pair = plan.compared[name]
    window = plan.settings.window
    longest_window = LONGEST_WINDOW_FACTOR * window

    def count_values(start: int, end: int) -> list[Counter[str]]:
        """Count the actual values, and then the predicted ones."""
        reviews = Rows("reviews", start, end, now)
        return source.count_values(reviews, [pair.actual, pair.predicted], MOST_KNOWN)

    def are_enough(values: Sequence[Counter[str]]) -> bool:
        return values[0].total() >= plan.thresholds.min_reviews

    end = int(source.newest("labels", now) or 0) + 1
    newest = count_values(end - window, end)
    if not are_enough(newest):
        newest = count_values(end - longest_window, end)
    if not (are_enough(newest) and _objection(plan, name, *newest)):
        return ""

    labels = Rows("labels", max(0, end - plan.settings.labels.max_delay), end, now)
    first = int(source.activity(labels, None).first[0])
    oldest = timeline.reference.compared_values.get(name)
    if not (oldest and are_enough(oldest)):
        oldest = count_values(first, first + window)
    if not are_enough(oldest):
        longer = count_values(first, first + longest_window)
        if are_enough(longer):
            oldest = longer
    actual, predicted = oldest
    (every_label,) = source.count_values(labels, [pair.actual], MOST_KNOWN)
    return _objection(plan, name, actual + every_label, predicted) if actual else ""


def _lacks_positive(plan: Plan, name: str, classes: Iterable[str]) -> bool:
    positive = stated_positive(plan.settings)
    if positive is None or name != first_compared(plan):
        return False
    seen = set(classes)
    # While only one class has been seen, the other may just be rare.
    return len(seen) > 1 and positive not in seen


def _objection(plan: Plan, name: str, actual: Counter[str], predicted: Counter[str]) -> str:
    """Return why a column with these values cannot agree with its label, or nothing if it can."""
    labels = plan.settings.labels
    assert labels is not None
    pair = plan.compared[name]
    label = pair.actual.name
    answers = f"{name}{_examples(plan, pair.predicted, predicted)}"

    are_probabilities = _fractions(predicted) >= _FEWEST_FRACTIONS
    are_labels_binary = len(actual) <= 2 and not _fractions(actual)
    if are_probabilities and are_labels_binary:
        return (
            f"labels.compare: {name} holds fractions, such as probabilities, and {label} holds none, so they "
            "will hardly ever agree. Compare the predicted class, and name a probability under score; for a "
            "regression, give `within`"
        )

    matched = sum(rows for value, rows in predicted.items() if value in actual) / max(1, predicted.total())
    is_other_kind = (predicted.keys() <= {"0", "1"}) != (actual.keys() <= {"0", "1"})
    if (len(predicted) > 1 or is_other_kind) and matched < _LEAST_MATCHED:
        remedy = "give `within`" if _fractions(predicted | actual) else "spell them alike, with `sql`"
        return (
            f"labels.compare: {answers} and {label}{_examples(plan, pair.actual, actual)} have "
            f"{'hardly any' if matched else 'no'} values in common, so they cannot agree; {remedy}"
        )

    is_one_binary_column = len(plan.compared) == 1 and len(predicted) == 2
    if is_one_binary_column and labels.absent and labels.absent.value not in predicted:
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
    common = sorted(value for value, rows in values.most_common(_MOST_EXAMPLES) if rows >= FEWEST_ROWS_NAMED)
    if not common:
        return ""
    others = ["others"] if len(values) > len(common) else []
    return f" ({listed([*plan.names(field, common), *others])})"
