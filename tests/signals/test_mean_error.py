"""Objectives on a regression's MAE and RMSE."""

import numpy as np
import pytest
from pytest import approx
from sklearn.metrics import mean_absolute_error, root_mean_squared_error

from drift_exporter.cli.opening import open_monitors
from drift_exporter.monitor.chunks import chunks
from drift_exporter.replay.freezing import freeze_monitor
from tests.benchmarks.alert_quality.pages import starts
from tests.benchmarks.alert_quality.shop import save, write_config
from tests.watching import DAY, HOUR, MONDAY, findings_along, instants, metrics_at, period, spread

ERRORS = {
    "t with 3 degrees": lambda random, count: random.standard_t(3, count),
    "log-normal": lambda random, count: random.lognormal(0, 1.25, count) * random.choice([-1, 1], count),
}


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


def watch_prices(database, watch, rows, slo, **more):
    at = instants(rows["at"])
    database.load("predictions", {key: part for key, part in rows.items() if key != "paid"} | {"at": at})
    database.load("labels", {"id": rows["id"], "at": at, "paid": rows["paid"]})
    if database.engine == "sqlite":
        database.execute("CREATE INDEX of_labels ON labels (id)")
        database.execute("CREATE INDEX of_predictions ON predictions (id)")
    return watch(database, labels={"compare": {"price": "paid"}}, slo=slo, **more)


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
    assert f"the {name.upper()} of the last 1000 reviews is" in words.labels["description"]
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


def pages(folder, errors, per_day, slo):
    """This says at which step ends after a reference of four weeks each objective pages."""
    days = len(errors) // per_day
    at = np.sort(np.random.default_rng(1).integers(MONDAY, MONDAY + days * DAY, len(errors)))
    save(folder / "rows.parquet", {"id": np.arange(len(at)), "at": at, "price": errors, "paid": 0 * errors})
    monitor = {
        "predictions": {"file": "rows.parquet", "id": "id", "time": "at"},
        "reference": period(MONDAY, MONDAY + 28 * DAY),
        "labels": {"file": "rows.parquet", "compare": {"price": "paid"}},
        "slo": slo,
    }
    with open_monitors(write_config(folder / "drift.yml", prices=monitor)) as (one,):
        timeline = one.timeline_at(MONDAY + days * DAY)
        runs = [findings_along(timeline, ends) for ends in chunks(timeline, MONDAY + 28 * DAY, timeline.now)]
    return {name: np.concatenate([run["SLOBreach", name] for run in runs]) for name in slo}


@pytest.mark.slow
@pytest.mark.parametrize("kind", ERRORS)
def test_a_year_with_headroom_is_quiet_and_doubled_errors_page_within_a_day(tmp_path, kind):
    per_day, random = 500, np.random.default_rng(0)
    errors = ERRORS[kind](random, (28 + 365 + 1) * per_day)
    slo = {"mae": 1.1 * float(np.abs(errors).mean()), "rmse": 1.1 * float(np.sqrt(np.mean(errors**2)))}
    errors[-per_day:] *= 2
    for name, paging in pages(tmp_path, errors, per_day, slo).items():
        assert starts(paging[: 365 * 24]).sum() <= 1, name
        assert paging[-1], name
