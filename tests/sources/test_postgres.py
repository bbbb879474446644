"""PostgreSQL is read as it is run: with standbys, partitions and stricter settings."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from drift_exporter.config.data import Relation
from drift_exporter.sources.dimensions import Field, Numbers
from drift_exporter.sources.requests import Rows, Steps
from tests.sources.harness import DAY, EVER, HOUR, START, at, opened
from tests.stack.servers import standby_server, wait_for

PARTITIONED = """
CREATE TABLE p (at timestamptz, x int) PARTITION BY RANGE (at);
CREATE TABLE "Old" PARTITION OF p FOR VALUES FROM (MINVALUE) TO ('2026-01-01');
CREATE TABLE rest PARTITION OF p DEFAULT PARTITION BY HASH (x);
CREATE TABLE even PARTITION OF rest FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE odd PARTITION OF rest FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE INDEX ON odd (at)"""
FOREIGN = """
CREATE FOREIGN DATA WRAPPER nothing; CREATE SERVER nowhere FOREIGN DATA WRAPPER nothing;
CREATE FOREIGN TABLE far (at timestamptz) SERVER nowhere"""


@pytest.mark.parametrize(
    ("made", "statements"),
    [
        (PARTITIONED, 3),
        ("CREATE MATERIALIZED VIEW p AS SELECT now() AS at", 1),
        ("CREATE TABLE p (at timestamptz, x int); CREATE INDEX ON p (at) WHERE x = 1", 1),
        ("CREATE TABLE p (at timestamptz); CREATE INDEX ON p (at) WHERE at IS NOT NULL", 0),
        ("CREATE TABLE p (at timestamptz); CREATE TABLE child () INHERITS (p)", 2),
        ("CREATE VIEW p AS SELECT now() AS at", 0),
    ],
    ids=["partitioned", "materialized", "partial index", "index of all times", "inherited", "view"],
)
def test_index_advice_runs_and_is_enough(postgres_database, made, statements):
    postgres_database.execute(f"{made}; {FOREIGN}")
    with opened(postgres_database) as source:
        advice = source.missing_indexes()
        assert len(advice) == statements
        for statement in advice:
            before = postgres_database.execute("SELECT count(*) FROM pg_class WHERE relkind = 'i'")
            postgres_database.execute(statement)
            built = postgres_database.execute("SELECT count(*) FROM pg_class WHERE relkind = 'i'") != before
            assert built == ("CONCURRENTLY" in statement)
        assert source.missing_indexes() == []
        assert {"p", "far"} <= set(source.connections.catalog(Relation(table="p")).tables())
        assert source.connections._engine(for_files=False).leading_index_columns("far") is None


def test_reading_takes_no_part_in_the_writers_serializable_transactions(postgres_database):
    database, level = postgres_database, Field("level", "current_setting('transaction_isolation')")
    database.load("p", {"at": [at(START)]})
    database.execute(f"ALTER DATABASE {database.name} SET default_transaction_isolation = serializable")
    with opened(database, uses=[(level, "text")]) as source:
        assert source.count_values(EVER, [level], 1) == [{"read committed": 1}]


def test_a_standby_that_cancels_long_statements(postgres_database):
    """A day is cancelled twice, and then read by the hour."""
    primary = postgres_database
    primary.load("p", {"at": [at(START + n * HOUR) for n in range(24)]})
    primary.execute("CREATE TABLE churn AS SELECT 1 AS x")
    # A statement's second row waits until the statement is cancelled.
    primary.execute(
        "CREATE FUNCTION slow(timestamptz) RETURNS int LANGUAGE plpgsql AS $$ BEGIN "
        "IF current_setting('tests.row', true) NOT IN ('', $1::text) THEN PERFORM pg_sleep(30); END IF; "
        "PERFORM set_config('tests.row', $1::text, true); RETURN 1; END $$"
    )
    slow, day = Field("slow", "slow(at)"), Rows("predictions", START, START + DAY, START + DAY)
    with standby_server(primary.server, max_standby_streaming_delay=0) as standby:
        replica = {"url": standby.url(primary.name)}

        def sleeping():
            with standby.connect() as connection:
                asked = "SELECT query_start FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
                return set(connection.execute(asked))

        with (
            opened(primary, uses=[(slow, "number")], connection=replica) as source,
            ThreadPoolExecutor() as pool,
        ):
            counting, cancelled = pool.submit(source.count, day, [Numbers(slow, ())], Steps(HOUR)), set()
            for _ in range(2):
                cancelled |= wait_for(lambda seen=cancelled: sleeping() - seen)
                primary.execute("UPDATE churn SET x = x + 1")
                primary.execute("VACUUM (TRUNCATE false) churn")
                primary.execute("SELECT pg_switch_wal()")
            assert counting.result().sums[0].tolist() == [1] * 24
        assert standby.log.count("due to conflict with recovery") >= 2
