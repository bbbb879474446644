"""Reports of the past find what the live monitor finds in the same rows."""

import numpy as np
import pytest

from drift_exporter.cli.opening import open_monitors
from drift_exporter.config.values import format_instant
from drift_exporter.monitor.signal import TIERS
from tests.benchmarks.alert_quality.shop import Shop, write_config
from tests.watching import DAY, MONDAY, metrics_at

SPLIT = format_instant(MONDAY + 3 * DAY)


def labels_move_and_the_model_follows(shop):
    shop.columns["answer"][(shop.day > 3) & (shop.columns["x0"] > 0.5)] = 1


def inputs_move(shop):
    shop.columns["x1"] += 2 * (shop.day > 3)


def a_small_slice_is_weak(shop):
    shop.columns["version"] = np.where((shop.day > 3) & (shop.random.random(len(shop.at)) < 0.05), 2, 1)
    shop.wrong = shop.random.random(len(shop.at)) < np.where(shop.columns["version"] == 2, 0.6, 0.01)


def the_model_breaks(shop):
    shop.wrong |= (shop.day > 3) & (shop.random.random(len(shop.at)) < 0.4)


def configured(folder, change, **settings):
    shop = Shop(5, per_day=4000, features=2)
    shop.columns["version"][:], shop.delay = 1, np.zeros(len(shop.at))
    change(shop)
    shop.write(folder)
    monitor = {
        key: part for key, part in shop.monitor(3).items() if key not in ("score", "outputs", "shares")
    }
    return write_config(folder / "drift.yml", shop=monitor | settings), shop.end


def slow_case(*values):
    """Leave a case to `make test-all`, since each reads its rows seven times."""
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("change", "settings", "expected"),
    [
        slow_case(labels_move_and_the_model_follows, {}, set()),
        (inputs_move, {"slo": {}}, {("InputDrift", "inputs")}),
        slow_case(inputs_move, {}, set()),
        slow_case(
            inputs_move, {"slo": {}, "investigate_needs_output": True, "outputs": {"x0": "numeric"}}, set()
        ),
        slow_case(a_small_slice_is_weak, {}, {("QualityAtRisk", "version=2"), ("VersionDiffers", "2")}),
        (the_model_breaks, {}, {("SLOBreach", "agreement")}),
    ],
)
@pytest.mark.exhaustive
def test_windows_and_a_split_agree_with_the_live_monitor(tmp_path, reported, change, settings, expected):
    only_x1 = {"features": {"x1": "numeric"}} if "outputs" in settings else {}
    config, end = configured(tmp_path, change, **settings, **only_x1)
    with open_monitors(config) as (monitor,):
        assert metrics_at(monitor, end).messages == expected
    for cut in (("--windows", "1d"), ("--split", SPLIT)):
        found = {(one["name"], one["subject"]) for one in reported(*cut, at=end)["findings"]}
        assert {key for key in found if TIERS[key[0]] != "info"} == expected, cut


def test_a_version_named_1_keeps_its_name_in_a_split(tmp_path, run):
    _, end = configured(tmp_path, the_model_breaks)
    (report,) = run("report", "--split", SPLIT, "--format", "json", at=end).json["monitors"]
    assert [one["value"] for one in report["slices"] if one["name"] == "version"] == ["1"]
