"""A change of units shows even where the reference had a wild day."""

import numpy as np
import pytest
from pytest import approx
from scipy.stats import gmean

from drift_exporter.addons.broken.typical_size import typical_size
from drift_exporter.stats.counts import Counts
from drift_exporter.tools.replay.freezing import freeze_monitor
from tests.databases import ENGINES
from tests.watching import DAY, MONDAY, load_days, metrics_at, period

ROWS = 600
BROKEN = {("DataQuality", "inputs")}


def delays(seed, storm=False, signed=False):
    """Most delays are 0, and the rest some minutes. In a storm nearly all are hours."""
    random = np.random.default_rng(seed)
    minutes = random.exponential(200 if storm else 25, ROWS).round() * (
        random.random(ROWS) < 0.3 + 0.6 * storm
    )
    return minutes * random.choice([-1, 1], ROWS) if signed else minutes


def after_a_storm(watch, database, last_day, signed=False, **monitor):
    days = [*(delays(seed, storm=seed == 2, signed=signed) for seed in range(5)), last_day]
    end = load_days(database, *({"delay": minutes} for minutes in days))
    settings = {"features": {"delay": "numeric"}, "reference": period(MONDAY, MONDAY + 5 * DAY)} | monitor
    return watch(database, **settings), end


def test_the_typical_size_is_the_geometric_mean_of_what_is_not_zero():
    values = delays(0, signed=True)
    assert typical_size(Counts.of(np.ones(ROWS), total=values)) == approx(gmean(abs(values[values != 0])))
    assert np.isnan(typical_size(Counts.of([1000, 29], total=[0, 29])))


@pytest.mark.parametrize("database", ENGINES, indirect=True)
def test_minutes_that_become_seconds_are_found(database, watch):
    seconds = delays(9) * 60
    monitor, end = after_a_storm(watch, database, seconds)
    seen = metrics_at(monitor, end)
    assert seen.messages == BROKEN
    assert seen("bad_values", kind="units") == 1
    (words,) = seen.matching("finding_info", finding="DataQuality")
    size = words.labels["description"].partition("looks like other units")[2].split(" to ")[1].split()[0]
    assert float(size.replace(",", "")) == approx(gmean(seconds[seconds > 0]), rel=0.03)


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("factor", [0.01, 1 / 60, 1000])
def test_other_units_are_found_either_way(sqlite_database, watch, factor, signed):
    monitor, end = after_a_storm(watch, sqlite_database, delays(9, signed=signed) * factor, signed)
    assert metrics_at(monitor, end)("bad_values", kind="units") == 1


@pytest.mark.parametrize(
    "last_day",
    [
        pytest.param(delays(9, storm=True) * 2.5, id="a worse storm"),
        pytest.param(delays(9, storm=True) + 1e90 * (np.arange(ROWS) == 5), id="one huge value"),
        pytest.param(60_000.0 * (np.arange(ROWS) % 25 == 0), id="too few values"),
    ],
)
def test_wild_days_are_no_change_of_units(sqlite_database, watch, last_day):
    monitor, end = after_a_storm(watch, sqlite_database, last_day)
    assert metrics_at(monitor, end)("bad_values", kind="units") == 0


def test_a_profile_keeps_the_oddest_windows(sqlite_database, watch, tmp_path):
    monitor, end = after_a_storm(watch, sqlite_database, delays(9, storm=True) * 2.5)
    freeze_monitor(monitor, tmp_path / "profile.json", None, end)
    frozen = watch(sqlite_database, features={"delay": "numeric"}, reference={"profile": "profile.json"})
    assert metrics_at(frozen, end)("bad_values", kind="units") == 0
