"""`report --windows` and `report --split`."""

import re

import numpy as np
import pytest
from pytest import approx
from rich.console import Console
from rich.text import Text
from scipy.stats import chi2_contingency

from drift_exporter.config.values import format_instant
from drift_exporter.sources.requests import Batches
from drift_exporter.tools.report import past
from drift_exporter.tools.report.past import report_of_past
from drift_exporter.tools.report.text import as_text
from tests.demo.published import published_days
from tests.monitor.desk import WATCHED, Desk
from tests.watching import DAY, HOUR, MONDAY, evenly, load_days

END = MONDAY + 3 * DAY


def watch_the_story(database, watch):
    days = published_days()
    database.load("predictions", days.tickets)
    database.load("labels", days.reviews)
    compare = {"team": "team", "needs_human": "needs_human"}
    return watch(
        database,
        predictions={"time": "created_at"},
        features={"language": "categorical"},
        labels={"id": "ticket_id", "time": "reviewed_at", "compare": compare},
        slices=["language"],
        slo={"agreement": 0.9},
    )


@pytest.fixture
def story(sqlite_database, watch):
    watch_the_story(sqlite_database, watch)


@pytest.mark.parametrize("database", ["sqlite", "files", "postgres"], indirect=True)
@pytest.mark.parametrize("size", ["1000", "1d"])
def test_the_help_desks_table(database, watch, run, size):
    watch_the_story(database, watch)
    printed = run("report", "--windows", size, at=END)
    rows = [re.split(r"\s{2,}", line) for line in printed.out.splitlines() if line.startswith("2026-")]
    assert [" | ".join(row[3:]) for row in rows] == [
        "0.000 | 1 | nothing | 451 of 474 | 92.8% to 96.7% | steady",
        "0.343 | 5e-34 | fr 5.4% → 24.9% | 474 of 495 | 93.6% to 97.2% | info: harmless drift",
        "0.010 | 0.029 | fr 5.4% → 3.4% | 406 of 476 | 81.8% to 88.2% | page: unexplained fall",
    ]
    assert printed.code == 0


@pytest.mark.usefixtures("story")
def test_a_window_that_has_just_begun_is_listed_but_not_judged(reported):
    report = reported("--windows", "1d", at=MONDAY + 2 * DAY + HOUR)
    assert [window["verdict"] for window in report["windows"]] == ["steady", "harmless drift", "too few rows"]
    assert report["windows"][-1]["psi"] is None
    assert (report["status"], report["rows"]) == ("info", 1000)


@pytest.mark.usefixtures("story")
def test_small_windows_are_scored_and_only_the_newest_kept(run, monkeypatch):
    monkeypatch.setattr(past, "MOST_WINDOWS", 12)
    (report,) = run("report", "--windows", 100, "--format", "json", at=END).json["monitors"]
    assert [window["rows"] for window in report["windows"]] == [100] * 12
    assert all(window["psi"] is not None for window in report["windows"])
    assert report["windows"][2]["start"] == format_instant(MONDAY + 2 * DAY)
    assert "18 earlier windows" in report["notes"][-1]


@pytest.mark.usefixtures("story")
def test_split_compares_before_with_after(reported, run):
    split = format_instant(MONDAY + 2 * DAY)
    report = reported("--split", split, at=END)
    assert (report["reference_rows"], report["rows"]) == (2000, 1000)
    expected = chi2_contingency([[303, 1697], [34, 966]], correction=False).pvalue
    assert report["features"][0]["p_value"] == approx(expected, rel=1e-6, abs=0)
    sides = [
        (report["agreement"][side]["good"], report["agreement"][side]["events"])
        for side in ("reference", "current")
    ]
    assert sides == [(925, 969), (406, 476)]
    assert report["status"] == "page"
    since = run("report", "--split", split, "--since", "2026-03-03", "--format", "json", at=END)
    assert since.json["monitors"][0]["reference_rows"] == 1000


@pytest.mark.usefixtures("story")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--windows 2000", "too few rows for two windows of 2,000 rows: there are 3,000"),
        ("--windows 5000", "too few rows for two windows of 5,000 rows: there are 3,000"),
        ("--windows 520w", "too few rows for two windows"),
        ("--windows 1d --since 2030-01-01", "--since must be before"),
        ("--windows 0", "--windows takes a number of rows"),
        ("--windows soon", "--windows takes a number of rows"),
        ("--split 2026-01-01", "no prediction is dated before 2026-01-01"),
        ("--split 2030-01-01", "--split must"),
        ("--split 2026-03-03 --windows 1d", "either --windows or --split"),
        ("--since 2026-03-03", "--since goes with"),
    ],
)
def test_what_cannot_be_cut_is_refused(run, arguments, message):
    printed = run("report", *arguments.split(), at=END)
    assert (printed.code, printed.out) == (2, "")
    assert message in printed.err


@pytest.mark.usefixtures("story")
def test_a_gate_on_old_rows_fails(run):
    assert run("report", "--windows", "1d", "--fail-on", "page", at=MONDAY + 2 * DAY).code == 0
    assert "blind" in run("report", "--windows", "1d", "--fail-on", "page", at=END + 30 * DAY).err


def test_every_objective_is_judged(sqlite_database, watch, run):
    days = [{"x": [1] * 1000, "failed": evenly(errors, 1000).astype(int)} for errors in (1, 100)]
    end = load_days(sqlite_database, *days)
    ids = np.arange(2000)
    sqlite_database.execute("CREATE TABLE labels AS SELECT id, at, id % 2 AS x FROM predictions")
    watch(
        sqlite_database,
        features={"x": "categorical"},
        labels={"compare": {"x": "x"}},
        service={"error": "failed = 1"},
        slo={"success": 0.99, "recall": 0.9, "precision": 0.4},
    )
    (report,) = run("report", "--windows", "1d", "--format", "json", at=end).json["monitors"]
    seen = {slo["name"]: (slo["windows"]["latest"]["share"], slo["breached"]) for slo in report["objectives"]}
    half = (ids % 2).mean()
    assert seen == {
        "agreement": (half, False),
        "recall": (1, False),
        "precision": (half, False),
        "success": (0.9, True),
    }
    assert report["windows"][1]["verdict"] == "success breached"


def test_windows_that_await_reviews_hide_neither_a_breach_nor_drift(sqlite_database, watch, run):
    desk = Desk(4)
    desk.wrong |= desk.after(2) & (np.arange(4000) % 10 == 0)
    desk.reviewed &= ~desk.after(3)
    desk.columns["language"] = np.where(desk.after(3), desk.mix(0.4), desk.mix(0.05))
    watch(desk.load(sqlite_database), **WATCHED)
    printed = run("report", "--windows", "1d", "--format", "json", "--fail-on", "large", at=desk.end)
    (report,) = printed.json["monitors"]
    assert [window["status"] for window in report["windows"]] == ["ok", "ok", "page", "investigate"]
    assert (report["status"], printed.code) == ("page", 1)
    assert report["scope"].startswith("Latest reviewed window: 2026-03-04")


def test_a_narrow_terminal_breaks_no_cell(sqlite_database, watch):
    monitor = watch_the_story(sqlite_database, watch)
    report = report_of_past(past.cut_into_windows(monitor, Batches(1000), None, END))
    printed = Text.from_ansi(as_text([report], Console(width=70))).plain
    assert max(map(len, printed.splitlines())) <= 70
    assert all(cell in printed for cell in ["fr 5.4% → 24.9%", "81.8% to 88.2%", "page: unexplained fall"])
