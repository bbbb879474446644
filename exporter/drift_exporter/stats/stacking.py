"""A statistic of a few bins costs far more to call than to work out, so alike counts share one call."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from drift_exporter.stats.counts import Counts, Floats

# Past this many numbers the call itself costs little, and a stack would only take memory.
_MOST_STACKED = 100_000


def each_pair(
    statistic: Callable[[Counts, Counts], Sequence[Floats]], pairs: Sequence[tuple[Counts, Counts]]
) -> list[tuple[Floats, ...]]:
    """Return the statistic's results for each pair, whose two sides have the same number of axes.

    The statistic must allow one more leading axis, and keep it in each of its results.

    >>> def rows(before, now):
    ...     return before.rows.sum(axis=-1), now.rows.sum(axis=-1)
    >>> pairs = [(Counts.of([n] * n), Counts.of([1] * n)) for n in (2, 3, 2)]
    >>> np.array(each_pair(rows, pairs)).tolist()
    [[4.0, 2.0], [9.0, 3.0], [4.0, 2.0]]
    """
    by_shape = defaultdict(list)
    for place, (before, now) in enumerate(pairs):
        by_shape[before.sums.shape, now.sums.shape].append(place)
    found: dict[int, tuple[Floats, ...]] = {}
    for places in by_shape.values():
        size = max(side.sums.size for side in pairs[places[0]])
        at_once = max(1, _MOST_STACKED // max(1, size))
        for first in range(0, len(places), at_once):
            some = places[first : first + at_once]
            sides = zip(*(pairs[place] for place in some), strict=True)
            results = statistic(*map(_stacked, sides))
            found.update(zip(some, zip(*results, strict=True), strict=True))
    return [found[place] for place in range(len(pairs))]


def _stacked(parts: Sequence[Counts]) -> Counts:
    return Counts(np.stack([part.sums for part in parts], axis=1))
