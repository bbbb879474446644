"""The command itself, as a process."""

import re
import signal
import sys
from pathlib import Path

import httpx
import pytest

from tests.stack.monitoring_servers import HttpServer
from tests.stack.servers import free_port, require, wait_for


@pytest.mark.slow
def test_the_demo_tells_its_story_through_the_stack_and_cleans_up(tmp_path):
    for names in ("prometheus", ("alertmanager", "prometheus-alertmanager")):
        require(names, "apt-get install prometheus prometheus-alertmanager")
    port = free_port()
    command = [
        sys.executable,
        "-m",
        "drift_exporter",
        "demo",
        "--stack",
        "--chapter",
        "battery",
        "--speed",
        "4",
    ]
    with HttpServer([*command, "--listen", f"127.0.0.1:{port}"], tmp_path, port) as demo:
        try:
            config = Path(re.search(r"Its config is (.*drift\.yml)", demo.log)[1])
            parts = dict(re.findall(r"(?m)^(Inbox|Prometheus|Alertmanager): (\S+)", demo.log))
            assert config.exists()
            for page in (
                demo.get("/").text,
                demo.get("/monitors/ticket_assistant").text,
                fetch(parts["Inbox"]),
            ):
                assert "Demo, chapter: " in page
            wait_for(lambda: "Ringing: ticket_assistant" in fetch(parts["Inbox"]), 180, interval=0.5)
            for link in set(re.findall(r'href="(http[^"#]+)', fetch(parts["Inbox"]))):
                # Debian builds these two without their pages.
                is_theirs = link.startswith((parts["Prometheus"], parts["Alertmanager"]))
                assert fetch(f"{link.rstrip('/')}/-/ready" if is_theirs else link)
        finally:
            demo.stop()
        assert demo.process.returncode == 0
        assert "Chapter: battery" in demo.log
        assert not config.parent.exists()
        for address in parts.values():
            with pytest.raises(httpx.ConnectError):
                fetch(address)


def test_closing_the_terminal_stops_the_demo(tmp_path):
    port, inherited = free_port(), signal.signal(signal.SIGHUP, signal.SIG_DFL)
    command = [sys.executable, "-m", "drift_exporter", "demo", "--listen", f"127.0.0.1:{port}"]
    with HttpServer(command, tmp_path, port) as demo:
        signal.signal(signal.SIGHUP, inherited)
        config = Path(re.search(r"Its config is (.*drift\.yml)", demo.log)[1])
        demo.process.send_signal(signal.SIGHUP)
        assert demo.process.wait(60) == 0
    assert not config.parent.exists()


def test_the_stack_names_a_program_that_is_missing(run, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "prometheus is not on PATH" in run("demo", "--stack").err


def fetch(address):
    return httpx.get(address, trust_env=False, verify=False, follow_redirects=True).raise_for_status().text
