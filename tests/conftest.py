"""Real servers as fixtures, and the rules that hold for the whole suite."""

import math
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, settings

from tests.stack import servers
from tests.stack.processes import require

pytest_plugins = ["tests.databases", "tests.watching", "tests.commands", "tests.models"]

# These folders hold the engines to the same counts and metrics, so `make test` runs them on all but Trino.
ABOUT_ENGINES = ("sources", "serve")

# A shell's background jobs ignore Ctrl-C, and the commands under test would inherit that.
if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def error_budgets_are_read_at_once():
    """Otherwise, what a refresh publishes would depend on the machine's speed."""
    with patch("drift_exporter.monitor.monitor._SECONDS_FOR_LONG_AGO", math.inf):
        yield


@pytest.fixture(scope="session", autouse=True)
def commands_share_their_bytecode(tmp_path_factory):
    """Keep bytecode in a temporary folder where it is turned off, or each command would compile anew."""
    with pytest.MonkeyPatch.context() as patched:
        if sys.dont_write_bytecode:
            patched.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
            patched.setenv("PYTHONPYCACHEPREFIX", str(tmp_path_factory.mktemp("bytecode")))
        yield


@pytest.fixture(scope="session")
def postgres():
    """Fault tests may stop() or kill() it, and start() it again."""
    with servers.postgres_server() as server:
        yield server


@pytest.fixture(scope="session")
def mariadb():
    with servers.mariadb_server() as server:
        yield server


@pytest.fixture(scope="session")
def firebird():
    with servers.firebird_server() as server:
        yield server


@pytest.fixture(scope="session")
def clickhouse():
    """A client that keeps the embedded engine, and its databases, alive."""
    clickhouse_connect = pytest.importorskip("clickhouse_connect")
    pytest.importorskip("chdb")
    with closing(clickhouse_connect.get_client(interface="chdb")) as client:
        yield client


@pytest.fixture(scope="session")
def s3():
    with servers.s3_server() as server:
        yield server


@pytest.fixture(scope="session")
def trino():
    with servers.trino_server() as server:
        yield server


@pytest.fixture
def start_prometheus():
    """Takes the arguments of `prometheus_server`; what it starts ends with the test."""
    with ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(servers.prometheus_server(*args, **options))


@pytest.fixture
def start_alertmanager():
    """Takes the arguments of `alertmanager_server`; what it starts ends with the test."""
    with ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(servers.alertmanager_server(*args, **options))


@pytest.fixture
def real_prometheus(tmp_path, monkeypatch):
    """For a backtest, which starts its own. Also checks that no process and no file is left behind."""
    require("prometheus", "apt-get install prometheus")
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    started, start = [], subprocess.Popen

    def recorded(*arguments, **options):
        started.append(start(*arguments, **options))
        return started[-1]

    monkeypatch.setattr(subprocess, "Popen", recorded)
    yield
    assert all(process.poll() is not None for process in started)
    assert not list(scratch.glob("drift-backtest-*"))


def _parameters(item):
    return item.callspec.params if hasattr(item, "callspec") else {}


def _uses_trino(item):
    texts = [value for value in _parameters(item).values() if isinstance(value, str)]
    names = {*getattr(item, "fixturenames", ()), *texts}
    return "trino" in names or "trino_database" in names


def _repeats_of_sqlite(items):
    """Return the cases that run a test on another engine, where it also runs on SQLite."""
    engines = {item: _parameters(item).get("database") for item in items}
    on_sqlite = {item.function for item in items if engines[item] == "sqlite"}
    elsewhere = [item for item in items if engines[item] not in (None, "sqlite")]
    return [item for item in elsewhere if item.function in on_sqlite]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark as slow whatever uses Trino, and repeats on other engines where the engine is not the subject.

    Both are exhaustive too, except for the repeats on PostgreSQL.
    """
    for item in filter(_uses_trino, items):
        item.add_marker(pytest.mark.slow)
        item.add_marker(pytest.mark.exhaustive)
        # With one xdist worker for all of them, it boots once.
        item.add_marker(pytest.mark.xdist_group("trino"))
    for item in _repeats_of_sqlite(items):
        if item.path.parent.name not in ABOUT_ENGINES:
            item.add_marker(pytest.mark.slow)
            if _parameters(item)["database"] != "postgres":
                item.add_marker(pytest.mark.exhaustive)


def _fail_a_skip_in_ci(report):
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"With CI=true nothing may be skipped. {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _fail_a_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _fail_a_skip_in_ci((yield))
