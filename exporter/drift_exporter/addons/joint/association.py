"""How closely two columns go together, by ranks, from a table of their bins or from a sample."""

import numpy as np

from drift_exporter.stats.counts import Counts, Floats, Integers, ratio

# Where nearly all rows share a bin, ranks say too little.
_LEAST_RANK_VARIANCE = 0.5 / 12
_LEAST_IMPURITY = 0.2


def _midranks(shares: Floats) -> tuple[Floats, Floats]:
    """Return each bin's centred rank, from −½ to ½, and their deviation, or NaN if that is too small."""
    ranks = shares.cumsum(axis=-1) - shares / 2 - 0.5
    variance = (shares * ranks**2).sum(axis=-1)
    return ranks, np.sqrt(np.where(variance >= _LEAST_RANK_VARIANCE, variance, np.nan))


def _joint_shares(table: Counts) -> Floats:
    return ratio(table.weight, table.weight.sum(axis=(-2, -1), keepdims=True))


def rank_correlation(table: Counts) -> Floats:
    """Return the correlation of the ranks (Spearman, 1904), where the rows of a bin are tied.

    >>> rank_correlation(Counts.of([[5, 45], [45, 5]])).round(6).item()
    -0.8
    """
    shares = _joint_shares(table)
    first, first_spread = _midranks(shares.sum(axis=-1))
    second, second_spread = _midranks(shares.sum(axis=-2))
    covariance = (shares * first[..., :, None] * second[..., None, :]).sum(axis=(-2, -1))
    return np.asarray(covariance / (first_spread * second_spread))


def rank_correlation_ratio(table: Counts) -> Floats:
    """Return the correlation ratio of the ranks, in a table of [bin of a number, category].

    η² is the ranks' share of variance between categories. Chance gives k categories some, so the result is
    `√(1 − (1 − η²) (n − 1) / (n − k))` (Kelley, 1935).

    >>> rank_correlation_ratio(Counts.of([[5, 45], [45, 5]])).round(3).item()
    0.798
    """
    shares = _joint_shares(table)
    ranks, spread = _midranks(shares.sum(axis=-1))
    sizes = shares.sum(axis=-2)
    between = np.nansum(ratio((shares * ranks[..., None]).sum(axis=-2) ** 2, sizes), axis=-1)
    adjusted = _adjusted(between / spread**2, table.rows.sum(axis=(-2, -1)), (sizes > 0).sum(axis=-1))
    impurity = 1 - (sizes**2).sum(axis=-1)
    return np.where(impurity >= _LEAST_IMPURITY, adjusted, np.nan)


def _adjusted(explained: Floats, rows: Floats | int, categories: Integers | int) -> Floats:
    return np.sqrt(np.maximum(0, 1 - (1 - explained) * ratio(rows - 1, np.maximum(rows - categories, 0))))


def strengths(numbers: Floats, categories: Integers) -> Floats:
    """Return each number's association with each number, and then with each categorical column.

    The samples are [column, row]. A missing number takes the middle rank, and the sign is dropped.

    >>> strengths(np.array([[1.0, 2, 3, 4], [8, 6, 4, 2]]), np.array([[0, 0, 1, 1]])).round(2).tolist()
    [[1.0, 1.0, 0.84], [1.0, 1.0, 0.84]]
    """
    ranks = np.zeros(numbers.shape)
    for column, scores in zip(numbers, ranks, strict=True):
        is_known = np.isfinite(column)
        _, place, ties = np.unique(column[is_known], return_inverse=True, return_counts=True)
        scores[is_known] = (ties.cumsum() - ties / 2 - len(place) / 2)[place]
    ranks = np.nan_to_num(ratio(ranks, np.linalg.norm(ranks, axis=-1, keepdims=True)))
    found = [abs(ranks @ ranks.T)]
    for column in categories:
        members = column[:, None] == np.unique(column)
        explained = ((ranks @ members) ** 2 / members.sum(axis=0)).sum(axis=-1, keepdims=True)
        found.append(np.nan_to_num(_adjusted(explained, *members.shape)))
    return np.hstack(found)
