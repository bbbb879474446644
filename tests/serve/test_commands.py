"""What `check`, `metrics` and `serve` say when they cannot do their job, and how they end."""

import os
import signal
import socket
import subprocess
from contextlib import closing
from urllib.parse import quote

import pytest
import yaml

from drift_exporter.cli.main import main
from tests.serve import desk
from tests.serve.exporter import COMMAND, PATIENCE, serve
from tests.serve.relay import Relay
from tests.stack import engines
from tests.stack.processes import free_port, wait_for

pytestmark = pytest.mark.xdist_group("messages")

PASSWORD = "aardvark@bilby:caracal/dingo?echidna#fossa%gerenuk&hyrax=ibex jerboa"
PARTS = "aardvark bilby caracal dingo echidna fossa gerenuk hyrax ibex jerboa".split()  # noqa: SIM905


@pytest.fixture(scope="module")
def database(postgres):
    with closing(engines.PostgresDatabase(postgres)) as database:
        desk.fill(database)
        database.user = desk.grant(database, PASSWORD)
        yield database


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs the entry point without the cost of a process. Gives its exit code, output and errors."""

    def run(name, config, *arguments):
        (tmp_path / "drift.yml").write_text(yaml.safe_dump(config))
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr("sys.argv", ["drift-exporter", name, *arguments])
        monkeypatch.setattr("signal.signal", lambda *_: None)
        monkeypatch.setattr("sys.setswitchinterval", lambda _: None)
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run


def broken_monitors():
    timeless, empty = desk.monitor(), desk.monitor()
    timeless["predictions"]["time"] = "create_at"
    empty["reference"] = {"start": "2001-01-01", "end": "2001-01-02"}
    return {
        "timeless": (timeless, "there is no column create_at in table tickets; did you mean created_at?"),
        "empty": (empty, "the reference is empty: no prediction is dated 2001-01-01"),
        "tableless": (desk.monitor("ticket"), "cannot read table ticket"),
    }


def assert_one_line(errors, message):
    (line,) = errors.splitlines()
    assert line.startswith("error: ")
    assert message in line


@pytest.mark.parametrize("name", ["check", "metrics", "serve"])
def test_a_wrong_config(command, name):
    listen = ["--listen", "127.0.0.1:0"] * (name == "serve")
    code, output, errors = command(name, desk.config("sqlite:///x", refersh="1m"), *listen)
    assert (code, output) == (2, "")
    assert_one_line(errors, "did you mean 'refresh'")


@pytest.mark.parametrize("name", ["check", "metrics"])
class TestCommandsThatRunOnce:
    @pytest.mark.parametrize("fault", broken_monitors())
    def test_wrong_input(self, command, database, name, fault):
        monitor, message = broken_monitors()[fault]
        code, output, errors = command(name, desk.config(database.url, monitors={"desk": monitor}))
        assert code == 2
        assert_one_line(errors, message)
        assert "drift_psi" not in output

    def test_a_missing_feature(self, command, database, name):
        monitor = desk.monitor()
        monitor["features"]["langage"] = "categorical"
        code, output, errors = command(name, desk.config(database.url, monitors={"desk": monitor}))
        (line,) = errors.splitlines()
        assert line.endswith("desk: there is no column langage in table tickets; did you mean language?")
        assert (code, "drift_psi" in output) == ((2, False) if name == "check" else (0, True))

    @pytest.mark.parametrize("scheme", ["postgresql", "mysql"])
    def test_an_unreachable_database(self, command, name, scheme):
        code, _, errors = command(name, desk.config(f"{scheme}://reader@127.0.0.1:{free_port()}/desk"))
        assert code == 1
        assert_one_line(errors, "cannot connect to the database")
        assert "refused" in errors


@pytest.mark.parametrize(
    "spelling",
    [
        "{user}:{raw}@{address}/{name}",
        "{user}:{quoted}@{address}/{name}",
        "{user}@{address}/{name}?password={quoted}",
        "{user}@{address}/{name}?password={raw}",
        "{user}:{raw}@{address}/{name}?sslmode=disable",
        "{user}@{address}/{name}",
    ],
)
@pytest.mark.parametrize("fault", [None, "user", "name", "address", "port", "scheme"])
def test_no_part_of_a_password_is_told(command, database, tmp_path, spelling, fault):
    parts = {"user": database.user, "name": database.name, "address": database.server.address}
    parts |= {
        "user": {"user": "nobody"},
        "name": {"name": "absent"},
        "address": {"address": f"127.0.0.1:{free_port()}"},
        "port": {"address": "127.0.0.1:port"},
    }.get(fault, {})
    scheme = "postgrez" if fault == "scheme" else "postgresql"
    config = desk.config(f"{scheme}://" + spelling.format(raw=PASSWORD, quoted=quote(PASSWORD, ""), **parts))
    if "{raw}" not in spelling and "{quoted}" not in spelling:
        (tmp_path / "secret").write_text(PASSWORD + "\n")
        config["database"]["password_file"] = "secret"
    code, output, errors = command("metrics", config)
    assert not [part for part in PARTS if part in output + errors]
    if fault:
        assert code
        assert_one_line(errors, "")
    elif "={raw}" not in spelling:  # There, & starts the next parameter.
        assert (code, errors) == (0, "")


@pytest.mark.parametrize(
    ("web", "message"),
    [
        ({"bearer_token_file": "absent"}, "absent: No such file"),
        ({"basic_auth_file": "junk"}, "must hold one user:password a line"),
        ({"tls_cert_file": "absent", "tls_key_file": "junk"}, "No such file"),
        ({"tls_cert_file": "junk", "tls_key_file": "junk"}, "must be a certificate and its own key"),
    ],
)
def test_serve_refuses_protection_that_would_not_work(command, tmp_path, web, message):
    (tmp_path / "junk").write_text("junk")
    code, output, errors = command("serve", desk.config("sqlite:///x", web=web), "--listen", "127.0.0.1:0")
    assert (code, output) == (2, "")
    assert_one_line(errors, message)


def test_serve_needs_an_address_that_it_can_have(command):
    config = desk.config("sqlite:///x")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        refusal = f"error: cannot listen on {address}: Address already in use\n"
        assert command("serve", config, "--listen", address) == (1, "", refusal)
    code, _, errors = command("serve", config, "--listen", "10187")
    assert code == 2
    assert_one_line(errors, "--listen takes HOST:PORT")


@pytest.mark.slow
def test_serve_waits_for_its_database_and_says_each_fault_once(database, tmp_path):
    faults = broken_monitors()
    monitors = {"desk": desk.monitor()} | {name: monitor for name, (monitor, _) in faults.items()}
    with Relay(database.server.port) as relay:
        url = f"postgresql://{database.user}:{PASSWORD}@{relay.address}/{database.name}"
        database.server.stop()
        with serve(tmp_path, desk.config(url, refresh="0.1s")) as exporter:
            try:
                scrape = exporter.after_failures(4)
                tries = list(relay.accepted_at)
            finally:
                database.server.start()
            assert (scrape.value("drift_up"), scrape.value("drift_stale")) == (0, 1)
            # Backing off, these take 2 + 4 + 4 intervals.
            assert tries[4] - tries[1] > 0.6
            assert "cannot connect to the database" in exporter.logged()[0]
            assert exporter.until("drift_up", 1).value("drift_window_rows") == desk.ROWS

            exporter.forget_log()
            exporter.reload(desk.config(url, refresh="0.1s", monitors=monitors))
            for name, (_, message) in faults.items():
                scrape = exporter.after_failures(1, name)
                assert (scrape.value("drift_up", name), scrape.value("drift_up")) == (0, 1)
                (line,) = exporter.logged(f" {name}: ")
                assert message in line
            told = exporter.everything_told()
            assert not [part for part in (*PARTS, desk.ID_MARK) if part in told]

            # Neither a statement nor a new connection that gets no answer holds up the exit.
            exporter.reload(desk.config(url, "10m", refresh="0.1s"))
            relay.quiet = True
            exporter.forget_log()
            exporter.wait(lambda: relay.swallowed, "a request that gets no answer")
            assert exporter.terminate(signal.SIGINT) == 0
            assert not exporter.logged("ERROR")


def start(name, config, folder, **options):
    (folder / "drift.yml").write_text(yaml.safe_dump(config))
    return subprocess.Popen([*COMMAND, name], cwd=folder, stderr=subprocess.PIPE, text=True, **options)


@pytest.mark.parametrize(("name", "how"), [("check", signal.SIGINT), ("metrics", signal.SIGTERM)])
def test_an_interrupted_command_cancels_its_statements(database, tmp_path, name, how):
    url = database.url.replace("postgres@", f"{database.user}:{PASSWORD}@")
    desk.pause(database, 600)
    config = desk.config(url, "10m", monitors={"desk": desk.monitor("paused")})
    with start(name, config, tmp_path, stdout=subprocess.PIPE) as process:
        try:
            wait_for(lambda: "sleeping" in desk.sessions(database), PATIENCE, "the slow statement")
            process.send_signal(how)
            assert process.communicate(timeout=PATIENCE) == ("", "")
            assert process.returncode == 130
            wait_for(lambda: not desk.sessions(database), PATIENCE, "the sessions to end")
        finally:
            process.kill()
            desk.pause(database, 0)


def test_a_closed_pipe_is_not_worth_a_word(database, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    with start("metrics", desk.config(database.url), tmp_path, stdout=writer) as process:
        os.close(writer)
        assert process.communicate(timeout=PATIENCE)[1] == ""
        assert process.returncode == 1
