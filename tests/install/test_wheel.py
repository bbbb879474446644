"""The wheel, built here and run from a folder of its own, with this environment's dependencies."""

import os
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest
import yaml
from hatchling.builders.wheel import WheelBuilder

from tests.serve import desk

pytestmark = pytest.mark.xdist_group("wheel")

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "exporter/drift_exporter"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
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


def test_it_holds_the_package_and_the_stack_and_no_tests(installed):
    assert files_in(installed / "drift_exporter") == files_in(PACKAGE)
    assert (installed / "drift_exporter/stack/prometheus/rules/slo.yml").is_file()
    assert not list(installed.rglob("tests"))
    assert [path.name for path in installed.iterdir() if path.suffix != ".dist-info"] == ["drift_exporter"]


def test_it_runs_outside_the_checkout(installed, sqlite_database, tmp_path):
    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(installed)}
        return subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, env=environment, text=True)

    assert python("-c", "import drift_exporter; print(drift_exporter.__file__)").startswith(str(installed))
    python("-m", "drift_exporter", "init", "--stack", "stack")
    for path in ("prometheus/rules/slo.yml", "grafana/dashboards/overview.json"):
        assert (tmp_path / "stack" / path).read_bytes() == (ROOT / path).read_bytes()

    desk.fill(sqlite_database)
    (tmp_path / "drift.yml").write_text(yaml.safe_dump(desk.config(sqlite_database.url)))
    page = python("-m", "drift_exporter", "report", "--format", "html")
    assert "<svg" in page
    assert "language" in page
