"""Objectives are neither met nor breached by what is NULL, or by values unlike the reference's."""

import re

import numpy as np
import pytest
from pytest import approx

from drift_exporter.tools.replay.freezing import freeze_monitor
from tests.databases import ENGINES
from tests.watching import load_days, metrics_at

ROWS = 600
on_every_engine = pytest.mark.parametrize("database", ENGINES, indirect=True)


def repeated(*counted):
    """Fill a day with values in these proportions, given as (value, count)."""
    cycle = [value for value, count in counted for _ in range(count)]
    return cycle * (ROWS // len(cycle))


CODES = repeated(("timeout", 1), ("rate_limit", 1), (None, 98))


def timeouts(database):
    return {"service": {"error": f"{database.quote('code')} = 'timeout'"}, "slo": {"success": 0.95}}


@on_every_engine
def test_a_request_without_an_error_code_succeeded(database, watch):
    end = load_days(database, {"code": CODES}, {"code": CODES})
    seen = metrics_at(watch(database, **timeouts(database)), end)
    assert seen("slo_ratio", window="main") == approx(0.99)
    assert seen("slo_events", window="main") == ROWS
    assert seen("error_ratio") == approx(0.01)
    assert seen.messages == set()


@pytest.mark.parametrize("reference", [CODES, [None] * ROWS])
def test_a_day_without_any_error_code_is_healthy(sqlite_database, watch, run, reference):
    end = load_days(sqlite_database, {"code": reference}, {"code": [None] * ROWS})
    seen = metrics_at(watch(sqlite_database, **timeouts(sqlite_database)), end)
    assert seen("slo_ratio", window="main") == 1
    assert seen.messages == set()
    checked = run("check")
    assert checked.code == 0
    assert ("service.error is NULL in every row of the reference" in checked.out) == (reference != CODES)


def test_with_a_profile_that_lacks_the_condition_a_lost_status_stays_bad(
    sqlite_database, watch, run, tmp_path
):
    end = load_days(sqlite_database, {"status": [200] * ROWS}, *[{"status": [None] * ROWS}] * 9)
    freeze_monitor(watch(sqlite_database, features={"id": "numeric"}), tmp_path / "p.json", None, end)
    monitor = watch(sqlite_database, service={"error": "status >= 500"}, reference={"profile": "p.json"})
    assert metrics_at(monitor, end).messages == {("DataQuality", "service")}
    assert "a lasting rise of NULLs in service.error: the profile lacks" in run("check").out


def test_an_error_condition_of_other_words_is_not_taken_for_success(database, watch):
    end = load_days(database, *[{"outcome": repeated(("ok", 1), ("error", 1))}] * 2)
    seen = metrics_at(watch(database, service={"error": "outcome"}, slo={"success": 0.95}), end)
    assert seen.messages == {("DataQuality", "service")}


@pytest.mark.parametrize("frozen_with", [None, "status >= 500", "status >= 400"])
@pytest.mark.parametrize(("nulls", "is_bad"), [(8, False), (30, True), (100, True)])
def test_a_sure_rise_in_nulls_is_bad_data(sqlite_database, watch, tmp_path, frozen_with, nulls, is_bad):
    later = repeated((200, 100 - nulls), (None, nulls))
    end = load_days(sqlite_database, {"status": [200] * ROWS}, {"status": later})
    settings = {"service": {"error": "status >= 500"}, "slo": {"success": 0.95}}
    if frozen_with:
        freeze_monitor(watch(sqlite_database, service={"error": frozen_with}), tmp_path / "p.json", None, end)
        settings["reference"] = {"profile": "p.json"}
    seen = metrics_at(watch(sqlite_database, **settings), end)
    assert seen.messages == ({("DataQuality", "service")} if is_bad else set())
    assert ("is NULL in far more rows than usual" in seen.text) == is_bad


def test_versions_are_compared_on_all_their_requests(sqlite_database, watch):
    versions = repeated(("v1", 1), ("v2", 1))
    codes = repeated((None, 1), ("timeout", 1), (None, 8))
    days = {"code": CODES, "model": ["v1"] * ROWS}, {"code": codes, "model": versions}
    end = load_days(sqlite_database, *days)
    monitor = watch(sqlite_database, predictions={"version": "model"}, **timeouts(sqlite_database))
    seen = metrics_at(monitor, end)
    assert re.search(r"errors: 20(\.\d)?% against 0%", seen.text)


@pytest.mark.parametrize("slo", [{}, {"mean": {"late": {"under": 0.6}}}])
def test_a_share_says_of_which_rows_it_is(sqlite_database, watch, slo):
    end = load_days(sqlite_database, {"code": CODES}, {"code": repeated(("timeout", 20), (None, 80))})
    seen = metrics_at(watch(sqlite_database, shares={"late": "code = 'timeout'"}, slo=slo), end)
    assert seen("share_ratio") == 1
    (words,) = seen.matching("finding_info", finding="SLOBreach" if slo else "ShareShift")
    assert "predictions in which it is not NULL (it is NULL in " in words.labels["description"]


def errors(watch, database, unanswered, slo):
    """A model is off by 1, but on the second day gives no answer for so many rows in a hundred."""
    days = [repeated((9.0, 1)), repeated((None, unanswered), (9.0, 100 - unanswered))]
    end = load_days(database, *({"price": prices, "paid": [10.0] * ROWS} for prices in days))
    labels = database.place("predictions") | {"time": None, "compare": {"price": "paid"}}
    return metrics_at(watch(database, labels=labels, slo=slo), end)


@on_every_engine
def test_a_missing_answer_counts_toward_a_breach_as_an_error_at_the_cap(database, watch):
    seen = errors(watch, database, 90, {"mae": 2})
    assert seen.messages == {("SLOBreach", "mae")}
    assert seen("slo_value", window="main") == seen("quality", measure="mae", period="current") == 1
    assert seen("slo_events", window="main") == ROWS
    assert seen("slo_burn_rate", window="main") == approx((0.9 * 50 * 2 + 0.1) / 2)
    assert "if a missing prediction counts as an error of 100" in seen.text


@pytest.mark.parametrize(
    ("unanswered", "objective", "pages"), [(100, "mae", True), (90, "rmse", True), (0, "rmse", False)]
)
def test_missing_answers_breach_either_objective(sqlite_database, watch, unanswered, objective, pages):
    seen = errors(watch, sqlite_database, unanswered, {objective: 2})
    assert seen.messages == ({("SLOBreach", objective)} if pages else set())


@pytest.mark.parametrize("usual", [[0], [0, 0, 1], [1]])
@pytest.mark.parametrize(
    "watched", [{}, {"outputs": {"retries": "numeric"}}, {"ratings": {"retries": "retries"}}]
)
@pytest.mark.parametrize(("objective", "mean"), [({"under": 3}, 19.8), ({"over": -1}, -19.8)])
def test_a_mean_far_past_a_reference_of_flags_pages(sqlite_database, watch, usual, watched, objective, mean):
    days = np.resize(usual, ROWS) * 1.0, np.resize([mean - 4, mean + 4], ROWS)
    end = load_days(sqlite_database, *({"retries": values} for values in days))
    seen = metrics_at(watch(sqlite_database, slo={"mean": {"retries": objective}}, **watched), end)
    assert seen("slo_value", window="main") == approx(mean)
    assert ("SLOBreach", "mean:retries") in seen.messages
