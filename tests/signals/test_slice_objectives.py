"""With `slo.by`, one tenant's breach pages, and everyone's is still one page."""

import numpy as np
import pytest
from pytest import approx
from statsmodels.stats.proportion import proportion_confint

from drift_exporter.config.values import format_instant
from drift_exporter.errors import InputError
from tests.benchmarks.alert_quality import tenants as simulated
from tests.benchmarks.alert_quality.pages import starts
from tests.databases import ENGINES
from tests.watching import DAY, HOUR, MONDAY, findings_along, instants, metrics_at, period, spread

PAGE = ("SLOBreach", "agreement:tenant=t0")
WATCHED = {
    "reference": period(MONDAY, MONDAY + 2 * DAY),
    "labels": {"compare": {"answer": "answer"}},
    "slices": ["tenant"],
    "slo": {"agreement": 0.9, "by": ["tenant"]},
}


def load(database, days, accuracy, tenants=20, each=50, seed=0):
    """`accuracy` takes each row's tenant and day. Every row is reviewed a minute later."""
    random = np.random.default_rng(seed)
    count = days * tenants * each
    times = spread(count, MONDAY, MONDAY + days * DAY)
    tenant = np.arange(count) % tenants
    is_right = random.random(count) < accuracy(tenant, (times - MONDAY) / DAY)
    ids = {"id": np.arange(count)}
    error = np.where(is_right, 1, 40) * random.normal(size=count)
    rows = {"tenant": [f"t{n}" for n in tenant], "answer": np.ones(count, int), "price": 100 + error}
    database.load("predictions", ids | {"at": instants(times), "failed": ~is_right} | rows)
    database.load(
        "labels", ids | {"at": instants(times + 60), "answer": is_right * 1, "price": np.full(count, 100.0)}
    )
    return MONDAY + days * DAY, tenant, times + 60, is_right


def one_falls(tenant, day):
    return np.where((tenant == 0) & (day >= 2), 0.5, 0.97)


def pages_along(monitor, start, end):
    ends = np.arange(start, end + 1, HOUR)
    found = findings_along(monitor.timeline_at(end), ends)
    return {key: holds for key, holds in found.items() if key[0] == "SLOBreach" and holds.any()}


@pytest.mark.parametrize("database", ENGINES, indirect=True)
def test_one_tenant_pages_with_wilsons_bounds(database, watch):
    end, tenant, reviewed, is_right = load(database, 4, one_falls)
    seen = metrics_at(watch(database, **WATCHED), end)
    assert seen.news == {PAGE}
    own = is_right[(tenant == 0) & (reviewed >= end - DAY) & (reviewed < end)]
    bounds = [seen(f"slo_{bound}_ratio", slo=PAGE[1], window="main") for bound in ("lower", "upper")]
    assert bounds == approx(proportion_confint(own.sum(), len(own), 0.0001, "wilson"))
    assert seen("slo_slice_values", slo="agreement", slice="tenant") == 20
    (words,) = (sample.labels for sample in seen.matching("finding_info", subject=PAGE[1]))
    assert words["summary"] == "the model is wrong too often where tenant is t0"
    assert "99.99% confidence" in words["description"]
    assert "Elsewhere: 9" in words["description"]
    assert "--slice tenant=t0" in words["action"]


def test_it_pages_within_a_day_and_once_and_ends_after_the_repair(sqlite_database, watch):
    end, *_ = load(sqlite_database, 9, lambda tenant, day: one_falls(tenant, day * (day < 5)))
    pages = pages_along(watch(sqlite_database, **WATCHED), MONDAY + 2 * DAY, end)
    assert set(pages) == {PAGE}
    starts, ends = np.flatnonzero(np.diff(pages[PAGE]))
    assert starts < 24
    assert 72 < ends < 72 + 48
    running = watch(sqlite_database, **WATCHED)
    for hour in (starts, starts + 1, ends, ends + 1):
        assert (PAGE in metrics_at(running, MONDAY + 2 * DAY + hour * HOUR).messages) == pages[PAGE][hour]


