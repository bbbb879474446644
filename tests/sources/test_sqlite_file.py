"""Reading a SQLite file never stops its owner from writing it."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing

import pytest
from pytest import approx

from drift_exporter.sources.engines import engine, sqlite
from drift_exporter.sources.engines.sqlite_file import reading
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


def file_with(path, value):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute(f"CREATE TABLE t AS SELECT {value} AS x")
    return path


def value_in(path):
    with reading(path, 60) as connection:
        return connection.execute("SELECT x FROM t").fetchone()[0]


def test_a_reader_of_one_file_holds_up_no_other_file(tmp_path):
    slow = file_with(tmp_path / "slow.db", 1)
    other = file_with(tmp_path / "other.db", 2)
    with ThreadPoolExecutor() as pool, reading(slow, 60):
        assert pool.submit(value_in, other).result(30) == 2


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_a_file_has_one_reader_at_a_time_by_any_path(tmp_path, link):
    path = file_with(tmp_path / "a.db", 1)
    alias = tmp_path / "b.db"
    getattr(alias, link)(path)
    with ThreadPoolExecutor() as pool:
        with reading(path, 60):
            waiting = pool.submit(value_in, alias)
            with pytest.raises(TimeoutError):
                waiting.result(0.2)
        assert waiting.result(30) == 1


def test_a_reader_whose_file_is_replaced_waits_for_the_new_one(tmp_path):
    path = file_with(tmp_path / "a.db", 1)
    with ThreadPoolExecutor() as pool, ExitStack() as on_the_new:
        with reading(path, 60):
            waiting = pool.submit(value_in, path)
            wait([waiting], 0.2)
            file_with(tmp_path / "new.db", 2).replace(path)
            on_the_new.enter_context(reading(path, 60))
        with pytest.raises(TimeoutError):
            waiting.result(0.2)
        on_the_new.close()
        assert waiting.result(30) == 2
