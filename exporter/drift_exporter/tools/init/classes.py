"""Columns of numbers from 0 to 1 are the classes' scores if the largest tells what was predicted."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from drift_exporter.config.values import spell
from drift_exporter.sources.batch import as_number
from drift_exporter.tools.init import roles
from drift_exporter.tools.init.guess import is_measurement
from drift_exporter.tools.init.sample import Sampled

_MOST_CLASSES = 50
# The largest score may miss the predicted class this often, relative to always guessing the commonest.
_MOST_MISSES = 0.4


class FoundClasses(NamedTuple):
    predicted: Sampled
    columns: dict[str, Sampled]


def find_classes(columns: Sequence[Sampled]) -> FoundClasses | None:
    for group in _alike(columns):
        scores = np.array([list(map(as_number, column.values)) for column in group])
        largest = np.where(np.isfinite(scores).all(axis=0), scores.argmax(axis=0), -1).tolist()
        few = (column for column in columns if len(column.distinct) <= len(group) + 1)
        candidates = (column for column in few if roles.is_comparable(column) and not roles.is_truth(column))
        for predicted in sorted(candidates, key=lambda column: not roles.is_predicted(column)):
            if classes := _classes_by_place(largest, predicted):
                names = [classes.get(place) or _own_part(column, group) for place, column in enumerate(group)]
                return FoundClasses(predicted, dict(zip(names, group, strict=True)))
    return None


def _classes_by_place(largest: Sequence[int], predicted: Sampled) -> dict[int, str]:
    """Return the class that is usually predicted when each score is the largest, if that tells them apart."""
    rows = Counter(
        (place, spell(value))
        for place, value in zip(largest, predicted.values, strict=True)
        if place >= 0 and value is not None
    )
    usual = {place: value for (place, value), _ in reversed(rows.most_common())}
    misses = rows.total() - sum(rows[pair] for pair in usual.items())
    commonest = max(Counter(value for _, value in rows.elements()).values(), default=0)
    is_one_each = len(set(usual.values())) == len(usual) > 1
    return usual if is_one_each and misses <= _MOST_MISSES * (rows.total() - commonest) else {}


def _alike(columns: Sequence[Sampled]) -> Iterator[list[Sampled]]:
    """Their names begin or end with one word. Failing that, all the shares are tried together."""
    shares = [
        one for one in columns if is_measurement(one) and 0 <= min(one.numbers) <= max(one.numbers) <= 1
    ]
    groups = defaultdict(list)
    for one in shares:
        groups["first", one.words[0]].append(one)
        groups["last", one.words[-1]].append(one)
    return (group for group in (*groups.values(), shares) if 2 <= len(group) <= _MOST_CLASSES)


def _own_part(column: Sampled, group: Sequence[Sampled]) -> str:
    """A class that is never predicted is named as its column is, less the words that all the names have."""
    shared = set.intersection(*(set(one.words) for one in group))
    own = [word for word in re.split(r"[_.]", column.name) if word.lower() not in shared]
    return "_".join(own) or column.name
