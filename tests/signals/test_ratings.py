"""Ratings, and objectives on the mean of a rating, a share or a column."""

import numpy as np
import pytest
from pytest import approx

from drift_exporter.tools.replay.freezing import freeze_monitor
from tests import models
from tests.databases import ENGINES
from tests.watching import DAY, HOUR, MONDAY, Metrics, instants, load_days, metrics_at

END = MONDAY + 2 * DAY
NO_COLUMNS = {"features": {}, "outputs": {}, "shares": {}, "service": {}}


def chats(per_day=600, **more):
    tables = models.chats(2, per_day, since=1, **more)
    del tables["chats"]["question"], tables["chats"]["answer"]
    return tables


@pytest.mark.parametrize("database", ENGINES, indirect=True)
def test_means_are_exact_overall_and_by_slice_and_version(database, watch_example):
    tables = chats(300, canary=0.5, stars=2.5)
    slo = {"mean": {"judge": {"over": 2}, "cost_usd": {"under": 1}}}
    seen = metrics_at(watch_example("assistant", database, tables, **NO_COLUMNS, slo=slo), END)
    for name, table, time, value in (
        ("thumbs", "feedback", "created_at", "thumbs_up"),
        ("judge", "judgements", "judged_at", "stars"),
    ):
        rated, rows = tables[table], tables["chats"]
        today = (rated[time] >= MONDAY + DAY) & (rated[time] < END)
        assert seen("ratings", rating=name, window="main") == today.sum()
        assert seen("rating_value", rating=name, window="main") == approx(rated[value][today].mean())
        for title, column in (("language", rows["language"]), ("version", rows["prompt_version"])):
            of = column[rated["chat_id"]]
            expected = {one: rated[value][today & (of == one)].mean() for one in set(of)}
            assert seen.by("value", "slice_rating_value", rating=name, slice=title, window="main") == approx(
                expected
            )
    assert seen("slo_value", slo="mean:judge", window="main") == seen(
        "rating_value", rating="judge", window="main"
    )
    assert seen("slo_value", slo="mean:cost_usd", window="main") == approx(
        rows["cost_usd"][rows["created_at"] >= MONDAY + DAY].mean()
    )
    assert seen("finding", finding="VersionDiffers", subject="v10") == 1


@pytest.mark.parametrize(
    ("stars", "slo", "finding"),
    [
        (4.3, {}, None),
        (3.4, {}, ("QualityAtRisk", "rating=judge")),
        (3.4, {"mean": {"judge": {"over": 4}}}, ("SLOBreach", "mean:judge")),
        (3.4, {"mean": {"judge": {"over": 3}}}, None),
    ],
)
def test_a_worse_rating_is_a_risk_or_a_page(sqlite_database, watch_example, reported, stars, slo, finding):
    monitor = watch_example("assistant", sqlite_database, chats(canary=1, stars=stars), **NO_COLUMNS, slo=slo)
    assert metrics_at(monitor, END).news == ({finding} if finding else set())
    for cut in ((), ("--windows", "1d")):
        report = reported(*cut, at=END)
        leading = [(found["name"], found["subject"]) for found in report["findings"][:1]]
        assert leading == ([finding] if finding else [])
        assert {one["name"] for one in report["ratings"]} == {"thumbs", "judge"}


def test_a_slice_that_fell_is_named(sqlite_database, watch_example):
    tables = chats(1500)
    judged, is_french = tables["judgements"], tables["chats"]["language"] == "fr"
    judged["stars"][is_french[judged["chat_id"]] & (judged["judged_at"] > MONDAY + DAY + HOUR)] = 1
    seen = metrics_at(watch_example("assistant", sqlite_database, tables, **NO_COLUMNS, slo={}), END)
    (words,) = seen.matching("finding_info")
    assert "Likely cause: It is worst where `language` is `fr`" in words.labels["description"]


def test_a_rating_in_the_predictions_may_be_better_when_lower(sqlite_database, watch):
    random = np.random.default_rng(0)
    end = load_days(
        sqlite_database, *({"toxic": random.random(500) < share} for share in (0.05, 0.4, 0.01, 0.01))
    )
    monitor = watch(sqlite_database, ratings={"toxic": {"value": "toxic", "lower_is_better": True}})
    assert metrics_at(monitor, end - 2 * DAY).messages == {("QualityAtRisk", "rating=toxic")}
    assert not metrics_at(monitor, end).messages


