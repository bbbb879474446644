"""The same instants give the same windows, however they are stored."""

from collections import Counter
from contextlib import closing
from datetime import UTC, date, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

from drift_exporter.errors import InputError
from drift_exporter.sources import connect
from drift_exporter.sources.dimensions import Everything
from drift_exporter.sources.engines.engine import Engine
from drift_exporter.sources.requests import Rows, Steps
from tests.sources.harness import DAY, HOUR, START, at, entries_of, opened, total

PARIS = ZoneInfo("Europe/Paris")
SPRING = START + 27 * DAY + HOUR  # The clocks in Paris go forward.
INSTANTS = [SPRING + 1800 * n + jitter for n in range(-40, 40) for jitter in (0, -0.25)]
ZONES = [timezone(timedelta(minutes=minutes)) for minutes in (0, 330, -720, 840)]


def local(seconds):
    return at(seconds).astimezone(PARIS).replace(tzinfo=None)


def any_iso(seconds):
    turn = INSTANTS.index(seconds)
    zoned = at(seconds).astimezone(ZONES[turn % 4])
    return [
        zoned.isoformat(),
        zoned.isoformat(" ", "milliseconds"),
        at(seconds).isoformat().replace("+00:00", "Z"),
        zoned.strftime("%Y-%m-%dT%H:%M:%S.%f%z"),
        at(seconds).isoformat(" ").removesuffix(":00"),
        local(seconds).isoformat(),
        local(seconds).isoformat(" "),
    ][turn % 7]


STORED = {
    "instant": at,
    "naive": local,
    "iso": any_iso,
    "seconds": float,
    "millis": lambda seconds: round(seconds * 1000),
    "digits": lambda seconds: str(round(seconds * 1000)),
}


def per_step(source, rows):
    return {
        key: sums[0]
        for (key, *_), sums in entries_of(source.count(rows, [Everything()], Steps(HOUR))).items()
    }


