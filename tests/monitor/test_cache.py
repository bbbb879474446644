"""A running monitor reads little, and still keeps up with a fresh one however its rows change."""

import shutil
import subprocess
from contextlib import closing
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from pytest import approx

from drift_exporter.errors import DriftError
from drift_exporter.monitor.cache import spans
from drift_exporter.monitor.cache.schedule import BUDGET_SECONDS
from drift_exporter.sources import connect
from drift_exporter.sources.engines.engine import Engine
from drift_exporter.sources.engines.postgres import Postgres
from tests.monitor.desk import WATCHED, Desk
from tests.stack import engines, servers
from tests.watching import DAY, HOUR, MONDAY, Metrics, instants, load_days, metrics_at, period

WINDOW = 4 * HOUR
PAGE = ("SLOBreach", "agreement")


class Service:
    """Writes random history: late rows and reviews, loads, updates, deletes and reloads."""

    def __init__(self, database, seed, inline):
        self.database, self.random, self.inline = database, np.random.default_rng(seed), inline
        self.times = np.zeros(0)
        self.types = {"truth": "BIGINT"}

    def predict(self, count, start, end):
        times, random = self.random.uniform(start, end, count), self.random
        columns = {
            "id": len(self.times) + np.arange(count),
            "at": instants(times),
            "second": times.astype(int),
            "size": random.lognormal(size=count),
            "mended": random.lognormal(1, size=count),
            "language": random.choice(["en", "fr", "de"], count),
            "model": random.choice(["v1", "v2"], count),
            "answer": random.integers(2, size=count),
            "truth": [None if chance < 0.3 else int(chance < 0.6) for chance in random.random(count)],
        }
        self.database.load("predictions", columns, self.types)
        self.times = np.append(self.times, times)

    def review(self, count, start, end):
        times = self.random.uniform(start, end, count)
        ids = [self.random.choice(np.flatnonzero(self.times <= max(at, self.times.min()))) for at in times]
        answers = self.random.integers(2, size=count)
        columns = {"id": ids, "at": instants(times), "second": times.astype(int), "answer": answers}
        self.database.load("labels", columns)

    def reload(self, some):
        for statement in (
            f"CREATE TABLE kept AS SELECT * FROM predictions WHERE {some}",
            f"DELETE FROM predictions WHERE {some}",
            "UPDATE kept SET size = size + 1",
            "INSERT INTO predictions SELECT * FROM kept",
            "DROP TABLE kept",
        ):
            self.database.execute(statement)

    def changes(self, start, end):
        """One of each kind, in random order, to rows dated in this range."""
        execute = self.database.execute

        def some():
            return f"id % 7 = {self.random.integers(7)} AND second >= {start} AND second < {end}"

        table, column = ("predictions", "truth") if self.inline else ("labels", "answer")
        kinds = [
            lambda: self.predict(1, start, end),
            lambda: self.predict(60, *np.sort(self.random.uniform(start, end, 2))),
            lambda: self.review(10, start, end),
            lambda: execute(f"UPDATE predictions SET size = size * 3, language = 'es' WHERE {some()}"),
            lambda: execute(f"UPDATE predictions SET answer = 1 - answer WHERE {some()}"),
            lambda: execute(f"UPDATE {table} SET {column} = COALESCE(1 - {column}, 1) WHERE {some()}"),
            lambda: execute(f"DELETE FROM predictions WHERE {some()}"),
            lambda: execute(f"DELETE FROM labels WHERE {some()}"),
            lambda: self.reload(some()),
        ]
        return [kinds[index] for index in self.random.permutation(len(kinds))]

    def schema_changes(self, has_view):
        """Give lists of statements, in random order, that change every row's values and write to none."""

        def swap(statement, first, second):
            return [statement.format(*names) for names in [(first, "t"), (second, first), ("t", second)]]

        rename_column = "ALTER TABLE predictions RENAME COLUMN {} TO {}"
        kinds = [
            swap(rename_column, "size", "mended"),
            swap("ALTER TABLE {} RENAME TO {}", "predictions", "twin"),
            [
                "ALTER TABLE predictions RENAME COLUMN model TO old_model",
                "ALTER TABLE predictions ADD COLUMN model VARCHAR(9) DEFAULT 'v3'",
            ],
        ]
        if has_view:
            view = (
                "SELECT id, at, mended AS size, language, model, 1 - answer AS answer, truth FROM predictions"
            )
            kinds = [["DROP VIEW seen", f"CREATE VIEW seen AS {view}"]]
        if self.database.engine == "postgres":
            kinds.append(["ALTER TYPE tongue RENAME VALUE 'fr' TO 'french'"])
        return [kinds[index] for index in self.random.permutation(len(kinds))]


