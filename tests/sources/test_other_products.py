"""Known habits of other products are met. Most are imitated here, on a server that the tests can run."""

import re
from decimal import Decimal

import pymysql
import pytest

from drift_exporter.errors import InputError
from drift_exporter.sources import connect
from drift_exporter.sources.dimensions import Categories, Condition, Field, Numbers
from drift_exporter.sources.engines.portable import Portable
from drift_exporter.sources.engines.postgres import Postgres
from drift_exporter.sources.requests import Rows
from drift_exporter.sources.urls import parse_url
from tests.sources import test_conformance as conformance
from tests.sources.harness import DAY, EVER, START, at, cells, opened, total

REVIEWS = Rows("reviews", START, START + DAY, START + DAY)
LABELS = {"table": "l", "time": "at", "compare": {"x": "x"}}
EMPTY_IS_NULL = """
CREATE FUNCTION o_trim(text) RETURNS text RETURN NULLIF(TRIM($1), '');
CREATE FUNCTION o_replace(text, text, text) RETURNS text RETURN NULLIF(REPLACE($1, $2, COALESCE($3, '')), '');
CREATE FUNCTION o_substr(text, int, int) RETURNS text RETURN NULLIF(SUBSTR($1, $2, $3), '')"""


@pytest.fixture
def imitate(postgres_database, monkeypatch):
    """Give a function that has PostgreSQL read as any other database, after replacing patterns in its SQL."""
    monkeypatch.delitem(connect.ENGINES, "postgresql")
    cursor = Portable.cursor

    def imitated(replacements):
        def rewritten(self, connection, sql):
            for pattern, replacement in replacements.items():
                sql = re.sub(pattern, replacement, sql)
            return cursor(self, connection, sql)

        monkeypatch.setattr(Portable, "cursor", rewritten)
        return postgres_database

    return imitated


def test_without_trim_trailing_as_on_bigquery(imitate):
    database = imitate({"TRAILING": "no_such_word"})
    database.load("p", {"at": [at(START)] * 3, "x": [Decimal("0.050"), Decimal("10.50"), Decimal("20.0")]})
    with opened(database, uses=[(Field("x"), "text")]) as source:
        assert cells(source, Categories(Field("x"), ("0.05", "10.5", "20"))) == [1, 1, 1, 0, 0, 0]


def test_a_condition_is_no_value_as_on_sql_server(imitate):
    database = imitate({r"(?<!WHEN )(?<!NOT )\(x > 1\n\)": "no_such_column"})
    database.load("p", {"at": [at(START)] * 4, "x": [1, 2, 3, None]})
    large, broken = Field("large", "x > 1"), Field("broken", "y > 1")
    uses = [(large, "condition"), (broken, "condition")]
    with opened(database, uses=uses) as source:
        assert cells(source, Condition(large)) == [1, 2, 1]
        assert source.schema.unusable == {broken: source.schema.unusable[broken]}
        assert "CASE" not in source.schema.unusable[broken]
        assert source.inspect(uses).signature == source.schema.signature


def test_no_substring_and_no_empty_text_as_on_oracle(imitate):
    database = imitate(
        {
            "(?i)SUBSTRING": "no_such_function",
            "''": "NULL",
            r"\b(TRIM|REPLACE|SUBSTR)\((?!TRAILING)": r"o_\1(",
        }
    )
    database.execute(EMPTY_IS_NULL)
    times = ["2026-03-02T10:00:00.25"] * 4
    database.load("p", {"id": range(4), "at": times, "x": ["1", "2", "3", "4"]})
    database.load("l", {"id": range(4), "at": times, "x": ["1", "-2.5", " ", "many"]})
    with opened(database, {"id": "id"}, labels=LABELS) as source:
        assert source.newest("labels", START + DAY) == START + 10 * 3600 + 0.25
        assert total(source, REVIEWS) == 3
    with opened(
        database, {"id": "id"}, labels=LABELS | {"compare": {"x": {"label": "x", "within": 1}}}
    ) as source:
        assert total(source, REVIEWS) == 2
        assert source.words_in_labels(START, START + DAY) == {"many": 1}


def test_trino_as_any_other_database_as_athena_is(trino_database, monkeypatch):
    """Athena's dialect calls text STRING in a table, which its engine does not take in a cast."""
    monkeypatch.delitem(connect.ENGINES, "trino")
    monkeypatch.setattr("trino.sqlalchemy.compiler.TrinoTypeCompiler.visit_string", lambda *_, **__: "STRING")
    conformance.test_reviews(trino_database, inline=False, absent=False)


def test_no_read_only_session_as_on_tidb(mariadb_database, monkeypatch):
    mariadb_database.load("p", {"at": [at(START)]})
    execute = pymysql.cursors.SSCursor.execute

    def refusing(cursor, sql, *more):
        if "READ ONLY" in sql:
            raise pymysql.NotSupportedError(
                1235, "function READ ONLY has only noop implementation in tidb now"
            )
        return execute(cursor, sql, *more)

    monkeypatch.setattr(pymysql.cursors.SSCursor, "execute", refusing)
    with opened(mariadb_database) as source:
        assert total(source) == 1


def test_no_row_versions_as_on_yugabytedb(postgres_database, monkeypatch):
    run = Postgres.run
    monkeypatch.setattr(
        Postgres, "run", lambda self, sql, *more: run(self, sql.replace("(ctid)", "(no_such_column)"), *more)
    )
    postgres_database.load("p", {"at": [at(START)], "x": [1]})
    with opened(postgres_database, uses=[(Field("x"), "number")]) as source:
        before = source.fingerprints(EVER)
        postgres_database.execute("UPDATE p SET x = 2")
        assert source.fingerprints(EVER) != before


def test_cockroachdb_is_told_its_scheme_and_gets_the_included_driver(postgres_database):
    version = "CockroachDB CCL v25.2.0 (x86_64-pc-linux-gnu)"
    postgres_database.execute(
        f"CREATE OR REPLACE FUNCTION pg_catalog.version() RETURNS text RETURN '{version}'"
    )
    with pytest.raises(InputError, match="such as cockroachdb://"), opened(postgres_database):
        pass
    assert parse_url("cockroachdb://me@db/app").drivername == "cockroachdb+psycopg"
    assert parse_url("cockroachdb+psycopg2://me@db/app").drivername == "cockroachdb+psycopg2"


def test_columns_may_have_the_names_that_statements_use_on_clickhouse(clickhouse_database):
    clickhouse_database.load("p", {"t": [at(START)] * 2, "c0": [1.0, 1.0], "c1": ["a", "b"]})
    with opened(
        clickhouse_database, {"time": "t"}, uses=[(Field("c0"), "number"), (Field("c1"), "text")]
    ) as source:
        tally = source.count(
            Rows("predictions", START, START + 60, START + 60),
            [Categories(Field("c1"), ("a",)), Numbers(Field("c0"), ())],
        )
    assert sorted(zip(tally.cell.tolist(), tally.sums[0].tolist(), strict=True)) == [(0, 1), (1, 1), (4, 2)]


def test_uuids_and_percent_signs_in_ids_on_clickhouse(clickhouse_database):
    uuid = "0b0e8a3c-1111-4222-8333-444455556666"
    row = {"id": [uuid], "code": ["5%%"], "at": [at(START)], "x": [1]}
    clickhouse_database.load("p", row, {"id": "UUID"})
    clickhouse_database.load("l", row)
    clickhouse_database.load("l", row | {"id": ["no uuid"]})
    with opened(clickhouse_database, {"id": ["id", "code"]}, labels=LABELS) as source:
        assert total(source, REVIEWS) == 1
