"""The rule files, and who can be reached by them."""

import json
import re
import subprocess

import pytest
import yaml

from drift_exporter.publish.catalog import CATALOG
from scripts.build_rules import TARGET, rule_files
from tests.stack.on_call import ROOT, shipped_rules
from tests.stack.servers import require

ROUTES = ROOT / "alertmanager/alertmanager.yml"
ALERTS = [rule for rule in shipped_rules() if "alert" in rule]


def output_of(program, package, *arguments):
    command = [require(program, f"apt-get install {package}"), *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def receivers_of(**labels):
    pairs = (f"{name}={value}" for name, value in labels.items())
    arguments = "config", "routes", "test", f"--config.file={ROUTES}", *pairs
    return set(output_of("amtool", "prometheus-alertmanager", *arguments).strip().split(","))


def test_the_committed_rules_are_current():
    committed = {path.name: path.read_text(encoding="utf-8") for path in TARGET.iterdir()}
    assert committed == rule_files(), "run: python -m scripts.build_rules"


def test_promtool_accepts_the_config():
    output_of("promtool", "prometheus", "check", "config", "--lint-fatal", ROOT / "prometheus/prometheus.yml")


@pytest.mark.parametrize(
    "file", sorted((ROOT / "prometheus/tests").glob("*.yml")), ids=lambda file: file.stem
)
def test_promtool_scenarios(file):
    output_of("promtool", "prometheus", "test", "rules", file)


def test_rules_name_only_published_metrics():
    named = set(re.findall(r"(?<![:.\w])drift_[a-z]\w*", json.dumps(shipped_rules())))
    assert "drift_change_value" in named
    assert named <= set(CATALOG)


def test_each_tier_reaches_its_receivers_and_only_a_breach_reaches_the_pager():
    receivers = yaml.safe_load(ROUTES.read_bytes())["receivers"]
    pagers = {receiver["name"] for receiver in receivers if "pagerduty_configs" in receiver}
    assert pagers == {"pager-and-chat"}
    assert {"name": "nobody"} in receivers
    tiers = {"info": {"nobody"}, "investigate": {"chat"}, "page": pagers, "heartbeat": {"heartbeat"}}
    for rule in ALERTS:
        reached = receivers_of(alertname=rule["alert"], **rule["labels"]) - {"tickets"}
        assert reached == tiers[rule["labels"]["tier"]]
        assert (
            (reached == pagers)
            == (rule["labels"]["severity"] == "critical")
            == (rule["alert"] == "SLOBreach")
        )


def test_another_alert_cannot_page_by_borrowing_the_labels():
    assert receivers_of(alertname="InputDrift", tier="page", severity="critical") == {"nobody"}


def test_expressions_give_the_history_from_backfilled_series_alone(tmp_path, start_prometheus):
    """No `up`, no recorded series, no earlier alerts, and a sample only at each step end."""
    hours = [1_700_000_400 + 3600 * hour for hour in range(6)]
    labels = 'monitor="m",job="drift-exporter",instance="backfill"'
    series = {
        f"drift_up{{{labels}}}": "111111",
        f"drift_stale{{{labels}}}": "000000",
        f'drift_finding{{{labels},finding="SLOBreach",subject="agreement"}}': "011001",
        f'drift_finding{{{labels},finding="QualityAtRisk",subject="language=fr"}}': "11",
    }
    lines = [
        f"{name} {value} {time}"
        for name, values in series.items()
        for value, time in zip(values, hours, strict=False)
    ]
    (tmp_path / "history").write_text("\n".join([*lines, "# EOF\n"]))
    blocks = "tsdb", "create-blocks-from", "openmetrics", tmp_path / "history", tmp_path / "data"
    output_of("promtool", "prometheus", *blocks)
    prometheus = start_prometheus({}, "--storage.tsdb.retention.time=100y", data=tmp_path / "data")
    fired = {
        (rule["alert"], found["metric"].get("subject")): [hours.index(time) for time, _ in found["values"]]
        for rule in ALERTS
        for found in prometheus.query(rule["expr"], start=hours[0], end=hours[-1], step=3600)
    }
    assert fired == {
        ("SLOBreach", "agreement"): [1, 2, 5],
        ("QualityAtRisk", "language=fr"): [0, 1],
        ("Watchdog", None): [0, 1, 2, 3, 4, 5],
    }
