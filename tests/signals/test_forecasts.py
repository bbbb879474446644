"""Objectives on a forecast's WAPE and bias, with the config of the manual's example."""

import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from drift_exporter.errors import InputError
from drift_exporter.tools.check.lines import check_monitor
from drift_exporter.tools.replay.freezing import freeze_monitor
from tests import models
from tests.benchmarks.alert_quality.pages import starts
from tests.watching import DAY, HOUR, MONDAY, findings_along, metrics_at

REFERENCE_DAYS = 14
DAYS = 18
END = MONDAY + DAYS * DAY + 12 * HOUR


def of_the_last_day(tables):
    return tables["forecasts"]["made_at"] > MONDAY + (DAYS - 1) * DAY


def by_pandas(rows):
    errors = (rows["forecast"] - rows["units"]) * rows["weight"]
    actual = (rows["units"].abs() * rows["weight"]).sum()
    return {"wape": errors.abs().sum() / actual, "bias": errors.sum() / actual}


@pytest.mark.parametrize("weight", [None, "weight"])
def test_they_are_what_pandas_gives_overall_and_by_slice(database, watch_example, weight):
    tables = models.forecasts(DAYS, 200)
    ids = tables["forecasts"]["id"]
    tables["forecasts"]["weight"] = np.where(ids % 3, 1, 4) if weight else np.ones(len(ids))
    tables["forecasts"]["forecast"] = np.where(ids % 97, tables["forecasts"]["forecast"], None)
    tables["sales"]["units"] = np.where(ids % 41, tables["sales"]["units"], -3)  # Goods were sent back.
    predictions = {"table": "forecasts", "id": "id", "time": "made_at", "weight": weight}
    seen = metrics_at(watch_example("demand", database, tables, REFERENCE_DAYS, predictions=predictions), END)

    rows = pd.DataFrame(tables["forecasts"] | tables["sales"]).astype({"forecast": float}).dropna()
    windows = {
        "main": rows[rows["counted_at"] >= END - DAY],
        "slow": rows[rows["counted_at"] >= END - 7 * DAY],
    }
    reference = by_pandas(rows[rows["made_at"] < MONDAY + REFERENCE_DAYS * DAY])
    for name in ("wape", "bias"):
        periods = {"reference": reference[name], "current": by_pandas(windows["main"])[name]}
        assert seen.by("period", "quality", measure=name, field="forecast") == approx(periods)
        for window, inside in windows.items():
            assert seen("slo_value", slo=name, window=window) == approx(by_pandas(inside)[name])
            regions = {region: by_pandas(part)[name] for region, part in inside.groupby("region")}
            assert seen.by(
                "value", "indicator_value", indicator=name, window=window, slice="region"
            ) == approx(regions)


@pytest.mark.parametrize(("factor", "said"), [(1.4, "the bias is too high"), (0.6, "the bias is too low")])
def test_a_bias_pages_either_way(sqlite_database, watch_example, factor, said):
    tables = models.forecasts(DAYS, 500)
    tables["forecasts"]["forecast"][of_the_last_day(tables)] *= factor
    monitor = watch_example("demand", sqlite_database, tables, REFERENCE_DAYS, slo={"bias": 0.1}, outputs={})
    assert metrics_at(monitor, END - DAY).messages == set()
    seen = metrics_at(monitor, END)
    assert seen.messages == {("SLOBreach", "bias")}
    words = seen.matching("finding_info")[0].labels
    assert words["summary"] == said
    assert "The objective is -10% to 10%." in words["description"]
    assert seen.by("bound", "slo_limit", slo="bias", window="main") == {"upper": -0.1, "lower": 0.1}
    assert seen("slo_objective_value", slo="bias") == 0.1


def test_forecasts_for_the_wrong_items_page_on_their_wape_and_name_their_region(
    sqlite_database, watch_example
):
    tables = models.forecasts(DAYS, 900)
    mixed = of_the_last_day(tables) & (tables["forecasts"]["region"] != "north")
    tables["forecasts"]["forecast"][mixed] = tables["forecasts"]["forecast"][mixed][::-1]
    seen = metrics_at(watch_example("demand", sqlite_database, tables, REFERENCE_DAYS), END)
    assert seen.messages == {("SLOBreach", "wape")}
    by_region = seen.by("value", "indicator_value", indicator="wape", window="main", slice="region")
    assert by_region["north"] < 0.3 < 0.7 < by_region["south"]


def test_missing_forecasts_do_not_meet_a_wape(sqlite_database, watch_example):
    tables = models.forecasts(DAYS, 500)
    missing = of_the_last_day(tables) & (tables["forecasts"]["id"] % 10 > 0)
    tables["forecasts"]["forecast"] = np.where(missing, None, tables["forecasts"]["forecast"])
    seen = metrics_at(watch_example("demand", sqlite_database, tables, REFERENCE_DAYS, outputs={}), END)
    assert seen("slo_value", slo="wape", window="main") < 0.35
    assert seen.messages == {("SLOBreach", "wape")}
    assert "the prediction is missing for 450 of the last 500 reviews" in seen.text
    assert "Most of it comes from predictions that are NULL" in seen.text


