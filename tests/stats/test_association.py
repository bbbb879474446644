import numpy as np
import pytest
from pytest import approx
from scipy.stats import kruskal, spearmanr

from drift_exporter.addons.joint.association import rank_correlation, rank_correlation_ratio, strengths
from drift_exporter.stats.counts import Counts


@pytest.mark.parametrize("noise", [1, 4, 100])
def test_against_scipy(noise):
    random = np.random.default_rng(noise)
    first = random.integers(6, size=500)
    second = 9 - (first + random.integers(noise + 1, size=500)) % 10
    table = Counts.of(np.histogram2d(first, second, [np.arange(7), np.arange(11)])[0])
    correlation = spearmanr(first, second).statistic
    groups = [first[second == value] for value in np.unique(second)]
    ratio = np.sqrt(max(0, (kruskal(*groups).statistic - len(groups) + 1) / (500 - len(groups))))
    assert (rank_correlation(table), rank_correlation_ratio(table)) == approx((correlation, ratio))
    assert strengths(np.array([first, second], float), second[None])[0] == approx(
        [1, abs(correlation), ratio]
    )


def test_ranks_say_nothing_where_nearly_all_rows_share_a_bin():
    table = Counts.of([[95, 0], [0, 5]])
    assert np.isnan([rank_correlation(table), rank_correlation_ratio(table)]).all()
