"""These tests follow the exporter's own words through the shipped rules and routes to people."""

import html
import re
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml

from drift_exporter.config.on_call import SET_BY_THE_RULES
from tests.stack.on_call import PATIENCE, ROOT, on_call, shipped_rules
from tests.stack.servers import wait_for
from tests.stack.staged_metrics import AWKWARD, every_situation, serving
from tests.watching import DAY, Metrics

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("messages")]

ESCAPED = "`&lt;!channel&gt; &amp; co`"
FINE = "*Quality:* Above its objective overall. 96% of 1200 reviews over the last 24h agree with the model"
JUDGED_WITH_BOTH_REPLICAS = 'count(drift_up{monitor="replicated"} offset 3s) == 2'
WORDLESS = ("drift_finding_info", 'monitor="wordless"')

# Every chat message that the situations give, by title, with lines that it must hold.
EXPECTED = {
    "[Investigate] french: the inputs changed": [
        "*What moved, against the reference:*\n• `chars`: the median went from 224 to 204 (PSI ",
        f"• `language`: {ESCAPED} went from 4% to 30% of rows (PSI 0.61, p under 0.001)\n"
        "• `text`: far from the reference\n"
        "*How sure:* beyond chance on 1200 rows, and it has lasted.\n"
        f"{FINE} (likely 94.7% to 97%; objective 90%). "
        "Reviews come late, so these may be from before the change.\n*Do first:* Ask whether",
        'since good reviews of it end this alert: `drift-exporter sample -m "french"` lists the ids.\n',
    ],
    "[Investigate] decisions: the model's answers changed": [
        "• `price0`: `dear` went from 10% to 50% of rows",
        "\n• and 2 more\n",
        "*Also found:*\n• the share of `needs_human` rose\n",
        "*Quality:* Unknown: there are no recent reviews.\n",
    ],
    '[Investigate] canary: version a=`@all` "%s\\ differs from v6': [
        "*In the newer version, against the older over the same hours:*\n• `refused`: 40% against 0%\n",
        "beyond chance on 120 rows against 1080",
    ],
    "[Investigate] broken: bad values in the data (intake)": [
        "• `country` is gone, unreadable, or NULL in every row\n",
        "• `order_total`: missing values went from 0% to 40% of rows\n",
    ],
    "[Investigate] sliced: the model is wrong too often in one slice": [
        "where `language` is `a='@all' \"%s\\`, 50% of 48 reviews agree with the model.",
        "between 36.4% and 63.6% (95% confidence, main window of 24h)",
        "/d/drift-quality?var-monitor=sliced&var-slice=language&from=",
    ],
    "[Investigate] risky: the model is wrong too often in one slice": [
        "• the error rate stepped up\n",
        "• the model is less sure of its answers\n",
        "• one version is wrong too often\n",
        "Over the last 24h, agreement fell from 96.0% to 84.0%, mostly where `version` is `v7`.\n",
    ],
    "[Investigate] burning: quality is slipping under its objective": [
        "agreement is 90% over the slow window, against an objective of 90.5% (likely 88.2% to 91.6%).",
    ],
    "[Investigate] battery: the right answers have changed": [
        "for the same kind of input. Agreement slipped from the reference's 96%.\n",
        "within the values of `product` (p under 0.001",
        ": the right answers changed where `product` is `battery`.\n",
    ],
    # Its words are withheld from Prometheus, so the rule falls back on its own.
    "[Investigate] wordless: InputDrift (inputs)": [
        "*No current numbers:* Prometheus has none from the exporter.",
        "*Do first:* Run `drift-exporter report`.\n",
    ],
    "[Investigate] unreviewed: reviews have stopped or thinned out": [
        "from Wed 4 Mar 05:00 UTC. A silence of up to 4d is normal.",
        "2% have one, against 100% in the reference. In the slow window, 24 count toward recall",
        "raise `labels.expect_every`.",
    ],
    "[Investigate] late: reviews have stopped or thinned out": [
        "is normal. Labels come late, so the newest labelled predictions are 1d 6h old.",
    ],
    "[Investigate] weekly: labels cannot be matched to their predictions": [
        "*Do first:* Set `labels.horizon` to",
        "a fuller id",
    ],
    "[Investigate] purged: the reference is empty": ["*Do first:* Run `drift-exporter freeze`", "or move"],
    "[Investigate] shrunk: the reference has lost rows": ["down to 10 rows", "`drift-exporter freeze`"],
    "[Investigate] thin: too few predictions to measure drift": [
        "hold only 336 rows, and drift scores need 500.\n*Do first:* Check",
        "table. If this much is normal, lengthen the window.\n",
    ],
    "[Investigate] silent: no new predictions": [
        "A silence of up to 2h is normal.",
        "*Quality:* Unknown.",
        "raise `predictions.expect_every`.",
    ],
    "[Investigate] 2 monitors: not being watched, because the data cannot be read": [
        "*Monitors:* `down_a`, `down_b`.",
        "its refreshes fail with `the database is gone`",
        "The last good refresh was on Tue 3 Mar 00:00 UTC.",
    ],
    "[PAGE] wrong: the model is wrong too often": [
        "*What moved:* 80% of the last 1200 reviews agree with the model, against 96% in the reference. "
        "The objective is 90%.\n"
        "*How sure:* the true share is between 77.6% and 82.2% (95% confidence, main window of 24h), "
        "so this is not bad luck.\n"
        "*Age of the evidence:* Labels come late, so the newest labelled predictions are 1d 1h old.\n"
        "*Likely cause:* Agreement fell from 96.0% to 80.0%, under the objective of 90%: there is more "
        f"traffic where `language` is {ESCAPED}, and the model was always weak there.\n"
        "*In that slice:* 50% of 480 reviews agree with the model, against 50% in the reference.\n"
        "*Also changed over the last 24h:*\n",
        f"• `language`: {ESCAPED} went from 8% to 40% of rows (PSI 0.65, p under 0.001)\n",
        "*Since when:* wrong answers became this common between Mon 2 Mar 2",
        "*Versions behind the wrong answers over the last 24h:* `v7`, `v6`.\n"
        "*Versions in recent traffic:* `v8`.\n*Also found:*\n",
        "• retraining may help\n*Do first:* Check that the fault is still live",
        "to a person for now, and plan training data for them.",
        '`drift-exporter sample -m "wrong" --wrong` lists',
    ],
    "[Breach, no page] staging: the model is wrong too often": [
        "*Likely cause:* The model never met this objective: it was at 96% in the reference. "
        "It has not surely got worse since.\n*Do first:* Agree with the model's owner on an objective",
        "<https://wiki.example.com/staging|Runbook>",
    ],
    "[PAGE] priced: the model's errors are too large": [
        "the MAE over the last 1200 reviews is 944.5, against 5 in the reference. The objective is 10.",
        "*Likely cause:* Most of it comes from 120 errors of over 500.",
    ],
    "[PAGE] failing: too many requests fail": [
        "98% of the last 1200 requests succeeded, against 100% in the reference. The objective is 99.95%."
    ],
    "[Investigate] replicated: the inputs changed": ["`fr` went from 2% to 26.5% of rows"],
}