class Watching:
    """A running monitor of a service, to hold against fresh ones."""

    def __init__(self, service, watch, place):
        self.service = service
        self.now = MONDAY + 12 * HOUR
        database = service.database
        if database.engine == "postgres":
            database.execute("CREATE TYPE tongue AS ENUM ('en', 'fr', 'de', 'es')")
            service.types["language"] = "tongue"
        service.predict(900, MONDAY, self.now)
        service.review(600, MONDAY, self.now)
        if place == "view":
            database.execute("CREATE VIEW seen AS SELECT * FROM predictions")
        placed = {"view": {"table": "seen"}, "query": {"table": None, "query": "SELECT * FROM predictions"}}
        rows = database.place("predictions") | placed.get(place, {})
        inline = rows | {"time": None, "compare": {"answer": "truth"}}
        self.opened = partial(
            watch,
            database,
            predictions=rows | {"version": "model"},
            reference=period(MONDAY, MONDAY + WINDOW),
            window="4h",
            step="30m",
            features={"size": "numeric", "language": "categorical"},
            shares={"large": "size > 2"},
            labels=inline if service.inline else {"compare": {"answer": "answer"}},
            slo={"agreement": 0.3},
            thresholds={"min_rows": 100},
        )

    def start(self):
        self.live = self.opened()
        snapshot = self.live.refresh(self.now)
        self.live.with_history(snapshot)
        self.seen = Metrics.of(snapshot).of_the_data

    def assert_caught_up_within(self, refreshes):
        for _ in range(refreshes):
            self.now += int(self.service.random.choice([1, 20, 60]))
            snapshot = self.live.refresh(self.now)
        self.live.with_history(snapshot)
        self.seen = Metrics.of(snapshot).of_the_data
        assert self.seen == approx(metrics_at(self.opened(), self.now).of_the_data)

    def assert_sees_a_change(self):
        def of_rows(metrics):
            return {key: value for key, value in metrics.items() if "seconds" not in key[0]}

        before = self.seen
        self.assert_caught_up_within(5)
        assert of_rows(self.seen) != approx(of_rows(before))


every_place = pytest.mark.parametrize(
    ("database", "place", "inline", "seed"),
    [
        ("postgres", "table", False, 0),
        ("postgres", "view", True, 2),
        ("sqlite", "table", False, 3),
        ("sqlite", "query", True, 4),
        ("mariadb", "table", False, 5),
        ("files", "file", False, 6),
    ],
    indirect=["database"],
)


@every_place
@pytest.mark.slow
@pytest.mark.exhaustive
def test_after_any_change_the_running_monitor_equals_a_fresh_one_in_time(
    database, watch, place, inline, seed
):
    service = Service(database, seed, inline)
    watching = Watching(service, watch, place)
    watching.start()
    for change in service.changes(watching.now - WINDOW + HOUR, watching.now):
        change()
        service.predict(5, watching.now - 900, watching.now)
        watching.assert_caught_up_within(5)
    for change in service.changes(MONDAY, watching.now - WINDOW):
        change()
    watching.assert_caught_up_within(60)


