"""What people receive, from the shipped rules and routes in a real Prometheus and Alertmanager."""

import re
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml

from tests.stack.on_call import PATIENCE, ROOT, on_call, shipped_rules
from tests.stack.servers import wait_for
from tests.stack.staged_metrics import AWKWARD, every_situation, serving

pytestmark = pytest.mark.xdist_group("messages")

ESCAPED = "`&lt;!channel&gt; &amp; co`"
FINE = "*Quality:* Above its objective overall. 95.8% of 495 recent reviews agree with the model"

# Every chat message that the situations give, by title, with lines that it must hold.
EXPECTED = {
    "[Investigate] french: the inputs changed": [
        "*What moved, against the reference:*\n"
        f"• `language`: {ESCAPED} went from 5.4% to 24.9% of rows (PSI 0.34, p under 0.001)\n"
        "• `message_chars`: the median went from 225 to 178.5 (PSI 0.25, p under 0.001)\n"
        "• `text`: far from the reference\n"
        "*How sure:* beyond chance on 1000 rows, and it has lasted.\n"
        f"{FINE} (likely 93.6% to 97.2%; objective 90%). "
        "Reviews come late, so these may be from before the change.\n*Do first:* Ask whether",
        'since good reviews of it end this alert: `drift-exporter sample -m "french"` lists the ids.\n',
    ],
    "[Investigate] decisions: the model's answers changed": [
        "• `price4`: `120 to 180` went from 10% to 50% of rows",
        "\n• and 2 more\n",
        "*Quality:* Unknown: there are no recent reviews.\n",
    ],
    "[Investigate] decisions: the share of needs_human rose": [
        "`needs_human` went from 25% to 40% of predictions.",
        "between 37% and 43.1% (95% confidence)",
    ],
    "[Investigate] broken: bad values in the data (intake)": [
        "• `country` is gone, or cannot be read as its type\n",
        "• `order_total`: missing values went from 0% to 40% of rows\n",
    ],
    "[Investigate] sliced: the model is wrong too often in one slice": [
        "where `language` is `a='@all' \"%s\\`, 50% of 60 reviews agree with the model.",
        "between 37.7% and 62.3%",
    ],
    "[Investigate] risky: the error rate stepped up (5 alerts)": [
        "as noticed on Tue 10 Mar 08:00 UTC",
        "scores predict 88% agreement, against 95.1% in the reference and an objective of 90%",
        "ROC AUC went from 0.910 to 0.850",
        "agreement is 89.5% over the slow window",
        "*Also:* `version=v7`",
    ],
    "[Investigate] battery: the right answers have changed": [
        "for the same kind of input. Agreement slipped from the reference's 95.1%.\n",
        "within the values of `product` (p under 0.001",
        "). The right answers have changed: `product` is `battery`.\n",
    ],
    "[Investigate] unreviewed: reviews have stopped or thinned out": [
        "from Tue 10 Mar 08:00 UTC. A silence of up to 4d is normal.",
        "10% have one, against 50% in the reference. In the slow window, 12 count toward recall",
        "is normal. Labels come late, so the newest labelled predictions are 8d old. Of the",
        "raise `labels.expect_every`.",
    ],
    "[Investigate] weekly: labels cannot be matched to their predictions": [
        "*Do first:* Set `labels.horizon` to",
        "a fuller id",
    ],
    "[Investigate] purged: the reference is empty": ["*Do first:* Run `drift-exporter freeze`", "or move"],
    "[Investigate] shrunk: the reference has lost rows": ["down to 10 rows", "`drift-exporter freeze`"],
    "[Investigate] thin: too few predictions to measure drift": [
        "hold only 350 rows, and drift scores need 500.\n*Do first:* Check",
        "table. If this much is normal, lengthen the window.\n",
    ],
    "[Investigate] silent: no new predictions": [
        "A silence of up to 2h is normal.",
        "*Quality:* Unknown.",
        "raise `predictions.expect_every`.",
    ],
    "[Investigate] 2 monitors: not being watched, because the data cannot be read": [
        "*Monitors:* `down_a`, `down_b`\n",
        "The last good refresh was on Tue 10 Mar 08:00 UTC.",
    ],
    "[Investigate] wrong: retraining may help": [
        "\n*How sure:* this is a suggestion.",
        "which pages. 85.3%",
        "2d 1h old.",
    ],
    "[PAGE] wrong: the model is wrong too often": [
        "*What moved:* 85.3% of the last 476 reviews agree with the model, against 95.1% in the reference. "
        "The objective is 90%.\n"
        "*How sure:* the true share is between 81.8% and 88.2% (95% confidence, main window), "
        "so this is not bad luck.\n"
        "*Age of the evidence:* Labels come late, so the newest labelled predictions are 2d 1h old.\n"
        "*Likely cause:* Traffic moved toward cases where the model was always weak: "
        f"`language` is {ESCAPED}.\n"
        "*Also changed:*\n"
        f"• `language`: {ESCAPED} went from 5.4% to 24.9% of rows (PSI 0.34, p under 0.001)\n"
        "*Wrong answers date from:* Tue 10 Mar 08:00 to Wed 11 Mar 07:00 UTC.\n"
        "*Versions behind them:* `v7` (wrong in 20% of 300 reviews), `v6` (wrong in 5.68% of 176 reviews).\n"
        "*Versions in recent traffic:* `v8`.\n*Do first:* Check that the fault is still live"
    ],
    "[PAGE] failing: too many requests fail": [
        "99.71% of the last 9000 requests succeeded. The objective is 99.95%."
    ],
    # A page for failing requests says nothing about quality, so it inhibits nothing.
    "[Investigate] failing: the inputs changed": ["The latest numbers no longer show it."],
}


