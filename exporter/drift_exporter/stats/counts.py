"""Every statistic is computed from counts per bin."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

CHANNELS = 4
ROWS_AND_TOTAL = slice(None, None, CHANNELS - 1)
"""Where every row weighs 1, the two channels between these are the same as the first."""


class Edge(NamedTuple):
    """A numeric bin starts at `value`, or just above it if `above`."""

    value: float
    above: bool = False


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Floats:
    """The quotient is undefined where the denominator is 0.

    >>> ratio([1, 1], [4, 0]).tolist()
    [0.25, nan]
    """
    quotient: Floats = np.divide(numerator, np.where(denominator, denominator, np.nan))
    return quotient


@dataclass(frozen=True, slots=True)
class Counts:
    """Each bin has four sums, stacked on the first axis. Bins are the last axis, or the last two.

    >>> Counts.of([[1, 3], [2, 2]]).shares.tolist()
    [[0.25, 0.75], [0.5, 0.5]]
    """

    sums: Floats

    @classmethod
    def of(cls, rows: ArrayLike, total: ArrayLike = 0.0) -> "Counts":
        """These rows all weigh 1."""
        counted = np.asarray(rows, dtype=np.float64)
        return cls(np.stack([counted, counted, counted, np.broadcast_to(total, counted.shape)]))

    @classmethod
    def side_by_side(cls, parts: Sequence["Counts"]) -> "Counts":
        """The parts go on a new axis before the bins, the narrower ones padded with empty bins."""
        width = max(part.rows.shape[-1] for part in parts)
        sums = np.zeros((*parts[0].sums.shape[:-1], len(parts), width))
        for index, part in enumerate(parts):
            sums[..., index, : part.rows.shape[-1]] = part.sums
        return cls(sums)

    @property
    def rows(self) -> Floats:
        return self.sums[0, ...]

    @property
    def weight(self) -> Floats:
        """This channel sums the rows' weights."""
        return self.sums[1, ...]

    @property
    def squares(self) -> Floats:
        """This channel sums the rows' squared weights."""
        return self.sums[2, ...]

    @property
    def total(self) -> Floats:
        """This channel is the weighted sum of the values, where they were summed."""
        return self.sums[3, ...]

    @property
    def shares(self) -> Floats:
        return ratio(self.weight, self.weight.sum(axis=-1, keepdims=True))

    def __getitem__(self, index: Any) -> "Counts":
        return Counts(self.sums[(slice(None), *np.index_exp[index])])

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(self.sums + other.sums)

    def sum(self, axis: int) -> "Counts":
        """The axis is counted from the end."""
        return Counts(self.sums.sum(axis=axis))

    def swapped(self) -> "Counts":
        """The last two axes change places."""
        return Counts(self.sums.swapaxes(-1, -2))

    def merged(self, groups: Integers) -> "Counts":
        """Bin i of the last axis is added into bin `groups[i]`; a negative group drops it.

        >>> Counts.of([1, 2, 4]).merged(np.array([0, 1, 0])).rows.tolist()
        [5.0, 2.0]
        """
        return Counts(self.sums @ (groups[:, None] == np.arange(groups.max() + 1)))

    def split(self, chosen: Flags) -> "Counts":
        """Two bins remain: the sum of those not chosen, then of the chosen."""
        return Counts(self.sums @ np.stack([~chosen, chosen], axis=-1))