def monitors_with_alerts(stack):
    return {alert["labels"].get("monitor") for alert in stack.alertmanager.alerts()}


@pytest.fixture(scope="module")
def replicas():
    with serving() as one, serving() as two:
        yield one, two


@pytest.fixture(scope="module")
def stack(replicas, tmp_path_factory):
    """It scrapes two replicas, and has the ticket receiver exactly as the docs give it."""
    docs = (ROOT / "docs/deployment.md").read_text(encoding="utf-8")
    receiver = re.search(r"  - name: drift-tickets\n(    .*\n)+", docs)[0]
    edits = {"  - name: drift-tickets\n": re.sub(r"https://\S+", "http://inbox:8025/chat", receiver)}
    folder = tmp_path_factory.mktemp("messages")
    with ThreadPoolExecutor(1) as pool:
        # The monitors refresh while the servers start.
        situations = pool.submit(every_situation, tmp_path_factory.mktemp("situations"))
        with on_call(folder, *(replica.address for replica in replicas), edits=edits) as stack:
            ahead, behind = replicas
            ahead.states, behind.states = situations.result()
            ahead.publish(WORDLESS)
            for title in EXPECTED:
                stack.inbox.wait_for_chat(title)
            # The warning that Prometheus sees first is the one announced, so the two must not race.
            behind.publish(WORDLESS)
            wait_for(lambda: stack.prometheus.query(JUDGED_WITH_BOTH_REPLICAS), PATIENCE)
            wait_for(lambda: len(stack.inbox.pages()) >= 3, PATIENCE)
            yield stack


