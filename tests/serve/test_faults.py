"""For each engine, one exporter lives through every fault. Every scrape on the way is checked.

Each class ends with the test that stops its exporter.
"""

from contextlib import ExitStack, closing, contextmanager
from types import SimpleNamespace

import pytest

from drift_exporter.serve.exposition import HEALTH
from tests.serve import desk
from tests.serve.exporter import serve, throughout
from tests.serve.relay import Relay
from tests.stack import engines

PASSWORD = "quokka-wombat"
ONLY_SOMETIMES = {"drift_monitor_labels", "drift_links_info", "drift_fault_info"}
ONLY_HEALTH = {*HEALTH, "drift_refresh_failures_total"} - ONLY_SOMETIMES


@pytest.fixture(scope="class")
def site(request, tmp_path_factory):
    engine, folder = request.cls.engine, tmp_path_factory.mktemp("faults")
    with ExitStack() as stack:
        if engine == "sqlite":
            database, relay = engines.SQLiteDatabase(folder), None
            desk.fill(database)
            url = database.url
        else:
            kind = engines.PostgresDatabase if engine == "postgres" else engines.MariaDatabase
            database = stack.enter_context(closing(kind(request.getfixturevalue(engine))))
            desk.fill(database)
            relay = stack.enter_context(Relay(database.server.port))
            credentials = f"{desk.grant(database, PASSWORD)}:{PASSWORD}"
            url = f"{database.url.partition('://')[0]}://{credentials}@{relay.address}/{database.name}"
        monitors = {"desk": desk.monitor(labels=True), "other": desk.monitor("paused")}
        config = desk.config(url, monitors=monitors)
        exporter = stack.enter_context(serve(folder, config))
        yield SimpleNamespace(exporter=exporter, database=database, relay=relay, config=config, edited=False)


@pytest.fixture
def database(site):
    return site.database


@pytest.fixture
def exporter(site):
    """Healthy before the fault, never wrong during it, and healthy again after it with no help."""
    exporter = site.exporter

    def await_health():
        for monitor in ("desk", "other"):
            exporter.until("drift_up", 1, monitor)
        exporter.until("drift_column_usable", 1, feature="chars")
        assert exporter.until("drift_up", 1).value("drift_agreement_ratio", window="main") == desk.AGREEMENT

    await_health()
    exporter.forget_log()
    with throughout(lambda: desk.assert_nothing_wrong(exporter.scrape())):
        yield exporter
        await_health()
    if site.edited:
        site.edited = False
        exporter.reload(site.config)
    if site.relay:
        exporter.wait(lambda: len(site.relay.clients) <= 2, "no more than two connections")
    assert not exporter.logged("internal error")
    told = exporter.everything_told()
    assert not [word for word in (*PASSWORD.split("-"), desk.ID_MARK) if word in told]


def edit(site, timeout="60s", **changes):
    """Until the end of the test."""
    site.edited, database = True, site.config["database"] | {"timeout": timeout}
    assert site.exporter.reload(site.config | {"database": database} | changes) == "INFO config reloaded"


@contextmanager
def slow(database):
    desk.pause(database, 600)
    try:
        yield
    finally:
        desk.pause(database, 0)


@contextmanager
def quiet_after(site, sent):
    site.relay.quiet_after = sent
    try:
        yield
    finally:
        site.relay.quiet_after, site.relay.quiet = None, False


def terminate_in_mid_statement(site):
    exporter, database = site.exporter, site.database
    edit(site, "10m")
    with slow(database):
        exporter.wait(lambda: "sleeping" in desk.sessions(database), "the slow statement")
        exporter.forget_log()
        assert exporter.terminate() == 0
        exporter.wait(lambda: "sleeping" not in desk.sessions(database), "the statement to end")
    assert not exporter.logged("ERROR")


@contextmanager
def renamed(database, table, column):
    database.execute(f"ALTER TABLE {table} RENAME COLUMN {column} TO hidden")
    try:
        yield
    finally:
        database.execute(f"ALTER TABLE {table} RENAME COLUMN hidden TO {column}")


