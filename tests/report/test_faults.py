"""One monitor's fault spoils no other's report or page."""

from dataclasses import replace

import pytest
import yaml

from drift_exporter.monitor.monitor import Monitor
from drift_exporter.monitor.snapshot import Snapshot
from drift_exporter.serve import pages
from drift_exporter.serve.state import State
from tests.watching import load_days

SECRET = "a row's value"


@pytest.fixture
def two(sqlite_database, watch, tmp_path):
    end = load_days(sqlite_database, *[{"x": ["a", "b"] * 300}] * 2)
    monitor = watch(sqlite_database, features={"x": "categorical"})
    config = yaml.safe_load((tmp_path / "drift.yml").read_text())
    config["monitors"] = {"faulty": config["monitors"]["model"], **config["monitors"]}
    (tmp_path / "drift.yml").write_text(yaml.safe_dump(config))
    return monitor, end


def fail(_):
    raise ZeroDivisionError(SECRET)


def make_unwritable(report):
    report.scope = report.rows = Ellipsis
    report.facts["features"] = [Ellipsis]


FAULTS = {
    "refresh": (Monitor, "refresh", fail),
    "report": (Snapshot, "report", fail),
    "writing": (Snapshot, "report", make_unwritable),
}


def spoil(monkeypatch, fault):
    owner, method, harm = FAULTS[fault]
    original = getattr(owner, method)

    def spoiled(self, *arguments, **options):
        made = original(self, *arguments, **options)
        if self.name == "faulty":
            harm(made)
        return made

    monkeypatch.setattr(owner, method, spoiled)


@pytest.mark.parametrize("form", ["text", "json", "html"])
@pytest.mark.parametrize("fault", FAULTS)
def test_report_shows_the_others_and_fails(two, run, monkeypatch, fault, form):
    spoil(monkeypatch, fault)
    printed = run("report", "--format", form, at=two[1])
    assert printed.code == 1
    assert "No column drifted" in printed.out
    assert "internal error" in printed.out
    assert SECRET not in printed.out + printed.err
    if form == "json":
        statuses = {report["name"]: report["status"] for report in printed.json["monitors"]}
        assert statuses == {"faulty": "blind", "model": "ok"}


@pytest.mark.parametrize("fault", ["report", "writing"])
def test_served_pages_say_what_failed(two, monkeypatch, fault):
    monitor, end = two
    snapshot = monitor.refresh(end)
    faulty = State("faulty", replace(snapshot, name="faulty", rendered={}))
    spoil(monkeypatch, fault)
    index = pages.index([State("model", snapshot), faulty], None)
    assert "No column drifted" in index
    for page in (index, pages.monitor(faulty, None, "../")):
        assert "<title>Blind ·" in page
        assert "The report failed: internal error" in page
