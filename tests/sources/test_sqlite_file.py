"""Reading a SQLite file never stops its owner from writing it."""

import sqlite3
from contextlib import closing

import pytest
from pytest import approx

from drift_exporter.sources.engines import engine, sqlite
from tests.monitor.desk import WATCHED, Desk
from tests.watching import metrics_at


def connect(database):
    return closing(sqlite3.connect(database.path, timeout=0, isolation_level=None))


def while_rows_arrive(monkeypatch, act):
    columns_of = engine.columns_of
    monkeypatch.setattr(engine, "columns_of", lambda *batch: (act(), columns_of(*batch))[1])


def test_an_idle_file_with_a_log_gets_no_files_beside_it(sqlite_database, watch, monkeypatch):
    desk, seen = Desk(2), set()
    desk.load(sqlite_database).execute("PRAGMA journal_mode = WAL")
    while_rows_arrive(monkeypatch, lambda: seen.update(sqlite_database.path.parent.iterdir()))
    assert metrics_at(watch(sqlite_database, **WATCHED), desk.end)("window_rows") > 500
    assert seen == set(sqlite_database.path.parent.iterdir()) == {sqlite_database.path}


def test_rows_that_are_only_in_the_log_are_read(sqlite_database, watch):
    desk = Desk(2)
    desk.load(sqlite_database).execute("PRAGMA journal_mode = WAL")
    monitor = watch(sqlite_database, features={"language": "categorical"})
    assert metrics_at(monitor, desk.end)("psi") < 0.1
    with connect(sqlite_database) as owner:
        owner.execute("UPDATE predictions SET language = 'xx' WHERE at >= '2026-03-03'")
        assert metrics_at(monitor, desk.end + 600)("psi") > 5


def test_an_idle_file_that_changes_under_a_read_is_read_again(sqlite_database, watch, monkeypatch):
    desk, changes = Desk(2), ["UPDATE predictions SET language = 'xx' WHERE at < '2026-03-03'"]
    desk.load(sqlite_database).execute("PRAGMA journal_mode = WAL")
    while_rows_arrive(monkeypatch, lambda: changes and sqlite_database.execute(changes.pop()))
    seen = metrics_at(watch(sqlite_database, features={"language": "categorical"}), desk.end)
    assert seen.by("bin", "bin_ratio", period="reference")["xx"] == 1


@pytest.mark.parametrize("shape", ["indexed", "unindexed", "view"])
def test_with_a_journal_many_rows_are_read_in_pages(sqlite_database, watch, monkeypatch, shape):
    desk = Desk(2)
    desk.load(sqlite_database).execute("CREATE TABLE other (x)")
    for table in ("predictions", "labels") if shape == "indexed" else ():
        for column in ("id", "at"):
            sqlite_database.execute(f"CREATE INDEX {table}_{column} ON {table} ({column})")
    sqlite_database.execute("CREATE VIEW seen AS SELECT * FROM predictions")
    settings = WATCHED | {"predictions": {"table": "seen" if shape == "view" else "predictions"}}
    whole = metrics_at(watch(sqlite_database, **settings), desk.end)

    monkeypatch.setattr(sqlite, "VALUES_PER_PAGE", 400)
    assert metrics_at(watch(sqlite_database, **settings), desk.end).by_key == approx(whole.by_key)
    del settings["labels"], settings["slo"]
    with connect(sqlite_database) as owner:
        while_rows_arrive(monkeypatch, lambda: owner.execute("INSERT INTO other VALUES (1)"))
        metrics_at(watch(sqlite_database, **settings), desk.end)
        assert owner.execute("SELECT COUNT(*) FROM other").fetchone()[0] >= 2
