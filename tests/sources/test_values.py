"""Awkward types, values and names are read alike on every engine."""

import json
import math
from datetime import date
from decimal import Decimal

import numpy as np
import pytest

from drift_exporter.sources.dimensions import Categories, Condition, Cross, Everything, Field, Numbers
from drift_exporter.sources.requests import GroupBy
from drift_exporter.stats.counts import Edge
from tests.sources.harness import EVER, START, at, cells, opened

# A driver that the project does not know cannot tell it that a float has four bytes.
SINGLE = {"postgres": "float4", "files": "FLOAT", "mariadb": "FLOAT", "trino": "real", "sqlite": "REAL"}
SINGLE |= {"firebird": "DOUBLE PRECISION", "clickhouse": "Float64"}
JSON_TYPE = {"postgres": "jsonb", "files": "JSON", "mariadb": "JSON", "trino": "varchar", "sqlite": "TEXT"}


def load(database, columns, types=None):
    rows = max(map(len, columns.values()))
    padded = {name: [*values, *[None] * (rows - len(values))] for name, values in columns.items()}
    database.load("p", {"at": [at(START + n) for n in range(rows)]} | padded, types)


def counts(source, dimensions):
    """Rows and totals in the cells of each dimension."""
    tally, sizes = source.count(EVER, dimensions), np.cumsum([dimension.size for dimension in dimensions])
    rows, totals = (np.split(np.bincount(tally.cell, tally.sums[n], sizes[-1]), sizes[:-1]) for n in (0, 3))
    return [part.tolist() for part in rows], [part.sum() for part in totals]


def test_one_spelling_for_each_value(database):
    awkward = ["it's", "a\\b'", "line\nbreak", "100%s", ":name", "日本語😀", "a", "a ", "A", ""]
    awkward += ["n\0l"] * (database.engine != "postgres")
    spellings = {
        "select": ([True, False], ["1", "0"]),
        "we%ird :name": (["true", "false", "True", "2.0"], ["1", "0", "True", "2.0"]),
        'quo"te`': (
            [2.0, 0.1 + 0.2, -0.5, 1e15, 1234567.25, math.nan],
            ["2", "0.30000000000000004", "-0.5", "1000000000000000", "1234567.25"],
        ),
        "amount": ([Decimal("1.50"), Decimal("20.00"), Decimal("0.25")], ["1.5", "20", "0.25"]),
        "single": ([0.7, 3.0], ["0.7", "3"]),
        "big": ([2**62 + 1], [str(2**62 + 1)]),
        "day": ([date(2026, 3, 2)], ["2026-03-02"]),
        "größe": (awkward, awkward),
    }  # fmt: skip
    load(
        database,
        {name: stored for name, (stored, _) in spellings.items()},
        {"single": SINGLE[database.engine]},
    )
    with opened(database, uses=[(Field(name), "text") for name in spellings]) as source:
        assert not source.schema.unusable
        rows, _ = counts(
            source, [Categories(Field(name), tuple(texts), ()) for name, (_, texts) in spellings.items()]
        )
        for found, (name, (_, texts)) in zip(rows, spellings.items(), strict=True):
            assert found == [1] * len(texts) + [0, 0, len(awkward) - len(texts)], name
        assert sorted(
            source.count(EVER, [Everything()], group_by=GroupBy(Field("größe"), 50)).name
        ) == sorted(awkward)