def words_of(replica, **labels):
    return [
        sample.labels for sample in Metrics(replica.published.decode()).matching("finding_info", **labels)
    ]


def as_read(text):
    """This undoes the bold lead-ins and the escapes of chat."""
    return html.unescape(re.sub(r"(?m)^\*([^*\n]+:)\*", r"\1", text))


@pytest.mark.parametrize("title", EXPECTED)
def test_a_message_says_what_happened(stack, title):
    message = stack.inbox.chat(title)[0]
    assert message["title"] == message["fallback"] == title
    assert message["color"] == ("danger" if "[PAGE]" in title else "warning")
    for part in EXPECTED[title]:
        assert part in message["text"]
    *body, links = message["text"].splitlines()
    assert not re.search("[<>]|%!|&(?!amp;|lt;|gt;)", "\n".join(body))
    assert re.findall(r"<http[^|>\s]+\|(\w+)>", links) == ["Monitor", "Dashboard", "Runbook", "Silence"]


def test_chat_shows_the_sentences_that_the_exporter_publishes(stack, replicas):
    """The replicas differ on one monitor."""
    announced = [title.partition("] ")[2] for title in EXPECTED if "replicated" not in title]
    published = [
        words for words in words_of(replicas[0]) if f"{words['monitor']}: {words['summary']}" in announced
    ]
    assert len(published) == 19
    for words in published:
        [message] = stack.inbox.chat(f"] {words['monitor']}: {words['summary']}")
        lines = [words["description"], words.get("more")]
        lines += [words.get("quality") and f"Quality: {words['quality']}", f"Do first: {words['action']}"]
        assert as_read(message["text"]).splitlines()[:-1] == "\n".join(filter(None, lines)).splitlines()


def test_replicas_that_differ_give_one_alert_in_the_words_of_one(stack, replicas):
    ahead, behind = (
        {words["finding"]: words["description"] for words in words_of(replica, monitor="replicated")}
        for replica in replicas
    )
    assert ahead["ShareShift"] != behind["ShareShift"]
    assert ahead.keys() - behind.keys() == {"InputDrift"}
    seen = stack.prometheus.query('drift_finding{monitor="replicated",finding="InputDrift"}')
    assert sorted(series["value"][1] for series in seen) == ["0", "1"]

    alerts = [
        alert for alert in stack.alertmanager.alerts() if alert["labels"].get("monitor") == "replicated"
    ]
    names = sorted(alert["labels"]["alertname"] for alert in alerts)
    assert names == ["FeatureDrift", "InputDrift", "ShareShift"]
    [drift] = stack.inbox.chat("replicated:")
    assert as_read(drift["text"]).startswith(ahead["InputDrift"])

    failures = re.findall(
        r"(?m)^prometheus_(?:rule_evaluation|template_text_expansion)_failures_total\S* (\S+)$",
        stack.prometheus.get("/metrics").text,
    )
    assert set(failures) == {"0"}


def test_info_alerts_notify_nobody(stack):
    assert stack.firing(monitor="noted") == {("FeatureDrift", "language"), ("TooLittleData", "reviews")}
    titles = [message["title"] for message in stack.inbox.chat() if "No longer" not in message["title"]]
    assert sorted(titles) == sorted(EXPECTED)


