import numpy as np
import pytest
from hypothesis import given
from scipy.stats import chi2_contingency
from statsmodels.stats.multitest import multipletests

from drift_exporter.stats.counts import Counts
from drift_exporter.stats.holm import holm
from drift_exporter.stats.homogeneity import chi_square, g_test
from tests.stats.samples import seeded, seeds, stratified


@seeded
@given(seeds)
def test_against_scipy(seed):
    table = np.random.default_rng(seed).integers(30, 200, (2, 6))
    expected = chi2_contingency(table, correction=False)
    assert chi_square(*map(Counts.of, table)) == pytest.approx(expected[:2], rel=1e-9, abs=0)
    likelihood = chi2_contingency(table, correction=False, lambda_="log-likelihood")
    assert 0.99 < g_test(*table).statistic / likelihood.statistic < 1


@pytest.mark.parametrize(
    ("table", "pooled"),
    [
        ([[90, 3, 4, 3], [91, 3, 1, 5]], [[90, 10], [91, 9]]),
        ([[600, 400, 0], [590, 409, 1]], [[600, 400], [590, 410]]),
        ([[100_000, 0], [480, 20]], [[100_000, 0], [480, 20]]),
    ],
    ids=["thin bins are pooled", "a thin pool joins the smallest", "20 observed rows are not thin"],
)
def test_pooling(table, pooled):
    expected = chi2_contingency(pooled, correction=False)
    assert chi_square(*map(Counts.of, table)) == pytest.approx(expected[:2])


@pytest.mark.parametrize(
    "table", [[[7], [9]], [[100, 500], [50, 250]], [[1000, 0], [999, 1]], [[1, 0], [0, 1]]]
)
def test_no_evidence_gives_one(table):
    assert chi_square(*map(Counts.of, table)).p_value == pytest.approx(1)


def test_many_thin_categories_stay_calibrated():
    sides = np.random.default_rng(0).multinomial(1000, np.full(300, 1 / 300), (2, 2000))
    assert (chi_square(*map(Counts.of, sides)).p_value < 0.01).mean() < 0.02


@pytest.mark.parametrize("reference_weights", [(1, 50), (1, 1)])
@pytest.mark.parametrize(
    "traffic",
    [[[600, 400, 0, 0], [0, 0, 60_000, 40_000]], [[100, 200, 700, 2000], [50_000, 30_000, 15_000, 5000]]],
    ids=["strata are bins", "strata cut across bins"],
)
def test_calibrated_under_stratified_sampling(traffic, reference_weights):
    random = np.random.default_rng(0)
    reference = stratified(random, traffic, reference_weights, 4000)
    p_values = chi_square(reference, stratified(random, traffic, (1, 50), 4000)).p_value
    assert 0.005 < (p_values < 0.01).mean() < 0.018
    assert 0.46 < (p_values < 0.5).mean() < 0.54


def test_bins_that_often_miss_their_few_heavy_rows_stay_nearly_calibrated():
    random, traffic = np.random.default_rng(0), np.array([[50] * 10, [150] * 10])
    sides = [stratified(random, traffic * days, (1, 50), 4000) for days in (30, 1)]
    assert (chi_square(*sides).p_value < 0.01).mean() < 0.035


@pytest.mark.parametrize("seed", range(4))
def test_holm_against_statsmodels(seed):
    random = np.random.default_rng(seed)
    p = np.where(random.random((3, 12)) < 0.2, np.nan, random.random((3, 12)) ** 4)
    adjusted = holm(p)
    assert (np.isnan(adjusted) == np.isnan(p)).all()
    row = ~np.isnan(p[1])
    np.testing.assert_allclose(adjusted[1, row], multipletests(p[1, row], method="holm")[1])
