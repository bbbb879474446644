"""A monitor on a row store fetches each row about once, and keeps what it has counted."""

import numpy as np
import pytest
from pytest import approx

from drift_exporter.errors import DriftError
from drift_exporter.sources.count import stream
from tests.monitor.desk import WATCHED, Desk
from tests.watching import DAY, HOUR, MONDAY, Metrics, instants, metrics_at, spread

FEATURES = {"features": WATCHED["features"]}


@pytest.mark.parametrize(("window", "offset"), [("1d", 2), ("1d", 31), ("7d", 59)])
def test_a_row_is_fetched_at_most_twice_though_it_lands_late(postgres_database, watch, window, offset):
    desk = Desk(2)
    settings = FEATURES | {"window": window, "predictions": {"version": "answer"}}
    monitor = watch(desk.load(postgres_database), **settings)
    start = desk.end // monitor.settings.step_seconds * monitor.settings.step_seconds
    start += monitor.settings.step_seconds - 25 * 60 + offset
    monitor.refresh(start)
    before, times = monitor.source.rows_fetched, spread(1800, start, start + 30 * 60)
    for now in range(start + 60, start + 32 * 60, 60):
        if len(new := times[(times + 5 >= now - 60) & (times + 5 < now)]):
            rows = {"at": instants(new), "language": ["fr"] * len(new), "answer": [1] * len(new)}
            postgres_database.load("predictions", rows)
        snapshot = monitor.refresh(now)
    assert len(times) < monitor.source.rows_fetched - before <= 2 * len(times)
    fresh = metrics_at(watch(postgres_database, **settings), now)
    assert Metrics.of(snapshot).of_the_data == approx(fresh.of_the_data)


def test_a_first_refresh_fetches_each_row_once(postgres_database, watch):
    desk = Desk(2)
    monitor = watch(desk.load(postgres_database), **WATCHED, slices=["language"])
    monitor.refresh(desk.end)
    # The reference and the window, which share the hours that persistence looks back over.
    assert 3000 <= monitor.source.rows_fetched < 1.3 * 3000 + 1000


def test_versions_and_the_service_are_counted_in_the_same_pass(postgres_database, watch, monkeypatch):
    monkeypatch.setattr(stream, "MOST_HELD_BYTES", 0)
    desk, fetched = Desk(2), []
    database = desk.load(postgres_database)
    for more in ({}, {"predictions": {"version": "answer"}, "service": {"error": "answer = 0"}}):
        monitor = watch(database, **FEATURES, **more)
        seen = metrics_at(monitor, desk.end)
        fetched.append(monitor.source.rows_fetched)
    assert fetched[1] == fetched[0]
    assert 0 < seen("error_ratio") < 1


def test_a_first_refresh_that_fails_keeps_its_progress(postgres_database, watch):
    """The table is a view that fails on the newest rows, until it is mended."""
    end = MONDAY + 10 * DAY
    times = np.append(spread(1000, MONDAY, MONDAY + DAY), spread(20_000, end - 31 * HOUR, end))
    columns = {
        "id": np.arange(len(times)),
        "at": instants(times),
        "divisor": (times < end - HOUR).astype(int),
    }
    postgres_database.load("stored", columns)
    postgres_database.execute(
        "CREATE VIEW predictions AS SELECT id, at, id % 100 / divisor AS size FROM stored"
    )
    monitor = watch(postgres_database, features={"size": "numeric"})
    with pytest.raises(DriftError, match="failed on a value"):
        monitor.refresh(end)
    assert 9000 < monitor.source.rows_fetched < 20_000
    postgres_database.execute("UPDATE stored SET divisor = 1")
    seen = metrics_at(monitor, end + 60)
    assert monitor.source.rows_fetched == len(times)
    assert seen.of_the_data == approx(
        metrics_at(watch(postgres_database, features={"size": "numeric"}), end + 60).of_the_data
    )
