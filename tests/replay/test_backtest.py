import json

import pytest
import yaml

from drift_exporter.errors import DriftError, InputError
from drift_exporter.tools.replay.backtest import SHIPPED, metrics_named, read_rules
from drift_exporter.tools.replay.episodes import Episode, Incident, Outcome, as_text, firing_spans, only_in
from tests.replay.running import day, messages, run
from tests.watching import HOUR

PERIOD = "--start", day(4), "--end", day(10)


def write_rules(folder, *rules):
    (folder / "own.yml").write_text(yaml.safe_dump({"groups": [{"name": "own", "rules": list(rules)}]}))
    return folder


def test_the_shipped_rules_fire_when_findings_stand(eventful, real_prometheus):
    edited = eventful.with_name("edited.yml")
    edited.write_text(eventful.read_text() + "thresholds: {psi_large: 50}\n")
    options = (
        "--format",
        "json",
        "--against",
        edited,
        "--incident",
        day(7),
        "--incident",
        f"{day(4)}/{day(5)}",
    )
    found = json.loads(run("backtest", "-c", eventful, *PERIOD, *options))

    standing = messages(eventful, 4, 10)
    heard = [alert for alert in found["alerts"] if alert["tier"] != "info"]
    assert {(alert["name"], alert["labels"]["subject"]) for alert in heard} == standing.keys()
    (page,) = (alert for alert in heard if alert["tier"] == "page")
    paging = standing["SLOBreach", "agreement"]
    assert (page["monitor"], page["start"], page["end"]) == ("shop", day(paging[0]), day(paging[-1] + 1 / 24))
    assert found["totals"]["page"] == {"episodes": 1, "days": 1}

    outage, calm = found["incidents"]
    assert outage["page"]["seconds_to_detect"] == round((paging[0] - 7) * 24) * HOUR
    assert calm["page"] is calm["investigate"] is None
    assert found["against"]["added"] == []
    assert "InputDrift" in {alert["name"] for alert in found["against"]["removed"]}


def test_a_breach_that_may_not_page_is_no_page(staging, eventful, real_prometheus):
    options = "--format", "json", "--incident", day(7), "--against", eventful
    found = json.loads(run("backtest", "-c", staging, *PERIOD, *options))

    assert {(alert["labels"]["team"], alert["labels"]["page"]) for alert in found["alerts"]} == {
        ("support", "false")
    }
    [breach] = [alert for alert in found["alerts"] if alert["name"] == "SLOBreach"]
    assert (breach["tier"], breach["labels"]["tier"]) == ("investigate", "page")
    assert found["totals"]["page"] == {"episodes": 0, "days": 0}
    assert found["incidents"][0]["page"] is None

    paging = found["against"]
    assert found["totals"]["investigate"]["episodes"] == paging["totals"]["investigate"]["episodes"] + 1
    assert paging["removed"] == [breach]
    [page] = paging["added"]
    assert (page["tier"], page["start"], page["end"]) == ("page", breach["start"], breach["end"])
    assert paging["moved"] == []


def test_a_breach_that_may_not_page_detects_an_incident_in_chat():
    labels = {"monitor": "shop", "page": "false", "team": "support", "tier": "page"}
    outcome = Outcome("drift.yml", [Episode("SLOBreach", labels, 2 * HOUR, 5 * HOUR)])
    assert list(as_text(outcome, [Incident(HOUR, 4 * HOUR)])) == [
        "investigate:",
        "  1970-01-01 02:00        3h  SLOBreach (shop, page=false, team=support)",
        "",
        "Totals with drift.yml (times and days are UTC):",
        "  page: 0 episodes",
        "  investigate: 1 episode, starting on 1 day (SLOBreach 1)",
        "Incident from 1970-01-01 01:00 to 1970-01-01 04:00:",
        "  page: none",
        "  investigate: after 1h, SLOBreach (shop, page=false, team=support)",
    ]


