import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drift_exporter.stats.categorical_bins import categorical_bins
from drift_exporter.stats.counts import Edge
from drift_exporter.stats.divergences import psi
from drift_exporter.stats.numeric_bins import log_edges, numeric_bins, score_bins
from tests.stats.samples import SHAPES, bin_of, binned, seeded


def test_coarse_edges_are_the_deciles_of_the_finite_values():
    values = np.random.default_rng(0).normal(size=1000)
    bins = numeric_bins(np.append(values, [np.nan, np.inf, -np.inf]))
    assert bins.coarse == tuple(map(Edge, np.quantile(values, np.arange(1, 10) / 10)))
    assert bins.spread == pytest.approx(values.std())


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("make", [score_bins, lambda sample: numeric_bins(sample, 0, 3)])
def test_fine_bins_nest_in_the_coarse(shape, make):
    values = SHAPES[shape](np.random.default_rng(0), 2000)
    bins = make(values[:1000])
    assert (bins.groups[bin_of(values, bins.edges)] == bin_of(values, bins.coarse)).all()
    assert bins.groups[len(bins.edges) + 1 :].tolist() == [len(bins.coarse) + 1] * 2


@seeded
@given(st.lists(st.floats(), max_size=30))
def test_any_floats_give_finite_ordered_edges(values):
    for bins in numeric_bins(np.array(values)), score_bins(np.array(values)):
        assert list(bins.edges) == sorted(set(bins.edges))
        assert np.isfinite([bins.spread, *(edge.value for edge in bins.edges)]).all()


def test_the_largest_floats_do_not_overflow():
    largest = np.finfo(float).max
    bins = score_bins(np.array([-largest, largest]))
    assert bins.spread == pytest.approx(largest)
    assert np.isfinite([edge.value for edge in bins.edges]).all()


def test_the_allowed_range_includes_both_ends():
    edges = numeric_bins(np.array([]), 0, 1).edges
    assert bin_of([-0.1, 0, 1, 1.1], edges).tolist() == [0, 1, 1, 2]


def test_a_constant_shows_drift_either_way():
    bins = numeric_bins(np.full(1000, 0.7))
    counts = [binned(np.full(1000, value), bins.coarse) for value in (0.7, 0.6, 0.8)]
    assert bins.spread == 0
    assert psi(counts[0], counts[0]) == 0
    assert all(1 < psi(counts[0], moved) < 20 for moved in counts[1:])


def test_mostly_zero_shows_drift_in_the_other_values():
    values = SHAPES["mostly zero"](np.random.default_rng(0), 2000)
    edges = numeric_bins(values).coarse
    assert psi(binned(values, edges), binned(values * 100, edges)) > 0.2


def test_log_edges_reach_the_largest():
    assert [edge.value for edge in log_edges(0.001, 0.5, 1)] == [0.001, 0.01, 0.1, 1]


def test_up_to_twenty_values_each_have_a_bin():
    bins = categorical_bins({f"v{index}": 1 for index in range(19)} | {"z": 900}, 919)
    assert (len(bins.values), bins.values[0], bins.known) == (20, "z", ())
    assert bins.groups[-4:].tolist() == [19, 20, 20, 21]


@pytest.mark.parametrize(("rows", "kept"), [(1000, ("a", "b")), (4000, ("a",))])
def test_with_more_a_value_needs_both_share_and_rows(rows, kept):
    bins = categorical_bins({"a": 40, "b": 30} | {f"v{index}": 29 for index in range(19)}, rows)
    assert bins.values == kept
    assert len(bins.known) == 21 - len(kept)


@pytest.mark.parametrize(("values", "listed"), [(1000, True), (1001, False)])
def test_too_many_values_are_not_listed(values, listed):
    assert (categorical_bins(dict.fromkeys(map(str, range(values)), 1), values).known is not None) == listed
