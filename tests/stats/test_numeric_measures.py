import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from drift_exporter.stats.counts import Counts, Edge
from drift_exporter.stats.numeric import ks, mean, quantile, wasserstein
from drift_exporter.stats.numeric_bins import log_edges, numeric_bins
from tests.stats.samples import SHAPES, binned, pairs, seeded, stratified


@pytest.mark.parametrize("shape", SHAPES)
@seeded
@given(data=st.data())
def test_against_scipy(shape, data):
    before, now = data.draw(pairs(shape))
    bins = numeric_bins(before)
    reference, current = binned(before, bins.edges), binned(now, bins.edges)
    expected = stats.ks_2samp(before, now, method="asymp").statistic
    assert ks(reference, current, bins.edges).statistic == pytest.approx(expected, abs=0.02)
    assert mean(current) == pytest.approx(now.mean())
    if bins.spread:
        expected = stats.wasserstein_distance(before, now) / before.std()
        assert wasserstein(reference, current, bins) == pytest.approx(expected, abs=0.03, rel=0.03)


@pytest.mark.parametrize(("rows", "gap"), [(100, 20), (1000, 40), (1000, 90), (10_000, 200)])
def test_ks_p_value_against_scipy(rows, gap):
    values = np.arange(rows)
    edges = [Edge(rows / 2)]
    found = ks(binned(values, edges), binned(values + gap, edges), edges).p_value
    assert found == pytest.approx(stats.ks_2samp(values, values + gap).pvalue, rel=0.2)


def test_ks_counts_at_most_ten_thousand_rows():
    p_values = [
        ks(Counts.of([50 * n, 50 * n]), Counts.of([49 * n, 51 * n]), [Edge(0)]).p_value for n in (100, 1e5)
    ]
    assert p_values[0] == pytest.approx(p_values[1])


@pytest.mark.parametrize("heavy", [slice(0, 10), slice(10, 100), slice(45, 55)])
def test_ks_is_calibrated_under_stratified_sampling(heavy):
    traffic = np.zeros((2, 100))
    traffic[0], traffic[0, heavy], traffic[1, heavy] = 100, 0, 100
    random = np.random.default_rng(0)
    sides = [stratified(random, traffic, (1, 10), 1500) for _ in range(2)]
    assert 0.005 < (ks(*sides, list(map(Edge, range(99)))).p_value < 0.05).mean() < 0.06


@pytest.mark.parametrize("width", [0, 0.05, 0.2, 1])
def test_wasserstein_follows_rows_that_move_between_tied_values(width):
    before, now = np.repeat([0.0, 1], 500), 0.52 + np.linspace(-width, width, 1000) / 2
    bins = numeric_bins(before)
    found = wasserstein(binned(before, bins.edges), binned(now, bins.edges), bins)
    assert found == pytest.approx(stats.wasserstein_distance(before, now) / 0.5, abs=0.03)


def test_wasserstein_with_weights_and_a_far_allowed_range():
    random = np.random.default_rng(0)
    before, now, weights = random.normal(size=999), random.normal(size=777), random.choice([1, 7.3], 777)
    bins = numeric_bins(before, -1e300, 1e300)
    found = wasserstein(binned(before, bins.edges), binned(now, bins.edges, weights), bins)
    assert found == pytest.approx(
        stats.wasserstein_distance(before, now, None, weights) / before.std(), abs=0.01
    )


def test_undefined_values_are_nan():
    bins = numeric_bins(np.full(9, 7.0))
    some, none = binned(np.full(9, 7.0), bins.edges), binned(np.array([]), bins.edges)
    overflowed = Counts.of([2, 0, 2], total=[-np.inf, 0, np.inf])
    undefined = [wasserstein(some, some, bins), *ks(some, none, bins.edges), mean(none), mean(overflowed)]
    assert np.isnan(
        [*undefined, quantile(none, bins.edges, 0.5), quantile(overflowed, bins.edges, 0.9)]
    ).all()


@pytest.mark.parametrize("q", [0.5, 0.95, 0.99])
def test_latency_quantiles_against_numpy(q):
    values, edges = np.random.default_rng(0).lognormal(-1, 1, 20_000), log_edges(0.001, 100, 10)
    assert quantile(binned(values, edges), edges, q) == pytest.approx(np.quantile(values, q), rel=0.02)


@pytest.mark.parametrize("shift", [0, 0.5, 100, -100])
def test_a_tied_median_is_exact(shift):
    values = np.repeat([1.0, 2, 3], [30, 50, 20])
    edges = numeric_bins(values).edges
    current = values + shift if abs(shift) < 1 else np.full(9, shift)
    assert quantile(binned(current, edges), edges, 0.5) == np.median(current)