@pytest.mark.parametrize(
    ("database", "place", "seed"),
    [
        ("postgres", "table", 0),
        ("postgres", "view", 1),
        ("postgres", "query", 2),
        ("sqlite", "table", 3),
        ("sqlite", "view", 4),
        ("mariadb", "table", 5),
        ("mariadb", "view", 6),
        ("files", "file", 7),
    ],
    indirect=["database"],
)
def test_a_change_of_schema_shows_everywhere_within_five_refreshes(database, watch, place, seed):
    service = Service(database, seed, inline=False)
    watching = Watching(service, watch, place)
    # On PostgreSQL one transaction writes both tables, so their rows have the same versions.
    copies = [f"CREATE TABLE {name} AS SELECT * FROM predictions" for name in ("twin", "same")]
    if place != "view":
        twin = f"id, {database.quote('at')}, second, size * 9 AS size, mended, language, model, answer, truth"
        copies[0] = f"CREATE TABLE twin AS SELECT {twin} FROM predictions"
        for statement in ["; ".join(copies)] if database.engine == "postgres" else copies:
            database.execute(statement)
        database.execute("DROP TABLE predictions")
        database.execute("ALTER TABLE same RENAME TO predictions")
    watching.start()
    for statements in service.schema_changes(has_view=place == "view"):
        for statement in statements:
            database.execute(statement)
        watching.assert_sees_a_change()


@pytest.mark.parametrize("database", ["trino", "firebird"], indirect=True)
@pytest.mark.filterwarnings("ignore:Cursor disposed:ResourceWarning")  # Firebird's dialect leaves one open.
@pytest.mark.exhaustive
def test_a_replaced_view_shows_where_only_rows_are_counted(database, watch):
    desk = Desk(2)
    desk.load(database)
    names = {name: database.quote(name) for name in ("id", "at", "language", "predictions", "seen")}
    view = "CREATE VIEW {seen} AS SELECT {id}, {at}, {} AS {language} FROM {predictions}"
    database.execute(view.format(names["language"], **names))
    monitor = watch(database, predictions={"table": "seen"}, features=WATCHED["features"])
    assert metrics_at(monitor, desk.end)("bin_ratio", bin="en", period="current") > 0.9
    database.execute(f"DROP VIEW {names['seen']}")
    database.execute(view.format(f"UPPER({names['language']})", **names))
    assert metrics_at(monitor, desk.end + 1)("bin_ratio", bin="EN", period="current") > 0.9


@pytest.mark.slow
def test_a_restarted_server_and_a_restored_backup_leave_nothing_stale(watch):
    """After the restore, the mended rows get the very places and writers that the bad ones had."""
    with servers.postgres_server() as server, closing(engines.PostgresDatabase(server)) as database:
        service = Service(database, 8, inline=False)
        watching = Watching(service, watch, "table")
        data = Path(server.command[2])
        backup = data.with_name("backup")
        batch = "INSERT INTO predictions SELECT id + 1000, at, second, {}, mended, language, model, answer "
        batch += "FROM predictions"
        versions = "SELECT array_agg(concat(ctid, xmin) ORDER BY ctid) FROM predictions"
        server.stop()
        subprocess.run(["cp", "-a", data, backup], check=True)
        server.start()
        database.execute(batch.format("size * 100"))
        bad_versions = database.execute(versions)
        watching.start()

        server.stop()
        server.start()
        watching.assert_caught_up_within(1)

        server.stop()
        shutil.rmtree(data)
        backup.rename(data)
        server.start()
        database.execute(batch.format("size"))
        assert database.execute(versions) == bad_versions
        watching.assert_sees_a_change()


def test_on_postgresql_nothing_outlives_recheck(postgres_database, watch, monkeypatch):
    monkeypatch.setattr(Postgres, "definition", lambda *_: None)
    desk = Desk(2)
    desk.columns["mended"] = np.where(desk.after(1), None, desk.columns["language"])
    monitor = watch(desk.load(postgres_database), {"recheck": "20m"}, features=WATCHED["features"])
    monitor.refresh(desk.end)
    postgres_database.execute("ALTER TABLE predictions DROP language")
    postgres_database.execute("ALTER TABLE predictions RENAME mended TO language")
    assert [metrics_at(monitor, desk.end + at)("missing_ratio") for at in (600, 1200)] == [0, 1]


