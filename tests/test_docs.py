"""The manual's links, and the commands that it gives."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml
from typer.main import get_command

from drift_exporter.cli.main import app
from drift_exporter.scaffold.writing import write_stack

ROOT = Path(__file__).parents[1]
every_page = pytest.mark.parametrize(
    "page", sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]), ids=lambda page: page.name
)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@every_page
def test_links_resolve(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


@every_page
def test_commands_parse(page):
    commands = get_command(app).commands
    for line in re.findall(r"^(?:\$ )?drift-exporter ([^>|\n]*)", page.read_text(encoding="utf-8"), re.M):
        name, *arguments = shlex.split(line, comments=True)
        commands[name].make_context(name, arguments)


def test_getting_started_points_the_stack_at_this_machine(tmp_path):
    write_stack(tmp_path)
    edits = re.findall(r"^sed .*", (ROOT / "docs/getting-started.md").read_text(encoding="utf-8"), re.M)
    subprocess.run(["sh", "-ec", "\n".join(edits)], cwd=tmp_path, check=True)
    scrapes = (tmp_path / "prometheus/prometheus.yml").read_text()
    assert re.findall(r"targets: \[(.*)\]", scrapes) == ["127.0.0.1:9093", "127.0.0.1:10187"]
    routes = (tmp_path / "alertmanager/alertmanager.yml").read_text()
    assert yaml.safe_load(routes)["global"] == {"slack_api_url_file": f"{tmp_path}/chat_url.secret"}
    assert f"routing_key_file: {tmp_path}/pager_key.secret" in routes
