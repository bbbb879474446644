"""What can only be seen, or done, from inside the process."""

import logging
import time
from contextlib import closing
from threading import Event, Lock

import pytest
import yaml

from drift_exporter.errors import DriftError
from drift_exporter.monitor.monitor import Monitor
from drift_exporter.serve import runner
from drift_exporter.serve.exposition import exposition, prepare
from drift_exporter.serve.fleet import Fleet
from drift_exporter.serve.runner import Clock
from tests.serve import desk
from tests.serve.exporter import PATIENCE, Scrape
from tests.stack.processes import wait_for

DAY = 86400


@pytest.fixture
def config(sqlite_database):
    desk.fill(sqlite_database)
    return desk.config(sqlite_database.url, refresh="0.02s")


@pytest.fixture
def path(tmp_path, config):
    (tmp_path / "drift.yml").write_text(yaml.safe_dump(config))
    return tmp_path / "drift.yml"


def until(fleet, condition):
    wait_for(lambda: condition(fleet.states[0]), PATIENCE, "the monitor", 0.01)
    return Scrape(exposition(fleet.states).decode())


def test_the_clock_is_stepped_either_way(path):
    now = int(desk.NOW.timestamp())
    clock = Clock()
    clock.now = lambda: now
    first = int(desk.WINDOW_START.timestamp())
    with closing(Fleet(path, prepare, clock=clock)) as fleet:
        for moment, rows in [
            (now, desk.ROWS),
            (first + 20 * 600, 600),
            (first + 20 * 700, 700),
            (first + 20 * 690, 690),
            (now + 400 * DAY, 0),
            (now, desk.ROWS),
        ]:
            until(fleet, lambda state: state.up)
            clock.now = lambda moment=moment: moment
            assert fleet.states[0].up
            scrape = until(fleet, lambda state, moment=moment: state.snapshot.time == moment)
            assert scrape.value("drift_window_rows") == rows
            assert scrape.value("drift_finding", finding="MonitorBlind", subject="no_rows") == (rows == 0)

        clock.now = lambda: 1000
        assert until(fleet, lambda state: "which is yet to come" in str(state.error)).value("drift_up") == 0
        clock.now = lambda: now
        desk.assert_nothing_wrong(until(fleet, lambda state: state.up))


def test_refreshes_never_overlap_however_often_they_are_asked_for(path, monkeypatch):
    refresh, busy, overlapped = Monitor.refresh, Lock(), []

    def slowly(monitor, now):
        overlapped.append(busy.locked())
        with busy:
            time.sleep(0.05)
            return refresh(monitor, now)

    monkeypatch.setattr(Monitor, "refresh", slowly)
    with closing(Fleet(path, prepare)) as fleet:
        until(fleet, lambda _: fleet.ask_for_reload() or len(overlapped) > 5)
    assert not any(overlapped)


def test_among_many_monitors_history_is_read_once_the_page_is_opened(path, monkeypatch):
    monkeypatch.setattr(runner, "MOST_MONITORS_WITH_HISTORY", 0)
    durations = set()
    with closing(Fleet(path, prepare)) as fleet:
        until(fleet, lambda state: durations.add(state.duration) or len(durations) > 3)
        assert fleet.states[0].snapshot.history is None
        fleet.keep_history("desk")
        until(fleet, lambda state: state.snapshot.history is not None)


def test_a_bug_is_logged_once_and_without_its_text(path, monkeypatch, caplog):
    tries = []

    def failing(*_):
        tries.append(f"{desk.ID_MARK}{len(tries)}")
        raise KeyError(tries[-1])

    with monkeypatch.context() as patched:
        patched.setattr(Monitor, "refresh", failing)
        with closing(Fleet(path, prepare)) as fleet:
            until(fleet, lambda _: len(tries) > 3)
            assert fleet.states[0].error == "internal error (KeyError); see the exporter's log"
            patched.undo()
            until(fleet, lambda state: state.up)
    (message,) = [record.getMessage() for record in caplog.records if record.levelno == logging.ERROR]
    assert "in failing" in message
    assert desk.ID_MARK not in message


