"""A column as it is watched: its bins, its group and the thresholds in force."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from drift_exporter.config.thresholds import Thresholds
from drift_exporter.monitor.reference import Bins
from drift_exporter.sources.dimensions import Categories, Dimension, Field, Numbers, Quantity
from drift_exporter.stats.categorical_bins import CategoricalBins
from drift_exporter.stats.counts import Edge, Flags, Integers
from drift_exporter.stats.numeric_bins import NumericBins

Role = Literal["input", "output", "target"]


@dataclass(frozen=True)
class Watched:
    name: str
    role: Role
    group: str
    key: str
    """Of its counts in a sheet."""
    quantity: Quantity
    bins: Bins | None
    """None for an embedding, and for a column that could not be read."""
    thresholds: Thresholds
    importance: float = 1.0
    minimum: float | None = None
    maximum: float | None = None

    @property
    def matters(self) -> bool:
        return self.importance >= self.thresholds.min_importance

    def dimension(self, *, coarse: bool = False) -> Dimension:
        if isinstance(self.bins, NumericBins):
            return Numbers(self.quantity, self.bins.coarse if coarse else self.bins.edges, summed=not coarse)
        assert isinstance(self.quantity, Field)
        assert self.bins is not None
        return Categories(self.quantity, self.bins.values, None if coarse else self.bins.known)

    @cached_property
    def coarse_groups(self) -> Integers:
        """The bin of each cell of the coarse dimension."""
        if isinstance(self.bins, CategoricalBins):
            return self.bins.groups
        size = self.dimension(coarse=True).size
        return np.minimum(np.arange(size), size - 2)

    @cached_property
    def bad_cells(self) -> dict[str, Flags]:
        """The fine cells of each kind of bad value that this column can have."""
        from_end = np.arange(self.dimension().size)[::-1]
        if not isinstance(self.bins, NumericBins):
            knows_all = self.bins is not None and self.bins.known is not None
            return {"missing": from_end == 0} | ({"unseen": from_end == 1} if knows_all else {})
        kinds = {"missing": from_end < 2, "invalid": from_end == 0}
        if self.minimum is not None or self.maximum is not None:
            outside = np.zeros(len(from_end), dtype=bool)
            if self.minimum is not None:
                outside[: self.bins.edges.index(Edge(self.minimum)) + 1] = True
            if self.maximum is not None:
                outside[self.bins.edges.index(Edge(self.maximum, above=True)) + 1 : -2] = True
            kinds["out_of_range"] = outside
        return kinds
