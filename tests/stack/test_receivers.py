"""Alerts are posted to a real Alertmanager, whose config is ours pasted into one like kube-prometheus's."""

import email.policy
import json
import re
import shlex
import subprocess
import threading
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import httpx
import pytest
import yaml
from aiosmtpd.controller import Controller
from markdown_it import MarkdownIt

from tests.stack.on_call import PATIENCE, ROOT, pasted_into_a_cluster
from tests.stack.servers import alertmanager_server, free_port, require, wait_for

pytestmark = pytest.mark.xdist_group("receivers")

AWKWARD = "<!channel> & [x](http://example.com) *a* {{ 1 }}"
WORDS = {
    "summary": "desk: the model is wrong too often",
    "description": f"What moved: 80% agree.\nLikely cause: `topic` is `{AWKWARD}`.",
    "action": "Run `drift-exporter report`.",
    "monitor_url": "http://exporter.example.com/monitors/desk",
    "dashboard_url": "http://grafana.example.com/d/drift-overview?var-monitor=desk&from=1",
    "runbook_url": "http://wiki.example.com/desk",
}
PLAIN = (
    f"What moved: 80% agree.\nLikely cause: “topic” is “{AWKWARD}”.\nDo first: Run “drift-exporter report”.\n"
)


@contextmanager
def http_sink(received):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append((self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"ok")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@contextmanager
def mail_sink(received):
    async def keep(_server, _session, envelope):
        received.append(("/mail", email.message_from_bytes(envelope.content, policy=email.policy.default)))
        return "250 OK"

    server = Controller(
        SimpleNamespace(handle_DATA=keep), "127.0.0.1", free_port(), server_hostname="localhost"
    )
    server.start()
    yield f"127.0.0.1:{server.port}"
    server.stop()


def knows_teams():
    program = require(("alertmanager", "prometheus-alertmanager"), "apt-get install prometheus-alertmanager")
    said = subprocess.run([program, "--version"], capture_output=True, text=True)
    return tuple(map(int, re.search(r"version (\d+)\.(\d+)", said.stdout + said.stderr).groups())) >= (0, 28)


def shipped(name):
    [receiver] = yaml.safe_load((ROOT / f"alertmanager/receivers/{name}.yml").read_bytes())
    return receiver


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Our two receivers send to all of their kinds at once. One team has the route that the docs give."""
    folder, received = tmp_path_factory.mktemp("receivers"), []
    with ExitStack() as stack:
        sink, smarthost = stack.enter_context(http_sink(received)), stack.enter_context(mail_sink(received))

        def secret(name, text):
            (folder / name).write_text(text)
            return str(folder / name)

        config = pasted_into_a_cluster()
        receivers = {one["name"]: one for one in config["receivers"]}
        chat, pager = receivers["drift-chat"], receivers["drift-pager"]
        chat |= shipped("email") | (shipped("teams") if knows_teams() else {})
        pager |= shipped("opsgenie")
        support = {"name": "support-chat", "slack_configs": [dict(chat["slack_configs"][0])]}
        config["receivers"].append(support)
        support["slack_configs"][0]["api_url_file"] = secret("support", f"{sink}/support")
        chat["slack_configs"][0]["api_url_file"] = secret("slack", f"{sink}/slack")
        chat["email_configs"][0] |= {"smarthost": smarthost, "require_tls": False, "auth_username": ""}
        for teams in chat.get("msteamsv2_configs", ()):
            teams["webhook_url_file"] = secret("teams", f"{sink}/teams")
        pager["pagerduty_configs"][0] |= {
            "url": f"{sink}/pagerduty",
            "routing_key_file": secret("key", "key"),
        }
        pager["opsgenie_configs"][0] |= {"api_url": f"{sink}/opsgenie/", "api_key_file": secret("key", "key")}
        for name in ("Default", "Watchdog", "Critical"):
            receivers[name]["webhook_configs"] = [{"url": f"{sink}/{name}"}]

        docs = (ROOT / "docs/deployment.md").read_text(encoding="utf-8")
        of_teams = yaml.safe_load(re.search(r"routes: &chats\n(  -.*\n)+", docs)[0])["routes"]
        # All of the chat routes share this list.
        config["route"]["routes"][0]["routes"][2]["routes"].extend(of_teams)

        def adapt(route):
            route |= {key: "1s" for key in ("group_wait", "group_interval") if key in route}
            for child in route.get("routes", ()):
                adapt(child)

        adapt(config["route"])
        server = stack.enter_context(alertmanager_server(config))
        client = stack.enter_context(httpx.Client(base_url=server.url, trust_env=False, timeout=30))

        def post(alertname, monitor=None, tier="investigate", ending=None, says=None, **labels):
            severity = {"page": "critical", "investigate": "warning", "info": "info"}.get(tier, "none")
            labels = {"alertname": alertname, "monitor": monitor, "tier": tier, "severity": severity} | labels
            words = WORDS | {"summary": WORDS["summary"].replace("desk", monitor or "")}
            words["description"] = says or WORDS["description"]
            alert = {"labels": {name: value for name, value in labels.items() if value}, "annotations": words}
            if ending is not None:
                alert |= {"endsAt": datetime.now(UTC).isoformat(), "annotations": words | {"ending": ending}}
            client.post("/api/v2/alerts", json=[alert]).raise_for_status()

        def sent(path, text=""):
            return [body for to, body in received if to.startswith(path) and text in str(body)]

        def awaited(path, text=""):
            return wait_for(lambda: sent(path, text), PATIENCE, f"{text} at {path}")[0]

        post("FeatureDrift", "noted", "info")
        post("Watchdog", tier="heartbeat")
        post("Watchdog", tier=None)
        post("DiskFull", "theirs", "page")
        post("SLOBreach", "desk", "page", subject="agreement")
        post("SLOBreach", "staging", "page", subject="agreement", page="false")
        post("SLOBreach", "owned", "page", subject="agreement", team="support")
        for monitor in ("first", "second", "recovered", "edited", "removed", "partly", "blind"):
            post("QualityAtRisk", monitor, subject="slow_burn")
        awaited("/slack", "blind:")
        yield SimpleNamespace(post=post, sent=sent, awaited=awaited, client=client)


def test_slack(cluster):
    [message] = cluster.awaited("/slack", "[PAGE] desk")["attachments"]
    assert message["text"].startswith(
        "*What moved:* 80% agree.\n"
        "*Likely cause:* `topic` is `&lt;!channel&gt; &amp; [x](http://example.com) *a* {{ 1 }}`.\n"
        f"*Do first:* Run `drift-exporter report`.\n<{WORDS['monitor_url']}|Monitor> · "
    )


def test_teams(cluster):
    if not knows_teams():
        pytest.skip("Teams needs Alertmanager 0.28; scripts/fetch_current_stack.sh gets a newer one")
    title, text = (
        one["text"] for one in cluster.awaited("/teams", "desk:")["attachments"][0]["content"]["body"]
    )
    markdown = MarkdownIt()
    assert markdown.renderInline(title) == "[PAGE] desk: the model is wrong too often"
    drawn = markdown.render(text)
    assert "<p><strong>What moved:</strong> 80% agree.</p>" in drawn
    assert "“topic” is “&lt;!channel&gt; &amp; [x](http://example.com) *a* {{ 1 }}”." in drawn
    assert re.findall(r">(\w+)</a>", drawn) == ["Monitor", "Dashboard", "Runbook", "Silence"]


def test_e_mail(cluster):
    message = cluster.awaited("/mail", "[PAGE] desk")
    assert message["Subject"] == "[PAGE] desk: the model is wrong too often"
    assert message.get_body(("html",)) is None
    text = message.get_body(("plain",)).get_content().replace("\r\n", "\n")
    assert text.startswith(f"{PLAIN}\nMonitor: {WORDS['monitor_url']}\nDashboard: {WORDS['dashboard_url']}\n")


def test_opsgenie_and_pagerduty_open_and_close_one_incident(cluster):
    opened, triggered = (cluster.awaited(path, "desk:") for path in ("/opsgenie", "/pagerduty"))
    assert opened["message"] == triggered["payload"]["summary"] == WORDS["summary"]
    assert opened["description"].startswith(
        PLAIN.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    )
    assert f"Runbook: {WORDS['runbook_url']}" in opened["description"]
    assert triggered["payload"]["custom_details"]["firing"] == f"An objective is breached.\n{PLAIN}"
    for path in ("/mail", "/slack", *["/teams"] * knows_teams()):
        cluster.awaited(path, "desk:")
    cluster.post("SLOBreach", "desk", "page", ending="", subject="agreement")
    cluster.awaited(f"/opsgenie/v2/alerts/{opened['alias']}/close")
    assert cluster.awaited("/pagerduty", "'resolve'")["dedup_key"] == triggered["dedup_key"]


def test_our_alerts_and_the_clusters_keep_apart(cluster):
    assert [one["labels"] for one in cluster.awaited("/Watchdog")["alerts"]] == [
        {"alertname": "Watchdog", "severity": "none"}
    ]
    assert [one["labels"]["alertname"] for one in cluster.awaited("/Critical")["alerts"]] == ["DiskFull"]
    assert "alerts)" not in str([cluster.awaited("/slack", f"{name}:") for name in ("first", "second")])
    assert not cluster.sent("/Default") + cluster.sent("/", "noted")


def test_staging_reaches_chat_alone_and_a_team_its_own_channel(cluster):
    cluster.awaited("/slack", "[Breach, no page] staging")
    cluster.awaited("/support", "[PAGE] owned")
    cluster.awaited("/pagerduty", "owned:")
    assert not cluster.sent("/pagerduty", "staging") + cluster.sent("/opsgenie", "staging")
    assert not cluster.sent("/slack", "owned")


def test_a_silenced_page_holds_back_no_early_warning(cluster):
    now = datetime.now(UTC)
    silence = {
        "matchers": [{"name": "subject", "value": "recall", "isRegex": False}],
        "createdBy": "a test",
        "comment": "late labels",
    }
    times = {"startsAt": now.isoformat(), "endsAt": (now + timedelta(days=60)).isoformat()}
    cluster.client.post("/api/v2/silences", json=silence | times).raise_for_status()
    cluster.post("SLOBreach", "fraud", "page", subject="recall")
    warnings = "ShareShift", "InputDrift", "OutputDrift", "QualityAtRisk"
    for name in warnings:
        cluster.post(name, "fraud")
    wait_for(lambda: len(cluster.sent("/slack", "fraud:")) == len(warnings), PATIENCE)
    assert not cluster.sent("/pagerduty", "fraud")


def test_an_outage_of_several_monitors_says_whose_words_it_quotes_and_links_to_all(cluster):
    for monitor in ("east", "west"):
        cluster.post("MonitorBlind", monitor, subject="no_rows")
    [message] = cluster.awaited("/slack", "`east`, `west`")["attachments"]
    assert message["text"].startswith("*Monitors:* `east`, `west`. What follows is about the first.\n")
    assert message["title_link"] == "http://grafana.example.com/d/drift-fleet"
    assert (
        "<http://exporter.example.com/|Monitor> · <http://grafana.example.com/d/drift-fleet|"
        in message["text"]
    )


def test_monitors_that_fail_for_different_causes_give_each(cluster):
    for monitor in ("north", "south"):
        cluster.post("MonitorBlind", monitor, subject="refresh_failing", says=f"No table {monitor}_logs.")
    [message] = cluster.awaited("/slack", "`north`, `south`")["attachments"]
    assert "No table north_logs.\n*Also:* `south`. No table south_logs.\n" in message["text"]


def test_the_command_at_a_messages_foot_silences_that_alert_alone(cluster):
    for monitor in ("noisy", "noisy.too", "$(shell)"):
        cluster.post("SLOBreach", monitor, "page", subject="recall:tier=a")
    [message] = cluster.awaited("/slack", "[PAGE] noisy:")["attachments"]
    program, *arguments = shlex.split(message["footer"].removeprefix("To silence it: "))
    address = f"--alertmanager.url={cluster.client.base_url}"
    subprocess.run([program, *arguments, address, "--author=a test"], check=True, capture_output=True)
    alerts = cluster.client.get("/api/v2/alerts", params={"filter": 'subject="recall:tier=a"'}).json()
    assert [alert["labels"]["monitor"] for alert in alerts if alert["status"]["silencedBy"]] == ["noisy"]
    assert cluster.awaited("/slack", "[PAGE] $(shell)")["attachments"][0]["footer"] == "SLOBreach"


def test_only_a_recovery_reads_as_one(cluster):
    expected = {
        "recovered": ("No longer firing", " UTC.\n<"),
        "edited": ("Ended by an edit", "no sign that the model has recovered"),
        "removed": ("Removed or renamed", "its alerts go on under the new name"),
        "partly": ("Partly over", "*What moved:*"),
        "blind": ("Ended, unverified", "before taking this for a recovery"),
    }
    for monitor in expected:
        cluster.awaited("/slack", f"{monitor}:")
        cluster.post("QualityAtRisk", monitor, ending=monitor.replace("recovered", ""), subject="slow_burn")
    for monitor, (state, says) in expected.items():
        assert says in cluster.awaited("/slack", f"[{state}] {monitor}:")["attachments"][0]["text"]
