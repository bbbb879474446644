import numpy as np
import pytest

from drift_exporter.stats.counts import Counts
from drift_exporter.stats.reweighting import expected_agreement, impact


def test_a_thin_bin_takes_the_overall_agreement():
    reviews = Counts.of([[0, 90], [10, 0]])
    assert impact(reviews, Counts.of([90, 10]), Counts.of([[40, 60]]), 30) == pytest.approx([-0.05])


def test_missing_scores_are_not_pooled_with_the_highest():
    reviews = Counts.of([[10, 10], [0, 20], [0, 40], [0, 5], [30, 10]])
    found = expected_agreement(reviews, Counts.of(100 * np.eye(5)), 30)
    assert found == pytest.approx([0.75, 0.75, 1, 1, 0.25])


def test_too_few_reviews_or_no_rows_predict_nothing():
    assert np.isnan(expected_agreement(Counts.of([[1, 9], [0, 0]]), Counts.of([500, 0]), 30))
    assert np.isnan(expected_agreement(Counts.of([[9, 99], [0, 0]]), Counts.of([0, 0]), 30))


@pytest.mark.parametrize("reviews", [500, 20_000])
def test_it_foresees_the_agreement_of_a_shifted_mix(reviews):
    random = np.random.default_rng(0)
    agreement, mix = np.append(np.linspace(0.6, 1, 100), 0), np.append(np.linspace(2, 0, 100) / 100, 0)
    expected = np.stack([1 - agreement, agreement], axis=-1) * reviews / 100 * (agreement > 0)[:, None]
    found = [
        expected_agreement(Counts.of(random.poisson(expected)), Counts.of(random.poisson(1000 * mix)), 30)
        for _ in range(400)
    ]
    assert np.mean(found) == pytest.approx(mix @ agreement, abs=0.005)
