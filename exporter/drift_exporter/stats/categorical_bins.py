"""Bins for categories are chosen from the reference's counts."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from drift_exporter.stats.counts import Integers

MOST_KNOWN = 1000
MOST_UNPOOLED = 20
LEAST_SHARE = 0.01
LEAST_ROWS = 30


@dataclass(frozen=True)
class CategoricalBins:
    """Binned values go most frequent first. The reference's others are kept unless too many or unknown."""

    values: tuple[str, ...]
    known: tuple[str, ...] | None
    novelty: float = 0.0
    """The share of rows whose value occurs once is the unseen share to expect (Good, 1953)."""

    @cached_property
    def groups(self) -> Integers:
        """Each value has a bin, the known rest and the unseen share `(other)`, and NULL comes last."""
        other = len(self.values)
        return np.array([*range(other), other, other, other + 1], dtype=np.int64)


def categorical_bins(counts: Mapping[str, float], rows: float) -> CategoricalBins:
    """Up to 20 values each get a bin; of more, only those that hold 1% of the rows and 30 rows do.

    Taking the top N would pick the values that were lucky in the reference, and so manufacture drift.

    >>> categorical_bins({"fr": 54, "en": 946}, 1000)
    CategoricalBins(values=('en', 'fr'), known=(), novelty=0.0)
    """
    ranked = sorted(counts, key=lambda value: (-counts[value], value))
    least = max(LEAST_SHARE * rows, LEAST_ROWS) if len(ranked) > MOST_UNPOOLED else 0
    values = tuple(value for value in ranked if counts[value] >= least)
    known = tuple(sorted(ranked[len(values) :])) if rows and len(ranked) <= MOST_KNOWN else None
    lone = 0 if known is None else sum(count == 1 for count in counts.values())
    return CategoricalBins(values, known, lone / max(rows, 1))
