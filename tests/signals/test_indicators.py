"""Every indicator gets the same policy: bounds, objectives, a slow burn, a budget, slices and versions."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from statsmodels.stats.proportion import proportion_confint

from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.signal import Signal
from drift_exporter.signals.indicators import Indicators
from drift_exporter.signals.slices import Slices
from tests import models
from tests.monitor.desk import WATCHED, Desk
from tests.watching import DAY, MONDAY, evenly, load_days, metrics_at

SLOW_BURN = "QualityAtRisk", "slow_burn"
ROWS = 2000


def test_success_just_under_its_objective_is_a_slow_burn(sqlite_database, watch):
    day = {"failed": evenly(16, 1500)}
    end = load_days(sqlite_database, *[day] * 8)
    seen = metrics_at(watch(sqlite_database, service={"error": "failed"}, slo={"success": 0.99}), end)
    assert seen("slo_ratio", slo="success", window="slow") == approx(0.9893, abs=1e-4)
    assert seen.messages == {SLOW_BURN}
    words = seen.matching("finding_info")[0].labels
    assert words["summary"] == "success is slipping under its objective"
    assert "success is 98.9% over the slow window, against an objective of 99%" in words["description"]


@pytest.mark.parametrize(
    ("column", "settings"),
    [
        (evenly(810, ROWS), {"shares": {"x": "x"}, "slo": {"mean": {"x": {"under": 0.4}}}}),
        (np.resize([1.0, 3.02], ROWS), {"slo": {"mean": {"x": {"under": 2}}}}),
        (np.resize([3.0, 4.98], ROWS), {"ratings": {"x": "x"}, "slo": {"mean": {"x": {"over": 4}}}}),
        (
            np.where(evenly(102, ROWS), 900, 100),
            {
                "service": {"latency": {"column": "x", "unit": "ms"}},
                "slo": {"latency": {"under": "500ms", "objective": 0.95}},
            },
        ),
    ],
    ids=["share", "column", "rating", "latency"],
)
def test_every_kind_of_objective_has_a_slow_burn(sqlite_database, watch, column, settings):
    end = load_days(sqlite_database, *[{"x": column}] * 3)
    assert metrics_at(watch(sqlite_database, **settings), end).messages == {SLOW_BURN}


def test_a_share_with_an_objective_has_one_lower_bound_and_a_budget(sqlite_database, watch):
    end = load_days(sqlite_database, *[{"handed_over": evenly(600, ROWS)}] * 3)
    slo = {"mean": {"handed_over": {"under": 0.4}}}
    seen = metrics_at(watch(sqlite_database, shares={"handed_over": "handed_over"}, slo=slo), end)
    lower, _ = proportion_confint(600, ROWS, method="wilson")
    assert seen("share_lower_ratio") == approx(lower)
    assert seen("slo_lower_value", window="main") == approx(lower)
    assert seen("indicator_lower_value", indicator="share:handed_over", window="main") == approx(lower)
    assert seen("slo_budget_remaining_ratio", slo="mean:handed_over") == approx(1 - 0.3 / 0.4)


@pytest.mark.parametrize(("under", "left"), [(0.4, approx(1 - 0.3 / 0.4)), (3, None)])
def test_a_rating_has_a_budget_only_if_its_objective_is_a_share(sqlite_database, watch, under, left):
    end = load_days(sqlite_database, *[{"retries": evenly(600, ROWS).astype(int)}] * 3)
    slo = {"mean": {"retries": {"under": under}}}
    seen = metrics_at(watch(sqlite_database, ratings={"retries": "retries"}, slo=slo), end)
    assert seen("slo_budget_remaining_ratio") == left


@pytest.mark.parametrize("kind", ["shares", "ratings", "column"])
@pytest.mark.parametrize(("share", "summary"), [(0.8, None), (0.6, "is too low"), (0.95, "is too high")])
def test_an_objective_may_have_both_sides(sqlite_database, watch, kind, share, summary):
    days = ({"covered": evenly(round(covered * ROWS), ROWS).astype(int)} for covered in (0.8, 0.8, share))
    end = load_days(sqlite_database, *days)
    declared = {} if kind == "column" else {kind: {"covered": "covered"}}
    slo = {"mean": {"covered": {"over": 0.75, "under": 0.85}}}
    seen = metrics_at(watch(sqlite_database, slo=slo, **declared), end)
    assert seen.by("side", "indicator_objective_value") == {"over": 0.75, "under": 0.85}
    assert seen.by("bound", "slo_limit", window="main") == {"upper": 0.75, "lower": 0.85}
    assert seen.news == ({("SLOBreach", "mean:covered")} if summary else set())
    for words in seen.matching("finding_info", finding="SLOBreach"):
        assert words.labels["summary"].endswith(summary)


def test_slices_break_down_every_indicator_as_pandas_does(database, watch_example):
    tables = models.chats(2, 1500, canary=0.3, since=1, refused=0.2, errors=0.05, latency=2000)
    slo = {"success": 0.9, "latency": {"under": "2s", "objective": 0.5}, "mean": {"cost_usd": {"under": 1}}}
    seen = metrics_at(watch_example("assistant", database, tables, slo=slo), MONDAY + 2 * DAY)
    chats = pd.DataFrame(tables["chats"]).query(f"created_at >= {MONDAY + DAY}")
    chats = chats.assign(succeeded=chats["status"] < 500, fast=chats["latency_ms"] < 2000)
    columns = {
        "share:refused": "refused",
        "success": "succeeded",
        "latency": "fast",
        "mean:cost_usd": "cost_usd",
    }
    for name, column in (("language", "language"), ("version", "prompt_version")):
        place = {"slice": name, "window": "main"}
        groups = chats.groupby(column)
        for indicator, value in columns.items():
            assert seen.by("value", "indicator_value", indicator=indicator, **place) == approx(
                groups[value].mean().to_dict()
            )
            assert (
                seen.by("value", "indicator_events", indicator=indicator, **place) == groups.size().to_dict()
            )
        slowest = (groups["latency_ms"].quantile(0.95) / 1000).to_dict()
        assert seen.by("value", "indicator_value", indicator="latency:p95", **place) == approx(
            slowest, rel=0.05
        )


def test_slices_break_down_a_regressions_errors(sqlite_database, watch_example):
    tables = models.quotes(5, 1000)
    monitor = watch_example("prices", sqlite_database, tables, 2, slices=["fuel"], estimate_error=False)
    seen = metrics_at(monitor, MONDAY + 5 * DAY)
    sold = pd.DataFrame(tables["quotes"]).merge(
        pd.DataFrame(tables["sales"]), left_on="id", right_on="quote_id"
    )
    sold = sold[sold["sold_at"].between(MONDAY + 4 * DAY, MONDAY + 5 * DAY)]
    errors = (sold["sale_price"] - sold["predicted_price"]).groupby(sold["fuel"])
    expected = {
        "mae": errors.agg(lambda e: e.abs().mean()),
        "rmse": errors.agg(lambda e: (e**2).mean() ** 0.5),
    }
    for name, by_fuel in expected.items():
        assert seen.by("value", "indicator_value", indicator=name, slice="fuel", window="main") == approx(
            by_fuel.to_dict()
        )


def test_slices_whose_bounds_all_reach_zero_are_ranked_by_their_value(sqlite_database, watch):
    regions = np.resize(["east", "north", "south"], 300)
    errors = np.where(evenly(3, 300), 40.0, 1.0) * np.resize([1, 2, 3], 300)
    errors[:3] = [40, 80, 120]
    end = load_days(sqlite_database, *[{"region": regions, "price": errors, "sold_for": np.zeros(300)}] * 2)
    compare = {"price": {"label": "sold_for", "within": 5}}
    labels = sqlite_database.place("predictions") | {"compare": compare}
    monitor = watch(sqlite_database, labels=labels, slices=["region"])
    frame = Frame.at(monitor.timeline_at(end), np.array([end]))
    ranked = frame[Slices].worst_first(frame[Indicators].measures["rmse"], "main", 0, -1)
    assert [part.current.lower[0] for _, part in ranked] == [0, 0, 0]
    assert [part.value for _, part in ranked] == ["south", "north", "east"]


def test_a_page_names_the_slice_in_which_it_is_worst(sqlite_database, watch):
    region = np.resize(["north", "south", "west", "east"], ROWS)
    days = ({"region": region, "failed": failed} for failed in (np.zeros(ROWS, bool), region == "west"))
    end = load_days(sqlite_database, *days)
    monitor = watch(sqlite_database, service={"error": "failed"}, slo={"success": 0.99}, slices=["region"])
    (words,) = metrics_at(monitor, end).matching("finding_info", finding="SLOBreach")
    assert (
        "By slice: It is worst where `region` is `west`: 0% in 500 requests over the last 24h."
        in words.labels["description"]
    )


def test_many_indicators_and_slices_publish_a_bounded_number_of_series(sqlite_database, watch):
    slices = {f"slice{n}": (np.arange(ROWS) * (2 * n + 1) % 101).astype(str) for n in range(5)}
    end = load_days(sqlite_database, *[slices | {"x": np.arange(ROWS)}] * 2)
    shares = {f"over{n}": f"x > {n}" for n in range(40)}
    seen = metrics_at(watch(sqlite_database, shares=shares, slices=list(slices), max_slice_values=100), end)
    in_one = seen.by("value", "indicator_events", indicator="share:over0", slice="slice0")
    assert len(in_one) == 2000 // (40 * 5) + 1
    assert sum(in_one.values()) == ROWS


@pytest.mark.parametrize(("wrong_in_v2", "differs"), [(0.05, False), (0.2, True)])
def test_versions_are_compared_on_agreement(sqlite_database, watch, wrong_in_v2, differs):
    desk = Desk(3)
    is_new = desk.after(2) & (desk.random.random(3000) < 0.4)
    desk.columns["version"] = np.where(is_new, "v2", "v1")
    desk.wrong = desk.random.random(3000) < np.where(is_new, wrong_in_v2, 0.05)
    monitor = watch(desk.load(sqlite_database), labels=WATCHED["labels"], predictions={"version": "version"})
    seen = metrics_at(monitor, desk.end)
    assert (("VersionDiffers", "v2") in seen.messages) == differs
    assert seen("version_value", version="v2", name="agreement") == approx(1 - wrong_in_v2, abs=0.06)


@pytest.mark.parametrize(
    ("rows", "factor", "differs"), [(slice(None), 3, True), (slice(-1, None), 1e6, False)]
)
def test_versions_are_compared_on_their_errors_but_not_on_one_outlier(
    sqlite_database, watch, rows, factor, differs
):
    random = np.random.default_rng(0)
    days = [
        {"version": np.full(ROWS, "v1"), "truth": np.zeros(ROWS), "price": random.normal(size=ROWS)}
        for _ in range(2)
    ]
    is_new = np.flatnonzero(evenly(100, ROWS))
    days[1]["version"][is_new] = "v2"
    days[1]["price"][is_new[rows]] *= factor
    end = load_days(sqlite_database, *days)
    labels = {"table": "predictions", "time": None, "compare": {"price": {"label": "truth", "within": 1000}}}
    seen = metrics_at(watch(sqlite_database, labels=labels, predictions={"version": "version"}), end)
    assert (("VersionDiffers", "v2") in seen.messages) == differs


def test_a_slice_may_be_named_rating(sqlite_database, watch):
    """Its subject is then spelled as that of a rating, and each finding keeps its own words."""
    desk = Desk(3)
    desk.columns["rating"] = np.where(np.arange(3000) % 20 < 2, "stars", "other")
    desk.columns["stars"] = np.resize([4, 5], 3000)
    desk.wrong = desk.after(2) & (desk.columns["rating"] == "stars") & (np.arange(3000) % 40 < 20)
    monitor = watch(desk.load(sqlite_database), **WATCHED, slices=["rating"], ratings={"stars": "stars"})
    seen = metrics_at(monitor, desk.end)
    assert ("QualityAtRisk", "rating=stars") in seen.messages
    words = seen.matching("finding_info", finding="QualityAtRisk", subject="rating=stars")[0].labels
    assert words["summary"] == "the model is wrong too often in one slice"


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("assistant", models.chats),
        ("prices", models.quotes),
        ("router", models.tickets),
        ("demand", models.forecasts),
    ],
)
def test_each_signal_declares_the_metrics_that_it_publishes(sqlite_database, watch_example, name, rows):
    """A replay passes over the signals whose metrics no rule reads."""
    monitor = watch_example(name, sqlite_database, rows(5, 500), 3)
    frame = Frame.at(monitor.timeline_at(MONDAY + 5 * DAY), np.array([MONDAY + 5 * DAY]))
    published = {
        type(signal): {series.metric for series in signal.series()} for signal in frame.every(Signal)
    }
    assert sum(map(len, published.values())) > 50
    assert {
        signal: names - signal.metrics.keys()
        for signal, names in published.items()
        if names - signal.metrics.keys()
    } == {}