def test_numbers_of_every_kind(database):
    words = [
        "1.5",
        " 2 ",
        "-3e2",
        ".5",
        "true",
        "N/A",
        "1,5",
        "12abc",
        "1e999",
        "0x10",
        "",
        "NaN",
        "-Infinity",
        None,
    ]
    columns = {
        "words": words,
        "huge": [1.7e308, 1.7e308, -1.7e308, 5e-324, 0.0, math.inf, math.nan],
        "single": [0.7, 0.1, 0.69999],
        "flag": [True, False],
        "day": [date(1970, 1, 3)],
        "amount": [Decimal("0.70000")],
        "answer": ["yes", "N", "0", "2", "maybe"],
    }
    load(database, columns, {"single": SINGLE[database.engine]})
    edges = {
        "words": (Edge(1),),
        "huge": (Edge(0), Edge(0, above=True)),
        "single": (Edge(0.1), Edge(0.1, above=True), Edge(0.7), Edge(0.7, above=True)),
        "flag": (Edge(1),),
        "day": (Edge(2), Edge(2, above=True)),
        "amount": (Edge(0.7), Edge(0.7, above=True)),
    }
    conditions = [Field("answer"), Field("amount"), Field("share", "flag -- why not")]
    uses = [(Field(name), "number") for name in edges] + [(field, "condition") for field in conditions]
    with opened(database, uses=uses) as source:
        numbers = [Numbers(Field(name), some, summed=True) for name, some in edges.items()]
        rows, totals = counts(source, numbers + [Condition(field) for field in conditions])
        assert rows == [
            [2, 3, 4, 5], [1, 1, 3, 9, 0], [0, 1, 1, 1, 0, 11, 0], [1, 1, 12, 0], [0, 1, 0, 13, 0],
            [0, 1, 0, 13, 0], [2, 2, 10], [0, 1, 13], [1, 1, 12],
        ]  # fmt: skip
        assert totals[0] == -295
        assert np.isfinite(totals).all()
        assert sorted(source.sample_numbers(EVER, [Field("single")], 100)[0]) == [0.1, 0.69999, 0.7]


def test_edges_compare_exactly(database):
    chance = np.random.default_rng(0)
    columns = {
        "even": chance.normal(size=300),
        "skewed": chance.lognormal(sigma=2, size=300),
        "wild": chance.random(300) * 10.0 ** chance.integers(-30, 30, 300),
    }
    edges = {name: np.sort(values)[5:295] for name, values in columns.items()}
    columns = {
        name: np.concatenate([x, np.nextafter(x, -np.inf), np.nextafter(x, np.inf)])
        for name, x in columns.items()
    }
    load(database, {name: values.tolist() for name, values in columns.items()})
    with opened(database, uses=[(Field(name), "number") for name in columns]) as source:
        rows, _ = counts(
            source, [Numbers(Field(name), tuple(map(Edge, some))) for name, some in edges.items()]
        )
    for found, name in zip(rows, columns, strict=True):
        assert (
            found == np.bincount(np.searchsorted(edges[name], columns[name], "right"), minlength=293).tolist()
        )


@pytest.mark.parametrize("database", JSON_TYPE, indirect=True)
def test_json_paths(database):
    values = [2.0, "a", None, True, "N/A", 1.5, "7"]
    load(
        database,
        {"doc": [json.dumps({"x": x}) for x in values] + ["{}"]},
        {"doc": JSON_TYPE[database.engine]},
    )
    path = {"postgres": "doc->'x'", "sqlite": "doc->'x'"}.get(database.engine, "json_extract(doc, '$.x')")
    field = Field("x", path)
    with opened(database, uses=[(field, "text"), (field, "number")]) as source:
        rows, _ = counts(
            source, [Categories(field, ("2", "a", "1", "N/A", "1.5", "7")), Numbers(field, (Edge(2),))]
        )
    assert rows == [[1, 1, 1, 1, 1, 1, 0, 0, 2], [2, 2, 2, 2]]


