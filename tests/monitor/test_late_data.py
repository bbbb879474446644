"""Rows and labels that land after their time, under default settings."""

import numpy as np
import pytest
from pytest import approx

from drift_exporter.monitor.evidence import evidence_times
from tests.watching import DAY, HOUR, MONDAY, evenly, findings_along, instants, load_days, metrics_at, spread

PAGE, STALLED = ("SLOBreach", "agreement"), ("LabelsStalled", "labels")
UNTIMED = {"table": "predictions", "time": None, "compare": {"answer": "truth"}}
JOBS = {"service": {"error": "status >= 500"}, "slo": {"success": 0.95}}


class Feed:
    """A table whose rows land at their own times. Some columns may be filled in later by UPDATE."""

    def __init__(self, database, at, lands, columns, filled=None):
        self.database, self.lands, self.filled, self.now = database, lands, filled or {}, -np.inf
        self.columns = {"id": np.arange(len(at)), "at": instants(at)} | columns
        late = {f"{name}_due": due for name, due in self.filled.items()}
        self.columns |= late | {f"{name}_later": columns[name] for name in self.filled}

    def until(self, now):
        new = (self.lands > self.now) & (self.lands <= now)
        if new.any():
            rows = {name: values[new] for name, values in self.columns.items()}
            rows |= {name: [None] * new.sum() for name in self.filled}
            self.database.load("predictions", rows, dict.fromkeys(self.filled, "BIGINT"))
        for name in self.filled:
            self.database.execute(
                f"UPDATE predictions SET {name} = {name}_later WHERE {name} IS NULL AND {name}_due <= {now}"
            )
        self.now = now

    def watched_by(self, monitor, times):
        for now in times:
            self.until(now)
            yield metrics_at(monitor, now)


def episodes(flags):
    return int((np.diff(np.array(flags, int), prepend=0) > 0).sum())


@pytest.mark.slow
@pytest.mark.exhaustive
def test_successes_that_land_after_the_failures_page_nobody(postgres_database, watch):
    at, failed = spread(20_000, MONDAY, MONDAY + 2 * DAY), evenly(400, 20_000)
    feed = Feed(postgres_database, at, at + 600 * ~failed, {"status": np.where(failed, 500, 200)})
    start = MONDAY + DAY + 6 * HOUR
    for seen in feed.watched_by(watch(postgres_database, **JOBS), range(start, start + 4 * HOUR, 120)):
        assert seen.messages == set()
    assert seen("slo_ratio", window="fast") == approx(0.98, abs=0.005)


@pytest.mark.parametrize("load_every", [1, HOUR], ids=["ten minutes late", "loaded hourly"])
@pytest.mark.slow
@pytest.mark.exhaustive
def test_an_outage_pages_within_five_minutes_of_its_rows(postgres_database, watch, load_every):
    at, outage = spread(20_000, MONDAY, MONDAY + 2 * DAY), MONDAY + DAY + 6 * HOUR + 900
    lands = np.ceil(at / load_every) * load_every + 600
    feed = Feed(postgres_database, at, lands, {"status": np.where(at >= outage, 500, 200)})
    times, running = range(outage, outage + 70 * 60, 60), watch(postgres_database, **JOBS)
    fresh, pages = watch(postgres_database, **JOBS), []
    for now, seen in zip(times, feed.watched_by(running, times), strict=True):
        pages.append(
            (bool(seen.messages), ("SLOBreach", "success") in fresh.refresh(now, once=True).standing)
        )
    first_running, first_fresh = np.argmax(pages, axis=0)
    assert 0 < first_fresh <= first_running < first_fresh + 5


@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_feature_and_labels_that_are_filled_in_ten_minutes_later(postgres_database, watch):
    at = spread(4000, MONDAY, MONDAY + 2 * DAY)
    wrong = np.where(at < MONDAY + DAY + 6 * HOUR, evenly(200, 4000), evenly(2000, 4000))
    columns = {"size": np.arange(4000) % 7, "answer": np.zeros(4000, int), "truth": wrong.astype(int)}
    feed = Feed(postgres_database, at, at, columns, {"size": at + 600, "truth": at + 600})
    settings = {"features": {"size": "numeric"}, "labels": UNTIMED, "slo": {"agreement": 0.9}}
    times = range(MONDAY + DAY + 5 * HOUR, MONDAY + DAY + 10 * HOUR, 300)
    *_, seen = every = list(feed.watched_by(watch(postgres_database, **settings), times))
    assert set().union(*(one.messages for one in every)) == {PAGE}
    assert max(one("psi", feature="size") for one in every) < 0.04
    assert seen.of_the_data == approx(metrics_at(watch(postgres_database, **settings), times[-1]).of_the_data)


def late_labels(database, days, delay, wrong_share, per_day=1000, seed=0):
    """`delay` and `wrong_share` are functions of the day; `delay` is also given which answers are wrong."""
    at = spread(days * per_day, MONDAY, MONDAY + days * DAY)
    wrong = np.random.default_rng(seed).random(len(at)) < wrong_share((at - MONDAY) / DAY)
    columns = {"answer": np.zeros(len(at), int), "truth": wrong.astype(int)}
    return Feed(database, at, at, columns, {"truth": at + delay((at - MONDAY) / DAY, wrong) * DAY})


