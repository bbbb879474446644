"""`init` and `check` on tables that are filled late."""

import re
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from drift_exporter.cli.opening import open_monitors
from drift_exporter.config.data import Relation
from drift_exporter.errors import InputError
from drift_exporter.tools.check.lines import check_monitor
from drift_exporter.tools.init.draft import draft_monitor
from drift_exporter.tools.init.origin import Origin
from drift_exporter.tools.init.render import render
from tests.monitor.test_cache import Spy, seconds_in
from tests.watching import DAY, HOUR, MONDAY, evenly, instants, metrics_at, spread

TODAY = MONDAY + 22 * DAY


@pytest.fixture
def init(sqlite_database):
    def written(now):
        origin, path = Origin.parse(sqlite_database.url), sqlite_database.path.with_name("drift.yml")
        path.write_text(
            render(draft_monitor(origin, Relation(table="orders"), None, now), origin, path.parent)
        )
        return path

    return written


def load_orders(database, start, end, hours=range(24), **more):
    at = spread((end - start) * 1440 // DAY, start, end)
    columns = {
        "id": (at // 60).astype(int),
        "created_at": instants(at),
        "size": np.arange(len(at)) % 30 * 1.5,
    }
    columns |= {name: make(at) for name, make in more.items()}
    database.load(
        "orders", {name: values[np.isin(at // HOUR % 24, hours)] for name, values in columns.items()}
    )


def checked(path: Path, now, without=None):
    if without:
        path.write_text(re.sub(without, "", path.read_text()))
    with open_monitors(path) as (monitor,):
        return "\n".join(check_monitor(monitor, now, 60))


@pytest.mark.parametrize(
    ("hours", "init_at"), [(range(24), 1.2), (range(24), 9), (range(24), 24.5), (range(7, 19), 11)]
)
@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_nightly_load_is_quiet_until_one_is_missed(sqlite_database, init, hours, init_at):
    """Each day's rows land at one the next morning."""
    load_orders(sqlite_database, MONDAY, TODAY, hours)
    path = init(int(TODAY + init_at * HOUR))
    with open_monitors(path) as (monitor,):
        assert metrics_at(monitor, TODAY + 24.9 * HOUR).messages == set()
        load_orders(sqlite_database, TODAY, TODAY + DAY, hours)
        for hour in range(25, 50, 4):
            assert metrics_at(monitor, TODAY + hour * HOUR).messages == set()
        assert ("MonitorBlind", "no_rows") in metrics_at(monitor, TODAY + 72 * HOUR).messages
    assert "expect_every" not in checked(path, TODAY + 35 * HOUR)
    proposal = checked(path, TODAY + 35 * HOUR, without=r", expect_every: \w+")
    assert re.search(r"loaded daily. If that is normal, set predictions.expect_every: \d+h", proposal)


@pytest.mark.parametrize(("hours", "hour"), [(range(24), 0), (range(24), 15), (range(7, 19), 3)])
def test_a_live_table_gets_no_allowance(sqlite_database, init, hours, hour):
    load_orders(sqlite_database, MONDAY, now := TODAY + hour * HOUR, hours)
    path = init(now + 60)
    assert "expect_every" not in path.read_text() + checked(path, now + 60)


def test_late_labels_in_the_rows_themselves(sqlite_database, init):
    def actual(at):
        return np.where(at < TODAY - 8 * DAY, evenly(len(at) // 2, len(at)).astype(int), None)

    load_orders(
        sqlite_database, MONDAY, TODAY, actual_late=actual, predicted_late=lambda at: at // 60 % 2 > 0
    )
    path = init(TODAY)
    assert "expect_every: 12d  # guess: the newest labelled predictions are about 8d old" in path.read_text()
    with open_monitors(path) as (monitor,):
        assert metrics_at(monitor, TODAY).messages == set()
    assert "set labels.expect_every: 12d, or LabelsStalled" in checked(
        path, TODAY, without=r".*expect_every.*\n"
    )


def test_recurring_ids_get_a_horizon(sqlite_database, init):
    run, customer = np.divmod(np.arange(9 * 600), 600)
    at, late = MONDAY + run * 7 * DAY, (customer + run) % 3 == 0
    scores = {"order_id": customer, "scored_at": instants(at), "size": customer % 30, "predicted_late": late}
    sqlite_database.load("orders", scores)
    sqlite_database.load(
        "outcomes", {"order_id": customer, "known_at": instants(at + 30 * DAY), "late": late}
    )
    path, now = init(MONDAY + 60 * DAY), MONDAY + 60 * DAY
    assert "horizon: 30d  # guess" in path.read_text()
    with open_monitors(path) as (monitor,):
        assert metrics_at(monitor, now)("agreement_ratio", window="main") == 1
    with pytest.raises(InputError, match=r"fuller id.*horizon: 30d"):
        checked(path, now, without=r"horizon: 30d")


@pytest.mark.parametrize("budget", [{}, {"service": {"error": "x = 2"}, "slo": {"success": 0.9}}])
@pytest.mark.slow
def test_check_says_what_the_checks_will_scan(sqlite_database, watch, budget):
    at = spread(3200, MONDAY, MONDAY + 32 * DAY)
    sqlite_database.load("predictions", {"id": np.arange(3200), "at": instants(at), "x": np.arange(3200) % 2})
    monitor = watch(sqlite_database, features={"x": "numeric"}, thresholds={"min_rows": 10}, **budget)
    spy, start = Spy(monitor), MONDAY + 31 * DAY
    (said,) = re.findall(r"about ([\d,]+) rows a day", "\n".join(check_monitor(monitor, start, 60)))
    monitor.with_history(monitor.refresh(start))
    spy.checked.clear()
    for minute in range(1, 111):
        monitor.with_history(monitor.refresh(start + 60 * minute))
    assert int(said.replace(",", "")) == approx(seconds_in(spy.checked) / DAY * 100 * 1440 / 110, rel=0.1)