def test_reviews_of_the_last_five_minutes_show_at_once_even_in_a_closed_step(sqlite_database, watch):
    desk = Desk(2)
    monitor = watch(desk.load(sqlite_database), **WATCHED)
    assert metrics_at(monitor, desk.end + 60).messages == set()
    late = np.arange(1001, 2000, 2)
    sqlite_database.load("labels", {"id": late, "at": instants([desk.end - 30] * 500), "answer": [7] * 500})
    seen = metrics_at(monitor, desk.end + 120)
    assert seen("reviews", window="main") > 990
    assert ("SLOBreach", "agreement") in seen.findings


class Spy:
    """Notes the ranges that a monitor counts and checks."""

    def __init__(self, monitor):
        self.source, self.counted, self.checked, self.fail = monitor.source, [], [], False
        self.before_counting = lambda: None
        monitor.source = self

    def __getattr__(self, name):
        return getattr(self.source, name)

    def of_feedback(self, _):
        return self

    def count(self, rows, *more, **options):
        self._note(rows)
        return self.source.count(rows, *more, **options)

    def count_steps(self, rows, *more, **options):
        self._note(rows)
        return self.source.count_steps(rows, *more, **options)

    def _note(self, rows):
        if self.fail:
            raise DriftError("the database went away")
        self.before_counting()
        self.counted.append((rows.start, rows.end))

    def fingerprints(self, rows, *more, **options):
        self.checked.append((rows.start, min(rows.end, rows.as_of)))
        return self.source.fingerprints(rows, *more, **options)


def seconds_in(ranges):
    return sum(end - start for start, end in ranges)


@pytest.mark.parametrize("database", ["sqlite", "postgres", "files"], indirect=True)
def test_only_new_rows_and_changed_steps_are_counted(database, watch):
    monitor = watch(Desk(10).load(database), features=WATCHED["features"])
    spy, start = Spy(monitor), MONDAY + 9 * DAY
    monitor.with_history(monitor.refresh(start))
    spy.counted.clear()
    database.execute("UPDATE predictions SET language = 'de' WHERE id IN (4000, 8500)")
    for minute in range(1, 60):
        monitor.with_history(monitor.refresh(start + 60 * minute))
    old = sorted(entry for entry in spy.counted if entry[0] < start)
    assert old == [(at, at + HOUR) for at in (MONDAY + 4 * DAY, MONDAY + 8 * DAY + 12 * HOUR)]
    assert seconds_in(spy.counted) - seconds_in(old) < 2 * HOUR


def test_a_new_threshold_counts_only_the_reference_again(sqlite_database, watch):
    desk = Desk(3)
    monitor = watch(desk.load(sqlite_database), features=WATCHED["features"])
    spy = Spy(monitor)
    monitor.refresh(desk.end)
    spy.counted.clear()
    limits = monitor.settings.thresholds.model_copy(update={"psi_large": 0.5})
    monitor.retune(monitor.settings.model_copy(update={"thresholds": limits}), monitor.recheck)
    assert metrics_at(monitor, desk.end)("threshold", name="psi_large", feature="language") == 0.5
    assert set(spy.counted) == {(MONDAY, MONDAY + DAY)}


def test_a_file_that_has_not_changed_is_not_scanned(files_database, watch):
    monitor = watch(Desk(3).load(files_database), features=WATCHED["features"])
    spy, start = Spy(monitor), MONDAY + 3 * DAY
    monitor.refresh(start)
    spy.checked.clear()
    ages = [
        metrics_at(monitor, start + 60 * minute)("check_age_seconds", steps="main") for minute in range(1, 12)
    ]
    assert all(at >= start for at, _ in spy.checked)
    assert set(ages) == {0}


