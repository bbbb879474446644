"""Columns whose values add up to 1 in each row may be the probabilities of a prediction's classes."""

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
_ROUNDING = 0.03
_NEARLY_ALL = 0.8


class FoundClasses(NamedTuple):
    predicted: Sampled
    columns: dict[str, Sampled]


def find_classes(columns: Sequence[Sampled]) -> FoundClasses | None:
    """The predicted column is the one whose value usually tells which probability is the largest."""
    for group in _alike(columns):
        values = np.array([list(map(as_number, one.values)) for one in group])
        filled = np.flatnonzero(np.isfinite(values).all(axis=0))
        if not len(filled) or np.mean(abs(values[:, filled].sum(axis=0) - 1) < _ROUNDING) < _NEARLY_ALL:
            continue
        largest = values[:, filled].argmax(axis=0).tolist()
        candidates = (one for one in columns if roles.is_comparable(one) and not roles.is_truth(one))
        for predicted in sorted(candidates, key=lambda one: not roles.is_predicted(one)):
            if len(predicted.distinct) > len(group) + 1:
                continue
            often = Counter(zip(largest, (predicted.values[row] for row in filled.tolist()), strict=True))
            usual = {place: value for (place, value), _ in often.most_common()[::-1] if value is not None}
            if len(set(usual.values())) == len(usual) > 1 and sum(
                often[one] for one in usual.items()
            ) >= _NEARLY_ALL * len(filled):
                names = [
                    spell(usual[place]) if place in usual else _own_part(one, group)
                    for place, one in enumerate(group)
                ]
                return FoundClasses(predicted, dict(zip(names, group, strict=True)))
    return None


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
