"""The wheel, built from a clone as Git makes it on Windows, and run from a folder of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest
import yaml
from hatchling.builders.wheel import WheelBuilder

from drift_exporter.tools.init.stack import STACK_PARTS
from tests.serve import desk
from tests.stack.processes import require, run

pytestmark = pytest.mark.xdist_group("wheel")

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "exporter/drift_exporter"


PARTS = ("exporter", "prometheus", "alertmanager", "grafana", "compose", "scripts", ".ci", "docs")
FILES = (".gitattributes", ".gitignore", "pyproject.toml", "README.md", "LICENSE", "Makefile")


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    origin, clone = tmp_path_factory.mktemp("origin"), tmp_path_factory.mktemp("clone")
    for part in PARTS:
        shutil.copytree(
            ROOT / part, origin / part, symlinks=True, ignore=shutil.ignore_patterns("__pycache__")
        )
    for file in FILES:
        shutil.copy(ROOT / file, origin)
    git, plain = require("git", "apt-get install git"), {"HOME": str(origin), "PATH": os.environ["PATH"]}
    for command in ("init", "add .", "-c user.name=tests -c user.email=tests@example.com commit -m all"):
        run([git, *command.split()], cwd=origin, env=plain)
    run([git, "clone", "-c", "core.autocrlf=true", "-c", "core.symlinks=false", origin, clone], env=plain)
    return clone


@pytest.fixture(scope="module")
def installed(clone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    (wheel,) = WheelBuilder(str(clone)).build(directory=str(folder), versions=["standard"])
    with ZipFile(wheel) as archive:
        archive.extractall(folder / "site")
    return folder / "site"


def files_in(folder):
    return {
        Path(parent, name).relative_to(folder)
        for parent, _, names in os.walk(folder, followlinks=True)
        for name in names
        if not {"__pycache__", "tests"} & set(Path(parent).relative_to(folder).parts)
    }


def test_the_clone_has_every_file_as_it_is_here(clone):
    for path in [*FILES, *(part / name for part in map(Path, PARTS) for name in files_in(clone / part))]:
        assert (clone / path).read_bytes() == (ROOT / path).read_bytes(), path


def test_it_holds_the_package_and_the_stack_and_no_tests(installed):
    stack = {Path("stack", part, name) for part in STACK_PARTS for name in files_in(ROOT / part)}
    others = map(Path, ("stack/exporter/drift.yml", "stack/docs/runbooks.md"))
    assert files_in(installed / "drift_exporter") == {*files_in(PACKAGE), *stack, *others}
    assert (installed / "drift_exporter/stack/prometheus/rules/findings.yml").is_file()
    assert not list(installed.rglob("tests"))
    assert [path.name for path in installed.iterdir() if path.suffix != ".dist-info"] == ["drift_exporter"]


def test_it_runs_outside_the_checkout(installed, sqlite_database, tmp_path):
    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(installed)}
        return subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, env=environment, text=True)

    assert python("-c", "import drift_exporter; print(drift_exporter.__file__)").startswith(str(installed))
    assert "ticket_assistant" in python(
        "-c", "import drift_exporter.tools.demo.run as r; print(r.config_text())"
    )
    python("-m", "drift_exporter", "init", "--stack", "stack")
    assert (tmp_path / "stack/runbooks.md").read_bytes() == (ROOT / "docs/runbooks.md").read_bytes()
    assert (tmp_path / "stack/grafana/dashboards/fleet.json").is_file()

    desk.fill(sqlite_database)
    (tmp_path / "drift.yml").write_text(yaml.safe_dump(desk.config(sqlite_database.url)))
    page = python("-m", "drift_exporter", "report", "--format", "html")
    assert "<svg" in page
    assert "language" in page