@pytest.mark.parametrize("view", [False, True])
@pytest.mark.parametrize("database", ["sqlite", "postgres", "mariadb"], indirect=True)
def test_changes_that_keep_every_total_are_seen(database, watch, view):
    """Two rows swap a value, and a table is emptied and loaded again in the same order."""
    desk = Desk(2)
    desk.columns["answer"][[1500, 1502]] = 0, 1
    desk.load(database)
    database.execute("CREATE VIEW seen AS SELECT * FROM predictions")
    monitor = watch(database, predictions={"table": "seen" if view else "predictions"}, **WATCHED)
    now = desk.end

    def agreeing():
        nonlocal now
        now += 5
        return [metrics_at(monitor, now + n) for n in range(5)][-1]("agreeing_reviews", window="main")

    before = agreeing()
    database.execute("UPDATE predictions SET answer = 1 - answer WHERE id IN (1500, 1502)")
    assert agreeing() == before - 2
    database.execute(f"{'DELETE FROM' if database.engine == 'sqlite' else 'TRUNCATE'} predictions")
    database.load("predictions", {"id": np.arange(2000), "at": instants(desk.at)} | desk.columns)
    assert agreeing() == before


def test_an_expression_that_reads_another_table_is_checked(postgres_database, watch):
    desk = Desk(2)
    desk.load(postgres_database).load("blocked", {"tongue": ["none"]})
    monitor = watch(postgres_database, shares={"blocked": "language IN (SELECT tongue FROM blocked)"})
    assert metrics_at(monitor, desk.end)("share_ratio") == 0
    postgres_database.execute("UPDATE blocked SET tongue = 'en'")
    assert [metrics_at(monitor, desk.end + n) for n in range(1, 6)][-1]("share_ratio") > 0.9


def test_rows_that_are_away_just_while_they_are_counted_come_back(sqlite_database, watch):
    desk = Desk(2)
    desk.load(sqlite_database).execute("CREATE TABLE kept AS SELECT * FROM predictions")
    monitor = watch(sqlite_database, features=WATCHED["features"])
    spy = Spy(monitor)
    monitor.refresh(desk.end - HOUR)
    spy.before_counting = lambda: sqlite_database.execute("DELETE FROM predictions WHERE id >= 1970")
    assert metrics_at(monitor, desk.end)("window_rows") == 970
    spy.before_counting = lambda: None
    sqlite_database.execute("INSERT INTO predictions SELECT * FROM kept WHERE id >= 1970")
    assert metrics_at(monitor, desk.end + 1)("window_rows") == 1000


@pytest.mark.parametrize("portable", [False, True], ids=["hashed", "only counted"])
def test_no_finding_starts_on_counts_that_were_not_checked(postgres_database, watch, monkeypatch, portable):
    if portable:
        monkeypatch.delitem(connect.ENGINES, "postgresql")
    end = load_days(postgres_database, *[{"status": [200] * 2400}] * 2)
    postgres_database.execute("UPDATE predictions SET status = 500 WHERE id BETWEEN 4600 AND 4629")
    settings = {"service": {"error": "status >= 500"}, "slo": {"success": 0.95}}
    repaired, control = watch(postgres_database, **settings), watch(postgres_database, **settings)
    assert metrics_at(repaired, end).messages == metrics_at(control, end).messages == set()
    postgres_database.load("predictions", {"id": range(20), "at": instants([end] * 20), "status": [500] * 20})
    assert metrics_at(control, end + 1).messages == {("SLOBreach", "success")}
    postgres_database.execute("UPDATE predictions SET status = 200 WHERE id > 4000")
    assert metrics_at(repaired, end + 1).messages == set()


@pytest.mark.parametrize("database", ["trino"], indirect=True)
def test_a_warehouse_compares_only_row_counts_between_rechecks(database, watch, monkeypatch):
    desk = Desk(2)
    monitor = watch(desk.load(database), features=WATCHED["features"])
    monitor.refresh(desk.end)
    run, statements = Engine.run, []
    monkeypatch.setattr(
        Engine, "run", lambda self, sql, *more: statements.append(sql) or run(self, sql, *more)
    )
    assert metrics_at(monitor, desk.end + 300)("window_rows") == 1000
    assert [sql for sql in statements if "COUNT(*)" in sql]
    assert not [sql for sql in statements if "language" in sql and not sql.endswith("LIMIT 0")]
    database.load(
        "predictions", {"id": [0], "at": instants([desk.end - 9 * HOUR]), "language": ["de"], "answer": [0]}
    )
    assert metrics_at(monitor, desk.end + 600)("window_rows") == 1001


