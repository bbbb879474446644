"""What opens an investigation, and what does not."""

import numpy as np
import pytest

from drift_exporter.addons.detectors.signal import detect
from drift_exporter.cli.opening import open_monitors
from drift_exporter.monitor.frame import Frame
from drift_exporter.signals.columns.signal import Columns
from tests.benchmarks.alert_quality import investigations, pages
from tests.benchmarks.alert_quality.shop import Shop, write_config
from tests.replay.running import messages
from tests.watching import DAY, HOUR, MONDAY

CONCEPT, ERROR_RATE = ("ConceptDrift", "labels"), ("QualityAtRisk", "error_rate")


def watched(folder, shop, **settings):
    shop.write(folder)
    monitor = {
        key: part for key, part in shop.monitor(3).items() if key not in ("score", "outputs", "shares")
    }
    return write_config(folder / "drift.yml", shop=monitor | settings)


def test_labels_that_move_matter_only_if_the_model_does_not_follow(tmp_path):
    shop = Shop(7)
    changed = (shop.day > 3) & (shop.columns["x0"] > 0.5) & (shop.columns["answer"] == 0)
    shop.columns["answer"][changed & (shop.day < 5)] = 1
    shop.wrong |= changed & (shop.day >= 5)
    assert 5 < messages(watched(tmp_path, shop), 3, 7)[CONCEPT][0] < 6


@pytest.mark.slow
def test_errors_that_rise_each_evening_are_quiet_and_a_lasting_rise_is_not(tmp_path):
    shop = Shop(8, per_day=3000)
    rate = np.where(shop.day % 1 > 0.75, 0.16, 0.01) + 0.08 * (shop.day > 6)
    shop.wrong, shop.delay = shop.random.random(len(shop.at)) < rate, shop.delay * 0 + 60
    config = watched(tmp_path, shop, slo={"agreement": 0.8})
    with open_monitors(config) as (monitor,):
        end = MONDAY + 6 * DAY
        assert len(detect(monitor.timeline_at(end), range(MONDAY // HOUR, end // HOUR), "adwin"))
    assert not messages(config, 3, 6)

    shop.wrong = shop.random.random(len(shop.at)) < 0.05 + 0.08 * (shop.day > 6)
    assert 6 < messages(watched(tmp_path, shop, slo={"agreement": 0.8}), 3, 8)[ERROR_RATE][0] < 7


def test_a_page_has_no_echo(tmp_path):
    shop = Shop(11)
    shop.columns["version"][:] = 1
    shop.wrong |= shop.between(6, 7) & (shop.random.random(len(shop.at)) < 0.6)
    found = messages(watched(tmp_path, shop), 5, 11)
    paged = found["SLOBreach", "agreement"]
    assert paged[-1] < 8.5
    assert not {key: t for key, t in found.items() if key[0] == "QualityAtRisk" and t[-1] > paged[-1]}


def test_a_cleared_drift_stays_cleared_over_a_dip_but_not_over_a_break(tmp_path):
    shop = Shop(11)
    shop.delay = np.full(len(shop.at), 12 * HOUR)
    shop.columns["x0"] += 6 * (shop.between(3, 5) | shop.between(5.83, 7) | shop.between(9, 11))
    config = watched(tmp_path, shop)
    times = messages(config, 3, 11)["InputDrift", "inputs"]
    assert times[0] < 4
    assert 9 < times[times > 5][0] < 10

    with open_monitors(config) as (monitor,):
        timeline, ends = monitor.timeline_at(shop.end), MONDAY + 7 * DAY + np.arange(10, 26) * HOUR
        along = Frame.at(timeline, ends)[Columns]
        cleared = [along.cleared_groups(at) for at in range(len(ends))]
        assert cleared == [Frame.at(timeline, np.array([end]))[Columns].cleared_groups(0) for end in ends]
    assert not all(cleared)


@pytest.mark.slow
def test_the_benchmark_finds_pages_and_no_needless_alerts():
    to_page, to_resolve, count = pages.incidents(0.5, 24, runs=10, seed=0)["ours"]
    assert np.median(to_page) < 3
    assert np.median(to_resolve) < 12
    assert (count == 1).sum() >= 9
    alerts, plain_days = investigations.needless_alerts(7, seed=0, features=2)
    assert not alerts
    assert plain_days["p"]


@pytest.mark.parametrize("lacking", [None, "inputs", "outputs", "a page about quality"])
def test_retraining_is_suggested_only_when_both_sides_moved_and_quality_pages(tmp_path, lacking):
    shop = Shop(5)
    after = shop.day > 3
    shop.columns["x0"] += 2 * after * (lacking != "inputs")
    shop.columns["answer"][after & (lacking != "outputs")] = 1
    shop.wrong |= after & (shop.random.random(len(after)) < 0.4) & (lacking != "a page about quality")
    shop.columns["failed"] = after.astype(int)
    # Without an objective that reviews could meet, nothing clears the drift.
    slo = {"success": 0.99} | ({} if lacking == "a page about quality" else {"agreement": 0.9})
    config = watched(
        tmp_path, shop, outputs={"answer": "categorical"}, service={"error": "failed = 1"}, slo=slo
    )
    found = {name for name, _ in messages(config, 4.5, 5)}
    assert "SLOBreach" in found
    assert ("InputDrift" in found, "OutputDrift" in found) == (lacking != "inputs", lacking != "outputs")
    assert ("RetrainCandidate" in found) == (lacking is None)
