"""Wide files take a few statements, and numpy counts the short ones as DuckDB would."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from drift_exporter.sources.engines import duck
from drift_exporter.sources.files import folder
from tests.monitor.desk import WATCHED, Desk
from tests.watching import metrics_at

ROWS = 200


@pytest.fixture
def statements(monkeypatch):
    """Has an entry for each statement that DuckDB runs."""
    seen = []
    attempt = duck.Duck.attempt
    monkeypatch.setattr(duck.Duck, "attempt", lambda self, work: seen.append(work) or attempt(self, work))
    return seen


def write_files(place, groups):
    """Write a.csv and b.csv, with so many columns of each kind."""
    for seed, name in enumerate(["a.csv", "b.csv"]):
        rng = np.random.default_rng(seed)
        columns = {}
        for group in range(groups):
            days = pd.Timestamp("2026-01-01") + pd.to_timedelta(rng.integers(0, 90, ROWS), "D")
            columns[f"size{group}"] = np.where(rng.random(ROWS) < 0.1, np.nan, rng.normal(seed, 1, ROWS))
            columns[f"count{group}"] = rng.integers(0, 50, ROWS)
            columns[f"price{group}"] = rng.choice(["1.50", "2.25", "3.75", "4.20", "5.10", "N/A"], ROWS)
            columns[f"colour{group}"] = rng.choice(["red", "green", "true", ""], ROWS)
            columns[f"flag{group}"] = rng.random(ROWS) < 0.3
            columns[f"day{group}"] = days.strftime("%d/%m/%Y")
        pd.DataFrame(columns).to_csv(place / name, index=False)


def test_more_columns_take_no_more_statements(run, tmp_path, statements):
    needed = []
    for groups in (1, 6):
        write_files(tmp_path, groups)
        statements.clear()
        assert len(run("compare", "a.csv", "b.csv", "--format", "json").json["features"]) == 5 * groups
        needed.append(len(statements))
    assert needed[0] == needed[1]


def test_a_comparison_is_the_same_wherever_it_is_counted(run, tmp_path, monkeypatch):
    write_files(tmp_path, 1)
    by_numpy = run("compare", "a.csv", "b.csv", "--target", "flag0").out
    assert "size0" in by_numpy
    monkeypatch.setattr(folder, "FEW_VALUES", 0)
    assert run("compare", "a.csv", "b.csv", "--target", "flag0").out == by_numpy


def test_metrics_are_the_same_wherever_they_are_counted(files_database, watch, monkeypatch):
    desk = Desk(2)
    desk.load(files_database)
    monitor = watch(files_database, **WATCHED)
    by_numpy = metrics_at(monitor, desk.end)
    assert monitor.source.rows_fetched
    monkeypatch.setattr(folder, "FEW_VALUES", 0)
    assert metrics_at(watch(files_database, **WATCHED), desk.end).by_key == approx(by_numpy.by_key)


@pytest.mark.parametrize("limit", ["FEW_VALUES", "FEW_FILES"])
def test_a_long_folder_is_counted_in_place(files_database, watch, monkeypatch, limit):
    desk = Desk(2)
    desk.load(files_database)
    monkeypatch.setattr(folder, limit, 0)
    monitor = watch(files_database, features={"language": "categorical"})
    assert metrics_at(monitor, desk.end)("window_rows") > 500
    assert not monitor.source.rows_fetched