def test_where_only_rows_are_counted_an_update_shows_within_recheck(postgres_database, watch, monkeypatch):
    monkeypatch.delitem(connect.ENGINES, "postgresql")
    desk = Desk(2)
    monitor = watch(desk.load(postgres_database), {"recheck": "20m"}, features=WATCHED["features"])
    monitor.refresh(desk.end)
    postgres_database.execute("UPDATE predictions SET language = NULL WHERE id = 1500")
    assert [metrics_at(monitor, desk.end + at)("missing_ratio") for at in (600, 1200)] == [0, 0.001]


@pytest.mark.parametrize(
    ("seconds_a_day", "main_age"), [(2, range(300)), (6, range(400)), (40, range(900, 3600))]
)
@pytest.mark.slow
@pytest.mark.exhaustive
def test_dear_checks_keep_to_their_budget_and_to_recheck(
    sqlite_database, watch, monkeypatch, seconds_a_day, main_age
):
    desk = Desk(10, per_day=60)
    settings = {"features": WATCHED["features"], "thresholds": {"min_rows": 10}}
    monitor = watch(desk.load(sqlite_database), {"recheck": "3h"}, **settings)
    spy, start = Spy(monitor), MONDAY + 9 * DAY

    def spent():
        return seconds_in(spy.checked) / DAY * seconds_a_day

    def clock():
        return spent() + 5 * seconds_in(spy.counted) / DAY * seconds_a_day

    monkeypatch.setattr(spans, "time", SimpleNamespace(monotonic=clock))
    monitor.with_history(monitor.refresh(start))
    before, ages = spent(), []
    for minute in range(1, 200):
        ages.append(monitor.with_history(monitor.refresh(start + 60 * minute)).check_ages)
        if minute == 170:
            assert spent() - before < 170 * BUDGET_SECONDS * 1.1
    assert max(age["main"] for age in ages[10:]) in main_age
    assert (max(age["all"] for age in ages[120:]) < HOUR) == (seconds_a_day < 10)
    assert max(age["all"] for age in ages) <= 3 * HOUR


def test_a_failed_refresh_leaves_nothing_wrong_behind(sqlite_database, watch):
    desk = Desk(3)
    monitor = watch(desk.load(sqlite_database), **WATCHED)
    spy, start = Spy(monitor), MONDAY + 2 * DAY
    monitor.refresh(start)
    for now in (start + 60, start + HOUR + 400, start + 7 * HOUR):
        spy.fail = True
        with pytest.raises(DriftError):
            monitor.refresh(now)
        spy.fail = False
        assert metrics_at(monitor, now + 5).of_the_data == approx(
            metrics_at(watch(sqlite_database, **WATCHED), now + 5).of_the_data
        )


@pytest.mark.parametrize("step", ["1h", "20m"])
def test_history_is_what_each_hour_showed(sqlite_database, watch, step):
    desk = Desk(9)
    desk.columns["language"] = desk.mix(np.where(desk.after(5), 0.3, 0.05))
    monitor = watch(desk.load(sqlite_database), **WATCHED, step=step)
    snapshot = monitor.refresh(desk.end + 100)
    assert snapshot.history is None
    assert monitor.with_history(snapshot, out_of_time=lambda: True).history is None
    history = monitor.with_history(snapshot).history
    trends = {one.chart if one.name == "measured" else one.name: one.values for one in history.trends}
    assert history.times.tolist() == list(range(desk.end - 167 * HOUR, desk.end + 1, HOUR))
    for index in (0, 80, 167):
        seen = metrics_at(watch(sqlite_database, **WATCHED, step=step), history.times[index])
        assert trends["language"][index] == approx(seen("psi", feature="language"))
        assert trends["Agreement over time"].lower[index] == approx(
            seen("agreement_lower_ratio", window="main")
        )
