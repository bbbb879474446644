"""The two-sample Kolmogorov-Smirnov test finds the widest gap between cumulative shares."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import kolmogorov

from drift_exporter.stats.counts import Counts, Edge, Floats, ratio

MOST_ROWS = 10_000


class Ks(NamedTuple):
    statistic: Floats
    p_value: Floats


def ks(reference: Counts, current: Counts, edges: Sequence[Edge]) -> Ks:
    """The gap is `max |C − R|` over cumulative shares at the edges. Cells past the finite bins are left out.

    The p-value is Kolmogorov's limit at `D (√n + 0.12 + 0.11 / √n)`, after Stephens (1970), with
    `n = n₁ n₂ / (n₁ + n₂)`. A side counts for at most 10,000 rows: past that, bins are too coarse.

    >>> ks(Counts.of([50, 50]), Counts.of([20, 80]), [Edge(0)]).statistic.item()
    0.3
    """
    before, before_size = _cumulative(reference[..., : len(edges) + 1])
    now, now_size = _cumulative(current[..., : len(edges) + 1])
    statistic = np.abs(now - before).max(axis=-1)
    root = np.sqrt(before_size * now_size / (before_size + now_size))
    return Ks(statistic, kolmogorov(statistic * (root + 0.12 + 0.11 / root)))


def _cumulative(counts: Counts) -> tuple[Floats, Floats]:
    """Cumulative shares come with the unweighted rows that would make the least certain one as uncertain."""
    weight, squares = counts.weight.cumsum(axis=-1), counts.squares.cumsum(axis=-1)
    below = ratio(weight, weight[..., -1:])
    noise = (squares * (1 - below) ** 2 + (squares[..., -1:] - squares) * below**2).max(axis=-1)
    per_row = np.where(noise > 0, ratio(noise, (below * (1 - below)).max(axis=-1)), squares[..., -1])
    return below, np.minimum(ratio(weight[..., -1] ** 2, per_row), MOST_ROWS)
