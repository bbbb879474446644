"""Data that keeps arriving while the monitor can judge nothing by it must reach a person."""

import numpy as np
import pytest

from tests.monitor.desk import WATCHED, Desk
from tests.watching import DAY, MONDAY, evenly, load_days, metrics_at, spread

STALLED = {("LabelsStalled", "labels")}


def test_labels_whose_ids_match_nothing(sqlite_database, watch):
    desk = Desk(2)
    desk.load(sqlite_database, id=np.arange(len(desk.at)) + 10**6)
    assert metrics_at(watch(sqlite_database, **WATCHED), desk.end).messages == STALLED


def test_an_slo_that_lacks_events_for_a_whole_slow_window(sqlite_database, watch):
    desk = Desk(9, per_day=200)
    desk.load(sqlite_database).execute("UPDATE labels SET answer = 0")
    monitor = watch(sqlite_database, labels=WATCHED["labels"] | {"positive": 1}, slo={"recall": 0.9})
    assert metrics_at(monitor, MONDAY + 5 * DAY).messages == set()
    assert metrics_at(monitor, desk.end).messages == STALLED


def test_traffic_too_thin_for_the_longest_window(sqlite_database, watch):
    end = load_days(sqlite_database, *[{"x": [1] * 50}] * 8)
    monitor = watch(sqlite_database, features={"x": "numeric"})
    assert metrics_at(monitor, MONDAY + 5 * DAY).messages == set()
    assert metrics_at(monitor, end).messages == {("MonitorBlind", "too_few_rows")}


@pytest.mark.parametrize("reference", [0.5, None])
def test_values_that_are_null_in_every_row(sqlite_database, watch, reference):
    desk = Desk(3)
    desk.columns["gone"] = gone = np.where(desk.after(1), None, reference)
    desk.columns["rare"] = np.where(np.arange(len(gone)) < 3, 1, None)
    monitor = watch(
        desk.load(sqlite_database, gone=gone),
        shares={"flagged": "gone > 1", "seldom": "rare = 1"},
        score="gone",
        service={"error": "gone >= 500", "latency": {"column": "gone", "unit": "s"}},
        labels={"compare": {"answer": "answer", "gone": "gone"}},
    )
    seen = metrics_at(monitor, desk.end)
    assert seen.messages == {("DataQuality", group) for group in ("shares", "score", "service", "labels")}
    # An error condition that has always been NULL is one of a service that has never failed.
    error = {"service.error": 0} if reference else {}
    assert seen.by("feature", "column_usable") == {"flagged": 0, "gone": 0} | error
    assert seen("expected_agreement_ratio") is None


def test_wrong_answers_whose_times_are_in_another_unit_count(database, watch):
    seconds = spread(2000, MONDAY, MONDAY + 2 * DAY).astype(int)
    is_new_release = (seconds >= MONDAY + DAY) & evenly(600, 2000)
    at = seconds * np.where(is_new_release, 1000, 1)
    database.load("predictions", {"id": range(2000), "at": at, "answer": is_new_release * 1})
    database.load("labels", {"id": range(2000), "at": at + 1, "answer": [0] * 2000})
    seen = metrics_at(watch(database, labels=WATCHED["labels"], slo=WATCHED["slo"]), MONDAY + 2 * DAY)
    assert seen("agreement_ratio", window="main") == 0.7
    assert seen.messages == {("SLOBreach", "agreement")}
