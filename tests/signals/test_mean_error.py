"""Objectives on a regression's MAE and RMSE."""

import numpy as np
import pytest
from pytest import approx
from sklearn.metrics import mean_absolute_error, root_mean_squared_error

from drift_exporter.tools.replay.freezing import freeze_monitor
from tests.benchmarks.alert_quality.other_models import objective_pages
from tests.benchmarks.alert_quality.pages import starts
from tests.watching import DAY, HOUR, MONDAY, findings_along, instants, load_days, metrics_at, spread


def prices(days, per_day, seed=0):
    random, count = np.random.default_rng(seed), days * per_day
    paid = random.uniform(5000, 15000, count).round()
    at = spread(count, MONDAY, MONDAY + days * DAY)
    return {
        "id": np.arange(count),
        "at": at,
        "paid": paid,
        "price": paid + random.normal(0, 1000, count).round(),
    }


def watch_prices(database, watch, rows, slo, within=None, **more):
    at = instants(rows["at"])
    database.load("predictions", {key: part for key, part in rows.items() if key != "paid"} | {"at": at})
    database.load("labels", {"id": rows["id"], "at": at, "paid": rows["paid"]})
    if database.engine == "sqlite":
        database.execute("CREATE INDEX of_labels ON labels (id)")
        database.execute("CREATE INDEX of_predictions ON predictions (id)")
    compared = {"label": "paid", "within": within} if within else "paid"
    return watch(database, labels={"compare": {"price": compared}}, slo=slo, **more)


@pytest.mark.parametrize("weight", [None, "weight"])
def test_the_published_errors_are_exact_and_uncapped(database, watch, weight):
    rows = prices(2, 500)
    rows["weight"] = np.where(rows["id"] % 3, 1, 5) if weight else np.ones(1000)
    rows["price"][[600, 700]] = 1e7, -1e6
    slo, more = {"mae": 1000, "rmse": 1200}, {"predictions": {"weight": weight}} if weight else {}
    seen = metrics_at(watch_prices(database, watch, rows, slo, **more), MONDAY + 2 * DAY)
    today = {key: part[500:] for key, part in rows.items()}
    for name, oracle in (("mae", mean_absolute_error), ("rmse", root_mean_squared_error)):
        exact = oracle(today["paid"], today["price"], sample_weight=today["weight"])
        assert seen("slo_value", slo=name, window="main") == approx(exact)
        assert seen("slo_lower_value", slo=name, window="main") < slo[name] < exact
        assert seen("slo_objective_value", slo=name) == slo[name]
        assert seen("slo_events", slo=name, window="main") == 500
        assert seen("finding", finding="SLOBreach", subject=name) == 0


@pytest.mark.parametrize(("name", "objective"), [("mae", 1000), ("rmse", 1200)])
@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_few_prices_in_cents_are_one_page(sqlite_database, watch, reported, name, objective):
    rows = prices(12, 1000)
    rows["price"][3000:4000:50] *= 100
    monitor = watch_prices(sqlite_database, watch, rows, {name: objective})
    ends = np.arange(MONDAY + DAY, MONDAY + 12 * DAY, HOUR)
    paging = findings_along(monitor.timeline_at(int(ends[-1])), ends)["SLOBreach", name]
    assert starts(paging).sum() == 1
    assert MONDAY + 3 * DAY < ends[paging][0] < MONDAY + 3.5 * DAY
    assert ends[paging][-1] < MONDAY + 5 * DAY

    (words,) = metrics_at(monitor, MONDAY + 4 * DAY).matching("finding_info", finding="SLOBreach")
    assert f"the {name.upper()} over the last 1000 reviews is" in words.labels["description"]
    assert f"The objective is {objective:,}." in words.labels["description"]
    assert "Likely cause: Most of it comes from 20 errors of over" in words.labels["description"]
    for cut in ((), ("--windows", "1d")):
        report = reported(*cut, at=MONDAY + 4 * DAY)
        assert report["status"] == "page"
        assert report["headline"].startswith("The model's errors are too large.")


def test_a_profile_serves_an_objective_that_is_added_later(sqlite_database, watch, tmp_path):
    rows = prices(3, 500)
    rows["price"][1000:] += 3000
    watch_prices(sqlite_database, watch, rows, {"mae": 1})
    labels = {"compare": {"price": {"label": "paid", "within": 2000}}}
    freeze_monitor(watch(sqlite_database, labels=labels), tmp_path / "profile.json", None, MONDAY + 3 * DAY)
    monitor = watch(sqlite_database, labels=labels, reference={"profile": "profile.json"}, slo={"mae": 1000})
    assert ("SLOBreach", "mae") in metrics_at(monitor, MONDAY + 3 * DAY).messages