def untimed(watch, database, **labels):
    return watch(database, labels=UNTIMED | labels, slo={"agreement": 0.9})


@pytest.mark.parametrize(("expect_every", "messages"), [(None, {PAGE, STALLED}), ("10d", {PAGE})])
def test_labels_eight_days_late_page_and_say_so(sqlite_database, watch, expect_every, messages):
    feed = late_labels(sqlite_database, 24, lambda *_: 8, lambda day: np.where(day < 2, 0.05, 0.5))
    (seen,) = feed.watched_by(untimed(watch, sqlite_database, expect_every=expect_every), [MONDAY + 24 * DAY])
    assert seen.messages == messages
    assert seen("evidence_age_seconds") == 8 * DAY
    assert seen("reviews", window="main") == 1000
    assert seen("agreement_ratio", window="main") == approx(0.5, abs=0.05)


@pytest.mark.parametrize(
    "delay",
    [
        lambda *_: 2,
        lambda day, _: np.ceil(day) + 1.1 - day,
        lambda day, _: np.random.default_rng(1).exponential(1, len(day)),
    ],
    ids=["two days", "in nightly loads", "at random"],
)
@pytest.mark.slow
@pytest.mark.exhaustive
def test_one_incident_under_late_labels_is_one_page(postgres_database, watch, delay):
    feed = late_labels(postgres_database, 11, delay, lambda day: np.where((day >= 5) & (day < 6), 0.5, 0.05))
    monitor = untimed(watch, postgres_database, expect_every="3d")
    every = list(feed.watched_by(monitor, range(MONDAY + 5 * DAY, MONDAY + 11 * DAY, 7 * HOUR // 2)))
    assert episodes([PAGE in seen.findings for seen in every]) == 1
    assert not every[0].messages
    assert PAGE not in every[-1].findings
    assert not any(STALLED in seen.findings for seen in every)


def test_wrong_answers_that_are_labelled_first_page_nobody(sqlite_database, watch):
    feed = late_labels(sqlite_database, 6, lambda _, wrong: 2 * ~wrong, lambda _: 0.05)
    (seen,) = feed.watched_by(untimed(watch, sqlite_database, expect_every="3d"), [MONDAY + 6 * DAY])
    assert seen.messages == set()
    assert seen("agreement_ratio", window="main") == approx(0.95, abs=0.02)


def test_one_early_label_in_a_thin_step_does_not_end_a_page(sqlite_database, watch):
    def delay(day, _):
        return np.where(np.arange(len(day)) == len(day) - 2, 0, 3)

    feed = late_labels(sqlite_database, 8, delay, lambda day: np.where(day < 2, 0.02, 0.5), per_day=48)
    (seen,) = feed.watched_by(untimed(watch, sqlite_database), [MONDAY + 8 * DAY])
    assert (PAGE in seen.findings, seen("evidence_age_seconds")) == (True, 3 * DAY)


def test_labels_that_thin_out_still_page_on_what_they_prove(sqlite_database, watch):
    def delay(day, _):
        return np.where((day < 2) | evenly(len(day) * 4 // 10, len(day)), 0, 999)

    feed = late_labels(sqlite_database, 6, delay, lambda day: np.where(day < 4, 0.05, 0.5))
    feed.until(MONDAY + 6 * DAY)
    monitor = untimed(watch, sqlite_database)
    assert metrics_at(monitor, MONDAY + 4 * DAY).messages == {STALLED}
    assert PAGE in metrics_at(monitor, MONDAY + 6 * DAY).messages


@pytest.mark.slow
@pytest.mark.exhaustive
def test_evidence_is_at_most_max_delay_old_and_a_replay_agrees(sqlite_database, watch):
    def delay(day, _):
        return np.where((day < 3) | (day >= 8), 0, 999)

    feed = late_labels(sqlite_database, 10, delay, lambda day: np.where(day.astype(int) == 2, 0.5, 0.05))
    feed.until(MONDAY + 10 * DAY)
    monitor = untimed(watch, sqlite_database, max_delay="4d")
    ends = np.arange(MONDAY + 2 * DAY, MONDAY + 10 * DAY, HOUR)
    timeline = monitor.timeline_at(MONDAY + 10 * DAY)
    replayed = findings_along(timeline, ends)
    ages = dict(zip((ends - MONDAY) / DAY, (ends - evidence_times(timeline, ends)) / DAY, strict=True))
    assert [ages[day] for day in (3, 5, 7, 7.5, 9)] == [0, 2, 4, 0, 0]
    for index in range(0, len(ends), 19):
        standing = {key for key, flags in replayed.items() if flags[index]}
        assert metrics_at(monitor, ends[index]).findings == standing


def test_thirty_days_of_delay_are_no_stall_before_the_first_label(sqlite_database, watch):
    feed = late_labels(sqlite_database, 5, lambda *_: 30, lambda _: 0.05)
    (seen,) = feed.watched_by(untimed(watch, sqlite_database, expect_every="32d"), [MONDAY + 5 * DAY])
    assert seen.messages == set()


def test_labels_without_a_time_have_a_report_between_step_ends(sqlite_database, watch):
    end = load_days(sqlite_database, *[{"answer": [1] * 200, "truth": [1] * 200}] * 2)
    report = watch(sqlite_database, labels=UNTIMED).refresh(end + 600).report()
    assert report.method["Reviews"].startswith("Counted by their prediction's time")