def monitors_with_alerts(stack):
    return {alert["labels"].get("monitor") for alert in stack.alertmanager.alerts()}


@pytest.fixture(scope="module")
def stage():
    return every_situation()


@pytest.fixture(scope="module")
def stack(stage, tmp_path_factory):
    """Two replicas, and the ticket receiver exactly as the docs give it."""
    docs = (ROOT / "docs/deployment.md").read_text(encoding="utf-8")
    receiver = re.search(r"  - name: tickets\n(    .*\n)+", docs)[0]
    edits = {"  - name: tickets\n": re.sub(r"https://\S+", "http://inbox:8025/chat", receiver)}
    folder = tmp_path_factory.mktemp("messages")
    with serving(stage) as one, serving(stage) as two, on_call(folder, one, two, edits=edits) as stack:
        # What inhibits goes first, or a busy machine could reverse the order.
        stage.publish(withheld=("InputDrift", "OutputDrift", "QualityAtRisk", "LabelsStalled"))
        wait_for(lambda: {"wrong", "silent"} <= monitors_with_alerts(stack), PATIENCE)
        stage.publish()
        for title in EXPECTED:
            stack.inbox.wait_for_chat(title)
        wait_for(lambda: len(stack.inbox.pages()) >= 2, PATIENCE)
        yield stack


@pytest.mark.parametrize("title", EXPECTED)
def test_a_message_says_what_happened(stack, title):
    message = stack.inbox.chat(title)[0]
    assert message["title"] == message["fallback"] == title
    assert message["color"] == ("danger" if "[PAGE]" in title else "warning")
    for part in EXPECTED[title]:
        assert part in message["text"]
    *body, links = message["text"].splitlines()
    assert not re.search("[<>]|%!|&(?!amp;|lt;|gt;)", "\n".join(body))
    assert re.findall(r"<http[^|>\s]+\|(\w+)>", links) == ["Dashboard", "Runbook", "Silence"]


