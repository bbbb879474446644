"""Labels and ratings that come many days at a time."""

import numpy as np
import pytest
from pytest import approx

from drift_exporter.monitor.chunks import step_ends
from tests.databases import ENGINES
from tests.watching import DAY, HOUR, MONDAY, evenly, findings_along, instants, metrics_at, period, spread

PER_DAY = 240
PAGE = ("SLOBreach", "agreement")
EARLIER = ("QualityAtRisk", "earlier_window")
LABELS = {"compare": {"answer": "answer"}, "expect_every": "9d"}
AGREEMENT = {"labels": LABELS, "slo": {"agreement": 0.9}, "slices": ["half"]}


def load(database, days, arrival, bad_day=None, per_day=PER_DAY):
    """Load reviews of every prediction: 19 in 20 agree, and half on the bad day. `arrival` dates them."""
    count = days * per_day
    at = spread(count, MONDAY, MONDAY + days * DAY)
    ids = np.arange(count)
    wrong = np.where((at - MONDAY) // DAY == bad_day, evenly(count // 2, count), evenly(count // 20, count))
    answers = np.zeros(count, int)
    columns = {"id": ids, "at": instants(at), "answer": answers, "half": np.where(ids % 4 < 2, "a", "b")}
    database.load("predictions", columns)
    labels = {"id": ids, "at": instants(arrival(at)), "answer": wrong * 1, "right": ~wrong}
    database.load("labels", labels)


def weekly(at):
    """Each week's labels come at half past two on the next Monday."""
    return MONDAY + ((at - MONDAY) // (7 * DAY) + 1) * 7 * DAY + 2.5 * HOUR


def watching(watch, database, **monitor):
    return watch(database, predictions={"expect_every": "30d"}, **monitor)


def messages(seen):
    return {finding for finding in seen.messages if finding[0] != "MonitorBlind"}


@pytest.mark.parametrize("database", ENGINES, indirect=True)
def test_a_load_is_judged_by_its_predictions_time(database, watch):
    load(database, 10, lambda at: 0 * at + MONDAY + 10 * DAY + 2.5 * HOUR, bad_day=9)
    seen = metrics_at(watching(watch, database, **AGREEMENT), MONDAY + 10 * DAY + 3 * HOUR)
    assert seen.by("window", "reviews") == {"fast": 30, "main": PER_DAY, "slow": 7 * PER_DAY}
    assert seen("agreement_ratio", window="main") == 0.5
    assert seen.by("value", "slice_reviews", window="main") == {"a": PER_DAY / 2, "b": PER_DAY / 2}
    assert seen("disagreement_timestamp_seconds", window="main", bound="earliest") == MONDAY + 9 * DAY
    assert PAGE in seen.messages
    assert EARLIER not in seen.messages
    assert "The latest labels came in one load" in seen.text


def test_a_bad_newest_day_pages_until_the_next_load_shows_a_recovery(sqlite_database, watch):
    load(sqlite_database, 28, weekly, bad_day=13)
    ends = np.array(step_ends(MONDAY + 8 * DAY, MONDAY + 29 * DAY, HOUR))
    monitor = watching(watch, sqlite_database, **AGREEMENT)
    findings = findings_along(monitor.timeline_at(int(ends[-1])), ends)
    paged = ends[findings[PAGE]]
    assert paged[0] == MONDAY + 14 * DAY + 3 * HOUR
    assert MONDAY + 21 * DAY < paged[-1] < MONDAY + 22 * DAY
    assert len(paged) == (paged[-1] - paged[0]) // HOUR + 1
    assert not findings.get(EARLIER, ends < 0).any()


@pytest.mark.parametrize("per_day", [100, 1000])
@pytest.mark.parametrize("days_later", [0, 5])
def test_a_bad_earlier_day_of_a_load_is_a_warning(sqlite_database, watch, per_day, days_later):
    load(sqlite_database, 14, weekly, bad_day=10, per_day=per_day)
    seen = metrics_at(watching(watch, sqlite_database, **AGREEMENT), MONDAY + (14.2 + days_later) * DAY)
    assert EARLIER in seen.messages
    assert PAGE not in seen.messages
    assert f"the agreement was 50% for {per_day} predictions of Thu 12 Mar 00:00 to Fri 13 Mar" in seen.text


def test_healthy_loads_are_quiet(sqlite_database, watch):
    load(sqlite_database, 14, weekly)
    assert messages(metrics_at(watching(watch, sqlite_database, **AGREEMENT), MONDAY + 15 * DAY)) == set()


@pytest.mark.parametrize("order", ["oldest first", "mixed"])
@pytest.mark.parametrize("hours", [1.2, 12])
def test_a_load_that_takes_hours_is_one_load(sqlite_database, watch, order, hours):
    def arrival(at):
        turn = (at - MONDAY) / (10 * DAY) if order == "oldest first" else np.arange(len(at)) % 97 / 97
        return MONDAY + 10 * DAY + 1.5 * HOUR + hours * HOUR * turn

    load(sqlite_database, 10, arrival, bad_day=9)
    seen = metrics_at(watching(watch, sqlite_database, **AGREEMENT), MONDAY + 10 * DAY + 15 * HOUR)
    assert seen("reviews", window="main") == PER_DAY
    assert PAGE in seen.messages


@pytest.mark.parametrize(("bad_day", "expected"), [(9, {EARLIER}), (19, {PAGE})])
def test_old_labels_that_are_filled_in_say_nothing_of_the_present(sqlite_database, watch, bad_day, expected):
    now = MONDAY + 20 * DAY
    load(sqlite_database, 20, lambda at: np.where(at < MONDAY + 10 * DAY, now - 1.5 * HOUR, at + 1), bad_day)
    seen = metrics_at(watching(watch, sqlite_database, **AGREEMENT), now)
    assert seen.by("window", "reviews") == {"fast": 30, "main": PER_DAY, "slow": 7 * PER_DAY}
    assert seen.messages - {("LabelsStalled", "labels")} == expected


@pytest.mark.parametrize("database", ENGINES, indirect=True)
def test_all_forecasts_of_an_actual_stay_together_in_a_load(database, watch):
    day, item, ahead = (part.ravel() for part in np.meshgrid(range(14, 21), range(20), [1, 14]))
    ids = day * 100 + item
    made = instants(MONDAY + (day - ahead) * DAY)
    database.load("predictions", {"id": ids, "at": made, "demand": 1.0 * ahead})
    actuals = {"id": ids[ahead == 1], "at": instants([MONDAY + 21 * DAY] * 140), "demand": [0.0] * 140}
    database.load("labels", actuals)
    labels = {"compare": {"demand": "demand"}, "horizon": "all", "expect_every": "9d"}
    seen = metrics_at(watching(watch, database, labels=labels, slo={"mae": 3}), MONDAY + 21 * DAY + HOUR)
    assert seen.by("window", "slo_events") == {"fast": 40, "main": 40, "slow": 280}
    assert seen("slo_value", window="main") == 7.5


def test_a_correction_follows_the_review_that_it_replaces(sqlite_database, watch):
    load(sqlite_database, 14, weekly)
    mended = np.arange(8 * PER_DAY, 8 * PER_DAY + 5)
    at = instants([MONDAY + 14.5 * DAY] * 5)
    sqlite_database.load("labels", {"id": mended, "at": at, "answer": [0] * 5, "right": [True] * 5})
    seen = metrics_at(watching(watch, sqlite_database, **AGREEMENT), MONDAY + 15 * DAY)
    assert seen.by("window", "reviews") == {"fast": 35, "main": PER_DAY + 5, "slow": 7 * PER_DAY}


@pytest.mark.parametrize("each", [1, DAY], ids=["one by one", "in a daily file"])
def test_chargebacks_are_no_load(sqlite_database, watch, each):
    arrivals = []

    def arrival(at):
        late = at + np.random.default_rng(0).uniform(DAY, 12 * DAY, len(at))
        arrivals.extend(late // each * each + 60)
        return np.array(arrivals)

    load(sqlite_database, 24, arrival)
    now = MONDAY + 24 * DAY
    seen = metrics_at(watching(watch, sqlite_database, **AGREEMENT), now)
    assert seen("reviews", window="main") == sum(now - DAY <= time < now for time in arrivals)


def test_a_sitting_with_too_few_reviews_to_divide_counts_whole(sqlite_database, watch):
    load(sqlite_database, 14, weekly, per_day=12)
    seen = metrics_at(watching(watch, sqlite_database, **AGREEMENT), MONDAY + 14.2 * DAY)
    assert seen("reviews", window="main") == 7 * 12


@pytest.mark.parametrize(
    ("slo", "bad_day", "expected"),
    [
        ({"mean": {"judge": {"over": 0.85}}}, 13, {("SLOBreach", "mean:judge")}),
        ({"mean": {"judge": {"over": 0.85}}}, 10, {EARLIER}),
        ({}, 13, {("QualityAtRisk", "rating=judge")}),
        ({}, 10, {EARLIER}),
        ({}, None, set()),
    ],
)
def test_ratings_in_a_load_are_judged_alike(sqlite_database, watch, slo, bad_day, expected):
    load(sqlite_database, 14, weekly, bad_day)
    judge = {"table": "labels", "time": "at", "value": "right", "expect_every": "9d"}
    monitor = watching(watch, sqlite_database, ratings={"judge": judge}, slo=slo)
    seen = metrics_at(monitor, MONDAY + 15 * DAY)
    assert messages(seen) == expected
    assert seen("rating_value", window="main") == approx(0.5 if bad_day == 13 else 0.95)


@pytest.mark.parametrize(("bad_day", "expected"), [(10, {EARLIER}), (13, {PAGE}), (3, set()), (None, set())])
def test_a_week_of_labels_without_a_time_hides_no_bad_day(sqlite_database, watch, bad_day, expected):
    count = 15 * PER_DAY
    at = spread(count, MONDAY, MONDAY + 15 * DAY)
    day = (at - MONDAY) // DAY
    wrong = np.where(day == bad_day, evenly(count * 2 // 5, count), evenly(count // 40, count))
    truth = [int(is_wrong) if its_day < 14 else None for is_wrong, its_day in zip(wrong, day, strict=True)]
    columns = {"id": range(count), "at": instants(at), "answer": [0] * count, "truth": truth}
    sqlite_database.load("predictions", columns)
    labels = {"table": "predictions", "time": None, "compare": {"answer": "truth"}, "expect_every": "9d"}
    reference = period(MONDAY, MONDAY + 2 * DAY)
    monitor = watch(sqlite_database, labels=labels, slo={"agreement": 0.9}, reference=reference)
    assert metrics_at(monitor, MONDAY + 15 * DAY).messages == expected


def test_a_running_monitor_follows_a_load_as_a_fresh_one_does(sqlite_database, watch):
    load(sqlite_database, 14, weekly, bad_day=10)
    running = watching(watch, sqlite_database, **AGREEMENT)
    for hours in (2, 2.6, 3, 3.1, 30):
        now = MONDAY + 14 * DAY + hours * HOUR
        fresh = metrics_at(watching(watch, sqlite_database, **AGREEMENT), now)
        seen = [metrics_at(running, now) for _ in range(5)][-1]
        assert (EARLIER in seen.messages) == (hours >= 3)
        assert seen.of_the_data == approx(fresh.of_the_data)