def test_own_rules_may_match_on_alert_labels_and_links(staging, tmp_path, real_prometheus):
    rules = write_rules(
        tmp_path,
        {"alert": "Ours", "expr": 'group by (team) (drift_finding_labels{finding="SLOBreach"})'},
        {"alert": "Owned", "expr": 'group by (monitor) (drift_monitor_labels{team="support"})'},
        {"alert": "Theirs", "expr": 'drift_monitor_labels{team="sales"}'},
        {"alert": "Linked", "expr": "group by (exporter_url) (drift_links_info)"},
    )
    found = json.loads(run("backtest", "-c", staging, *PERIOD, "--rules", rules, "--format", "json"))
    assert {alert["name"]: alert["labels"] for alert in found["alerts"]} == {
        "Ours": {"team": "support"},
        "Owned": {"monitor": "shop"},
        "Linked": {"exporter_url": "https://drift.example.com"},
    }


def test_own_rules_may_record_and_wait(eventful, tmp_path, real_prometheus):
    rules = write_rules(
        tmp_path,
        {"record": "worst:psi", "expr": "max by (monitor) (drift_psi)"},
        {"alert": "Now", "expr": "worst:psi > 1", "labels": {"severity": "warning"}},
        {"alert": "Later", "expr": "worst:psi > 1", "for": "1h30m"},
    )
    printed = run("backtest", "-c", eventful, "--start", day(5), "--end", day(6.5), "--rules", rules)
    hours = {line.split()[3]: line.split()[2] for line in printed.splitlines() if line.endswith("(shop)")}
    assert int(hours["Now"].removesuffix("h+")) - int(hours["Later"].removesuffix("h+")) == 2
    assert "warning: 1 episode, starting on 1 day (Now 1)" in printed


def test_only_the_series_that_rules_name_are_written(real_prometheus):
    named = metrics_named(read_rules(SHIPPED))
    assert {"drift_finding", "drift_up", "drift_stale"} <= named
    assert "drift_bin_ratio" not in named


def test_wrong_rules_are_refused(eventful, tmp_path, real_prometheus):
    with pytest.raises(InputError, match="no rule files"):
        run("backtest", "-c", eventful, *PERIOD, "--rules", tmp_path)
    write_rules(tmp_path, {"alert": "Broken", "expr": "drift_psi >"})
    with pytest.raises(InputError, match=r"own\.yml.*Broken"):
        run("backtest", "-c", eventful, *PERIOD, "--rules", tmp_path)


def test_without_prometheus_it_says_how_to_get_it(eventful, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(DriftError, match=r"prometheus is not on PATH.*apt-get install prometheus"):
        run("backtest", "-c", eventful, *PERIOD)


@pytest.mark.parametrize(
    ("incident", "message"),
    [
        ("Tuesday", "not an ISO 8601 time"),
        (day(1), "does not start between"),
        (f"{day(6)}/{day(5)}", "must end"),
    ],
)
def test_a_wrong_incident_is_refused(eventful, incident, message):
    with pytest.raises(InputError, match=message):
        run("backtest", "-c", eventful, *PERIOD, "--incident", incident)


@pytest.mark.parametrize(
    ("wait", "linger", "spans"),
    [
        (0, 0, [(1, 4), (5, 6), (9, None)]),
        (2, 0, [(3, 4)]),
        (0, 2, [(1, 8), (9, None)]),
    ],
)
def test_for_and_keep_firing_for(wait, linger, spans):
    assert list(firing_spans({1, 2, 3, 5, 9}, range(10), wait, linger)) == spans


def test_an_edit_that_splits_an_episode_adds_one():
    whole, first, second = (Episode("A", {"tier": "page"}, *span) for span in ((0, 10), (1, 4), (6, 9)))
    assert only_in([first, second], [whole]) == [second]
    assert only_in([whole], [first, second]) == []


def test_an_edit_that_only_delays_an_alert_shows():
    early, late = (Outcome("drift.yml", [Episode("A", {"tier": "page"}, at, 9 * HOUR)]) for at in (0, HOUR))
    assert "  1970-01-01 01:00        8h  A, was 1970-01-01 00:00 for 9h" in as_text(early, [], late)
    assert "It moves" not in "".join(as_text(early, [], early))


def test_an_alert_that_was_firing_already_detected_nothing():
    outcome = Outcome("drift.yml", [Episode("A", {"tier": "page", "subject": "a\x1bb"}, 0, 10 * HOUR)])
    lines = list(as_text(outcome, [Incident(HOUR, 2 * HOUR)]))
    assert lines[-2:] == ["  page: already firing, A (a\\x1bb)", "  investigate: none"]
