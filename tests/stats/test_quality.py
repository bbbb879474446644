import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn import metrics
from sklearn.calibration import calibration_curve

from drift_exporter.addons.classes.statistic import precision_recall_f1
from drift_exporter.addons.regression.statistic import mae, rmse
from drift_exporter.addons.scores.statistic import calibration_error, fell, roc_auc
from drift_exporter.stats.counts import Counts, Edge
from drift_exporter.stats.numeric_bins import score_bins
from tests.stats.samples import SHAPES, bin_of, binned, seeded, seeds, stratified, tally

SCORES = {
    "spread": lambda signal: expit(signal),
    "near zero": lambda signal: expit(2 * signal - 9),
    "narrow": lambda signal: expit(signal / 20),
    "tied": lambda signal: expit(signal - 2).round(2),
    "mostly zero": lambda signal: np.clip(signal / 4 - 0.3, 0, 1),
    "margins": lambda signal: 100 * signal,
    "heavy-tailed": lambda signal: np.exp(signal),
}


def by_score(scores, labels, edges, weights=1.0):
    return tally([bin_of(scores, edges), labels], (len(edges) + 1, 2), scores, weights)


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("positives", [0.003, 0.3])
def test_roc_auc_against_scikit_learn(score, positives):
    random = np.random.default_rng(0)
    labels = random.random((2, 20_000)) < positives
    before, now = random.normal(size=labels.shape) + 1.8 * labels
    edges = score_bins(SCORES[score](before)).edges
    for shift in 0, 1, 3, -2:
        scores = SCORES[score](now + shift)
        expected = metrics.roc_auc_score(labels[1], scores)
        assert roc_auc(by_score(scores, labels[1], edges)).area == pytest.approx(expected, abs=0.005)


def binormal(separation, negatives, positives):
    density = np.exp(-((np.linspace(-4, 7, 60)[:, None] - [0, separation]) ** 2) / 2)
    return density / density.sum(axis=0) * [negatives, positives]


def test_the_error_of_roc_auc_is_its_spread_under_stratified_sampling():
    traffic, kept = binormal(1.5, 20_000, 2000), np.arange(60)[:, None] > 30
    found = roc_auc(stratified(np.random.default_rng(0), [traffic * kept, traffic * ~kept], (1, 20), 2000))
    assert found.error.mean() == pytest.approx(found.area.std(), rel=0.07)


@pytest.mark.parametrize("positives", [2, 10, 100])
@pytest.mark.parametrize("separation", [1, 3])
def test_an_unchanged_roc_auc_rarely_falls(positives, separation):
    random = np.random.default_rng(0)
    sides = [stratified(random, [binormal(separation, 500 * n, positives * n)], [1], 3000) for n in (7, 1)]
    assert fell(*map(roc_auc, sides), 0.02, 0.01).mean() < 0.003


def test_a_fall_must_be_both_large_and_sure():
    def falls(separation, rows):
        before, now = (roc_auc(Counts.of(binormal(apart, rows, rows))) for apart in (1.5, separation))
        return fell(before, now, 0.02, 0.01)

    assert [falls(1, 1000), falls(1, 20), falls(1.45, 1e7), falls(2, 1000)] == [True, False, False, False]


def test_one_class_has_no_roc_auc():
    assert np.isnan(roc_auc(Counts.of([[5, 0], [9, 0]]))).all()


@pytest.mark.parametrize("power", [1, 2, 0.5])
def test_calibration_against_scikit_learn(power):
    random = np.random.default_rng(0)
    scores = random.beta(1, 2, 5000)
    labels = random.random(5000) < scores**power
    rate, score = calibration_curve(labels, scores, n_bins=10)
    expected = np.average(np.abs(rate - score), weights=np.histogram(scores, 10, (0, 1))[0])
    assert calibration_error(by_score(scores, labels, score_bins(scores[:500] / 3).edges)) == pytest.approx(
        expected
    )


@seeded
@given(seeds, st.integers(3, 60))
def test_precision_recall_and_f1_against_scikit_learn(seed, rows):
    random = np.random.default_rng(seed)
    (predicted, actual), weights = random.integers(0, 5, (2, rows)), random.choice([1, 9], rows)
    confusion = tally([predicted, actual], (6, 6), weights=weights)
    expected = metrics.precision_recall_fscore_support(
        actual, predicted, average="macro", zero_division=0, sample_weight=weights
    )
    assert precision_recall_f1(confusion, None) == pytest.approx(expected[:3])
    expected = metrics.precision_recall_fscore_support(
        actual == 1, predicted == 1, average="binary", zero_division=np.nan, sample_weight=weights
    )
    assert precision_recall_f1(confusion, 1) == pytest.approx(expected[:3], nan_ok=True)


@pytest.mark.parametrize("shape", SHAPES)
def test_regression_errors_against_scikit_learn(shape):
    actual, predicted = SHAPES[shape](np.random.default_rng(0), (2, 500))
    residuals = actual - predicted
    assert mae(binned(residuals, [Edge(0)])) == pytest.approx(metrics.mean_absolute_error(actual, predicted))
    assert rmse(binned(residuals**2, [])) == pytest.approx(metrics.root_mean_squared_error(actual, predicted))