def test_a_cause_keeps_its_words_until_the_fault_or_the_config_changes(path, config, monkeypatch):
    tries = []
    column = "x1"

    def failing(monitor, now):
        tries.append(now)
        raise DriftError(f"{column} failed over {monitor.settings.window} s at 0x{len(tries):x}f")

    monkeypatch.setattr(Monitor, "refresh", failing)
    with closing(Fleet(path, prepare)) as fleet:
        scrape = until(fleet, lambda _: len(tries) > 3)
        assert scrape.value("drift_fault_info", kind="refresh", cause="x1 failed over 86400 s at 0x1f") == 1
        column = "x2"
        until(fleet, lambda state: state.error.startswith("x2"))
        config["monitors"]["desk"]["window"] = "2d"
        path.write_text(yaml.safe_dump(config))
        fleet.ask_for_reload()
        until(fleet, lambda state: "172800" in state.error)
        monkeypatch.undo()
        assert not until(fleet, lambda state: state.up).values("drift_fault_info")


def test_a_fleet_has_not_worked_while_a_monitor_is_still_loading(path, config, monkeypatch):
    refresh = Monitor.refresh
    may_go_on = Event()

    def held_up(monitor, now):
        if monitor.name == "slow":
            may_go_on.wait(PATIENCE)
        return refresh(monitor, now)

    monkeypatch.setattr(Monitor, "refresh", held_up)
    config["monitors"]["slow"] = desk.monitor()
    path.write_text(yaml.safe_dump(config))
    with closing(Fleet(path, prepare)) as fleet:
        until(fleet, lambda state: state.up)
        assert not fleet.has_worked
        may_go_on.set()
        until(fleet, lambda _: fleet.has_worked)


def test_a_config_is_not_read_while_it_is_being_written(path, config, monkeypatch):
    """Each of its beginnings is valid, and has fewer monitors."""
    seen = []

    def vet(read):
        seen.append(len(read.monitors))

    class BeingWritten(type(path)):
        def stat(self, **options):
            # The writer gets further between any two looks at the file.
            if seen and len(config["monitors"]) < 4:
                config["monitors"][f"desk{len(config['monitors'])}"] = desk.monitor()
                path.write_text(yaml.safe_dump(config))
            return path.stat(**options)

    monkeypatch.setattr("drift_exporter.serve.fleet.POLL_SECONDS", 0.01)
    with closing(Fleet(BeingWritten(path), prepare, vet)):
        wait_for(lambda: len(seen) > 1, PATIENCE, "a reload")
    assert seen == [1, 4]


@pytest.mark.parametrize(
    ("busy", "failures", "pause"),
    [
        (1, 0, 59),
        (45, 0, 45),
        (600, 0, 60),
        (1, 1, 59),
        (1, 2, 119),
        (1, 3, 239),
        (1, 9999, 239),
        (600, 3, 240),
    ],
)
def test_a_slow_or_failing_database_gets_a_rest(busy, failures, pause):
    assert runner.pause_after(busy, failures, refresh=60) == pause


@pytest.mark.parametrize("database", ["postgres", "mariadb"], indirect=True)
@pytest.mark.parametrize("fault", ["a lock", "a lock behind thirty views", "a slow view"])
@pytest.mark.slow
@pytest.mark.exhaustive
def test_thirty_stuck_monitors_leave_one_on_another_table_running(database, tmp_path, fault):
    desk.fill(database)
    tables = ["paused" if fault == "a slow view" else "archive"] * 30
    if "views" in fault:
        tables = [f"view{n}" for n in range(30)]
        for view in tables:
            database.execute(f"CREATE VIEW {view} AS SELECT * FROM archive")
    monitors = {"desk": desk.monitor()} | {f"stuck{n}": desk.monitor(table) for n, table in enumerate(tables)}
    config = desk.config(database.url, "10m", monitors=monitors, refresh="2s")
    (tmp_path / "drift.yml").write_text(yaml.safe_dump(config))
    with closing(database.connect()) as owner:
        if fault == "a slow view":
            desk.pause(database, 600)
        else:
            lock = {"postgres": "BEGIN; LOCK TABLE archive", "mariadb": "LOCK TABLES archive WRITE"}
            owner.cursor().execute(lock[database.engine])
        with closing(Fleet(tmp_path / "drift.yml", prepare)) as fleet:
            refreshed = set()
            scrape = until(
                fleet, lambda state: (state.up and refreshed.add(state.succeeded_at)) or len(refreshed) > 2
            )
            assert scrape.value("drift_psi", feature="language") == pytest.approx(desk.LANGUAGE_PSI)
            assert not any(state.snapshot for state in fleet.states[1:])
            if fault == "a lock":
                owner.cursor().execute("ROLLBACK" if database.engine == "postgres" else "UNLOCK TABLES")
                until(fleet, lambda _: all(state.up for state in fleet.states))