class AnyDatabase:
    def test_a_lost_feature_stops_that_column_alone(self, exporter, database):
        with renamed(database, "tickets", "chars"):
            scrape = exporter.until("drift_column_usable", 0, feature="chars")
            assert scrape.value("drift_psi", feature="chars") is None
            assert scrape.value("drift_psi", feature="language") == pytest.approx(desk.LANGUAGE_PSI)
            assert scrape.value("drift_agreement_ratio", window="main") == desk.AGREEMENT
            assert scrape.value("drift_finding", finding="DataQuality", subject="intake") == 1
            assert scrape.value("drift_finding", finding="DataQuality", subject="inputs") == 0
            assert exporter.after_refreshes(2).value("drift_up") == 1
        scrape = exporter.until("drift_psi", 0, feature="chars")
        assert scrape.value("drift_finding", finding="DataQuality", subject="intake") == 0
        assert len(exporter.logged("WARNING desk: there is no column chars")) == 1
        assert len(exporter.logged("INFO desk: every column can be read again")) == 1

    def test_a_slow_view_times_out(self, site, exporter, database):
        edit(site, "0.5s")
        with slow(database):
            exporter.until("drift_up", 0, "other")
            exporter.until_logged("ERROR other: refresh failed: a statement ran past database.timeout (0.5s)")
            exporter.after_refreshes(1)

    def test_a_lock_times_out_and_findings_are_withdrawn(self, site, exporter, database):
        edit(site, "0.5s", stale_after="1s")
        with closing(database.connect()) as connection:
            connection.cursor().execute(self.lock)
            exporter.until_logged("ERROR desk: refresh failed")
            scrape = exporter.until("drift_stale", 1)
            assert scrape.metrics_of("desk") == ONLY_HEALTH | {"drift_fault_info"}
            assert scrape.value("drift_up") == 0
            assert scrape.value("drift_last_success_timestamp_seconds")


class AnyServer(AnyDatabase):
    def test_a_calm_day(self, site, exporter, database):
        exporter.after_refreshes(1)
        exporter.after_refreshes(1, "other")
        exporter.forget_log()
        site.relay.most_clients = 0
        exporter.after_refreshes(3)
        assert site.relay.most_clients <= 2
        assert not exporter.logged()
        edit(site, refresh="1h", stale_after="2h")
        exporter.wait(lambda: set(desk.sessions(database)) == {"idle"}, "no statement and no transaction")

    def test_a_column_is_retyped(self, exporter, database):
        for statement in self.retype:
            database.execute(statement)
            scrape = exporter.after_refreshes(2)
            assert scrape.value("drift_psi", feature="language") == pytest.approx(desk.LANGUAGE_PSI)
            assert scrape.value("drift_psi", feature="chars") == (None if "[]" in statement else 0)
            assert scrape.value("drift_finding", finding="DataQuality", subject="intake") == (
                "[]" in statement
            )

    def test_select_is_revoked(self, exporter, database):
        database.execute(f"REVOKE SELECT ON tickets FROM reader_{database.name}")
        try:
            exporter.until_logged("cannot read table tickets")
            scrape = exporter.after_failures(2)
            assert (scrape.value("drift_up"), scrape.value("drift_up", "other")) == (0, 1)
        finally:
            database.execute(f"GRANT SELECT ON tickets TO reader_{database.name}")
        exporter.until("drift_up", 1)
        (failure,) = exporter.logged("cannot read table tickets")
        assert "denied" in failure
        assert exporter.logged("INFO desk: refreshed")

    def test_one_monitor_hangs_and_then_the_server_crashes(self, site, exporter, database):
        with slow(database):
            # A new monitor has the most to read, and would gladly use every connection.
            monitors = site.config["monitors"] | {"other": desk.monitor("paused") | {"step": "30m"}}
            edit(site, "10m", stale_after="1s", monitors=monitors)
            exporter.wait(lambda: "sleeping" in desk.sessions(database), "the slow statement")
            assert exporter.until("drift_stale", 1, "other").metrics_of("other") == ONLY_HEALTH
            exporter.until_logged("WARNING other: findings withdrawn, after 1s without a good refresh")
            exporter.after_refreshes(3)

            database.server.kill()
            try:
                exporter.until_logged("ERROR other: refresh failed")
                exporter.until_logged("ERROR desk: refresh failed: cannot connect to the database")
                scrape = exporter.until("drift_stale", 1)
                assert scrape.metrics_of("desk") == ONLY_HEALTH | {"drift_fault_info"}
                assert exporter.get("/-/healthy")[0] == exporter.get("/-/ready")[0] == 200
            finally:
                database.server.start()
            # This time only the session is ended, in the middle of its statement.
            exporter.wait(lambda: "sleeping" in desk.sessions(database), "the slow statement")
        desk.end_sessions(database)

    def test_the_network_goes_quiet(self, site, exporter, database):
        edit(site, "0.5s")
        exporter.after_refreshes(1)
        with quiet_after(site, self.begin):
            exporter.wait(lambda: site.relay.quiet, "the next statement")
            exporter.until("drift_up", 0)
            # The server must not be left holding a transaction, and its locks, for a client that is gone.
            exporter.wait(lambda: set(desk.sessions(database)) <= {"idle"}, "the transaction to end")