def test_every_alert_is_staged_with_few_labels_and_working_templates(stack):
    wait_for(lambda: None in monitors_with_alerts(stack), PATIENCE, "the watchdog")
    alerts = stack.alertmanager.alerts()
    names = {rule["alert"] for rule in shipped_rules() if "alert" in rule}
    assert {alert["labels"]["alertname"] for alert in alerts} == names
    for alert in alerts:
        own = alert["labels"].items() - {(name, alert["labels"].get(name)) for name in SET_BY_THE_RULES}
        monitor = alert["labels"].get("monitor")
        assert own == ({("squad", 'a "b"')} if monitor in ("staging", "down_a", "down_b") else set())
        assert "finding" not in alert["labels"]
        assert not re.search("error expanding|<no value>|%!", str(alert["annotations"]))


def test_the_pager_gets_only_breaches_and_as_plain_text(stack):
    pages = {page["payload"]["source"]: page for page in stack.inbox.pages()}
    assert sorted(pages) == ["failing", "priced", "wrong"]
    payload = pages["wrong"]["payload"]
    assert (payload["summary"], payload["severity"]) == ("wrong: the model is wrong too often", "critical")
    assert f"“{AWKWARD}” went from 8% to 40%" in payload["custom_details"]["firing"]
    for page in pages.values():
        with pytest.raises(yaml.YAMLError):
            yaml.safe_load(page["payload"]["custom_details"]["firing"])
    assert [link["text"] for link in pages["wrong"]["links"]] == [
        "Monitor",
        "Dashboard",
        "Runbook",
        "Silence",
    ]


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
        if alert["labels"].get("monitor") != "staging":
            assert alert["annotations"]["runbook_url"] == f"http://localhost:8025/runbooks#{name.lower()}"
        assert f'<h2 id="{name.lower()}">{name}</h2>' in page
    assert {link for link in re.findall(r'href="([^"]*)"', page) if f'id="{link[1:]}"' not in page} == {
        "data:,",
        "#",
        "./",
    }


def test_a_page_links_to_its_monitor_and_to_its_objective_over_the_incident(stack):
    links = {
        link["text"]: link["href"]
        for page in stack.inbox.pages()
        if page["payload"]["source"] == "priced"
        for link in page["links"]
    }
    assert links["Monitor"] == "http://localhost:10187/monitors/priced"
    asked = parse_qs(urlsplit(links["Dashboard"]).query)
    assert (asked["var-monitor"], asked["var-slo"], asked["to"]) == (["priced"], ["mae"], ["now"])
    assert int(asked["from"][0]) / 1000 == pytest.approx(time.time() - 7 * DAY, abs=600)


def test_investigations_open_tickets(stack):
    def opened():
        return {ticket["commonLabels"]["alertname"] for ticket in stack.inbox.tickets()}

    wait_for(lambda: {"InputDrift", "ConceptDrift"} <= opened(), PATIENCE)
    assert {ticket["commonLabels"]["tier"] for ticket in stack.inbox.tickets()} == {"investigate"}


def test_the_inbox_shows_the_category_as_text(stack):
    assert "<code>&lt;!channel&gt; &amp; co</code> went from" in stack.inbox.get("/").text
    assert "An objective is breached.\nWhat moved: 98% of the last 1200 requests" in stack.inbox.get("/").text


def test_messages_say_when_an_alert_is_no_longer_firing(stack, replicas):
    """This comes last in the file, since it changes what is published."""
    for replica in replicas:
        replica.publish(WORDLESS, ('monitor="failing"', 'finding="SLOBreach"'))
    ended = stack.inbox.wait_for_chat("[Partly over] failing: too many requests fail")
    assert re.fullmatch(
        r"It fired from .* to .* UTC\.\n\*Still open:\* InputDrift\. .*\n<\S+\|Monitor> · <\S+\|Dashboard>",
        ended["text"],
    )
    [resolved] = wait_for(lambda: stack.inbox.pages("resolve"), PATIENCE)
    [page] = [page for page in stack.inbox.pages() if page["payload"]["source"] == "failing"]
    assert resolved["dedup_key"] == page["dedup_key"]