def test_types_of_postgres(postgres_database):
    uuid = "0b0e8a3c-1111-4222-8333-444455556666"
    postgres_database.execute(
        "CREATE TYPE mood AS ENUM ('ok', 'true'); CREATE DOMAIN cents AS int; "
        "CREATE TABLE p (at timestamptz, m mood, u uuid, c char(4), n numeric, d cents, f float8); "
        f"INSERT INTO p VALUES ('2026-03-02', 'ok', '{uuid}', 'ab', 'NaN', 5, 'NaN'), "
        "('2026-03-02', 'true', NULL, NULL, 1e400, NULL, 1e300)"
    )
    texts = {"m": ("ok", "1"), "u": (uuid,), "c": ("ab",), "d": ("5",), "f": ("1e+300",)}
    with opened(
        postgres_database, uses=[*((Field(n), "text") for n in texts), (Field("n"), "number")]
    ) as source:
        rows, _ = counts(
            source, [*(Categories(Field(n), v) for n, v in texts.items()), Numbers(Field("n"), ())]
        )
    assert rows == [[1, 1, 0, 0, 0], *[[1, 0, 0, 1]] * 4, [0, 2, 0]]


def test_a_sqlite_column_of_mixed_types(sqlite_database):
    sqlite_database.execute("CREATE TABLE p (at, x COLLATE NOCASE)")
    values = ["'a'", "'A'", "123", "'123'", "123.0", "x'ff'"]
    sqlite_database.execute(f"INSERT INTO p VALUES {', '.join(f'({START}, {x})' for x in values)}")
    with opened(sqlite_database, uses=[(Field("x"), "text")]) as source:
        assert cells(source, Categories(Field("x"), ("a", "123"))) == [1, 3, 2, 0, 0]
        assert cells(source, Numbers(Field("x"), ())) == [3, 0, 3]


@pytest.mark.parametrize("database", ["sqlite", "files", "postgres", "mariadb"], indirect=True)
def test_a_thousand_dimensions(database):
    fields = [Field(f"x{n}", f"x + {n}") for n in range(1000)]
    load(database, {"x": [0.5, 1.5, 1.5]})
    with opened(database, uses=[(field, "number") for field in fields]) as source:
        dimensions = [
            Cross(Numbers(field, (Edge(n + 1),), summed=True), Everything()) for n, field in enumerate(fields)
        ]
        rows, totals = counts(source, dimensions)
    assert rows == [[1, 2, 0, 0]] * 1000
    assert totals == [3.5 + 3 * n for n in range(1000)]


def test_the_most_frequent_values_of_several_fields(database):
    load(database, {"word": ["b", "b", "a", "a ", "A", None, None, None], "flag": [True, True, False]})
    fields = [Field("word"), Field("flag")]
    with opened(database, uses=[(field, "text") for field in fields]) as source:
        assert source.count_values(EVER, fields, 3) == [{"b": 2, "A": 1, "a": 1}, {"1": 2, "0": 1}]


def test_white_space_around_a_number_is_ignored(database):
    load(database, {"x": ["5\r", "\t5", " 5\n", "5 5"]})
    with opened(database, uses=[(Field("x"), "number")]) as source:
        assert counts(source, [Numbers(Field("x"), (), summed=True)]) == ([[3, 0, 1]], [15])


@pytest.mark.parametrize("database", ["sqlite", "postgres"], indirect=True)
def test_untidy_values_cross_over_to_labels_in_a_file(database, files_database):
    untidy = [2.0, "N/A", b"\xff"] if database.engine == "sqlite" else [2.0, math.nan, math.inf]
    columns = {"id": [1, 2, 3], "x": untidy}
    load(database, columns, {"x": "BLOB" if database.engine == "sqlite" else "float4"})
    files_database.load("l", {"id": [9], "at": [at(START)], "x": [1]})
    labels, x = files_database.place("l") | {"time": "at", "compare": {"x": "x"}}, Field("x")
    with opened(database, {"id": "id"}, uses=[(x, "number")], labels=labels) as source:
        assert source.sample_unreviewed(EVER, Categories(x, ("2",)), [0], 5) == [("1",)]
        assert sorted(source.sample_unreviewed(EVER, Numbers(x, ()), [1, 2], 5)) == [("2",), ("3",)]