@pytest.mark.parametrize(("forecast", "pages"), [(None, {"wape", "bias"}), (0, set())])
def test_a_day_without_sales_pages_unless_it_was_foreseen(sqlite_database, watch_example, forecast, pages):
    tables = models.forecasts(DAYS, 500)
    tables["sales"]["units"][of_the_last_day(tables)] = 0
    if forecast is not None:
        tables["forecasts"]["forecast"][of_the_last_day(tables)] = forecast
    seen = metrics_at(watch_example("demand", sqlite_database, tables, REFERENCE_DAYS, outputs={}), END)
    assert seen("slo_value", slo="wape", window="main") is None
    assert {subject for name, subject in seen.messages if name == "SLOBreach"} == pages
    for words in seen.matching("finding_info", finding="SLOBreach"):
        assert "500 reviews is undefined (every actual value is 0)" in words.labels["description"]
        assert "Look for labels that were filled in with 0." in words.labels["description"]


@pytest.mark.parametrize(
    ("factor", "huge", "pages"),
    [(2, 1e6, {"wape", "bias"}), (0.2, -1e6, {"wape", "bias"}), (1, 1e6, set())],
)
def test_one_huge_forecast_neither_hides_a_breach_nor_makes_one(
    sqlite_database, watch_example, factor, huge, pages
):
    tables = models.forecasts(DAYS, 500)
    tables["forecasts"]["forecast"][of_the_last_day(tables)] *= factor
    tables["forecasts"]["forecast"][-1] = huge
    seen = metrics_at(watch_example("demand", sqlite_database, tables, REFERENCE_DAYS, outputs={}), END)
    rows = pd.DataFrame(tables["forecasts"] | tables["sales"]).assign(weight=1)[-500:]
    assert seen.by("slo", "slo_value", window="main") == approx(by_pandas(rows))
    assert {subject for name, subject in seen.messages if name == "SLOBreach"} == pages


def test_a_wape_of_thousands_of_percent_is_spelled_in_full(sqlite_database, watch_example):
    tables = models.forecasts(DAYS, 500)
    last_day = of_the_last_day(tables)
    tables["forecasts"]["forecast"][last_day] = 100 * tables["sales"]["units"][last_day]
    seen = metrics_at(watch_example("demand", sqlite_database, tables, REFERENCE_DAYS, outputs={}), END)
    assert "the WAPE over the last 500 reviews is 9,900%" in seen.text


def test_one_sale_in_the_wrong_unit_does_not_page(sqlite_database, watch_example):
    tables = models.forecasts(DAYS, 500)
    tables["sales"]["units"][-1] = 10**7
    seen = metrics_at(watch_example("demand", sqlite_database, tables, REFERENCE_DAYS), END)
    assert seen("slo_value", slo="bias", window="main") < -0.9
    assert "SLOBreach" not in {name for name, _ in seen.messages}


def test_check_prints_the_least_bias_that_can_page(sqlite_database, watch_example):
    tables = models.forecasts(30, 2000, swing=0.08, memory=0)
    lines = check_monitor(watch_example("demand", sqlite_database, tables, 28), MONDAY + 30 * DAY, 60)
    (least,) = re.findall(r"the bias can page only under -([\d.]+)% or over \1%", "\n".join(lines))
    rows = pd.DataFrame(tables["forecasts"] | tables["sales"]).assign(weight=1)[: 28 * 2000]
    daily = [by_pandas(day)["bias"] for _, day in rows.groupby(rows["made_at"] // DAY)]
    assert float(least) / 100 == approx(0.1 + 3 * np.std(daily, ddof=1), rel=0.05)


def test_a_profile_must_have_been_frozen_with_the_objective(sqlite_database, watch_example, tmp_path):
    tables = models.forecasts(DAYS, 200)
    live = watch_example("demand", sqlite_database, tables, REFERENCE_DAYS, slo={"wape": 0.35})
    freeze_monitor(live, tmp_path / "profile.json", None, END)
    frozen = {"reference": {"profile": "profile.json"}}
    edited = watch_example("demand", sqlite_database, {}, slo={"wape": 0.3}, **frozen)
    bounds = (
        metrics_at(monitor, END)("slo_lower_value", slo="wape", window="main") for monitor in (live, edited)
    )
    assert next(bounds) == approx(next(bounds))
    with pytest.raises(InputError, match=r"it has no slo\.bias; run freeze again"):
        metrics_at(watch_example("demand", sqlite_database, {}, **frozen), END)


@pytest.mark.slow
def test_healthy_forecasts_whose_errors_move_together_never_page(files_database, watch_example):
    days = 28 + 120
    monitor = watch_example(
        "demand", files_database, models.forecasts(days, 1000, swing=0.08), 28, outputs={}
    )
    ends = np.arange(MONDAY + 29 * DAY, MONDAY + days * DAY, HOUR)
    found = findings_along(monitor.timeline_at(int(ends[-1])), ends)
    assert [starts(found["SLOBreach", name]).sum() for name in ("wape", "bias")] == [0, 0]
