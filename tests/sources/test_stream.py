"""Rows stream in bounded batches, whatever they hold and however they are spread over time."""

import errno
from collections import Counter
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest

from drift_exporter.sources.count import adding, counter, held, stream
from drift_exporter.sources.dimensions import Categories, Everything, Field, Numbers
from drift_exporter.sources.engines import postgres
from drift_exporter.sources.requests import GroupBy, Rows, Steps, Tally
from drift_exporter.stats.counts import Edge
from tests.sources.harness import EVER, HOUR, START, at, cells, entries_of, opened
from tests.stack import servers

X, WORD = Field("x"), Field("word")
USES = [(X, "number"), (WORD, "text")]


@pytest.mark.parametrize(
    "words",
    [
        ["a\x1fb", "a", "b", None],
        ["\x1e", "\x1f", None],
        ["a\x1e", "", None, "é" * 4, "é" * 4 + "a"],
        ["x" * length + end for length in (7, 8, 15, 16, 39) for end in "ab"],
        ["x" * 40 + "a", "x" * 40 + "b", None],
        ["x" * 79, "x" * 80, "x" * 81, "é" * 80],
        [f"token {n % 3000}" for n in range(4000)],
    ],
)
def test_any_text_survives_packing(postgres_database, words):
    postgres_database.load("p", {"at": [at(START)] * len(words), "word": words})
    with opened(postgres_database, uses=[(WORD, "text")]) as source:
        tally = source.count(EVER, [Everything()], group_by=GroupBy(WORD, 5000))
    assert dict(zip(tally.name, tally.sums[0], strict=True)) == Counter(words)


def test_a_load_with_one_timestamp_comes_in_batches(postgres_database, monkeypatch):
    monkeypatch.setattr(postgres, "MOST_VALUES_PER_BATCH", 300)
    sizes, unpacked = [], postgres.Packing.unpacked
    monkeypatch.setattr(postgres.Packing, "unpacked", lambda *a: sizes.append(a[1][0]) or unpacked(*a))
    postgres_database.load("p", {"at": [at(START)] * 1000, "x": np.arange(1000.0), "word": ["a", "b"] * 500})
    with opened(postgres_database, uses=USES) as source:
        assert cells(source, Numbers(X, (Edge(400),))) == [400, 600, 0, 0]
    assert sum(sizes) == 1000
    assert max(sizes) <= 100


@pytest.mark.parametrize("key", [None, Steps(HOUR)])
def test_a_busy_day_in_a_quiet_year_is_shared_among_statements(postgres_database, monkeypatch, key):
    monkeypatch.setattr(stream, "_MOST_ROWS_PER_PART", 1000)
    monkeypatch.setattr(stream, "time", Mock(monotonic=int))  # As with an index, a moment is found at once.
    sizes, unpacked = [], postgres.Packing.unpacked
    monkeypatch.setattr(postgres.Packing, "unpacked", lambda *a: sizes.append(a[1][0]) or unpacked(*a))
    postgres_database.load("p", {"at": [at(START + 4 * n) for n in range(20_000)], "x": np.arange(20_000.0)})
    with opened(postgres_database, uses=[(X, "number")]) as source:
        tally = source.count(EVER, [Numbers(X, (Edge(400),))], key)
    assert np.bincount(tally.cell, tally.sums[0]).tolist() == [400, 19_600]
    assert max(sizes) <= 8000


