"""Whether a target and its prediction are classes or amounts, and how classes are spelled."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from drift_exporter.sources.batch import as_number
from drift_exporter.sources.spelling import FLAG_WORDS, folded
from drift_exporter.tools.compare.request import ArgumentError
from drift_exporter.tools.init.guess import is_measurement, type_of
from drift_exporter.tools.init.sample import Sampled

_MOST_CLASSES = 12
# A wrong class is about as far from the right one as any other is. A regression's misses are nearer.
_NEAR_MISS = 0.7


class Answers(NamedTuple):
    """The column of right answers, their type, and the column of the model's answers if one was named."""

    target: str
    type: str
    prediction: str | None = None

    @property
    def within(self) -> float | None:
        """As in a config, a tolerance is what makes a pair of columns numbers."""
        return 0 if self.type == "numeric" else None


def type_of_target(target: Sampled) -> str:
    """Return the type of a target alone. A few whole numbers are classes."""
    are_classes = len(target.distinct) <= _MOST_CLASSES and not is_measurement(target)
    return "categorical" if are_classes else type_of(target)


def type_of_pair(target: Sampled, before: Sampled, after: Sampled) -> str:
    """Return the type that a target shares with its prediction, which is given for each file."""
    if is_measurement(target):
        return type_of_target(target)
    if is_measurement(before) or is_measurement(after):
        if not _holds_numbers(target) or target.is_flag:
            raise ArgumentError(
                "prediction",
                f"{before.name} holds fractions, such as probabilities, and {target.name} holds classes. "
                f"Name the column of the predicted class, or make {target.name} numeric for MAE and RMSE",
            )
        return "numeric"
    is_many_numbers = len(target.distinct) > _MOST_CLASSES and _holds_numbers(target)
    if is_many_numbers and _misses_are_near(target, before):
        return "numeric"
    return type_of_target(target)


def spellings_that_matter(classes: Collection[str]) -> tuple[str, ...]:
    """Return the flags, and the classes that only case or spaces tell apart, such as the letters a and A."""
    alike = Counter(map(folded, classes))
    return tuple(sorted({*FLAG_WORDS, *(name for name in classes if alike[folded(name)] > 1)}))


def _holds_numbers(target: Sampled) -> bool:
    return 2 * len(target.numbers) >= len(target.filled)


def _misses_are_near(target: Sampled, prediction: Sampled) -> bool:
    """Return whether wrong predictions are nearer to their targets than other rows' targets are."""
    actual = np.array([as_number(value) for value in target.values])
    predicted = np.array([as_number(value) for value in prediction.values])
    is_a_miss = np.isfinite(actual) & np.isfinite(predicted) & (actual != predicted)
    if is_a_miss.sum() <= _MOST_CLASSES:
        return False
    missed = actual[is_a_miss]
    # A sample comes shuffled, so a row's neighbour is any other row.
    by_chance = np.abs(missed - np.roll(missed, 1)).mean()
    return bool(np.abs(missed - predicted[is_a_miss]).mean() < _NEAR_MISS * by_chance)
