import numpy as np
import pytest
from scipy.stats import chi2, chi2_contingency

from drift_exporter.addons.concept.statistic import concept_drift, concept_drift_of_rows
from drift_exporter.addons.concept.strata import Variable
from drift_exporter.stats.counts import Counts
from tests.stats import relations
from tests.stats.samples import stratified

EVEN = np.full((10, 1), 0.1)
SKEWED = np.arange(1, 11)[:, None] / 55
BINARY = np.stack([np.linspace(0.95, 0.3, 10), np.linspace(0.05, 0.7, 10)], axis=-1)
ANSWERS = {"binary": BINARY, "rare": np.array([0.99, 0.01]), "many": np.array([50, 25, 12, 6, 4, 2, 1]) / 100}


def drawn(*sides, runs=2000):
    random = np.random.default_rng(0)
    return [stratified(random, [side], [1], runs) for side in sides]


def test_against_scipy_on_a_large_table():
    sides = np.random.default_rng(0).poisson(50_000 * EVEN * BINARY, (2, 10, 2))
    tests = [chi2_contingency(sides[:, at], correction=False, lambda_="log-likelihood") for at in range(10)]
    expected = chi2.sf(sum(test.statistic for test in tests), 10)
    assert concept_drift(*map(Counts.of, sides)).p_value == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("answers", ANSWERS)
@pytest.mark.parametrize("reviews", [30, 100, 3000])
def test_a_change_of_mix_is_no_change(answers, reviews):
    found = concept_drift(*drawn(3000 * EVEN * ANSWERS[answers], reviews * SKEWED * ANSWERS[answers]))
    assert (found.p_value < 0.01).mean() < 0.018
    assert reviews < 100 or np.median(found.distance) < 0.025


@pytest.mark.parametrize("reviews", [300, 3000])
@pytest.mark.parametrize("kept", [np.array([0, 1]), np.array([0.1, 0.5])], ids=["by class", "mixed"])
def test_calibrated_under_stratified_sampling(reviews, kept):
    random = np.random.default_rng(0)
    traffic = 10 * reviews * EVEN * BINARY
    sides = [stratified(random, [traffic * kept, traffic * (1 - kept)], (1, 20), 2000) for _ in range(2)]
    assert (concept_drift(*sides).p_value < 0.01).mean() < 0.025


@pytest.mark.parametrize("reviews", [100, 5000])
def test_a_new_rule_in_one_bin_is_found_and_measured(reviews):
    changed = BINARY.copy()
    changed[1] = 0, 1
    found = concept_drift(*drawn(3000 * EVEN * BINARY, reviews * EVEN * changed))
    assert (found.p_value < 0.01).mean() > 0.9
    assert np.median(found.distance) == pytest.approx(0.1 * BINARY[1, 0], abs=0.015)


def test_a_slight_move_in_every_bin_is_measured():
    found = concept_drift(*drawn(3000 * EVEN * BINARY, 500 * EVEN * (BINARY + np.array([-0.1, 0.1]))))
    assert np.median(found.distance) == pytest.approx(0.1, abs=0.015)


def test_without_a_bin_in_common_nothing_is_known():
    found = concept_drift(Counts.of([[5, 5], [0, 0]]), Counts.of([[[0, 0], [9, 1]], [[0, 0], [0, 0]]]))
    assert np.isnan(found).all()


@pytest.mark.parametrize("case", relations.CASES)
def test_whole_rows_tell_a_new_relation_from_moved_inputs(case):
    for changed in (False, True):
        assert (
            relations.found_by_rows(*relations.drawn(case, 0, 2000, moved=True, changed=changed)) == changed
        )


def test_whole_rows_measure_the_share_that_changed():
    inputs, target, is_current = relations.drawn(relations.one_slice, 0, 5000, moved=False, changed=True)
    x, *_ = concept_drift_of_rows(inputs, target, is_current).by_input
    # Of all rows 14% flip, but where both classes are common some of the flips cancel.
    assert x.distance == pytest.approx(0.1, abs=0.02)


def test_many_weak_inputs_may_all_move():
    is_current = np.arange(1200) >= 600
    columns = np.random.default_rng(0).normal(0.15 * is_current, 1, (50, 1200))
    inputs = [Variable(column, is_numeric=True) for column in columns]
    assert not relations.found_by_rows(inputs, Variable(columns.sum(axis=0), is_numeric=True), is_current)
