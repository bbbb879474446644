"""Awkward data, and rows counted as a database would count them."""

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

from drift_exporter.stats.counts import Counts

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=30)
seeds = st.integers(0, 2**32 - 1)

SHAPES = {
    "normal": lambda random, n: random.normal(size=n),
    "skewed": lambda random, n: random.lognormal(0, 1.5, n),
    "tied": lambda random, n: random.poisson(3, n).astype(float),
    "finely tied": lambda random, n: random.integers(0, 70, n).astype(float),
    "mostly zero": lambda random, n: random.exponential(5, n) * (random.random(n) < 0.08),
    "heavy-tailed": lambda random, n: random.standard_t(1.5, n),
    "two humps": lambda random, n: random.normal(size=n) + 50 * (random.random(n) < 0.3),
}


@st.composite
def pairs(draw, shape):
    """A reference, and a current sample that may be moved, stretched or hold a far outlier."""
    random = np.random.default_rng(draw(seeds))
    sizes = st.sampled_from([40, 500, 5000])
    reference, current = SHAPES[shape](random, draw(sizes)), SHAPES[shape](random, draw(sizes))
    current = current * draw(st.sampled_from([1, 0.1, 1.3, 100])) + draw(st.sampled_from([0, 0.3, -2]))
    if draw(st.booleans()):
        current[0] = 9e9
    return reference, current


def bin_of(values, edges):
    starts = [np.nextafter(edge.value, np.inf) if edge.above else edge.value for edge in edges]
    return np.searchsorted(np.sort(starts), values, side="right")


def tally(cells, shape, values=0.0, weights=1.0):
    """Counts of rows by cell; `cells` holds an index array for each axis."""
    flat = np.ravel_multi_index([np.asarray(cell, dtype=int) for cell in cells], shape)
    weights = np.broadcast_to(weights, flat.shape).astype(float)
    channels = None, weights, weights**2, weights * values
    sums = [np.bincount(flat, channel, np.prod(shape)).reshape(shape) for channel in channels]
    return Counts(np.array(sums, dtype=float))


def binned(values, edges, weights=1.0):
    return tally([bin_of(values, edges)], (len(edges) + 1,), values, weights)


def stratified(random, expected, weights, runs):
    """Runs of a sampled log. `expected` is the traffic [stratum, ...]; a stratum keeps 1 row in `weight`."""
    expected = np.asarray(expected, dtype=float)
    weights = np.reshape(weights, (-1, *[1] * (expected.ndim - 1)))
    rows = random.poisson(expected / weights, (runs, *expected.shape))
    return Counts(np.stack([(rows * weights**power).sum(axis=1) for power in (0, 1, 2)] + [rows[:, 0] * 0.0]))
