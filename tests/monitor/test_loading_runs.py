"""A run whose rows share one time is not judged while it is still being loaded."""

import numpy as np
import pytest

from tests.watching import DAY, HOUR, MONDAY, Metrics, instants, metrics_at, period

SHORT = ("DataQuality", "volume")
LAST_RUN = MONDAY + 5 * DAY


def add_rows(database, run, count, times=None):
    at = np.full(count, MONDAY + run * DAY) if times is None else times
    sizes = np.arange(count) % 10
    database.load(
        "predictions", {"id": range(count), "at": instants(at), "run": [f"r{run}"] * count, "size": sizes}
    )


def nightly(watch, database):
    for run in range(5):
        add_rows(database, run, 1000)
    reference = period(MONDAY, MONDAY + 4 * DAY)
    return watch(database, predictions={"batch": "run"}, features={"size": "numeric"}, reference=reference)


def judged(monitor, hours):
    seen = metrics_at(monitor, LAST_RUN + hours * HOUR)
    (run,) = seen.by("run", "run_info")
    return run, seen.messages


def test_a_run_is_not_judged_while_it_grows(database, watch):
    monitor = nightly(watch, database)
    for quarter in range(1, 21):
        add_rows(database, 5, 20)
        assert judged(monitor, quarter / 4) == ("r4", set())
    assert judged(monitor, 5.25) == ("r4", set())
    assert judged(monitor, 5.5) == ("r5", {SHORT})


def test_a_run_that_stays_short_is_judged_after_some_steps(sqlite_database, watch):
    monitor = nightly(watch, sqlite_database)
    add_rows(sqlite_database, 5, 300)
    assert judged(monitor, 0.75) == judged(monitor, 2.9) == ("r4", set())
    assert judged(monitor, 3) == ("r5", {SHORT})


def test_a_whole_run_does_not_wait(sqlite_database, watch):
    monitor = nightly(watch, sqlite_database)
    add_rows(sqlite_database, 5, 980)
    assert judged(monitor, 0.5) == ("r5", set())


def test_a_short_run_whose_rows_show_a_pause_does_not_wait(sqlite_database, watch):
    monitor = nightly(watch, sqlite_database)
    add_rows(sqlite_database, 5, 300, LAST_RUN + np.arange(300))
    assert judged(monitor, 0.75) == ("r5", {SHORT})


@pytest.mark.parametrize("rows", [999, 700, 300])
def test_a_single_refresh_judges_a_smaller_run_that_ended_long_ago(sqlite_database, watch, rows):
    monitor = nightly(watch, sqlite_database)
    add_rows(sqlite_database, 5, rows)
    sqlite_database.execute("UPDATE predictions SET size = size + 100 WHERE run = 'r5'")
    seen = Metrics.of(monitor.refresh(LAST_RUN + 20 * HOUR, once=True))
    assert seen.by("run", "run_info") == {"r5": 1}
    assert ("InputDrift", "inputs") in seen.messages