def test_info_and_inhibited_alerts_notify_nobody(stack):
    assert stack.firing(monitor="noted") == {("FeatureDrift", "language"), ("TooLittleData", "reviews")}
    assert {("InputDrift", "inputs"), ("QualityAtRisk", "slow_burn")} < stack.firing(monitor="wrong")
    assert ("LabelsStalled", "labels") in stack.firing(monitor="silent")
    titles = [message["title"] for message in stack.inbox.chat() if "No longer" not in message["title"]]
    assert sorted(titles) == sorted(EXPECTED)


def test_every_alert_is_staged_with_few_labels_and_working_templates(stack):
    wait_for(lambda: None in monitors_with_alerts(stack), PATIENCE, "the watchdog")
    alerts = stack.alertmanager.alerts()
    names = {rule["alert"] for rule in shipped_rules() if "alert" in rule}
    assert {alert["labels"]["alertname"] for alert in alerts} == names
    for alert in alerts:
        assert set(alert["labels"]) <= {"alertname", "monitor", "subject", "tier", "severity"}
        assert not re.search("error expanding|<no value>|%!", str(alert["annotations"]))


def test_the_pager_gets_only_breaches_and_as_plain_text(stack):
    pages = {page["payload"]["source"]: page for page in stack.inbox.pages()}
    assert sorted(pages) == ["failing", "wrong"]
    payload = pages["wrong"]["payload"]
    assert (payload["summary"], payload["severity"]) == ("wrong: the model is wrong too often", "critical")
    assert f"`{AWKWARD}` went from 5.4% to 24.9%" in payload["custom_details"]["firing"]
    for page in pages.values():
        with pytest.raises(yaml.YAMLError):
            yaml.safe_load(page["payload"]["custom_details"]["firing"])
    assert [link["text"] for link in pages["wrong"]["links"]] == ["Dashboard", "Runbook", "Silence"]


def test_a_silence_link_selects_its_own_alert(stack):
    text = stack.inbox.chat("sliced:")[0]["text"]
    link = re.search(r"<([^<|]+)\|Silence>", text)[1]
    matchers = parse_qs(urlsplit(urlsplit(link).fragment).query)["filter"][0].strip("{}").split(",")
    chosen = stack.alertmanager.get("/api/v2/alerts", filter=matchers).json()
    assert [alert["labels"]["monitor"] for alert in chosen] == ["sliced"]


def test_runbook_links_lead_to_their_section(stack):
    page = stack.inbox.get("/runbooks").text
    for alert in stack.alertmanager.alerts():
        name = alert["labels"]["alertname"]
        assert alert["annotations"]["runbook_url"] == f"http://localhost:8025/runbooks#{name.lower()}"
        assert f'<h2 id="{name.lower()}">{name}</h2>' in page


def test_investigations_open_tickets(stack):
    def opened():
        return {ticket["commonLabels"]["alertname"] for ticket in stack.inbox.tickets()}

    wait_for(lambda: {"InputDrift", "ConceptDrift"} <= opened(), PATIENCE)
    assert {ticket["commonLabels"]["tier"] for ticket in stack.inbox.tickets()} == {"investigate"}


def test_the_inbox_shows_the_category_as_text(stack):
    assert "<code>&lt;!channel&gt; &amp; co</code> went from" in stack.inbox.get("/").text


def test_messages_say_when_an_alert_is_no_longer_firing(stack, stage):
    """Last in the file, since it changes the stage."""
    stage.on("failing").set("finding", 0, "SLOBreach", "success")
    stage.publish()
    ended = stack.inbox.wait_for_chat("[No longer firing] failing: too many requests fail")
    assert re.fullmatch(r"It fired from .* to .* UTC\.\n<\S+\|Dashboard>", ended["text"])
    [resolved] = wait_for(lambda: stack.inbox.pages("resolve"), PATIENCE)
    [page] = [page for page in stack.inbox.pages() if page["payload"]["source"] == "failing"]
    assert resolved["dedup_key"] == page["dedup_key"]
