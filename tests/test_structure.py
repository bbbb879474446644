"""Imports run one way, the core names no add-on, and it runs without them."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
import yaml

import drift_exporter
from drift_exporter.addon_list import ADDONS, THRESHOLDS
from drift_exporter.config.extension import keys_of
from drift_exporter.config.values import format_instant
from tests import models
from tests.demo.published import published_days
from tests.watching import DAY, MONDAY, Metrics, load_days, period

PACKAGE = Path(drift_exporter.__file__).parent
README = Path(__file__).parents[1] / "README.md"
LAYERS = [
    {"errors", "addon_list", "streams", "saving", "shipped"},
    {"stats", "config", "programs"},
    {"sources"},
    {"monitor"},
    {"indicators"},
    {"signals"},
    {"serve", "report"},
    {"addons", "tools"},
    {"cli", "api"},
    {"__main__", "__init__"},
]
HEIGHT = {part: height for height, parts in enumerate(LAYERS) for part in parts}
BUILDS_ON = {
    "diagnosis": {"concept"},
    "expected_error": {"regression"},
    "forecasts": {"regression"},
    "scores": {"classes"},
    "slice_faults": {"broken"},
}
# It runs a command, and then prints the add-ons that were imported. Some packages may be barred first.
RUN = """
import atexit, json, sys
barred, *sys.argv[1:] = sys.argv[1:]
sys.modules.update(dict.fromkeys(json.loads(barred)))
imported = lambda: [name.split(".")[2] for name in sys.modules if name.startswith("drift_exporter.addons.")]
atexit.register(lambda: print("#", *sorted(set(imported()))))
from drift_exporter.cli.main import main
main()
"""
CACHE_KEYS = """
from drift_exporter.config.extension import Keys
from drift_exporter.config.watched import Slo
class CacheKeys(Keys):
    section = Slo
    cached: float | None = None
KEYS = (CacheKeys,)
"""
CACHE_IMPORTS = """
from functools import partial
from drift_exporter.addons.cache.keys import CacheKeys
from drift_exporter.indicators.indicator import Declarer, Indicator, Promise, Versus, Wording
from drift_exporter.indicators.share import ShareScale
from drift_exporter.monitor.plan import Need
from drift_exporter.sources.dimensions import Condition, Field
from drift_exporter.streams import PREDICTIONS
"""


def module_of(path):
    return ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__")


MODULES = {module_of(path): path for path in PACKAGE.rglob("*.py")}


def imported_by(path):
    """Yield the package's modules that a file imports, in functions and for type checking too."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith(PACKAGE.name):
            module = node.module.removeprefix(PACKAGE.name).lstrip(".")
            # The version is only a constant, though the package's top holds it.
            for alias in (alias for alias in node.names if alias.name != "__version__"):
                submodule = f"{module}.{alias.name}".lstrip(".")
                yield submodule if submodule in MODULES else module or "__init__"


IMPORTS = {module: set(imported_by(path)) for module, path in MODULES.items()}


def part_of(module):
    return module.partition(".")[0]


def test_no_module_imports_from_a_layer_above_its_own():
    assert "monitor.signal" in IMPORTS["signals.traffic"]
    pairs = ((module, other) for module, others in IMPORTS.items() for other in others)
    assert [pair for pair in pairs if HEIGHT[part_of(pair[1])] > HEIGHT[part_of(pair[0])]] == []


def test_no_modules_import_one_another_in_a_circle():
    assert set(TopologicalSorter(IMPORTS).static_order()) == set(MODULES)


def test_the_list_has_every_folder_and_its_keys():
    assert {addon.name for addon in ADDONS} == {
        path.parent.name for path in PACKAGE.glob("addons/*/signal.py")
    }
    for addon in ADDONS:
        declared = {keys.section.place + name for keys in keys_of([addon]) for name in keys.model_fields}
        assert declared == {*addon.keys, *(f"thresholds.{name}" for name in addon.thresholds)}
    assert len(THRESHOLDS) == sum(len(addon.thresholds) for addon in ADDONS)


def test_an_addon_imports_only_those_that_it_builds_on():
    found = {}
    for module, others in IMPORTS.items():
        if module.startswith("addons."):
            name = module.split(".")[1]
            for other in {other.split(".")[1] for other in others if other.startswith("addons.")} - {name}:
                found.setdefault(name, set()).add(other)
    assert found == BUILDS_ON


def test_only_the_list_and_their_folder_speak_of_ratings():
    """`init` and the JSON format know the word, but need none of the add-on."""
    texts = {module: path.read_text() for module, path in MODULES.items()}
    speaking = {module for module, text in texts.items() if re.search(r"(?i)\bratings?\b", text)}
    outside = {module for module in speaking if not module.startswith("addons.ratings")}
    assert outside == {"addon_list", "tools.report.data", "tools.init.spelling"}


def run(folder, *arguments, barred=(), package=PACKAGE):
    """Return what a command printed, and the add-ons that it imported."""
    command = [sys.executable, "-c", RUN, json.dumps(barred), *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(package.parent)}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    printed, _, imported = done.stdout.rpartition("#")
    return printed, set(imported.split())