def test_without_an_objective_prices_in_cents_put_quality_at_risk_once(sqlite_database, watch):
    rows = prices(8, 500)
    rows["price"][1500:2500:50] *= 100
    monitor = watch_prices(sqlite_database, watch, rows, {}, within=2000)
    ends = np.arange(MONDAY + DAY, MONDAY + 8 * DAY, HOUR)
    at_risk = findings_along(monitor.timeline_at(int(ends[-1])), ends)["QualityAtRisk", "error"]
    assert starts(at_risk).sum() == 1
    assert MONDAY + 3 * DAY < ends[at_risk][0] < MONDAY + 4 * DAY
    assert not at_risk[-1]
    (words,) = metrics_at(monitor, MONDAY + 4 * DAY).matching("finding_info")
    assert "Likely cause: Most of it comes from 10 errors of over" in words.labels["description"]


@pytest.mark.parametrize(
    ("changed", "factor", "is_at_risk"), [(500, 2, True), (500, 1.2, False), (1, 1e6, False)]
)
def test_errors_must_be_surely_much_larger(sqlite_database, watch, changed, factor, is_at_risk):
    rows = prices(3, 500)
    late = slice(1000, 1000 + changed)
    rows["price"][late] = rows["paid"][late] + factor * (rows["price"] - rows["paid"])[late]
    seen = metrics_at(watch_prices(sqlite_database, watch, rows, {}, within=10_000), MONDAY + 3 * DAY)
    assert seen("finding", finding="QualityAtRisk", subject="error") == is_at_risk


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["MAE, log-normal with a shape of 1.25", "a mean of 1 to 5 stars"])
@pytest.mark.exhaustive
def test_a_year_with_headroom_is_quiet_and_doubled_errors_page_within_a_day(kind):
    assert objective_pages(kind, per_day=500, healthy_days=365, faults=2, seed=0) == (0, 2)


@pytest.mark.parametrize("slo", [{"mae": 1000}, {"rmse": 2000}, {"mean": {"price": {"under": 11_000}}}])
def test_hours_without_a_huge_error_are_no_recovery(sqlite_database, watch, slo):
    rows = prices(10, 500, seed=1)
    rows["price"][1000:] *= np.where(np.random.default_rng(0).random(4000) < 0.02, 100, 1)
    monitor = watch_prices(sqlite_database, watch, rows, slo, within=2000)
    ends = np.arange(MONDAY + DAY, MONDAY + 10 * DAY, HOUR)
    found = findings_along(monitor.timeline_at(int(ends[-1])), ends)
    (paging,) = (flags for (name, _), flags in found.items() if name == "SLOBreach")
    assert paging.any()
    assert paging[paging.argmax() :].all()


@pytest.mark.parametrize(("objective", "is_at_risk"), [(5000, True), (10**6, False)])
def test_huge_errors_that_miss_an_objective_without_a_page_put_quality_at_risk(
    sqlite_database, watch, objective, is_at_risk
):
    rows = prices(3, 500)
    rows["price"][1000::70] *= 100
    seen = metrics_at(watch_prices(sqlite_database, watch, rows, {"rmse": objective}), MONDAY + 3 * DAY)
    assert seen("finding", finding="SLOBreach") == 0
    assert seen("finding", finding="QualityAtRisk", subject="error") == is_at_risk


def test_one_heavy_review_does_not_page(sqlite_database, watch):
    rows = prices(2, 500)
    rows["weight"] = np.where(rows["id"] % 20 == 19, 100, 1)
    rows["price"][-1] += 15_000
    monitor = watch_prices(sqlite_database, watch, rows, {"mae": 1000}, predictions={"weight": "weight"})
    assert metrics_at(monitor, MONDAY + 2 * DAY)("finding", finding="SLOBreach") == 0


def test_a_mean_whose_column_is_mostly_null_is_bad_data(sqlite_database, watch):
    end = load_days(sqlite_database, {"cost": [1.0] * 600}, {"cost": ([1.0] + [None] * 49) * 12})
    (words,) = metrics_at(watch(sqlite_database, slo={"mean": {"cost": {"under": 2}}}), end).matching(
        "finding_info"
    )
    assert "`cost` is NULL in most rows" in words.labels["description"]


def test_without_reviews_in_the_reference_a_heavy_tail_does_not_page(sqlite_database, watch):
    rows = prices(2, 500)
    rows["price"][-4:] += 28_000
    sqlite_database.load("training", {"size": np.arange(600)})
    monitor = watch_prices(sqlite_database, watch, rows, {"mae": 900}, reference={"table": "training"})
    assert metrics_at(monitor, MONDAY + 2 * DAY)("finding", finding="SLOBreach") == 0


def test_a_healthy_monitor_leads_with_the_error_that_it_pages_on(sqlite_database, watch, reported):
    rows = prices(2, 500)
    watch_prices(sqlite_database, watch, rows, {"mae": 1000})
    error = mean_absolute_error(rows["paid"][500:], rows["price"][500:])
    headline = reported(at=MONDAY + 2 * DAY)["headline"]
    assert headline.endswith(f", and MAE is {error:.4g}; its objective is 1,000.")