@pytest.mark.slow
@pytest.mark.xdist_group("postgres faults")
class TestPostgres(AnyServer):
    engine = "postgres"
    lock = "BEGIN; LOCK TABLE tickets"
    begin = b"READ ONLY"
    retype = (
        "ALTER TABLE tickets ALTER chars TYPE text",
        "ALTER TABLE tickets ALTER chars TYPE text[] USING ARRAY[chars]",
        "ALTER TABLE tickets ALTER chars TYPE float8 USING chars[1]::float8",
    )

    @pytest.mark.parametrize("table", ["tickets", "reviews"])
    def test_a_lost_compared_column_blinds_and_does_not_page(self, exporter, database, table):
        with renamed(database, table, "team"):
            exporter.until("drift_up", 0)
            exporter.until_logged(f"there is no column team in table {table}")
            assert exporter.after_refreshes(1, "other").value("drift_up", "other") == 1

    def test_sessions_are_ended_at_any_moment(self, site, exporter, database):
        # With so short a recheck, it also strikes while the reference and old steps are being read.
        edit(site, recheck="0.1s")
        with throughout(lambda: desk.end_sessions(database), pause=0.15):
            exporter.after_failures(4)

    def test_the_server_is_restarted(self, exporter, database):
        database.server.stop()
        try:
            exporter.until_logged("ERROR desk: refresh failed: cannot connect to the database")
            exporter.after_failures(1)
            exporter.forget_log()
            exporter.after_failures(2)
            assert not exporter.logged("desk")
        finally:
            database.server.start()
        exporter.until("drift_up", 1)
        assert len(exporter.logged("INFO desk: refreshed")) == 1

    def test_the_network_goes_quiet_under_a_new_connection(self, site, exporter):
        with quiet_after(site, b"version()"):
            edit(site, "0.5s")
            exporter.wait(lambda: site.relay.quiet, "the first statement")
            exporter.until("drift_up", 0)

    def test_sigterm_cancels_the_running_statement(self, site):
        terminate_in_mid_statement(site)


@pytest.mark.slow
@pytest.mark.xdist_group("mariadb faults")
class TestMariaDB(AnyServer):
    engine = "mariadb"
    lock = "LOCK TABLES tickets WRITE"
    begin = b"tickets"
    retype = ("ALTER TABLE tickets MODIFY chars VARCHAR(20)", "ALTER TABLE tickets MODIFY chars DOUBLE")

    def test_sigterm_cancels_the_running_statement(self, site):
        terminate_in_mid_statement(site)


@pytest.mark.xdist_group("sqlite faults")
class TestSQLite(AnyDatabase):
    engine = "sqlite"
    lock = "BEGIN EXCLUSIVE"

    def test_the_file_goes_and_a_copy_comes_back(self, exporter, database):
        saved = database.path.read_bytes()
        database.path.unlink()
        try:
            exporter.until_logged(f"desk: refresh failed: the SQLite file {database.path} does not exist")
            assert exporter.after_failures(1).value("drift_up") == 0
            assert not database.path.exists()
        finally:
            database.path.with_name("copy").write_bytes(saved)
            database.path.with_name("copy").replace(database.path)

    def test_sigterm_interrupts_the_running_statement(self, site, database):
        edit(site, "10m", stale_after="1s")
        desk.pause(database, 600)
        site.exporter.until("drift_stale", 1, "other")
        site.exporter.forget_log()
        assert site.exporter.terminate() == 0
        assert not site.exporter.logged("ERROR")
