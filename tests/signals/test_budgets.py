"""The error budget that is left over 28 days."""

import numpy as np
import pytest
from pytest import approx

from drift_exporter.monitor import monitor as monitor_module
from tests.monitor.desk import WATCHED, Desk
from tests.watching import DAY, HOUR, metrics_at

BUDGET = "slo_budget_remaining_ratio"
SERVICE = {"service": {"error": "failed = 1"}, "slo": {"agreement": 0.9, "success": 0.99}}


def month():
    desk = Desk(32, per_day=100)
    desk.wrong |= ~desk.after(3) | (desk.after(10) & ~desk.after(11))
    desk.columns["failed"] = (desk.random.random(3200) < 0.03).astype(int)
    return desk


def left(bad, times, now, objective):
    return 1 - bad[(times >= now - 28 * DAY) & (times < now)].mean() / (1 - objective)


@pytest.mark.parametrize("window", ["24h", "2h"])
def test_it_is_the_unused_part_of_the_allowed_errors(sqlite_database, watch, window):
    desk = month()
    monitor = watch(desk.load(sqlite_database), **WATCHED | SERVICE, window=window)
    for now in (desk.end - HOUR, desk.end):
        assert metrics_at(monitor, now).by("slo", BUDGET) == approx(
            {
                "agreement": left(desk.wrong[desk.reviewed], (desk.at + desk.delay)[desk.reviewed], now, 0.9),
                "success": left(desk.columns["failed"], desk.at, now, 0.99),
            }
        )


def test_a_slow_history_is_read_over_several_refreshes_and_then_kept_true(
    sqlite_database, watch, monkeypatch
):
    monkeypatch.setattr(monitor_module, "_SECONDS_FOR_LONG_AGO", -1)
    desk = month()
    monitor = watch(desk.load(sqlite_database), service={"error": "failed = 1"}, slo={"success": 0.9})
    seen = [metrics_at(monitor, desk.end)(BUDGET) for _ in range(100)]
    assert seen[0] is None
    assert seen[-1] == approx(left(desk.columns["failed"], desk.at, desk.end, 0.9))

    sqlite_database.execute("UPDATE predictions SET failed = 0")
    assert [metrics_at(monitor, desk.end)(BUDGET) for _ in range(2 * 60)][-1] == np.float64(1)
