"""A running monitor reads little, and still ends up equal to a fresh one."""

import numpy as np
import pytest
from pytest import approx

from drift_exporter.errors import DriftError
from tests.monitor.desk import WATCHED, Desk
from tests.watching import DAY, HOUR, MONDAY, instants, metrics_at, period

RECHECK = 2 * HOUR


class Service:
    """Writes random history: new and late rows, reviews and corrections, updates and deletes."""

    def __init__(self, database, seed):
        self.database, self.random, self.times = database, np.random.default_rng(seed), np.zeros(0)

    def predict(self, count, start, end):
        times, random = self.random.uniform(start, end, count), self.random
        columns = {
            "id": len(self.times) + np.arange(count),
            "at": instants(times),
            "size": random.lognormal(size=count),
            "language": random.choice(["en", "fr", "de"], count),
            "release": random.choice(["v1", "v2"], count),
            "answer": random.integers(2, size=count),
        }
        self.database.load("predictions", columns)
        self.times = np.append(self.times, times)

    def review(self, count, start, end):
        ids = self.random.integers(len(self.times), size=count)
        times = np.maximum(self.times[ids], self.random.uniform(start, end, count))
        self.database.load(
            "labels", {"id": ids, "at": instants(times), "answer": self.random.integers(2, size=count)}
        )

    def rewrite_the_past(self, now):
        some = f"id % 37 = {self.random.integers(37)}"
        [
            lambda: self.predict(20, MONDAY, now),
            lambda: self.review(30, MONDAY, now),
            lambda: self.database.execute(
                f"UPDATE predictions SET size = size * 3, language = 'es' WHERE {some}"
            ),
            lambda: self.database.execute(f"UPDATE labels SET answer = 1 - answer WHERE {some}"),
            lambda: self.database.execute(f"DELETE FROM predictions WHERE {some}"),
            lambda: self.database.execute(f"DELETE FROM labels WHERE {some}"),
        ][self.random.integers(6)]()


@pytest.mark.parametrize("database", ["sqlite", "postgres"], indirect=True)
@pytest.mark.parametrize("seed", range(3))
def test_after_any_history_the_live_monitor_equals_a_fresh_one(database, watch, seed):
    def opened():
        return watch(
            database,
            {"recheck": f"{RECHECK}s"},
            predictions={"version": "release"},
            reference=period(MONDAY, MONDAY + 4 * HOUR),
            window="4h",
            features={"size": "numeric", "language": "categorical"},
            shares={"large": "size > 2"},
            labels={"compare": {"answer": "answer"}},
            slo={"agreement": 0.45},
            thresholds={"min_rows": 100},
        )

    service, now = Service(database, seed), MONDAY + 12 * HOUR
    service.predict(600, MONDAY, now)
    service.review(400, MONDAY, now)
    live = opened()
    for rewrites in [False] * 8 + [True] * 10:
        live.with_history(live.refresh(now))
        before, now = now, now + int(service.random.choice([20, 60, 700, 1900]))
        service.predict(15, before - 299, now)
        if rewrites:
            service.review(10, before - 299, now)
            service.rewrite_the_past(now)
        else:
            assert metrics_at(live, now).by("feature", "psi", role="input") == approx(
                metrics_at(opened(), now).by("feature", "psi", role="input")
            )
    for later in np.sort(service.random.integers(RECHECK, size=5)):
        live.refresh(now + int(later))
    assert metrics_at(live, now + RECHECK).by_key == approx(metrics_at(opened(), now + RECHECK).by_key)


def test_reviews_of_the_last_five_minutes_show_at_once_even_in_a_closed_step(sqlite_database, watch):
    desk = Desk(2)
    monitor = watch(desk.load(sqlite_database), **WATCHED)
    assert metrics_at(monitor, desk.end + 60).messages == set()
    late = np.arange(1001, 2000, 2)
    sqlite_database.load("labels", {"id": late, "at": instants([desk.end - 30] * 500), "answer": [7] * 500})
    seen = metrics_at(monitor, desk.end + 120)
    assert seen("reviews", window="main") > 990
    assert ("SLOBreach", "agreement") in seen.findings


class Spy:
    def __init__(self, monitor):
        self.source, self.seconds, self.fail = monitor.source, [], False
        monitor.source = self

    def __getattr__(self, name):
        return getattr(self.source, name)

    def count(self, rows, *more, **options):
        if self.fail:
            raise DriftError("the database went away")
        self.seconds.append(rows.end - rows.start)
        return self.source.count(rows, *more, **options)


def test_a_refresh_reads_minutes_and_old_steps_take_turns(sqlite_database, watch):
    desk = Desk(10, per_day=600)
    monitor = watch(desk.load(sqlite_database), features=WATCHED["features"])
    spy, start = Spy(monitor), MONDAY + 9 * DAY
    monitor.with_history(monitor.refresh(start))
    read = []
    for minute in range(1, 360):
        spy.seconds.clear()
        monitor.with_history(monitor.refresh(start + 60 * minute))
        read.append(sum(spy.seconds))
    assert min(read) == 6 * 60
    assert max(read) <= 3 * HOUR
    assert sum(read) - 6 * 60 * len(read) == approx(8 * DAY, rel=0.05)


def test_a_failed_refresh_leaves_nothing_wrong_behind(sqlite_database, watch):
    desk = Desk(3)
    monitor = watch(desk.load(sqlite_database), **WATCHED)
    spy, start = Spy(monitor), MONDAY + 2 * DAY
    monitor.refresh(start)
    for now in (start + 60, start + HOUR + 400, start + 7 * HOUR):
        spy.fail = True
        with pytest.raises(DriftError):
            monitor.refresh(now)
        spy.fail = False
        assert metrics_at(monitor, now + 5).by_key == approx(
            metrics_at(watch(sqlite_database, **WATCHED), now + 5).by_key
        )


def test_history_is_what_each_step_end_showed(sqlite_database, watch):
    desk = Desk(9)
    desk.columns["language"] = desk.mix(np.where(desk.after(5), 0.3, 0.05))
    monitor = watch(desk.load(sqlite_database), **WATCHED)
    snapshot = monitor.refresh(desk.end + 100)
    assert snapshot.history is None
    assert monitor.with_history(snapshot, out_of_time=lambda: True).history is None
    history = monitor.with_history(snapshot).history
    assert history.times.tolist() == list(range(desk.end - 167 * HOUR, desk.end + 1, HOUR))
    for index in (0, 80, 167):
        seen = metrics_at(watch(sqlite_database, **WATCHED), history.times[index])
        assert history.psi["language"][index] == approx(seen("psi", feature="language"))
        assert history.objectives["agreement"].lower[index] == approx(
            seen("agreement_lower_ratio", window="main")
        )