@pytest.mark.parametrize("fault", ["stop", "other ids"])
def test_ratings_that_stop_or_do_not_join_are_stalled(sqlite_database, watch_example, fault):
    tables = models.chats(3, 600)
    if fault == "stop":
        tables["feedback"] = {key: part[:100] for key, part in tables["feedback"].items()}
    else:
        tables["feedback"]["chat_id"] = tables["feedback"]["chat_id"] + 10**6
    seen = metrics_at(watch_example("assistant", sqlite_database, tables, **NO_COLUMNS, slo={}), END + DAY)
    assert seen.messages == {("LabelsStalled", "rating=thumbs")}
    assert seen("rating_value", rating="thumbs", window="main") is None


def test_a_late_or_changed_rating_shows_as_in_a_fresh_monitor(sqlite_database, watch_example, run, tmp_path):
    monitor = watch_example("assistant", sqlite_database, chats(canary=0.3), **NO_COLUMNS)
    before = metrics_at(monitor, END)
    sqlite_database.execute("UPDATE judgements SET stars = 1 WHERE chat_id % 7 = 0")
    sqlite_database.load(
        "feedback", {"chat_id": [900], "created_at": instants([END - HOUR]), "thumbs_up": [False]}
    )
    for minute in range(1, 7):
        seen = metrics_at(monitor, END + 60 * minute)
    assert seen("rating_reference_value", rating="judge") < before("rating_reference_value", rating="judge")
    fresh = Metrics(run("metrics", at=END + 360).out)
    assert {key: fresh.by_key[key] for key in seen.of_the_data} == approx(seen.of_the_data)

    freeze_monitor(monitor, tmp_path / "profile.json", None, END + 360)
    frozen = monitor.settings.reference.model_copy(
        update={"start": None, "end": None, "profile": tmp_path / "profile.json"}
    )
    from_profile = metrics_at(monitor.altered(reference=frozen), END + 360)
    assert from_profile.by("rating", "rating_reference_value") == approx(
        seen.by("rating", "rating_reference_value")
    )


@pytest.mark.parametrize(
    ("objective", "today", "pages"),
    [
        ({"under": 1.5}, lambda usual: 2 * usual, True),
        ({"under": 1.5}, lambda usual: np.append(usual[1:], 1e9), False),
        ({"under": 1.5}, lambda usual: np.where(np.arange(600) % 20, usual, 1e9), True),
        ({"over": 0.7}, lambda usual: usual / 2, True),
        ({"over": 0.7}, lambda usual: np.append(usual[1:], -1e9), False),
        ({"over": 0}, lambda usual: usual - 2, True),
    ],
)
@pytest.mark.parametrize("features", [{}, {"cost": "numeric"}])
def test_the_mean_of_a_column_pages_only_when_surely_breached(
    sqlite_database, watch, objective, today, pages, features
):
    usual, other = np.random.default_rng(0).exponential(size=(2, 600))
    end = load_days(sqlite_database, {"cost": usual}, {"cost": today(other)})
    seen = metrics_at(watch(sqlite_database, features=features, slo={"mean": {"cost": objective}}), end)
    assert seen("slo_value", slo="mean:cost", window="main") == approx(today(other).mean())
    assert seen("slo_objective_value", slo="mean:cost") == next(iter(objective.values()))
    assert seen("finding", finding="SLOBreach", subject="mean:cost") == pages


@pytest.mark.parametrize(("share", "pages"), [(0.42, False), (0.55, True)])
def test_the_mean_of_a_share_pages_only_when_surely_breached(sqlite_database, watch, share, pages):
    end = load_days(sqlite_database, *({"human": np.arange(600) * one % 1 < one} for one in (0.3, share)))
    slo = {"mean": {"needs_human": {"under": 0.4}}}
    seen = metrics_at(watch(sqlite_database, shares={"needs_human": "human"}, slo=slo), end)
    assert seen("slo_value", slo="mean:needs_human", window="main") == approx(share, abs=0.02)
    assert seen("finding", finding="SLOBreach", subject="mean:needs_human") == pages
    assert ("the share of needs_human is too high" in seen.text) == pages
