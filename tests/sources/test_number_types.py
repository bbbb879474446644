"""A value that is plainly a number is read as that number, whatever its type."""

import json
from contextlib import closing

import pytest

from drift_exporter.config.data import Database
from drift_exporter.sources.dimensions import Categories, Field, Numbers
from drift_exporter.sources.engines.portable import Portable
from drift_exporter.sources.sqltext import with_json_null_missing
from tests.sources.harness import EVER, START, at, cells, opened

DAY = 86400
# A type, a value as SQL, and the number that it is.
CASES = {
    "postgres": [
        ("money", "-1234.5", -1234.5),
        ("price", "12", 12),
        ("interval", "'1 day 1.5 seconds'", DAY + 1.5),
        ("interval", "'-1 year -2 months'", -425.25 * DAY),
        ("wait", "'90 minutes'", 5400),
        ("time", "'01:02:03.5'", 3723.5),
        ("timetz", "'01:02:03+02'", 3723),
        ("oid", "4000000000", 4e9),
        ("bit(8)", "B'00000101'", 5),
        ("real", "1234567.9", 1234567.9),
    ],
    "mariadb": [
        ("TIME(3)", "'-100:00:01.5'", -360001.5),
        ("TIME(6)", "'-00:00:00.000025'", -0.000025),
        ("TIME", "'01:02:03'", 3723),
        ("YEAR", "2024", 2024),
        ("INT UNSIGNED", "4000000000", 4e9),
        ("BIT(8)", "b'101'", 5),
        ("FLOAT", "1234567.9", 1234567.9),
        ("FLOAT", "-0.12345678", -0.12345678),
        ("FLOAT", "0", 0),
    ],
    "trino": [
        ("interval day to second", "INTERVAL '1 00:00:01.5' DAY TO SECOND", DAY + 1.5),
        ("interval year to month", "INTERVAL '-14' MONTH", -425.25 * DAY),
        ("time(6)", "TIME '01:02:03.5'", 3723.5),
        ("time with time zone", "TIME '01:02:03+02:00'", 3723),
        ("real", "1234567.9", 1234567.9),
    ],
    "firebird": [
        ("TIME", "'01:02:03.5'", 3723.5),
        ("FLOAT", "0.7", 0.7),
        ("FLOAT", "-1234567.9", -1234567.9),
        ("FLOAT", "0", 0),
    ],
}


@pytest.mark.parametrize("database", CASES, indirect=True)
def test_amounts_durations_and_times_of_day(database):
    types, values, numbers = zip(*CASES[database.engine], strict=True)
    fields = [Field(f"x{n}") for n in range(len(types))]
    if database.engine == "postgres":
        database.execute("CREATE DOMAIN price AS money; CREATE DOMAIN wait AS interval")
    declared = ", ".join(f"{field.name} {name}" for field, name in zip(fields, types, strict=True))
    database.execute(f"CREATE TABLE p (seen BIGINT, {declared})")
    database.execute(f"INSERT INTO p VALUES ({START}, {', '.join(values)})")
    database.execute(f"INSERT INTO p (seen) VALUES ({START})")
    uses = [(field, use) for field in fields for use in ("number", "text")]
    with opened(database, {"time": "seen"}, uses=uses) as source:
        assert [list(found) for found in source.sample_numbers(EVER, fields, 9)] == [[n] for n in numbers]
        spelled = source.count_values(EVER, fields, 9)
        assert [list(map(float, found)) for found in spelled] == [[n] for n in numbers]
        assert [cells(source, Numbers(field, ())) for field in fields] == [[1, 1, 0]] * len(fields)


def test_a_duration_on_another_dialect(postgres_database):
    postgres_database.execute("CREATE TABLE p AS SELECT interval '1 day 1.5 s' AS a, interval '1 mon' AS b")
    url = postgres_database.url.replace("postgresql", "postgresql+psycopg")
    with closing(Portable(Database(), url)) as engine:
        short, months = engine.describe("p", ["a", "b"])
        assert engine.fetch(f"SELECT {engine.number(short)} FROM p") == [(DAY + 1.5,)]
    # Standard SQL would read it as no time at all.
    assert months.kind == "other"


UNQUOTED = {
    "postgres": ["doc->>'x'", "doc #>> '{x}'"],
    "mariadb": [
        "doc->>'$.x'",
        "LOWER(`doc` ->> '$.\"x\"')",
        "JSON_UNQUOTE(JSON_EXTRACT(doc, '$.x'))",
        "json_unquote( json_extract(doc, concat('$.', 'x')) )",
        "JSON_VALUE(doc, '$.x')",
    ],
    "trino": ["json_extract_scalar(doc, '$.x')", "json_value(doc, 'lax $.x')"],
}


@pytest.mark.parametrize("database", UNQUOTED, indirect=True)
def test_json_null_is_missing_and_the_word_null_is_a_value(database):
    documents = [*(json.dumps({"x": x}) for x in (None, None, "null", "a")), "{}"]
    stored = {"doc": "varchar" if database.engine == "trino" else "json"}
    database.load("p", {"at": [at(START)] * 5, "doc": documents}, stored)
    fields = [Field(f"x{n}", sql) for n, sql in enumerate(UNQUOTED[database.engine])]
    query = f"SELECT at, doc, {fields[0].sql} AS selected FROM p"
    fields.append(Field("selected"))
    with opened(database, {"query": query}, uses=[(field, "text") for field in fields]) as source:
        for field in fields:
            assert cells(source, Categories(field, ("null", "a"))) == [1, 1, 0, 0, 3], field


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT at FROM p WHERE (doc->>'$.x' = 'a')",
        "SELECT doc->>'$.x' AS x, MAX(at) FROM p GROUP BY doc->>'$.x'",
        "doc->>'$.x' = 'null'",
        "CONCAT(x, \"doc->>'$.x'\") -- doc->>'$.x'",
    ],
)
def test_other_sql_is_left_as_it_was_written(sql):
    assert with_json_null_missing(sql) == sql