@pytest.mark.parametrize(
    ("tenants", "fallen", "level"), [(20, 20, 0.5), (20, 20, 0.84), (20, 10, 0.2), (2, 2, 0)]
)
def test_a_fall_in_many_is_one_page_to_its_end(sqlite_database, watch, tenants, fallen, level):
    def accuracy(tenant, day):
        return np.where((tenant < fallen) & (day >= 2) & (day < 4), level, 0.97)

    end, *_ = load(sqlite_database, 12, accuracy, tenants, each=100)
    assert set(pages_along(watch(sqlite_database, **WATCHED), MONDAY + DAY, end)) == {
        ("SLOBreach", "agreement")
    }


def test_twenty_events_are_needed(sqlite_database, watch):
    end, *_ = load(sqlite_database, 4, lambda tenant, _: np.where(tenant == 0, 0, 1), tenants=19, each=6)
    monitor = watch(sqlite_database, **WATCHED | {"slo": {"agreement": 0.8, "by": "tenant"}})
    page = ("SLOBreach", "agreement:tenant=t0")
    assert page not in metrics_at(monitor, MONDAY + 3 * DAY).messages
    assert page in metrics_at(monitor, end).messages


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("success", {"service": {"error": "failed"}, "slo": {"success": 0.9}}),
        ("mean:failed", {"shares": {"failed": "failed"}, "slo": {"mean": {"failed": {"under": 0.1}}}}),
        ("mae", {"labels": {"compare": {"price": {"label": "price", "within": 5}}}, "slo": {"mae": 4}}),
        ("wape", {"labels": {"compare": {"price": "price"}}, "slo": {"wape": 0.04}}),
    ],
)
def test_every_kind_of_objective_holds_by_slice(sqlite_database, watch, name, settings):
    end, *_ = load(
        sqlite_database, 4, lambda tenant, day: np.where((tenant == 0) & (day >= 2), 0.3, 0.98), each=100
    )
    base = {"reference": WATCHED["reference"], "slices": ["tenant"]}
    monitor = watch(sqlite_database, **base | settings | {"slo": settings["slo"] | {"by": ["tenant"]}})
    pages = {subject for finding, subject in metrics_at(monitor, end).messages if finding == "SLOBreach"}
    assert pages == {f"{name}:tenant=t0"}


@pytest.mark.parametrize("options", [[], ["--windows", "1d"]])
def test_reports_have_a_section(sqlite_database, watch, run, options):
    end, *_ = load(sqlite_database, 4, one_falls)
    watch(sqlite_database, **WATCHED)
    arguments = "report", "--at", format_instant(end), *options
    (report,) = run(*arguments, "--format", "json").json["monitors"]
    assert report["status"] == "page"
    assert [part["slice_value"] for part in report["objective_slices"] if part["breached"]] == ["t0"]
    assert "Objectives by slice" in run(*arguments, "--format", "html").out


@pytest.mark.parametrize(
    ("slo", "mistake"),
    [
        ({"agreement": 0.9, "by": ["region"]}, "'region' is not a slice"),
        ({"by": ["tenant"]}, "needs an objective"),
    ],
)
def test_mistakes_in_the_config(sqlite_database, watch, slo, mistake):
    with pytest.raises(InputError, match=mistake):
        watch(sqlite_database, **WATCHED | {"slo": slo})


@pytest.mark.parametrize(("level", "hours"), [(0.5, 72), (0.8, 500)])
def test_an_incident_is_one_page(level, hours):
    agreement = np.full((900, simulated.TENANTS), 0.95)
    agreement[168 : 168 + hours, 0] = level
    for seed in (8, 12, 14, 15):
        pages = simulated.paging(agreement, 50, seed)
        assert {subject: starts(holds).sum() for subject, holds in pages.items() if holds.any()} == {
            PAGE[1]: 1
        }


@pytest.mark.slow
@pytest.mark.exhaustive
def test_twenty_healthy_tenants_hardly_page_in_ten_years():
    assert simulated.false_pages(50, 10, seed=0) <= 2
