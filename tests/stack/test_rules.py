"""The rule files, and who can be reached by them."""

import json
import re
import subprocess

import pytest
import yaml

from drift_exporter.monitor.signal import TIERS
from drift_exporter.serve.exposition import CATALOG
from tests.stack.on_call import ROOT, shipped_rules
from tests.stack.servers import require

ROUTES = ROOT / "alertmanager/alertmanager.yml"
ALERTS = [rule for rule in shipped_rules() if "alert" in rule]


def output_of(program, package, *arguments):
    command = [require(program, f"apt-get install {package}"), *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def texts_of(rule):
    return [rule["expr"], *rule["annotations"].values()]


def receivers_of(**labels):
    pairs = (f"{name}={value}" for name, value in labels.items())
    arguments = "config", "routes", "test", f"--config.file={ROUTES}", *pairs
    return set(output_of("amtool", "prometheus-alertmanager", *arguments).strip().split(","))


@pytest.mark.parametrize(("name", "tier"), TIERS.items())
def test_each_finding_has_one_rule_with_its_tier(name, tier):
    [rule] = [rule for rule in ALERTS if f'drift_finding{{finding="{name}"}}' in rule["expr"]]
    severity = {"info": "info", "investigate": "warning", "page": "critical"}[tier]
    assert (rule["alert"], rule["labels"]) == (name, {"tier": tier, "severity": severity})
    # The rules are written by hand, so one that was copied could show another finding's words.
    assert set(re.findall(r'(?:finding|alertname)="(\w+)"', " ".join(texts_of(rule)))) == {name}


def test_the_only_other_alerts_are_about_an_exporter_that_cannot_speak_for_itself():
    others = {
        (rule["alert"], rule["labels"]["tier"]) for rule in ALERTS if "drift_finding" not in rule["expr"]
    }
    assert others == {("MonitorBlind", TIERS["MonitorBlind"]), ("Watchdog", "heartbeat")}
    assert {rule["alert"] for rule in ALERTS} == {*TIERS, "Watchdog"}


def test_the_rules_on_findings_differ_only_in_their_names():
    shapes = {
        rule["expr"].replace(rule["alert"], "")
        for rule in ALERTS
        if rule["alert"] in TIERS.keys() - {"MonitorBlind"}
    }
    assert len(shapes) == 1


def test_no_expression_reads_words():
    assert not [rule for rule in shipped_rules() if re.search("drift_(finding|status)_info", rule["expr"])]


def test_promtool_accepts_the_config():
    output_of("promtool", "prometheus", "check", "config", "--lint-fatal", ROOT / "prometheus/prometheus.yml")


@pytest.mark.parametrize(
    "file", sorted((ROOT / "prometheus/tests").glob("*.yml")), ids=lambda file: file.stem
)
def test_promtool_scenarios(file):
    output_of("promtool", "prometheus", "test", "rules", file)


def test_rules_name_only_published_metrics():
    named = set(re.findall(r"(?<![:.\w])drift_[a-z]\w*", json.dumps(shipped_rules())))
    assert "drift_finding_info" in named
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
