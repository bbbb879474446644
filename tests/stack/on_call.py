"""The shipped Prometheus and Alertmanager files and the inbox, on loopback and with short waits."""

import re
import shutil
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import yaml

from tests.stack.monitoring_servers import HttpServer
from tests.stack.servers import alertmanager_server, free_port, prometheus_server, wait_for

ROOT = Path(__file__).parents[2]
PATIENCE = 120
# What fires before Prometheus has found Alertmanager is lost until it is sent again.
RESEND = "--rules.alert.resend-delay=8s"


def shipped_rules():
    files = sorted((ROOT / "prometheus/rules").glob("*.yml"))
    groups = [group for file in files for group in yaml.safe_load(file.read_bytes())["groups"]]
    return [rule for group in groups for rule in group["rules"]]


def pasted_into_a_cluster():
    """Our route, receivers and template are in a config with the shape of kube-prometheus's."""
    ours = yaml.safe_load((ROOT / "alertmanager/alertmanager.yml").read_bytes())
    theirs = {
        "Watchdog": "alertname = Watchdog",
        "null": "alertname = InfoInhibitor",
        "Critical": "severity = critical",
    }
    inhibited = {"severity = critical": "severity =~ warning|info", "severity = warning": "severity = info"}
    return {
        "templates": [str(ROOT / "alertmanager" / path) for path in ours["templates"]],
        "receivers": [*ours["receivers"], *({"name": name} for name in ("Default", *theirs))],
        "inhibit_rules": [
            {"source_matchers": [source], "target_matchers": [target], "equal": ["namespace", "alertname"]}
            for source, target in inhibited.items()
        ],
        "route": {
            "receiver": "Default",
            "group_by": ["namespace"],
            "group_wait": "30s",
            "group_interval": "5m",
            "repeat_interval": "12h",
            "routes": [
                *ours["route"]["routes"],
                *({"receiver": name, "matchers": [one]} for name, one in theirs.items()),
            ],
        },
    }


def rewrite(path, replacements):
    text = path.read_text(encoding="utf-8")
    for pattern, replacement in replacements.items():
        text, count = re.subn(pattern, replacement, text)
        assert count, f"{pattern} is no longer in {path.name}"
    path.write_text(text, encoding="utf-8")
    return path


class Inbox(HttpServer):
    def __init__(self, folder):
        port = free_port()
        super().__init__(
            [sys.executable, "-m", "drift_exporter.tools.demo.inbox", "--port", port], folder, port
        )

    def is_ready(self):
        return self.get("/").is_success

    def _bodies(self, to):
        return [message["body"] for message in self.get("/messages").json()[::-1] if message["to"] == to]

    def chat(self, title=""):
        """The chat messages whose title holds this text, oldest first."""
        parts = [part for body in self._bodies("chat") for part in body.get("attachments", [])]
        return [part for part in parts if title in part["title"]]

    def wait_for_chat(self, title):
        return wait_for(lambda: self.chat(title), PATIENCE, f"a message titled {title}", 0.2)[0]

    def pages(self, action="trigger"):
        return [body for body in self._bodies("pager") if body["event_action"] == action]

    def tickets(self):
        """What a webhook receiver that was pointed at /chat has sent."""
        return [body for body in self._bodies("chat") if "groupKey" in body]


@dataclass
class OnCall:
    prometheus: HttpServer
    alertmanager: HttpServer
    inbox: Inbox

    def firing(self, **labels):
        matchers = "".join(f',{name}="{value}"' for name, value in labels.items())
        found = self.prometheus.query(f'ALERTS{{alertstate="firing"{matchers}}}')
        return {(series["metric"]["alertname"], series["metric"].get("subject")) for series in found}


@contextmanager
def on_call(folder, *exporters, edits=None):
    """`exporters` are the addresses to scrape, and `edits` are patterns to replace in alertmanager.yml."""
    for name in ("prometheus", "alertmanager", "compose"):
        shutil.copytree(ROOT / name, folder / name)
    with ExitStack() as stack:
        inbox = stack.enter_context(Inbox(folder))
        rewrite(folder / "compose/chat_url", {"inbox:8025": inbox.address})
        routes = {
            "inbox:8025": inbox.address,
            "/run/secrets": str(folder / "compose"),
            r"group_wait: \w+": "group_wait: 2s",
            r"group_interval: \w+": "group_interval: 1s",
        }
        config = rewrite(folder / "alertmanager/alertmanager.yml", (edits or {}) | routes)
        alertmanager = stack.enter_context(alertmanager_server(config))
        scrapes = {
            "alertmanager:9093": alertmanager.address,
            '"exporter:10187"': ", ".join(exporters),
            r"_interval: \w+": "_interval: 1s",
        }
        rewrite(folder / "prometheus/rules/blindness.yml", {r"for: 2m(?=\n.*refresh_failing)": "for: 2s"})
        config = rewrite(folder / "prometheus/prometheus.yml", scrapes)
        prometheus = stack.enter_context(prometheus_server(config, RESEND))
        wait_for(lambda: prometheus.get("/api/v1/alertmanagers").json()["data"]["activeAlertmanagers"])
        yield OnCall(prometheus, alertmanager, inbox)
