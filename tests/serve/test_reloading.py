"""One exporter, on PostgreSQL, whose config is edited under it."""

import os
import signal
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import count
from types import SimpleNamespace

import pytest
import yaml

from tests.serve import desk
from tests.serve.exporter import serve, throughout
from tests.stack import engines

pytestmark = pytest.mark.xdist_group("reloading")

RELOADED = "INFO config reloaded"
CHANGED = "INFO config changed:"
_serial = count()


@pytest.fixture(scope="module")
def site(postgres, tmp_path_factory):
    with closing(engines.PostgresDatabase(postgres)) as database:
        desk.fill(database)
        config = desk.config(database.url)
        with serve(tmp_path_factory.mktemp("reloading"), config) as exporter:
            yield SimpleNamespace(exporter=exporter, database=database, config=config)


@pytest.fixture
def config(site):
    return site.config


@pytest.fixture
def exporter(site):
    exporter = site.exporter
    exporter.until("drift_level", 2, feature="language")
    exporter.forget_log()
    with throughout(lambda: desk.assert_nothing_wrong(exporter.scrape())):
        yield exporter
    exporter.config_path.unlink(missing_ok=True)
    assert exporter.reload(site.config) == RELOADED
    exporter.after_refreshes(1)


def with_psi_large(config, value):
    return config | {"thresholds": {"psi_large": value}}


def psi_large_is(exporter, value):
    return exporter.until("drift_threshold", value, name="psi_large", feature="language")


def test_a_threshold_edited_in_place_needs_no_signal(exporter, config):
    exporter.edit(with_psi_large(config, 0.5))
    scrape = psi_large_is(exporter, 0.5)
    assert scrape.value("drift_window_rows") == desk.ROWS
    assert scrape.value("drift_level", feature="language") == 1
    assert scrape.value("drift_finding", finding="InputDrift", subject="inputs") == 0
    assert exporter.logged("config") == [f"{CHANGED} thresholds.psi_large: (not set) -> 0.5", RELOADED]
    assert exporter.logged("InputDrift")[-1] == "INFO desk: InputDrift ended for inputs"
    assert not exporter.logged("failed")


@pytest.mark.slow
def test_a_config_map_is_swapped(exporter, config):
    def publish(value):
        """As the kubelet does: a new folder, and one link replaced."""
        version = exporter.folder / f"..version{next(_serial)}"
        version.mkdir()
        (version / "drift.yml").write_text(yaml.safe_dump(with_psi_large(config, value)))
        os.utime(version / "drift.yml", (0, 0))
        (exporter.folder / "..next").symlink_to(version.name)
        (exporter.folder / "..next").replace(exporter.folder / "..data")

    publish(0.3)
    (exporter.folder / "link").symlink_to("..data/drift.yml")
    (exporter.folder / "link").replace(exporter.config_path)
    psi_large_is(exporter, 0.3)
    publish(0.4)
    psi_large_is(exporter, 0.4)
    assert exporter.logged("psi_large")[-1] == f"{CHANGED} thresholds.psi_large: 0.3 -> 0.4"


def test_monitors_come_and_go(exporter, config):
    both = config | {"monitors": {"desk": desk.monitor(), "other": desk.monitor("archive")}}
    with throughout(lambda: exporter.get("/-/ready")[0] == 200 or pytest.fail("not ready"), pause=0.01):
        assert exporter.reload(both) == RELOADED
        exporter.until("drift_window_rows", desk.ROWS, "other")
    assert exporter.reload(config) == RELOADED
    assert not exporter.scrape().metrics_of("other")
    assert not exporter.logged("ERROR")


