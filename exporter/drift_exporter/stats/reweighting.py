"""The reference's reviews [bin, (disagree, agree)] predict the agreement of a new mix."""

import numpy as np
from scipy.special import ndtr

from drift_exporter.stats.counts import Counts, Floats, Integers, ratio


def impact(reviews: Counts, reference: Counts, current: Counts, min_reviews: int) -> Floats:
    """The impact is `Σ (c − r) × the bin's reference agreement`, the composition term of Kitagawa (1955).

    A bin with under `min_reviews` reviews takes the overall agreement.

    >>> reviews = Counts.of([[0, 90], [20, 20]])
    >>> impact(reviews, Counts.of([90, 10]), Counts.of([70, 30]), 30).round(6).item()
    -0.1
    """
    agreement = _agreement(reviews, min_reviews)
    change: Floats = ((current.shares - reference.shares) * agreement).sum(axis=-1)
    return change


def impact_p_value(reviews: Counts, reference: Counts, current: Counts, min_reviews: int) -> Floats:
    """This is the chance of so low an impact if all bins had one agreement a, and differed by luck alone.

    The impact's variance is then `a (1 − a) (Σ d² / n − (Σ d)² / N)`, over the bins with enough reviews n,
    where d is the change in a bin's share and N is all the reviews.

    >>> reviews = Counts.of([[10, 90], [20, 80]])
    >>> impact_p_value(reviews, Counts.of([9, 1]), Counts.of([7, 3]), 30).round(3).item()
    0.024
    """
    rows, overall = reviews.rows.sum(axis=-1), reviews.sum(-2).shares[..., 1]
    change = (current.shares - reference.shares) * (rows >= min_reviews)
    noise = (change**2 / np.maximum(rows, 1)).sum(axis=-1) - ratio(
        change.sum(axis=-1) ** 2, rows.sum(axis=-1)
    )
    error = np.sqrt(overall * (1 - overall) * np.maximum(noise, 0))
    p_value: Floats = ndtr(ratio(impact(reviews, reference, current, min_reviews), error))
    return p_value


def expected_agreement(reviews: Counts, current: Counts, min_reviews: int) -> Floats:
    """It is `Σ c × the bin's reference agreement` over the score's bins, the last of which is missing.

    Neighbours are pooled until they hold `min_reviews` reviews. It assumes that a score means what it did.

    >>> reviews = Counts.of([[20, 20], [0, 60], [0, 0]])
    >>> expected_agreement(reviews, Counts.of([50, 50, 0]), 30).item()
    0.75
    """
    pools = _pools(reviews.rows.sum(axis=-1), min_reviews)
    reviews, current = reviews.swapped().merged(pools).swapped(), current.merged(pools)
    share: Floats = (current.shares * _agreement(reviews, min_reviews)).sum(axis=-1)
    return share


def _agreement(reviews: Counts, min_reviews: int) -> Floats:
    """A thin bin takes the overall agreement, which is undefined if even that has too few reviews."""
    rows = reviews.rows.sum(axis=-1)
    overall = np.where(rows.sum(axis=-1) >= min_reviews, reviews.sum(-2).shares[..., 1], np.nan)
    return np.where(rows >= min_reviews, reviews.shares[..., 1], overall[..., None])


def _pools(rows: Floats, min_reviews: int) -> Integers:
    """Each bin gets a pool. A thin remainder joins the last full pool; the missing bin stays alone."""
    pools, full, filling = [], 0, 0.0
    for count in rows.reshape(-1, rows.shape[-1]).max(axis=0)[:-1].tolist():
        pools.append(full)
        filling += count
        if filling >= min_reviews:
            full, filling = full + 1, 0.0
    last = max(full - 1, 0)
    return np.append(np.minimum(pools, last), last + 1).astype(np.int64)