@pytest.fixture
def readme_monitor(sqlite_database, tmp_path):
    """Write the README's config beside a help desk whose third day is wrong too often."""
    days = published_days()
    sqlite_database.load("tickets", days.tickets)
    sqlite_database.load("ticket_reviews", days.reviews)
    config = yaml.safe_load(re.search(r"```yaml\n(.*?)```", README.read_text(), re.DOTALL)[1])
    config["database"] = sqlite_database.settings
    config["monitors"]["ticket_assistant"]["reference"] = period(MONDAY, MONDAY + DAY)
    (tmp_path / "drift.yml").write_text(yaml.safe_dump(config))
    return "metrics", "--at", format_instant(MONDAY + 3 * DAY)


def test_the_readmes_config_pages_with_no_addon_and_no_tool(readme_monitor, tmp_path):
    printed, imported = run(
        tmp_path, *readme_monitor, barred=["drift_exporter.addons", "drift_exporter.tools"]
    )
    seen = Metrics(printed)
    assert imported == set()
    assert seen.messages == {("SLOBreach", "agreement")}
    assert "reviews agree with the model" in seen.matching("finding_info")[0].labels["description"]
    assert seen("status_info", status="page") == 1
    assert seen("psi", feature="language") < 0.1


def test_an_addon_that_is_off_is_not_imported(readme_monitor, tmp_path):
    _, imported = run(tmp_path, *readme_monitor, barred=["drift_exporter.tools"])
    assert imported == {"versions", "broken", "joint", "concept", "classes", "detectors", "diagnosis"}


def copy_of_the_package(folder):
    return Path(shutil.copytree(PACKAGE, folder / "copy" / PACKAGE.name))


def test_the_manuals_indicator_needs_only_its_folder_and_its_line(sqlite_database, tmp_path):
    manual = (README.parent / "docs/architecture.md").read_text().partition("## Adding an indicator")[2]
    copy = copy_of_the_package(tmp_path)
    (folder := copy / "addons" / "cache").mkdir()
    (folder / "keys.py").write_text(CACHE_KEYS)
    (folder / "signal.py").write_text(CACHE_IMPORTS + re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1])
    listed = (copy / "addon_list.py").read_text()
    line = 'ADDONS = (Addon("cache", keys=("slo.cached",), stands_alone=True),'
    (copy / "addon_list.py").write_text(listed.replace("ADDONS = (", line))
    region = ["north", "south"] * 500
    days = ({"region": region, "from_cache": hits} for hits in ([True] * 1000, [True, False] * 500))
    end = load_days(sqlite_database, *days)
    monitor = {
        "predictions": {"table": "predictions", "time": "at"},
        "reference": period(MONDAY, MONDAY + DAY),
        "slices": ["region"],
        "slo": {"cached": 0.9},
    }
    config = {"database": sqlite_database.settings, "monitors": {"model": monitor}}
    (tmp_path / "drift.yml").write_text(yaml.safe_dump(config))
    seen = Metrics(run(tmp_path, "metrics", "--at", format_instant(end), package=copy)[0])
    assert seen.messages == {("SLOBreach", "cached")}
    assert seen.by("value", "indicator_value", slice="region") == {"north": 1, "south": 0}
    assert seen("slo_budget_remaining_ratio") == pytest.approx(1 - 0.25 / 0.1)


@pytest.mark.slow
def test_all_else_works_once_the_ratings_folder_and_its_line_are_deleted(sqlite_database, tmp_path):
    copy = copy_of_the_package(tmp_path)
    shutil.rmtree(copy / "addons" / "ratings")
    listed = (copy / "addon_list.py").read_text().splitlines(keepends=True)
    kept = [line for line in listed if '"ratings"' not in line]
    assert len(kept) == len(listed) - 1
    (copy / "addon_list.py").write_text("".join(kept))
    models.load(sqlite_database, models.chats(5, 800, canary=0.3, since=4, errors=0.2))
    now = format_instant(MONDAY + 5 * DAY)

    run(tmp_path, "init", sqlite_database.settings["url"], "--table", "chats", package=copy)
    assert "ratings" not in (tmp_path / "drift.yml").read_text()

    monitor = models.example("assistant", period(MONDAY, MONDAY + 3 * DAY))
    del monitor["ratings"]
    monitor["slo"] = {"success": 0.99}
    config = {"database": sqlite_database.settings, "monitors": {"assistant": monitor}}
    (tmp_path / "drift.yml").write_text(yaml.safe_dump(config))
    printed, imported = run(tmp_path, "metrics", "--at", now, package=copy)
    assert ("SLOBreach", "success") in Metrics(printed).messages
    assert "service" in imported
    assert "too many requests fail" in run(tmp_path, "report", "--at", now, package=copy)[0].lower()
    assert "assistant: ok" in run(tmp_path, "check", package=copy)[0]
    assert "wrote" in run(tmp_path, "freeze", package=copy)[0]
    assert '"ratings"' not in run(tmp_path, "schema", package=copy)[0]
