import pytest

from tests.benchmarks.alert_quality.shop import Shop, write_config
from tests.replay.running import run, without_labels


def check(folder, shop, monitor):
    shop.write(folder)
    return run("check", "-c", write_config(folder / "drift.yml", shop=monitor))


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
    assert "shows large drift" not in printed


def test_a_trend_is_no_cycle(tmp_path):
    shop = Shop(14)
    shop.columns["x0"] += shop.day / 4
    printed = check(tmp_path, shop, without_labels(shop.monitor(14)))
    assert "cycle" not in printed
    assert "the reference period itself shows large drift in x0, so expect needless alerts" in printed


def test_a_full_config_can_fire_every_alert(tmp_path):
    shop = Shop(1)
    assert "can never fire" not in check(tmp_path, shop, shop.monitor(1))


def test_alerts_that_the_config_rules_out_are_listed(tmp_path):
    shop = Shop(1, features=2)
    features = {"x0": {"type": "numeric", "importance": 1}, "x1": {"type": "numeric", "importance": 0.01}}
    monitor = without_labels(shop.monitor(1)) | {"features": features, "outputs": {}, "shares": {}}
    assert check(tmp_path, shop, monitor).split("can never fire:\n")[1].splitlines() == [
        "    SLOBreach: there is no slo, so nothing will ever page",
        "    OutputDrift: there are no outputs",
        "    ShareShift: there are no shares",
        "    RetrainCandidate: it needs features, outputs and an slo",
        "    QualityAtRisk, ConceptDrift, LabelsStalled: there are no labels",
        "    InputDrift for x1: its importance is under min_importance",
    ]


def test_alerts_that_thin_traffic_rules_out_are_listed(tmp_path):
    shop = Shop(7, per_day=5)
    printed = check(tmp_path, shop, shop.monitor(7))
    assert f"ShareShift: at the reference's rate 7d hold {len(shop.at)} rows, under min_rows" in printed
    assert "SLOBreach for agreement: at the reference's rate the slow window holds" in printed
    assert "ROC AUC: the reference has" in printed