def test_a_feature_goes_and_the_step_changes(exporter, config):
    changed = desk.monitor() | {"features": {"language": "categorical"}, "step": "30m"}
    exporter.reload(config | {"monitors": {"desk": changed}})
    scrape = exporter.until("drift_psi", None, feature="chars")
    assert 'feature="chars"' not in scrape.text
    assert scrape.value("drift_psi", feature="language") == pytest.approx(desk.LANGUAGE_PSI)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[: text.index("predictions") + 6], "drift.yml:"),
        (lambda text: "", "the config is empty"),
        (lambda text: text.replace("refresh", "refersh"), "did you mean 'refresh'"),
        (lambda text: text.replace("postgresql://", "postgresql:"), "database.url is not a URL"),
        (lambda text: text + "web: {bearer_token_file: absent}\n", "absent: No such file"),
        (None, "no such file"),
    ],
    ids=["half written", "empty", "unknown key", "bad URL", "no token file", "deleted"],
)
def test_a_bad_edit_keeps_the_old_config_and_says_so(exporter, config, spoil, message):
    if spoil:
        exporter.config_path.write_text(spoil(yaml.safe_dump(config)))
    else:
        exporter.config_path.unlink()
    exporter.process.send_signal(signal.SIGHUP)
    exporter.until("drift_config_reload_success", 0)
    assert exporter.after_refreshes(1).value("drift_up") == 1
    (line,) = exporter.logged()
    assert line.startswith("ERROR config not reloaded, the old one stays: ")
    assert message in line
    cause = line.partition("stays: ")[2].replace("`", "'")
    assert exporter.scrape().value("drift_fault_info", kind="reload", cause=cause) == 1
    exporter.reload(config)
    assert exporter.scrape().value("drift_config_reload_success") == 1


def test_a_file_that_the_config_lacked_arrives_later(exporter, config):
    measured = desk.monitor() | {"measures": {"own": "late_measure:gap"}}
    assert "cannot import" in exporter.reload(config | {"monitors": {"desk": measured}})
    (exporter.folder / "late_measure.py").write_text("def gap(reference, current):\n    return 7\n")
    exporter.until("drift_distance", 7, feature="language", measure="own")


def test_a_new_url_and_a_rotated_password(site, exporter, config):
    database, secret = site.database, exporter.folder / "db.secret"
    user = desk.grant(database, "first-secret")
    secret.write_text("first-secret\n")
    url = database.url.replace("postgres@", f"{user}@")
    exporter.reload(config | {"database": {"url": url, "password_file": secret.name}})
    exporter.wait(lambda: desk.sessions(database), "the new user to connect")
    exporter.after_refreshes(1)
    old = "SELECT 1 FROM pg_stat_activity WHERE application_name = 'drift-exporter' AND usename = 'postgres'"
    exporter.wait(lambda: not database.execute(f"{old} AND datname = '{database.name}'"), "the old to go")
    assert exporter.logged() == [
        f"{CHANGED} database.timeout: 60s -> (not set)",
        f"{CHANGED} database.url: (hidden) -> (hidden)",
        f"{CHANGED} database.password_file: (not set) -> db.secret",
        RELOADED,
    ]

    database.execute(f"ALTER ROLE {user} PASSWORD 'second-secret'")
    desk.end_sessions(database)
    exporter.until_logged("password authentication failed")
    exporter.until("drift_up", 0)
    secret.write_text("second-secret\n")
    exporter.until("drift_up", 1)
    assert "-secret" not in exporter.everything_told()


def test_a_burst_of_signals(exporter):
    for _ in range(2000):
        exporter.process.send_signal(signal.SIGHUP)
    exporter.until_logged(RELOADED)
    assert exporter.after_refreshes(2).value("drift_up") == 1
    assert set(exporter.logged()) == {RELOADED}


def test_rows_dated_in_the_future_are_not_seen(site, exporter, config):
    newest = exporter.scrape().value("drift_newest_row_timestamp_seconds")
    for batch, ahead in [("c", timedelta(minutes=20)), ("d", timedelta(days=365 * 7000))]:
        site.database.load("tickets", desk.tickets(datetime.now(UTC) + ahead, 1, batch))
    site.database.execute("INSERT INTO tickets (id, created_at) VALUES ('forever', 'infinity')")
    exporter.reload(config | {"recheck": "0.2s"})
    scrape = exporter.after_refreshes(3)
    assert scrape.value("drift_newest_row_timestamp_seconds") == newest
    assert scrape.value("drift_window_rows") == desk.ROWS
    assert exporter.logged() == [f"{CHANGED} recheck: (not set) -> 0.2s", RELOADED]
