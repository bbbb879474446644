"""The rule files, and who can be reached by them."""

import json
import re
import subprocess

import pytest
import yaml

from drift_exporter.config.on_call import OF_ONE_REPLICA
from drift_exporter.config.values import parse_duration
from drift_exporter.monitor.signal import TIERS
from drift_exporter.tools.catalog import CATALOG
from tests.stack.on_call import ROOT, pasted_into_a_cluster, shipped_rules
from tests.stack.servers import require

ROUTES = ROOT / "alertmanager/alertmanager.yml"
ALERTS = [rule for rule in shipped_rules() if "alert" in rule]


def output_of(program, package, *arguments):
    command = [require(program, f"apt-get install {package}"), *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def receivers_of(config=ROUTES, **labels):
    pairs = (f"{name}={value}" for name, value in labels.items() if value)
    arguments = "config", "routes", "test", f"--config.file={config}", *pairs
    return set(output_of("amtool", "prometheus-alertmanager", *arguments).strip().split(","))


@pytest.mark.parametrize(("name", "tier"), TIERS.items())
def test_each_finding_has_one_rule_with_its_tier(name, tier):
    [rule] = [rule for rule in ALERTS if rule["expr"] == f'finding:drift_alerting:since{{finding="{name}"}}']
    severity = {"info": "info", "investigate": "warning", "page": "critical"}[tier]
    labels = {label: value for label, value in rule["labels"].items() if value}
    assert (rule["alert"], labels) == (name, {"tier": tier, "severity": severity})
    assert rule["labels"]["finding"] == ""


def test_the_only_other_alerts_are_about_an_exporter_that_cannot_speak_for_itself():
    others = {(rule["alert"], rule["labels"]["tier"]) for rule in ALERTS if "finding" not in rule["labels"]}
    assert others == {("MonitorBlind", TIERS["MonitorBlind"]), ("Watchdog", "heartbeat")}
    assert {rule["alert"] for rule in ALERTS} == {*TIERS, "Watchdog"}


def test_the_config_refuses_every_label_that_the_rules_drop():
    dropped = re.findall(r"group without \((.*?)\)", json.dumps(shipped_rules()))
    assert {frozenset(names.split(", ")) for names in dropped} == {frozenset(OF_ONE_REPLICA)}


def test_no_alerts_condition_reads_words():
    conditions = [
        rule["expr"] for rule in shipped_rules() if rule.get("record") != "finding:drift_words:info"
    ]
    assert not [text for text in conditions if re.search("drift_(finding_info|status_info|words)", text)]


def test_a_subject_is_only_compared_with_whole_words():
    paths = [*ROOT.glob("prometheus/rules/*.yml"), *ROOT.glob("alertmanager/templates/*.tmpl")]
    text = "".join(path.read_text() for path in paths)
    assert not re.findall(r'(?:match|reReplaceAll) "[^"]*" \S*\.subject', text)
    selectors = re.findall(r'subject[=!]~"([^"]*)"', text)
    assert {word for selector in selectors for word in selector.split("|")} == {
        "target_gone",
        "refresh_failing",
        "stale",
    }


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


def test_each_tier_reaches_the_same_receivers_anywhere_and_only_a_breach_the_pager(tmp_path):
    (pasted := tmp_path / "pasted.yml").write_text(yaml.safe_dump(pasted_into_a_cluster()))
    tiers = {
        "info": {"nobody"},
        "investigate": {"chat"},
        "page": {"pager", "chat"},
        "heartbeat": {"heartbeat"},
    }
    for name, tier, severity in {
        (rule["alert"], rule["labels"]["tier"], rule["labels"]["severity"]) for rule in ALERTS
    }:
        reached = receivers_of(alertname=name, tier=tier, severity=severity)
        assert reached == receivers_of(pasted, alertname=name, tier=tier, severity=severity)
        assert reached - {"drift-tickets"} == {f"drift-{one}" for one in tiers[tier]}
        assert (tier == "page") == (severity == "critical") == (name == "SLOBreach")


def test_the_subtree_inherits_nothing():
    ours = yaml.safe_load(ROUTES.read_bytes())
    [subtree] = ours["route"]["routes"]
    assert subtree.keys() >= {"receiver", "group_by", "group_wait", "group_interval", "repeat_interval"}
    assert ours.keys() == {"templates", "route", "receivers"}


def test_a_group_of_several_alerts_waits_longer_than_prometheus_takes_to_resend_an_ended_one():
    [subtree] = yaml.safe_load(ROUTES.read_bytes())["route"]["routes"]
    assert subtree["group_by"] == ["alertname", "monitor", "subject"]
    [wider] = [route for route in subtree["routes"] if "group_by" in route]
    assert parse_duration(wider["group_interval"]) > 120


def test_a_monitor_that_cannot_start_is_announced_within_five_minutes():
    [rule] = [rule for rule in ALERTS if rule["labels"].get("subject") == "refresh_failing"]
    [subtree] = yaml.safe_load(ROUTES.read_bytes())["route"]["routes"]
    [route] = [route for route in subtree["routes"] if "alertname = MonitorBlind" in route["matchers"]]
    slowest_scrape_and_evaluation = 2 * 60
    assert (
        parse_duration(rule["for"]) + parse_duration(route["group_wait"])
        <= 300 - slowest_scrape_and_evaluation
    )


def test_a_warning_of_an_announced_incident_reaches_nobody():
    assert receivers_of(alertname="InputDrift", tier="investigate", same_incident="true") == {"drift-nobody"}


def test_another_alert_cannot_page_by_borrowing_the_labels():
    assert receivers_of(alertname="InputDrift", tier="page", severity="critical") == {"drift-nobody"}
