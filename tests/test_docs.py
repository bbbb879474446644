"""The manual's links, and the commands that it gives."""

import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from drift_exporter.addons.diagnosis.statistic import STATES
from drift_exporter.cli.main import app
from scripts.build_docs import pages_with_tables

ROOT = Path(__file__).parents[1]
every_page = pytest.mark.parametrize(
    "page", sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]), ids=lambda page: page.name
)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_generated_tables_are_current():
    assert {path: path.read_text(encoding="utf-8") for path in pages_with_tables()} == pages_with_tables(), (
        "run: make generate"
    )


def test_the_manual_explains_every_diagnosis():
    explained = (ROOT / "docs/methods.md").read_text(encoding="utf-8").partition("## Diagnosis")[2]
    assert re.findall(r"(?m)^\| `(\w+)` \|", explained) == list(STATES)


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
