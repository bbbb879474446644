"""The commands under "Do first" work as they are pasted, wherever the config lies."""

import asyncio
import html
import re
import shlex
import subprocess

import httpx
import pytest
import yaml

from drift_exporter.monitor.wording.words import monitor_option
from drift_exporter.report.commands import ready_to_paste
from drift_exporter.report.html import Story
from drift_exporter.tools.demo.inbox import create_app
from tests.monitor.desk import WATCHED, Desk
from tests.watching import metrics_at


@pytest.fixture
def elsewhere(sqlite_database, watch, tmp_path):
    """Return a config of two breached monitors that is not ./drift.yml, one of them, and the time."""
    desk = Desk(3)
    desk.wrong |= desk.after(2) & (desk.columns["answer"] == 0)
    monitor = watch(desk.load(sqlite_database), **WATCHED)
    config = yaml.safe_load((tmp_path / "drift.yml").read_text())
    config["monitors"]["other"] = config["monitors"]["model"]
    (tmp_path / "drift.yml").unlink()
    path = tmp_path / "Ann's models.yml"
    path.write_text(yaml.safe_dump(config))
    return path, monitor, desk.end


def arguments_in(page):
    """Return the arguments of the page's first command."""
    return shlex.split(html.unescape(re.search(r"<code[^>]*>drift-exporter ([^<]*)", page)[1]))


def test_a_reports_command_works_in_another_folder(elsewhere, run, monkeypatch, tmp_path):
    config, _, end = elsewhere
    page = run("report", "-c", config.name, "--format", "html", at=end).out
    monkeypatch.chdir(tmp_path.parent)
    pasted = run(*arguments_in(page), at=end)
    assert (pasted.code, len(pasted.out.splitlines())) == (0, 101)


def test_a_messages_command_names_no_file_and_finds_it_in_the_environment(elsewhere, run, monkeypatch):
    config, monitor, end = elsewhere
    (words,) = metrics_at(monitor, end).matching("finding_info", finding="SLOBreach")
    arguments = shlex.split(re.search(r"`drift-exporter ([^`]*)`", words.labels["action"])[1])
    assert "no such file" in run(*arguments, at=end).err
    monkeypatch.setenv("DRIFT_CONFIG", str(config))
    assert run(*arguments, at=end).code == 0
    assert "gone.yml: no such file" in run(*arguments, "-c", "gone.yml", at=end).err


def test_a_command_that_names_no_monitor_is_given_its_own(elsewhere, run):
    config, _, end = elsewhere
    command = ready_to_paste("drift-exporter sample --wrong", config, "other")
    assert run(*shlex.split(command)[1:], at=end).code == 0


@pytest.mark.parametrize("name", ["desk", "two words", "over $5", 'the "new" one', "Ann's!", "a\\b"])
def test_a_shell_passes_a_monitors_name_on_as_it_is(name):
    printed = subprocess.check_output(["sh", "-c", f"printf '%s|' {monitor_option(name)}"], text=True)
    assert printed == f"-m|{name}|"


def test_the_demos_inbox_names_its_config(tmp_path):
    config = tmp_path / "drift.yml"
    advice = "Run `drift-exporter check`, since drift-exporter is blind."
    app = create_app(story=lambda: Story("Demo", (), config=config))

    async def read_after_two_messages():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://inbox") as inbox:
            await inbox.post("/chat", json={"attachments": [{"text": advice}]})
            ringing = {"event_action": "trigger", "payload": {"custom_details": {"firing": advice}}}
            await inbox.post("/pager", json={"routing_key": "demo"} | ringing)
            return (await inbox.get("/")).text

    page = asyncio.run(read_after_two_messages())
    assert arguments_in(page) == ["check", "-c", str(config)]
    assert page.count(str(config)) == 2
