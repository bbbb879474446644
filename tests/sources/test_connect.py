"""Manners: no writes, no leaks, no hangs, and recovery."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from types import SimpleNamespace

import duckdb
import pytest

from drift_exporter.errors import DriftError, InputError
from drift_exporter.sources.count import cells as count_cells
from drift_exporter.sources.dimensions import Everything, Field, Numbers
from drift_exporter.sources.engines.engine import TimedOutError
from drift_exporter.sources.requests import Rows, Steps
from drift_exporter.sources.urls import parse_url
from tests.sources.harness import DAY, EVER, HOUR, START, at, cells, opened, total
from tests.stack.processes import free_port

ONE_ROW = {"at": [at(START)], "x": [1], "secret": ["hunter2"]}
SERVERS = pytest.mark.parametrize("database", ["postgres", "mariadb"], indirect=True)
OUR_SESSIONS = "pg_stat_activity WHERE application_name = 'drift-exporter' AND datname = current_database()"
SLOW = {
    "postgres": "(SELECT 1 FROM pg_sleep(30 * x))",
    "mariadb": "(SELECT SUM(seq % (x + 6)) FROM seq_1_to_9000000000)",
    "sqlite": "(WITH RECURSIVE n(i) AS (SELECT x UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n)",
    "files": "(SELECT sum(hash(range) % 7) FROM range(90000000000))",
    "trino": "(SELECT sum(a * b % (c + 6)) FROM UNNEST(sequence(1, 9999)) s(a), "
    "UNNEST(sequence(1, 9999)) t(b), UNNEST(sequence(1, 9999)) u(c))",
}


def at_url(url):
    return SimpleNamespace(settings={"url": url}, place=lambda table: {"table": table})


@pytest.mark.parametrize("database", ["sqlite", "postgres", "mariadb", "trino", "firebird"], indirect=True)
def test_a_query_cannot_write(database):
    database.load("p", ONE_ROW)
    queries = [
        "DELETE FROM p RETURNING *",
        "SELECT * FROM p) a; COMMIT; DELETE FROM p; SELECT * FROM (SELECT * FROM p",
    ]
    body = {
        "postgres": "RETURNS int LANGUAGE sql AS 'DELETE FROM p RETURNING 1'",
        "mariadb": "RETURNS int BEGIN DELETE FROM p; RETURN 1; END",
    }
    if database.engine in body:
        database.execute(f"CREATE FUNCTION wipe() {body[database.engine]}")
        queries.append("SELECT * FROM p WHERE wipe() = 1")
    for query in queries:
        with pytest.raises(InputError), opened(database, {"query": query}) as source:
            total(source)
    assert database.execute("SELECT count(*) FROM p") == [(1,)]


def test_a_duckdb_file_is_only_read_and_not_held(tmp_path):
    with closing(duckdb.connect(tmp_path / "d.duckdb")) as writer:
        writer.execute(f"CREATE TABLE p AS SELECT {START} AS seen")
    database = at_url(f"duckdb:///{tmp_path}/d.duckdb")
    with opened(database, {"time": "seen"}) as source:
        assert total(source) == 1
        with closing(duckdb.connect(tmp_path / "d.duckdb")) as writer:
            writer.execute("INSERT INTO p FROM p")
        assert total(source) == 2
    stacked = f"FROM p) a; COPY p TO '{tmp_path}/copy.csv'; SELECT * FROM (FROM p"
    with (
        pytest.raises(InputError, match="single SELECT"),
        opened(database, {"time": "seen", "query": stacked}),
    ):
        pass
    assert not (tmp_path / "copy.csv").exists()


@pytest.mark.parametrize("scheme", ["sqlite", "duckdb"])
def test_a_missing_file_is_not_created(tmp_path, scheme):
    with pytest.raises(InputError, match="does not exist"), opened(at_url(f"{scheme}:///{tmp_path}/no.db")):
        pass
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("database", SLOW, indirect=True)
def test_a_slow_statement_times_out_and_closing_cancels_one(database):
    database.load("p", ONE_ROW)
    slow = Field("slow", SLOW[database.engine])
    minute, uses = Rows("predictions", START, START + 60, START + 60), [(slow, "number")]
    timeout = "3s" if database.engine == "trino" else "700ms"
    with opened(database, uses=uses, connection={"timeout": timeout}) as source:
        with pytest.raises(DriftError, match=r"database\.timeout"):
            cells(source, Numbers(slow, ()), minute)
        assert total(source) == 1
    with opened(database, uses=uses) as source:
        threading.Timer(0.3, source.connections.close).start()
        with pytest.raises(DriftError, match="closed"):
            cells(source, Numbers(slow, ()), minute)


def test_too_many_rows_for_one_statement(postgres_database):
    postgres_database.load("p", {"at": [at(START + n * HOUR) for n in range(24)], "x": [0.05] * 24})
    slow = Field("slow", "(SELECT 1 FROM pg_sleep(x))")
    with opened(postgres_database, uses=[(slow, "number")], connection={"timeout": "500ms"}) as source:
        tally = source.count(
            Rows("predictions", START, START + DAY, START + DAY), [Numbers(slow, ())], Steps(HOUR)
        )
    assert tally.sums[0].tolist() == [1] * 24


@SERVERS
def test_connections_are_few_idle_and_replaced(database):
    database.load("p", ONE_ROW)
    ours = {
        "postgres": f"SELECT pid, state = 'idle' FROM {OUR_SESSIONS}",
        "mariadb": "SELECT id, id NOT IN (SELECT trx_mysql_thread_id FROM information_schema.innodb_trx) "
        "FROM information_schema.processlist WHERE db = database() AND id <> connection_id()",
    }[database.engine]
    with opened(database) as source, ThreadPoolExecutor(6) as threads:
        assert list(threads.map(lambda _: total(source), range(12))) == [1] * 12
        sessions = database.execute(ours)
        assert [idle for _, idle in sessions] == [True, True]
        for session, _ in sessions:
            database.execute(
                f"KILL {session}"
                if database.engine == "mariadb"
                else f"SELECT pg_terminate_backend({session}, 5000)"
            )
        assert total(source) == 1


@pytest.mark.slow
def test_a_server_that_stops_answering(postgres_database):
    postgres_database.load("p", ONE_ROW)
    with opened(postgres_database, connection={"timeout": "500ms"}) as source:
        ((backend,),) = postgres_database.execute(f"SELECT pid FROM {OUR_SESSIONS}")
        os.kill(backend, signal.SIGSTOP)
        try:
            with pytest.raises(TimedOutError):
                source.newest("predictions", START + 1)
        finally:
            with suppress(ProcessLookupError):
                os.kill(backend, signal.SIGCONT)
        assert total(source) == 1


@pytest.mark.parametrize("database", ["postgres", "files", "trino", "sqlite"], indirect=True)
def test_errors_quote_no_row(database):
    database.load("p", ONE_ROW)
    field = Field(
        "bad", "json_extract('{}', secret)" if database.engine == "sqlite" else "CAST(secret AS INTEGER)"
    )
    with opened(database, uses=[(field, "number")]) as source, pytest.raises(DriftError) as raised:
        source.count(EVER, [Numbers(field, ()), Everything()])
    assert "hunter2" not in str(raised.value)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize("database", ["sqlite", "mariadb"], indirect=True)
def test_a_fault_in_reading_a_value_does_not_quote_it(database, monkeypatch):
    database.load("p", ONE_ROW)
    monkeypatch.setattr(count_cells, "as_text", float)
    secret = Field("secret")
    with opened(database, uses=[(secret, "text")], reference={"table": "p"}) as source:
        source.inspect([(secret, "text")], training=True)
        with pytest.raises(DriftError, match="could not be read") as raised:
            source.count_values(Rows("training"), [secret], 5)
    assert "hunter2" not in str(raised.value)


def test_errors_of_an_unknown_driver_quote_no_row(firebird_database):
    firebird_database.load("p", ONE_ROW)
    field = Field("bad", "CAST(secret AS INTEGER)")
    with opened(firebird_database, uses=[(field, "number")]) as source:
        assert "failed on a value" in source.schema.unusable[field]
        assert "hunter2" not in source.schema.unusable[field]


@pytest.mark.parametrize("password", ["p@ss/w0rd", "a:b?c=d#e&f", "12/ab@x", "100%", "sp ace[1]"])
def test_a_password_needs_no_escaping(password):
    url = parse_url(f"postgres://me:{password}@db:5432/app?sslmode=require")
    assert (url.password, url.host, url.database, dict(url.query)) == (
        password,
        "db",
        "app",
        {"sslmode": "require"},
    )


@pytest.mark.parametrize("scheme", ["postgresql", "mysql", "trino"])
@pytest.mark.parametrize("shape", ["me:{0}@{1}/app", "me@{1}/app?password={0}"])
def test_errors_quote_no_password(scheme, shape):
    url = f"{scheme}://" + shape.format("Tr0ub@dor/Xyzzy&Plugh#Frob", f"127.0.0.1:{free_port()}")
    assert parse_url(url).host == "127.0.0.1"
    with pytest.raises(DriftError, match="cannot connect") as raised, opened(at_url(url)):
        pass
    assert not any(piece in str(raised.value) for piece in ("Tr0ub", "dor/", "Xyzzy", "Plugh", "Frob"))


def test_the_password_file_is_read_at_each_connect(postgres_database, tmp_path):
    postgres_database.load("p", ONE_ROW)
    role, file = postgres_database.name, tmp_path / "secret"
    postgres_database.execute(f"CREATE ROLE {role} LOGIN PASSWORD 'first'; GRANT SELECT ON p TO {role}")
    file.write_text("first\n")
    connection = {"url": postgres_database.url.replace("postgres@", f"{role}@"), "password_file": file}
    with opened(postgres_database, connection=connection) as source:
        postgres_database.execute(f"ALTER ROLE {role} PASSWORD 'second'")
        postgres_database.execute(
            f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE usename = '{role}'"
        )
        with pytest.raises(DriftError, match="password authentication failed"):
            total(source)
        file.write_text("second\n")
        assert total(source) == 1


def test_a_missing_driver_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pymysql", None)
    with (
        pytest.raises(InputError, match=r"mysql extra"),
        opened(at_url(f"mariadb://me@127.0.0.1:{free_port()}/app")),
    ):
        pass


def test_files_need_no_database_library():
    script = (
        "import sys, drift_exporter.sources.connect, drift_exporter.sources.engines.duck;"
        "sys.exit(bool({'sqlalchemy', 'psycopg'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
