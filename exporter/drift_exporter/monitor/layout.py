"""Dimensions by name, laid end to end in one vector of cells."""

from collections.abc import Mapping
from itertools import accumulate

from drift_exporter.sources.dimensions import Cross, Dimension
from drift_exporter.stats.counts import Counts

Sheet = Mapping[str, Counts]
"""Each dimension's counts: windows on the first axis, then one axis for each crossed dimension."""


def _shape(dimension: Dimension) -> tuple[int, ...]:
    if isinstance(dimension, Cross):
        return _shape(dimension.outer) + _shape(dimension.inner)
    return (dimension.size,)


class Layout:
    def __init__(self, named: Mapping[str, Dimension]) -> None:
        self.named = named
        self.dimensions = tuple(named.values())
        bounds = [0, *accumulate(dimension.size for dimension in self.dimensions)]
        self.cells = {key: range(bounds[index], bounds[index + 1]) for index, key in enumerate(named)}
        self.size = bounds[-1]

    def sheet(self, counts: Counts) -> dict[str, Counts]:
        leading = counts.sums.shape[:-1]
        return {
            key: Counts(
                counts.sums[..., cells.start : cells.stop].reshape(*leading, *_shape(self.named[key]))
            )
            for key, cells in self.cells.items()
        }
