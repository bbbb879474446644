"""A newer version is held against an older one that serves in the same hours."""

import re

import numpy as np
import pytest

from tests import models
from tests.benchmarks.alert_quality.other_models import canary_alerts
from tests.watching import DAY, HOUR, MONDAY, load_days, metrics_at

ROWS = 2400
HOURS = np.arange(ROWS) // 100
SHARE = {"predictions": {"version": "version"}, "shares": {"refused": "refused"}}


def differing(seen):
    return {subject for name, subject in seen.findings if name == "VersionDiffers"}


@pytest.mark.slow
def test_a_bad_canary_is_named_within_a_day_with_its_numbers(sqlite_database, watch_example, reported):
    tables = models.chats(2, 1000, canary=0.1, since=1, refused=0.39, cost=0.012, latency=2400, errors=0.15)
    seen = metrics_at(watch_example("assistant", sqlite_database, tables), MONDAY + 2 * DAY)
    (words,) = seen.matching("finding_info", finding="VersionDiffers")
    assert words.labels["summary"] == "version v10 differs from v9"
    listed = [line.partition(":")[0] for line in words.labels["description"].split("\n• ")[1:]]
    assert listed == ["`refused`", "`cost_usd`", "errors", "p50 latency", "p95 latency"]
    for name, usual, worse in (
        ("refused", 0.02, 0.39),
        ("cost_usd", 0.0045, 0.0136),
        ("p50 latency", 0.8, 2.4),
    ):
        assert seen.by("version", "version_value", name=name) == pytest.approx(
            {"v9": usual, "v10": worse}, rel=0.4
        )
    for cut in ((), ("--windows", "1d")):
        assert reported(*cut, at=MONDAY + 2 * DAY)["headline"].startswith(
            "Version v10 differs from v9. refused: "
        )


def test_a_canary_that_is_quicker_and_better_rated_sends_nothing(sqlite_database, watch_example):
    tables = models.chats(2, 1000, canary=0.3, since=1, latency=200, stars=6, thumbs=1)
    assert not metrics_at(watch_example("assistant", sqlite_database, tables), MONDAY + 2 * DAY).messages


def day(version, refused):
    return {
        "version": np.broadcast_to(version, ROWS),
        "refused": np.random.default_rng(0).random(ROWS) < refused,
    }


def is_among(share, seed=1):
    return np.random.default_rng(seed).random(ROWS) < share


@pytest.mark.parametrize("share_of_new", [np.where(HOURS < 12, 0.05, 0.9), np.arange(ROWS) >= 1250])
def test_what_changes_by_the_hour_is_not_blamed_on_a_release(sqlite_database, watch, share_of_new):
    refused = np.where(np.arange(ROWS) < 1250, 0.05, 0.5)
    today = day(np.where(is_among(share_of_new), "v2", "v1"), refused)
    end = load_days(sqlite_database, day("v1", refused), today)
    assert not differing(metrics_at(watch(sqlite_database, **SHARE), end))


@pytest.mark.parametrize(
    ("old", "new", "share", "days_alone", "days_together"),
    [("zz", "aa", 0.9, 0, 1), ("f3a", "0c1", 0.9, 2, 1), ("v9", "v10", 0.9, 1, 8), ("f3a", "0c1", 0.1, 1, 8)],
)
def test_the_newer_is_known_by_the_reference_its_start_its_name_or_its_traffic(
    sqlite_database, watch, old, new, share, days_alone, days_together
):
    both = day(np.where(is_among(share), new, old), np.where(is_among(share), 0.4, 0.03))
    days = [
        day("first" if days_alone else old, 0.03),
        *[day(old, 0.03)] * days_alone,
        *[both] * days_together,
    ]
    end = load_days(sqlite_database, *days)
    assert differing(metrics_at(watch(sqlite_database, **SHARE), end)) == {new}


def test_a_standing_split_is_no_release(sqlite_database, watch):
    both = day(np.where(is_among(0.3), "large", "small"), np.where(is_among(0.3), 0.4, 0.03))
    end = load_days(sqlite_database, both, both)
    assert not metrics_at(watch(sqlite_database, **SHARE), end).messages


def test_another_mix_of_answers_differs_and_a_rollback_ends_it(sqlite_database, watch):
    def answers(share):
        is_new = is_among(share)
        teams = np.where(is_among(np.where(is_new, 0.7, 0.2), 2), "sales", "billing")
        return {"version": np.where(is_new, "v2", "v1"), "team": teams}

    end = load_days(sqlite_database, answers(0), answers(0.05), answers(0))
    monitor = watch(sqlite_database, predictions={"version": "version"}, outputs={"team": "categorical"})
    (words,) = metrics_at(monitor, end - DAY).matching("finding_info")
    assert "• `team`: `sales` is " in words.labels["description"]
    assert not metrics_at(monitor, end - DAY + 13 * HOUR).messages


@pytest.mark.slow
def test_harmless_releases_send_nothing_and_a_small_bad_canary_is_found_each_time():
    assert canary_alerts(0.03, weeks=8, seed=0) == (0, 0)
    assert canary_alerts(0.39, weeks=3, seed=0) == (3, 3)


def test_a_canary_that_leaves_values_out_differs_by_that(sqlite_database, watch_example):
    tables = models.chats(2, 1000, canary=0.2, since=1)
    rows = tables["chats"]
    is_lost = (rows["prompt_version"] == "v10") & (rows["id"] % 2 == 0)
    rows["answer"], rows["latency_ms"] = (
        np.where(is_lost, "", rows["answer"]),
        np.where(is_lost, None, rows["latency_ms"]),
    )
    seen = metrics_at(watch_example("assistant", sqlite_database, tables), MONDAY + 2 * DAY)
    (words,) = seen.matching("finding_info", finding="VersionDiffers")
    assert re.findall(r"• (.*?) \d", words.labels["description"]) == ["`answer`: empty", "latency: missing"]


@pytest.mark.parametrize("size", ["1d", "batch"])
def test_in_fixed_windows_a_late_rating_goes_with_its_prediction(
    sqlite_database, watch_example, reported, size
):
    tables = models.chats(4, 1000, canary=0.3, since=1, stars=2)
    tables["chats"]["run"] = ((tables["chats"]["created_at"] - MONDAY) // DAY).astype(int)
    tables["judgements"]["judged_at"] += 2 * DAY - HOUR
    predictions = models.example("assistant", None)["predictions"] | (
        {"batch": "run"} if size == "batch" else {}
    )
    watch_example(
        "assistant", sqlite_database, tables, predictions=predictions, slo={}, features={}, outputs={}
    )
    windows = reported("--windows", size, at=MONDAY + 4 * DAY + HOUR // 2)["windows"]
    assert [one["verdict"] == "a version differs" for one in windows] == [False, True, False, False]
