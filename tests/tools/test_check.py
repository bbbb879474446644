import re

import numpy as np
import pytest

from tests.benchmarks.alert_quality.shop import Shop, write_config
from tests.replay.running import run, without_labels


def check(folder, shop, monitor, exit_code=0):
    shop.write(folder)
    return run("check", "-c", write_config(folder / "drift.yml", shop=monitor), exit_code=exit_code)


@pytest.mark.parametrize(
    ("pattern", "settings", "warning"),
    [
        ({"daily": 1}, {"window": "6h"}, "a window of 6h cuts across a daily cycle in x0,"),
        ({"weekend": 1}, {}, "a window of 1d cuts across a weekly cycle in x0,"),
        ({"daily": 1}, {}, None),
        ({"weekend": 1}, {"seasons": {"weekend": {"weekdays": ["sat", "sun"]}}}, None),
    ],
)
def test_a_window_that_cuts_across_a_cycle_is_pointed_out(tmp_path, pattern, settings, warning):
    shop = Shop(14, per_day=2400, **pattern)
    printed = check(tmp_path, shop, without_labels(shop.monitor(14)) | settings)
    assert printed.count("cycle") == bool(warning)
    assert (warning or "shop: ok") in printed


def test_a_trend_is_no_cycle(tmp_path):
    shop = Shop(14)
    shop.columns["x0"] += shop.day / 4
    printed = check(tmp_path, shop, without_labels(shop.monitor(14)))
    assert "cycle" not in printed
    assert "learned limits above the thresholds:\n    column x0: psi_large" in printed


def test_a_full_config_can_fire_every_alert(tmp_path):
    shop = Shop(28, per_day=500, features=2)
    shop.columns["x1"] += 2 * shop.columns["x0"]
    assert "can never fire" not in check(tmp_path, shop, shop.monitor(28))


def test_alerts_that_the_config_rules_out_are_listed(tmp_path):
    shop = Shop(1, features=2)
    features = {"x0": {"type": "numeric", "importance": 1}, "x1": {"type": "numeric", "importance": 0.01}}
    monitor = without_labels(shop.monitor(1)) | {"features": features, "outputs": {}, "shares": {}}
    assert check(tmp_path, shop, monitor).split("can never fire:\n")[1].splitlines() == [
        "    SLOBreach: there is no slo, so nothing will ever page",
        "    OutputDrift: there are no outputs",
        "    ShareShift: there are no shares",
        "    RetrainCandidate: it needs features, outputs and an slo",
        "    VersionDiffers: there are no outputs and no indicators",
        "    QualityAtRisk, ConceptDrift, LabelsStalled: there are no labels",
        "    InputDrift for x1: its importance is under min_importance",
        "    InputDrift for joint: the reference period is under two windows",
    ]


def test_alerts_that_few_reviews_rule_out_are_listed(tmp_path):
    shop = Shop(7, per_day=5)
    printed = check(tmp_path, shop, shop.monitor(7) | {"thresholds": {"min_rows": 20}})
    assert "SLOBreach for agreement: at the reference's rate the slow window holds" in printed
    assert "ROC AUC: the reference has" in printed


@pytest.mark.parametrize(("days", "per_day"), [(7, 5), (60, 1), (30, 40)])
def test_traffic_that_never_fills_a_window_fails_until_the_remedy_is_taken(tmp_path, days, per_day):
    shop = Shop(days, per_day=per_day)
    monitor = without_labels(shop.monitor(days))
    said = check(tmp_path, shop, monitor, exit_code=2)
    assert "drift can never be measured: a window of 1d reaches back 7d at most" in said
    monitor["thresholds"] = {"min_rows": int(re.search(r"min_rows: (\d+)", said)[1])}
    monitor["window"] = (re.findall(r"window: (\w+)", said) or ["1d"])[0]
    assert "shop: ok" in check(tmp_path, shop, monitor)


def test_a_young_table_that_will_fill_a_window_passes(tmp_path):
    shop = Shop(1, per_day=200)
    assert "warning: no recent predictions" in check(tmp_path, shop, without_labels(shop.monitor(1)))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"service": {"error": "word"}}, "service.error is NULL, or cannot be read as a condition"),
        ({"score": "word"}, "word is NULL, or cannot be read as a number"),
        (
            {"features": {"y": {"type": "numeric", "sql": "NULL + x0"}}, "outputs": {}},
            "no feature or output has a value",
        ),
    ],
)
def test_a_config_that_reads_nothing_fails(tmp_path, settings, message):
    shop = Shop(2)
    shop.columns["word"] = np.where(shop.wrong, "error", "ok")
    assert message in check(tmp_path, shop, without_labels(shop.monitor(1)) | settings, exit_code=2)
