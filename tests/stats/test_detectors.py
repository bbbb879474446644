from collections import Counter

import numpy as np
import pytest

from drift_exporter.addons.detectors.statistic import DETECTORS, Detectors, replay


def stream(seed, *spells):
    rates = np.concatenate([np.full(reviews, rate) for reviews, rate in spells])
    return np.random.default_rng(seed).random(rates.size) < rates


def events(errors, batch=20):
    detectors = Detectors()
    return [
        (at, name) for at in range(0, errors.size, batch) for name in detectors.feed(errors[at : at + batch])
    ]


@pytest.mark.parametrize("rate", [0.05, 0.003])
def test_a_steady_stream_is_quiet(rate):
    assert events(stream(0, (100_000, rate))) == []


def test_one_change_is_one_event_for_each():
    runs = [events(stream(seed, (500, 0.08), (2000, 0.18))) for seed in range(50)]
    for detector in DETECTORS:
        times = [[at for at, name in run if name == detector] for run in runs]
        assert Counter(len(each) == 1 and each[0] >= 500 for each in times)[True] >= 45


@pytest.mark.parametrize("right", [31, 1000])
def test_one_error_after_a_clean_run_is_no_event(right):
    assert events(np.arange(right + 1) == right) == []


def test_an_outage_after_a_clean_run_is_seen_by_all():
    assert {name for _, name in events(stream(0, (2000, 0), (300, 0.5)))} == set(DETECTORS)


def test_a_fall_in_errors_is_no_event():
    assert events(stream(0, (2000, 0.18), (3000, 0.04))) == []


def test_batching_moves_no_event():
    errors = stream(0, (500, 0.08), (2000, 0.3))
    assert sorted((at // 100 * 100, name) for at, name in events(errors, 1)) == events(errors, 100) != []


def test_replay_keeps_slots_in_order_and_shuffles_within_them():
    slots = np.array([[10.0, 90], [0, 0], [50, 50]])
    errors = replay(slots, 7)
    assert (errors.size, errors[:100].sum(), errors[100:].sum()) == (200, 10, 50)
    assert (errors == replay(slots, 7)).all()
    assert (errors != replay(slots, 8)).any()
    assert replay(np.zeros((4, 2)), 7).size == 0


def test_thinning_keeps_the_error_rate():
    thinned = np.array([replay(np.array([[1e6, 9e6], [3e6, 7e6]]), seed) for seed in range(200)])
    assert thinned.shape == (200, 500)
    assert (thinned[:, :200].mean(), thinned[:, 300:].mean()) == pytest.approx((0.1, 0.3), abs=0.01)