def test_every_way_to_store_a_time(database):
    columns = {name: list(map(store, INSTANTS)) for name, store in STORED.items()}
    columns["dated"] = [date(2026, 3, 29), date(2026, 3, 30)] * (len(INSTANTS) // 2)
    database.load("p", columns, {"instant": "TIMESTAMP(6) NULL"} if database.engine == "mariadb" else None)
    start, end = SPRING - 10 * HOUR, SPRING + 9 * HOUR
    expected = Counter(time // HOUR for time in INSTANTS if start <= time < end)
    if database.engine == "firebird":
        del columns["instant"]  # Version 3 has no time with a zone.
    for name in columns:
        with opened(database, {"time": name}, connection={"timezone": "Europe/Paris"}) as source:
            found = per_step(source, Rows("predictions", start, end, end))
            if name == "dated":
                assert found == {SPRING // HOUR - 2: len(INSTANTS) // 2}
            else:
                assert found == expected, name
                assert source.newest("predictions", end) == end - 0.25, name


def test_minutes_of_iso_text_are_found_in_any_offset(sqlite_database):
    sqlite_database.load("p", {"at": [*map(any_iso, INSTANTS), "2026-03-29"]})
    sqlite_database.execute("CREATE INDEX by_time ON p (at)")
    every = [*INSTANTS, SPRING - 2 * HOUR]
    with opened(sqlite_database, connection={"timezone": "Europe/Paris"}) as source:
        for moment in map(int, INSTANTS[::2]):
            for start, end in ((moment - 70, moment + 1), (moment, moment + 60)):
                found = total(source, Rows("predictions", start, end, end))
                assert found == sum(start <= time < end for time in every)


def test_minutes_of_iso_text_do_not_read_days(sqlite_database, monkeypatch):
    sqlite_database.load("p", {"at": [at(START + 10 * n) for n in range(20_000)]})
    sqlite_database.execute("CREATE INDEX by_time ON p (at)")
    statements, run = [], Engine.run
    monkeypatch.setattr(
        Engine, "run", lambda self, sql, *more: statements.append(sql) or run(self, sql, *more)
    )
    with opened(sqlite_database) as source:
        assert total(source, Rows("predictions", START + DAY, START + DAY + 60, START + DAY + 60)) == 6
    thousands = []
    with closing(sqlite_database.connect()) as connection:
        connection.set_progress_handler(lambda: thousands.append(1), 1000)
        connection.execute(statements[-1]).fetchall()
    assert len(thousands) < 60  # The days around it take several hundred thousand instructions.


@pytest.mark.parametrize("standard", [False, True], ids=["its own SQL", "standard SQL"])
@pytest.mark.parametrize("zone", [None, UTC])
def test_the_zone_of_the_server_does_not_matter(postgres_database, monkeypatch, standard, zone):
    if standard:
        monkeypatch.delitem(connect.ENGINES, "postgresql")
    postgres_database.execute(f"ALTER DATABASE {postgres_database.name} SET timezone = 'America/St_Johns'")
    postgres_database.load("p", {"at": [at(START + n).replace(tzinfo=zone) for n in (0.5, 1)]})
    with opened(postgres_database) as source:
        assert source.newest("predictions", START + 1) == START + 0.5


def test_bad_times_among_good_ones_stop_nothing(database):
    database.load("p", {"at": ["2026-03-02T10:00Z", "2026-03-02", "2026-03-02 oops", "2026-13-45", "", None]})
    with opened(database) as source:
        assert total(source) == 2


@pytest.mark.parametrize("database", ["sqlite", "postgres"], indirect=True)
@pytest.mark.parametrize("value", ["02/03/2026 10:00", 20260302, True])
def test_a_column_of_no_times_is_an_error(database, value):
    database.load("p", {"at": [value]})
    with pytest.raises(InputError, match="column at in table p holds no times"), opened(database):
        pass


@pytest.mark.parametrize("database", ["sqlite", "postgres", "files"], indirect=True)
def test_an_empty_table_that_fills(database):
    database.load("p", {"at": []}, {"at": "BIGINT"})
    with opened(database) as source:
        assert (total(source), source.newest("predictions", START)) == (0, None)
        database.load("p", {"at": [START * 1000]})
        assert source.inspect([]).signature != source.schema.signature
        assert total(source) == 1


@pytest.mark.parametrize("database", ["sqlite", "postgres", "files"], indirect=True)
def test_months_of_steps_take_few_statements(database, monkeypatch):
    times = [START + n * 3 * HOUR for n in range(2333)]
    database.load("p", {"at": list(map(local, times))})
    statements, run = [], Engine.run
    monkeypatch.setattr(
        Engine, "run", lambda self, sql, *more: statements.append(sql) or run(self, sql, *more)
    )
    with opened(database, connection={"timezone": "Europe/Paris"}) as source:
        found = per_step(source, Rows("predictions", START, START + 7000 * HOUR, START + 7000 * HOUR))
    assert found == {time // HOUR: 1 for time in times}
    assert len(statements) < 12


def test_a_live_refresh_scans_no_table(sqlite_database, monkeypatch):
    for table in "pl":
        sqlite_database.load(table, {"id": [1], "at": [at(START)], "x": [1]})
    labels = {"table": "l", "time": "at", "compare": {"x": "x"}}
    with opened(sqlite_database, {"id": "id"}, labels=labels) as source:
        for statement in source.missing_indexes():
            sqlite_database.execute(statement)
        statements, run = [], Engine.run
        monkeypatch.setattr(
            Engine, "run", lambda self, sql, *more: statements.append(sql) or run(self, sql, *more)
        )
        assert total(source, Rows("reviews", START, START + 60, START + 60)) == 1
        assert source.newest("predictions", START + 60) == START
    connection = sqlite_database.connect()
    with closing(connection):
        connection.create_function("drift_spell", 1, str)
        plans = [[row[-1] for row in connection.execute(f"EXPLAIN QUERY PLAN {sql}")] for sql in statements]
    assert any(step.startswith("SEARCH p") and "(id=?)" in step for plan in plans for step in plan)
    assert not [step for plan in plans for step in plan if step.split()[:2] in (["SCAN", "p"], ["SCAN", "l"])]


UNITS = [1, 10**3, 10**6, 10**9]
MIXED_TIMES = [START + 600 * n for n in range(120)]


def in_turns(usual, *others):
    """The first rows are all written the usual way. Later, each way takes its turn."""
    ways = [usual, *others]
    return [(ways[n % len(ways)] if n >= 40 else usual)(time) for n, time in enumerate(MIXED_TIMES)]


def epoch(ticks, kind=int):
    return lambda seconds: kind(seconds * ticks)


def iso(seconds):
    return at(seconds).isoformat()


def assert_all_are_read(source):
    rows = Rows("predictions", START + HOUR, START + 19 * HOUR, START + DAY)
    assert per_step(source, rows) == {START // HOUR + hour: 6 for hour in range(1, 19)}
    assert total(source) == len(MIXED_TIMES)
    for time in MIXED_TIMES[-4:]:
        assert source.newest("predictions", time + 1) == pytest.approx(time, abs=1e-3)


@pytest.mark.parametrize(
    "database",
    [
        *("sqlite", "files", "long_files", "postgres", "mariadb", "firebird", "clickhouse"),
        pytest.param("trino", marks=pytest.mark.exhaustive),
    ],
    indirect=True,
)
def test_times_in_several_forms_are_all_read(database):
    columns = {
        "seconds": in_turns(*map(epoch, UNITS)),
        "millis": in_turns(epoch(1000), epoch(1)),
        "digits": in_turns(epoch(1000, str), epoch(1, str), epoch(10**6, str)),
        "iso": in_turns(iso, epoch(1, str), epoch(1000, str)),
        "digits_first": in_turns(epoch(1, str), iso),
    }
    database.load("p", columns)
    for name in columns:
        with opened(database, {"time": name}) as source:
            assert_all_are_read(source)


@pytest.mark.parametrize("declared", ["TIMESTAMP", "TEXT", "BLOB"])
@pytest.mark.parametrize("ways", [(iso, epoch(1), epoch(1000)), (epoch(1000), iso, epoch(1, str))])
def test_a_sqlite_column_may_hold_times_as_both_numbers_and_text(sqlite_database, declared, ways):
    sqlite_database.load("p", {"at": in_turns(*ways)}, {"at": declared})
    with opened(sqlite_database) as source:
        assert_all_are_read(source)


def test_a_new_unit_of_time_is_noticed_by_a_running_source(database):
    database.load("p", {"at": MIXED_TIMES[:60]})
    with opened(database) as source:
        database.load("p", {"at": [time * 1000 for time in MIXED_TIMES[60:]]})
        assert source.inspect(()).signature != source.schema.signature
        assert_all_are_read(source)