@pytest.mark.parametrize("database", ["postgres", "sqlite"], indirect=True)
def test_many_rows_are_binned_as_numpy_bins_them(database):
    chance = np.random.default_rng(0)
    x = np.round(chance.normal(size=9000), 1)
    x[::50], x[1::50], x[2::50] = np.nan, np.inf, 1e200
    steps, edges = chance.integers(3, size=len(x)), np.array([-9, -1, 0, 0.1, 0.11, 0.12, 2])
    database.load("p", {"at": [at(START + int(step) * HOUR) for step in steps], "x": x})
    with opened(database, uses=[(X, "number")]) as source:
        found = entries_of(
            source.count(EVER, [Numbers(X, tuple(map(Edge, edges)), summed=True)], Steps(HOUR))
        )
    bins = np.where(np.isfinite(x), np.digitize(x, edges), len(edges) + 1)
    assert sum(sums[0] for sums in found.values()) == len(x)
    for (key, _, cell, _), sums in found.items():
        inside = x[(steps == key - START // HOUR) & (bins == cell)]
        assert sums == pytest.approx([*[len(inside)] * 3, inside[np.isfinite(inside)].clip(max=1e100).sum()])


def test_common_values_outlast_a_flood_of_rare_ones(sqlite_database, monkeypatch):
    monkeypatch.setattr(adding, "MOST_VALUES", 40)
    words = [f"rare {n}" if n % 3 else f"common {n % 2}" for n in range(9000)]
    sqlite_database.load("p", {"at": [START + n for n in range(len(words))], "word": words})
    with opened(sqlite_database, uses=[(WORD, "text")]) as source:
        assert source.count_values(EVER, [WORD], 2) == [{"common 0": 1500, "common 1": 1500}]


@pytest.mark.parametrize("database", ["postgres", "sqlite"], indirect=True)
def test_long_text_comes_in_small_batches_and_is_not_held(database, monkeypatch):
    words = [f"{n:04} " * 2000 for n in range(4000)]
    database.load("p", {"at": [at(START)] * len(words), "word": words})
    sizes, count = [], counter.count_batch
    monkeypatch.setattr(
        counter,
        "count_batch",
        lambda one, *more, **how: sizes.append(len(one.floats("t"))) or count(one, *more, **how),
    )
    with opened(database, uses=[(WORD, "text")]) as source:
        for _ in range(2):
            assert cells(source, Categories(WORD, (words[7],))) == [1, 3999, 0, 0]
        assert source.rows_fetched == 2 * len(words)
    assert max(sizes) <= 1000


@pytest.mark.parametrize(("encoding", "good", "bad"), [("SQL_ASCII", "c3a9", "e9"), ("WIN1252", "e9", "81")])
def test_a_bad_byte_spoils_only_its_own_value(postgres_database, encoding, good, bad):
    name = postgres_database.name
    with postgres_database.server.connect() as server:
        server.execute(f"DROP DATABASE {name}")
        server.execute(f"CREATE DATABASE {name} ENCODING '{encoding}' TEMPLATE template0")
    rows = ", ".join(f"({START}, convert_from('\\x{one}', '{encoding}'))" for one in (good, good, bad))
    postgres_database.execute(f"CREATE TABLE p AS SELECT * FROM (VALUES {rows}) v (at, word)")
    with opened(postgres_database, uses=[(WORD, "text")]) as source:
        assert source.count_values(EVER, [WORD], 5) == [{"é": 2, "\ufffd": 1}]


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_large_object_is_read_as_text(firebird_database):
    words = ["a" * 70_000, "b"]
    firebird_database.load("p", {"at": [at(START)] * 2, "word": words}, {"word": "BLOB SUB_TYPE TEXT"})
    with opened(firebird_database, uses=[(WORD, "text")]) as source:
        assert source.count_values(EVER, [WORD], 5) == [Counter(words)]


@pytest.mark.slow
def test_a_training_table_too_slow_for_one_statement(postgres_database, monkeypatch):
    monkeypatch.setattr(stream, "MOST_HELD_BYTES", 0)
    postgres_database.load("p", {"at": [at(START)], "x": [0.3]})
    fields = [Field(f"x{n}", f"(SELECT {n} FROM pg_sleep(x))") for n in range(4)]
    with opened(postgres_database, reference={"table": "p"}, connection={"timeout": "1s"}) as source:
        source.inspect([(one, "number") for one in fields], training=True)
        tally = source.count(Rows("training"), [Numbers(one, (Edge(2),)) for one in fields])
    assert sorted(tally.cell) == [0, 4, 9, 13]


def test_the_counts_of_many_batches_stay_few():
    cells, total = np.arange(2000), adding.join([])
    batch = Tally(0 * cells, 0 * cells, cells, np.ones((4, len(cells))))
    for _ in range(300):
        total = adding.add_tally(total, batch)
        assert len(total.key) < 60_000
    assert np.bincount(total.cell, total.sums[0]).tolist() == [300] * len(cells)


def test_through_pgbouncer_no_setting_is_left_for_the_next_client(postgres_database):
    postgres_database.load("p", {"at": [at(START + n) for n in range(9000)], "word": ["a", "b", None] * 3000})
    with servers.pgbouncer_server(postgres_database.server) as pooler:
        url = postgres_database.url.replace(postgres_database.server.address, pooler.address)
        with opened(postgres_database, uses=[(WORD, "text")], connection={"url": url}) as source:
            assert cells(source, Categories(WORD, ("a",))) == [3000, 3000, 0, 3000]
            with postgres.psycopg.connect(url, autocommit=True) as other:
                asked = (
                    "SELECT current_setting('statement_timeout'), current_setting('transaction_read_only')"
                )
                assert other.execute(asked).fetchone() == ("0", "off")


@pytest.mark.parametrize("fault", ["no room", "a full disk"])
def test_rows_that_do_not_all_fit_are_fetched_again(postgres_database, monkeypatch, fault):
    times = [at(START + 8 * n) for n in range(10_000)]
    postgres_database.load("p", {"at": times, "x": np.arange(10_000.0), "word": ["a" * 70] * 10_000})
    write, writes = held.Held._write, []

    def fail_once(holder, column):
        writes.append(column)
        if len(writes) == 4:
            if fault == "a full disk":
                raise OSError(errno.ENOSPC, "No space left on device")
            write(holder, np.zeros(held.MOST_HELD_BYTES // 8))
        return write(holder, column)

    monkeypatch.setattr(held.Held, "_write", fail_once)
    rows = Rows("predictions", START, START + 80_000, START + 80_000)
    with opened(postgres_database, uses=USES) as source:
        counts = [cells(source, Numbers(X, ()), rows)[0] for _ in range(2)]
        assert source.rows_fetched == 20_000
    assert counts == [10_000, 10_000]


@pytest.mark.parametrize("database", ["postgres", "sqlite"], indirect=True)
def test_rows_to_reread_are_fetched_once_however_many(database, monkeypatch):
    monkeypatch.setattr(stream, "MOST_HELD_BYTES", 0)
    monkeypatch.setattr(stream, "_MOST_ROWS_PER_PART", 700)
    monkeypatch.setattr(held, "_MOST_BYTES_IN_MEMORY", 1000)
    times = [at(START + 9 * n) for n in range(4000)]
    database.load("p", {"at": times, "x": np.arange(4000.0), "word": ["a", "b"] * 2000})
    rows = Rows("predictions", START, START + 10 * HOUR, START + 10 * HOUR)
    with opened(database, uses=USES) as source:
        source.will_reread(rows)
        assert cells(source, Numbers(X, (Edge(100),)), rows) == [100, 3900, 0, 0]
        assert source.count_values(rows, [WORD], 5) == [{"a": 2000, "b": 2000}]
        assert 300 < len(source.sample_numbers(rows, [X], 400)[0]) < 500
        some = replace(rows, start=START + HOUR, end=START + 4 * HOUR)
        tally = source.count(some, [Everything()], Steps(HOUR))
        assert np.bincount(tally.key - START // HOUR, tally.sums[0]).tolist() == [0, 400, 400, 400]
        assert source.rows_fetched == 4000


def test_rows_that_are_held_are_not_fetched_again_with_older_ones(postgres_database):
    times = [at(START + 36 * n) for n in range(1000)]
    postgres_database.load("p", {"at": times, "x": np.arange(1000.0), "word": ["a"] * 1000})
    end = START + 10 * HOUR
    with opened(postgres_database, uses=USES) as source:
        assert cells(source, Numbers(X, ()), Rows("predictions", end - 4 * HOUR, end, end))[0] == 400
        tally = source.count(Rows("predictions", START, end, end), [Numbers(X, ())], Steps(HOUR))
        assert np.bincount(tally.key - START // HOUR, tally.sums[0]).tolist() == [100] * 10
        assert source.rows_fetched == 1000
