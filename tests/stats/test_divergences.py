import numpy as np
import pytest
from hypothesis import given
from scipy import stats
from scipy.spatial.distance import jensenshannon

from drift_exporter.stats.counts import Counts
from drift_exporter.stats.divergences import entropy, js, kl, psi
from drift_exporter.stats.homogeneity import chi_square
from tests.stats.samples import seeded, seeds


@pytest.mark.parametrize(
    ("before", "now", "rows", "index", "p_value"),
    [
        (5, 25, 100, 0.369, "7.5e-05"),
        (50, 250, 1000, 0.369, "5.5e-36"),
        (7, 14, 100, 0.054, "1.1e-01"),
        (70, 140, 1000, 0.054, "3.3e-07"),
        (54, 249, 1000, 0.343, "5.0e-34"),
        (54, 34, 1000, 0.010, "2.9e-02"),
    ],
)
def test_published_values(before, now, rows, index, p_value):
    reference, current = Counts.of([rows - before, before]), Counts.of([rows - now, now])
    assert psi(reference, current) == pytest.approx(index, abs=0.0005)
    assert chi_square(reference, current).p_value == pytest.approx(float(p_value), rel=0.04, abs=0)


@seeded
@given(seeds)
def test_against_scipy(seed):
    before, now = np.random.default_rng(seed).geometric(0.01, (2, 8))
    reference, current = Counts.of(before), Counts.of(now)
    assert kl(reference, current) == pytest.approx(stats.entropy(now, before))
    assert psi(reference, current) == pytest.approx(stats.entropy(now, before) + stats.entropy(before, now))
    assert js(reference, current) == pytest.approx(jensenshannon(before, now, base=2))
    assert entropy(current) == pytest.approx(stats.entropy(now, base=2))


def test_an_empty_bin_takes_half_a_row_or_the_other_share():
    expected = 0.25 * np.log(4 / 3) + 0.2495 * np.log(500)
    assert psi(Counts.of([1000, 0]), Counts.of([750, 250])) == pytest.approx(expected)
    assert psi(Counts.of([100, 0]), Counts.of([999_999, 1])) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    "measure",
    [psi, kl, js, lambda *sides: chi_square(*sides).p_value, lambda *sides: chi_square(*sides).statistic],
)
def test_columns_and_times_at_once_equal_each_alone(measure):
    random = np.random.default_rng(0)
    references = [Counts.of(random.geometric(0.05, bins) - 0.5) for bins in (1, 4, 9)]
    currents = [Counts.of(random.poisson(8, (5, bins)) * np.arange(5)[:, None]) for bins in (1, 4, 9)]
    together = measure(Counts.side_by_side(references), Counts.side_by_side(currents))
    alone = [
        [measure(references[column], currents[column][time]) for column in range(3)] for time in range(5)
    ]
    np.testing.assert_allclose(together, alone, atol=1e-7)
    assert np.isnan(together[0]).all()
    assert np.isfinite(together[1:]).all()
