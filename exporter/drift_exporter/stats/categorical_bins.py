"""Bins for categories are chosen from the reference's counts."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from drift_exporter.stats.counts import Counts, Floats, Integers, ratio

MOST_KNOWN = 1000
MOST_UNPOOLED = 20
LEAST_SHARE = 0.01
LEAST_ROWS = 30
FEWEST_ROWS_NAMED = 5
MOST_BUCKETS = 512
ROWS_PER_BUCKET = 25


def digest(text: str) -> int:
    """A digest is the 28 leading bits of SHA-256, as every engine can work out."""
    return int.from_bytes(hashlib.sha256(text.encode(errors="replace")).digest()[:4]) >> 4


@dataclass(frozen=True)
class CategoricalBins:
    """Binned values go most frequent first. The reference's others are kept unless too many or unknown."""

    values: tuple[str, ...]
    known: tuple[str, ...] | None
    novelty: float = 0.0
    """The share of rows whose value occurs once is the unseen share to expect (Good, 1953)."""
    buckets: int = 0
    """Values without a bin are also counted in this many buckets, a power of two, by their digest."""
    rare_shares: Mapping[int, float] = field(default_factory=dict, repr=False)
    """The most frequent of those have their share here, by their digest."""

    def rare_share(self, value: str) -> float:
        return self.rare_shares.get(digest(value), 0.0)

    @cached_property
    def groups(self) -> Integers:
        """Each value has a bin, the known rest and the unseen share `(other)`, and NULL comes last."""
        other = len(self.values)
        return np.array([*range(other), other, other, other + 1], dtype=np.int64)


def categorical_bins(counts: Mapping[str, float], rows: float) -> CategoricalBins:
    """Up to 20 values each get a bin; of more, only those that hold 1% of the rows and 30 rows do.

    Taking the top N would pick the values that were lucky in the reference, and so manufacture drift.

    >>> categorical_bins({"fr": 54, "en": 946}, 1000)
    CategoricalBins(values=('en', 'fr'), known=(), novelty=0.0, buckets=0)
    """
    ranked = sorted(counts, key=lambda value: (-counts[value], value))
    least = max(LEAST_SHARE * rows, LEAST_ROWS) if len(ranked) > MOST_UNPOOLED else 0
    values = tuple(value for value in ranked if counts[value] >= least)
    known = tuple(sorted(ranked[len(values) :])) if rows and len(ranked) <= MOST_KNOWN else None
    lone = 0 if known is None else sum(count == 1 for count in counts.values())
    rare = ranked[len(values) :]
    shares = {digest(value): counts[value] / rows for value in rare if counts[value] >= FEWEST_ROWS_NAMED}
    buckets = min(MOST_BUCKETS, 2 ** (2 * len(rare) - 1).bit_length()) if len(rare) > 1 else 0
    return CategoricalBins(values, known, lone / max(rows, 1), buckets, shares if buckets else {})


def spread_other(
    reference: Counts, current: Counts, reference_buckets: Counts, current_buckets: Counts
) -> tuple[Counts, Counts, Floats]:
    """`(other)` gives way to k bins of joined buckets: as many as the rows in each window can fill.

    Chance alone then adds `(k − 1) (1 / n₁ + 1 / n₂)` to the PSI, which comes third.

    >>> sides = Counts.of([[900, 0]]), Counts.of([[100, 0]])
    >>> spread_other(*sides, Counts.of([[225] * 4]), Counts.of([[100, 0, 0, 0]]))[1].rows.tolist()
    [[0.0, 0.0, 100.0, 0.0, 0.0, 0.0]]
    """
    noise = sum(
        ratio(side.squares.sum(axis=-1), side.weight.sum(axis=-1) ** 2) for side in (reference, current)
    )
    size = current_buckets.rows.shape[-1]
    fillable = np.nan_to_num(ratio(reference.shares[:, -2], noise)) / ROWS_PER_BUCKET
    bins = 2 ** np.log2(np.clip(fillable, 1, size)).astype(int)

    def spread(coarse: Counts, buckets: Counts) -> Counts:
        sums = np.zeros((len(coarse.sums), len(bins), coarse.rows.shape[-1] + size))
        sums[..., :-size] = coarse.sums
        sums[..., -size - 2] = 0
        for count in np.unique(bins).tolist():
            joined = buckets.sums.reshape(*buckets.sums.shape[:2], -1, count).sum(axis=-2)
            sums[..., -size:][..., :count] += joined * (bins == count)[:, None]
        return Counts(sums)

    return spread(reference, reference_buckets), spread(current, current_buckets), (bins - 1) * noise
