"""Which column of the predictions goes with which column of right answers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, quantiles

from drift_exporter.sources.batch import as_number
from drift_exporter.sources.spelling import folded
from drift_exporter.tools.init import roles
from drift_exporter.tools.init.guess import is_time, type_of
from drift_exporter.tools.init.sample import Sampled

_FILLER = re.compile(
    f"{roles.PREDICTED}|{roles.TRUE}|model|label|class|target|outcome|value|y|is|was|did|has|will"
    "|sold|sale|paid|reali[sz]ed"
)
_MOST_PAIRS = 20
# A model's misses are at most this share of those that another row's answer would make.
_SKILLED = 0.5


@dataclass(frozen=True)
class Answer:
    predicted: Sampled
    actual: Sampled

    @property
    def within(self) -> float | None:
        """A regression's tolerance is a tenth of the answers' spread, as a round number."""
        if type_of(self.predicted) != "numeric" or len(self.actual.numbers) < 2:
            return None
        low, *_, high = quantiles(self.actual.numbers, n=10)
        return float(f"{(high - low) / 10:.1g}")


def could_be_the_truth(column: Sampled, outputs: Sequence[Sampled]) -> bool:
    """Go by its name: `late` is the outcome of `predicted_late`, and `approved` that of any prediction."""
    is_outcome = any(roles.is_outcome(column) or [] != _core(column) == _core(output) for output in outputs)
    return is_outcome or roles.is_truth(column)


def pair_by_name(comparable: Sequence[Sampled], actual: Sequence[Sampled]) -> list[Answer]:
    """Pair `predicted_late` with `late` or `actual_late`, and `prediction` with `label`."""
    pairs = [
        Answer(ours, theirs)
        for ours in comparable
        for theirs in actual
        if _core(ours) == _core(theirs) and not ours.is_named(roles.SCORE) and _could_answer(ours, theirs)
    ]
    outputs = [column for column in comparable if roles.is_predicted(column)]
    outputs = [column for column in outputs if not column.is_named(roles.SCORE)] or outputs
    if not pairs and len(outputs) == 1:
        answers = (column for column in actual if not column.mentions(roles.OPINION))
        likely = sorted(answers, key=lambda column: not roles.is_truth(column))
        pairs = [Answer(outputs[0], theirs) for theirs in likely if _could_answer(outputs[0], theirs)][:1]
    # Where some columns are plainly outputs, the others that match are copies of inputs.
    pairs = [pair for pair in pairs if pair.predicted in outputs] or pairs
    first_of_each: dict[Sampled, Answer] = {}
    for pair in pairs:
        first_of_each.setdefault(pair.predicted, pair)
    return list(first_of_each.values())[:_MOST_PAIRS]


def pair_by_values(comparable: Sequence[Sampled], actual: Sequence[Sampled]) -> list[Answer]:
    """Pair the truth with the column of the same rows that comes nearest to it, if that is near."""
    pairs = [Answer(ours, theirs) for ours in comparable for theirs in actual if _could_answer(ours, theirs)]
    # A column that never misses is a copy.
    skilled = [pair for pair in pairs if 0 < _relative_miss(pair) <= _SKILLED]
    return sorted(skilled, key=_relative_miss)[:1]


def _relative_miss(pair: Answer) -> float:
    """Return the mean miss, over that of an answer from another row. A sample's rows are shuffled."""
    is_numeric = type_of(pair.predicted) == "numeric"

    def mean_miss(actual: Sequence[object]) -> float:
        both = [row for row in zip(pair.predicted.values, actual, strict=True) if None not in row]
        if not is_numeric:
            return fmean([str(ours) != str(theirs) for ours, theirs in both] or [0])
        misses = (abs(as_number(ours) - as_number(theirs)) for ours, theirs in both)
        return fmean([miss for miss in misses if miss >= 0] or [0])

    actual = pair.actual.values
    return mean_miss(actual) / (mean_miss([*actual[1:], actual[0]]) or 1)


def _core(column: Sampled) -> list[str]:
    return [word for word in column.own_words if not _FILLER.fullmatch(word)]


def _could_answer(ours: Sampled, theirs: Sampled) -> bool:
    if len(ours.distinct | theirs.distinct) < 2 or is_time(theirs):
        return False
    if not theirs.filled:
        return _core(ours) == _core(theirs)
    if type_of(ours) == "numeric":
        return type_of(theirs) == "numeric"
    # A table that records only one outcome, such as chargebacks, needs `absent`, which cannot be guessed.
    labels = _classes_of(theirs)
    return 2 * len(_classes_of(ours) & labels) > len(labels) > 1


def _classes_of(column: Sampled) -> set[object]:
    """Return a column's values, with case and spaces set aside as they are when labels are compared."""
    return {folded(value) if isinstance(value, str) else value for value in column.distinct}
