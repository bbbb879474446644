import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom
from statsmodels.stats.proportion import proportion_confint

from drift_exporter.stats.counts import Counts
from drift_exporter.stats.wilson import p_under, wilson
from tests.stats.samples import seeded, stratified


@pytest.mark.parametrize(
    ("agree", "reviews", "bounds"),
    [(451, 474, (0.928, 0.967)), (474, 495, (0.936, 0.972)), (406, 476, (0.818, 0.882))],
)
def test_published_values(agree, reviews, bounds):
    interval = wilson(Counts.of([reviews - agree, agree]), 0.95)
    assert (interval.lower, interval.upper) == pytest.approx(bounds, abs=0.0005)


@seeded
@given(
    st.integers(0, 500), st.integers(0, 500), st.sampled_from([0.8, 0.95, 0.999]), st.sampled_from([1, 40])
)
def test_against_statsmodels_and_scipy_whatever_the_common_weight(no, yes, confidence, weight):
    no += no + yes == 0
    counts = Counts(Counts.of([no, yes]).sums * np.array([[1], [weight], [weight**2], [0]]))
    interval = wilson(counts, confidence)
    expected = proportion_confint(yes, no + yes, 1 - confidence, "wilson")
    assert (interval.lower, interval.upper, interval.rows) == pytest.approx((*expected, no + yes))
    assert p_under(counts, 0.9) == pytest.approx(binom.cdf(yes, no + yes, 0.9))


def test_heavy_errors_that_the_sample_may_have_missed_are_allowed_for():
    counts = stratified(np.random.default_rng(0), [[30, 70], [20, 4000]], (1, 20), 5000)
    assert (wilson(counts, 0.95).lower > 4070 / 4120).mean() < 0.03


def test_no_rows():
    interval = wilson(Counts.of([0, 0]), 0.95)
    assert interval.rows == 0
    assert np.isnan([*interval[:3], p_under(Counts.of([0, 0]), 0.9)]).all()


@pytest.mark.parametrize(
    "traffic",
    [[[500, 0], [0, 9500]], [[0, 9000], [1000, 0]], [[300, 700], [700, 13_300]]],
    ids=["errors all kept", "errors sampled", "a weak stratum kept"],
)
def test_calibrated_under_stratified_sampling(traffic):
    counts = stratified(np.random.default_rng(0), traffic, (1, 20), 5000)
    truth = np.sum(traffic, axis=0)[1] / np.sum(traffic)
    interval = wilson(counts, 0.95)
    assert 0.935 < ((interval.lower < truth) & (truth < interval.upper)).mean() < 0.965
    assert 0.02 < (p_under(counts, truth) < 0.05).mean() < 0.06
