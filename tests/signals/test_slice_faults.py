"""One tenant among many breaks, and `DataQuality` names it."""

import json

import numpy as np
import pytest
from scipy.stats import gmean

from drift_exporter.config.values import format_instant
from drift_exporter.monitor.reference.profile import _HEADER
from drift_exporter.monitor.reference.profile_format import digest_of
from drift_exporter.monitor.wording.formats import amount
from tests.databases import ENGINES
from tests.watching import DAY, HOUR, MONDAY, findings_along, load_days, metrics_at, period

TENANTS = list("abcdefghijk")
BROKEN = ("DataQuality", "tenant=a")
WATCHED = {
    "reference": period(MONDAY, MONDAY + 3 * DAY),
    "features": {"amount": "numeric", "rain": "numeric", "country": "categorical"},
    "outputs": {"answer": "categorical"},
    "slices": ["tenant"],
}


def day(seed, rows=1200, share=0.06):
    random = np.random.default_rng(seed)
    return {
        "tenant": random.choice(TENANTS, rows, p=[share] + [(1 - share) / 10] * 10).astype(object),
        "amount": random.lognormal(4, 0.6, rows).astype(object),
        "rain": np.where(random.random(rows) < 0.3, 0, random.exponential(2, rows)),
        "country": random.choice(["de", "fr", "it", "es"], rows).astype(object),
        "answer": random.choice(["no", "yes"], rows, p=[0.8, 0.2]),
    }


def changed(rows, column, change, tenants=("a",)):
    chosen = np.isin(rows["tenant"], tenants)
    rows[column][chosen] = change(rows[column][chosen])
    return rows


def without(rows, tenants=("a",)):
    return {name: column[~np.isin(rows["tenant"], tenants)] for name, column in rows.items()}


def load(database, fault, days=2, **options):
    healthy = [day(seed, **options) for seed in range(3)]
    return load_days(database, *healthy, *(fault(day(9 + seed, **options)) for seed in range(days)))


def description(seen, subject="tenant=a"):
    (info,) = seen.matching("finding_info", subject=subject)
    return info.labels["description"]


def of_slices(seen):
    return {finding for finding in seen.messages if "=" in finding[1]}


FAULTS = {
    "missing": (
        lambda rows: changed(rows, "amount", lambda _: None),
        "`amount` went from missing in 0% of rows to 100%",
    ),
    "units": (lambda rows: changed(rows, "amount", lambda x: x / 100), "`amount` looks like other units"),
    "one value": (lambda rows: changed(rows, "amount", lambda _: 49.99), "`amount` is stuck at 49.99"),
    "one value of a category": (
        lambda rows: changed(rows, "country", lambda _: "de"),
        "is `de` in 100% of rows",
    ),
    "one value never seen": (
        lambda rows: changed(rows, "country", lambda _: "??"),
        "a rare or new value in 100%",
    ),
    "one value of an output": (lambda rows: changed(rows, "answer", lambda _: "yes"), "`answer` is `yes`"),
    "lost traffic": (without, "the window has 0 rows"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_each_kind_is_named(sqlite_database, watch, name):
    fault, words = FAULTS[name]
    end = load(sqlite_database, fault)
    seen = metrics_at(watch(sqlite_database, **WATCHED), end)
    assert of_slices(seen) == {BROKEN}
    assert words in description(seen)
    (kind,) = (kind for kind, count in seen.by("kind", "slice_broken_values").items() if count)
    assert name.startswith(kind)
    assert seen("slice_watched_values", slice="tenant") == len(TENANTS)


@pytest.mark.parametrize("database", [*ENGINES, "long_files"], indirect=True)
def test_before_and_after_are_geometric_means_on_every_engine(database, watch):
    days = [
        day(0),
        day(1),
        day(2),
        changed(day(3), "amount", lambda x: -100 * x),
        changed(day(4), "amount", lambda x: -100 * x),
    ]
    changed(days[-2], "rain", lambda _: 2.5)
    changed(days[-1], "rain", lambda _: 2.5)
    end = load_days(database, *days)
    sizes = [abs(rows["amount"][rows["tenant"] == "a"].astype(float)) for rows in days]
    words = description(metrics_at(watch(database, **WATCHED), end))
    assert f"went from {amount(gmean(np.concatenate(sizes[:3])))} to {amount(gmean(sizes[-1]))};" in words
    assert "`rain` is stuck at 2.5" in words


QUIET = {
    "healthy": lambda rows: rows,
    "all go missing": lambda rows: changed(rows, "amount", lambda _: None, TENANTS),
    "all change units": lambda rows: changed(rows, "amount", lambda x: x * 100, TENANTS),
    "all collapse": lambda rows: changed(rows, "country", lambda _: "de", TENANTS),
    "all are renamed": lambda rows: changed(rows, "tenant", lambda names: names + "!", TENANTS),
    "all have fewer rows": lambda rows: {name: column[:200] for name, column in rows.items()},
    "a dry day": lambda rows: changed(rows, "rain", lambda _: 0),
    "close values that are not one": lambda rows: changed(rows, "amount", lambda x: 50 + x / 1e4),
    "another tenant surges": lambda rows: {
        name: np.concatenate([column, *[column[rows["tenant"] == "b"]] * 60]) for name, column in rows.items()
    },
}


@pytest.mark.parametrize("name", QUIET)
def test_what_is_no_fault_of_one_slice_names_none(sqlite_database, watch, name):
    def shuffled(rows):
        rows = QUIET[name](rows)
        order = np.random.default_rng(0).permutation(len(rows["tenant"]))
        return {name: column[order] for name, column in rows.items()}

    end = load(sqlite_database, shuffled)
    assert of_slices(metrics_at(watch(sqlite_database, **WATCHED), end)) == set()


def test_the_version_is_exempt(sqlite_database, watch):
    end = load(sqlite_database, without)
    seen = metrics_at(watch(sqlite_database, **WATCHED, predictions={"version": "tenant"}), end)
    assert of_slices(seen) == set()
    assert not seen.matching("slice_watched_values")


def test_a_muted_column_opens_nothing(sqlite_database, watch):
    end = load(sqlite_database, FAULTS["units"][0])
    muted = {"type": "numeric", "mute": {"until": format_instant(end + DAY), "reason": "known"}}
    seen = metrics_at(watch(sqlite_database, **WATCHED | {"features": {"amount": muted}}), end)
    assert of_slices(seen) == set()
    assert seen("slice_broken_values", kind="units") == 1


def test_a_thin_slice_reaches_back_and_a_replay_agrees(sqlite_database, watch):
    healthy = [day(seed, share=0.012) for seed in range(10)]
    broken = [changed(day(seed, share=0.012), "amount", lambda _: None) for seed in range(10, 13)]
    end = load_days(sqlite_database, *healthy, *broken)
    settings = WATCHED | {"reference": period(MONDAY, MONDAY + 10 * DAY)}
    ends = np.arange(end - 3 * DAY, end + 1, HOUR)
    stands = findings_along(watch(sqlite_database, **settings).timeline_at(end), ends)[BROKEN]
    first = stands.argmax()
    assert 20 < first < 48
    assert stands[first:].all()
    running = watch(sqlite_database, **settings)
    assert [BROKEN in metrics_at(running, ends[at]).messages for at in (first - 1, first)] == [False, True]


def test_a_training_set_with_the_slice_serves_as_the_reference(sqlite_database, watch):
    end = load(sqlite_database, FAULTS["units"][0])
    sqlite_database.load("training", {name: list(column) for name, column in day(50, rows=4000).items()})
    monitor = watch(sqlite_database, **WATCHED | {"reference": {"table": "training"}})
    assert of_slices(metrics_at(monitor, end)) == {BROKEN}


def test_a_profile_holds_it_and_an_older_one_needs_a_new_freeze(sqlite_database, watch, run, tmp_path):
    end = load(sqlite_database, FAULTS["units"][0])
    live = metrics_at(watch(sqlite_database, **WATCHED), end)
    run("freeze")
    frozen = WATCHED | {"reference": {"profile": "model.profile.json"}}
    assert description(metrics_at(watch(sqlite_database, **frozen), end)) == description(live)

    stored = json.loads((path := tmp_path / "model.profile.json").read_text())
    del stored["columns_by_slice"]
    stored["checksum"] = digest_of({key: part for key, part in stored.items() if key not in _HEADER})
    path.write_text(json.dumps(stored))
    seen = metrics_at(watch(sqlite_database, **frozen), end)
    assert of_slices(seen) == set()
    assert seen("slice_watched_values") == 0
    assert (
        "DataQuality for a value of tenant: the profile lacks what this needs; run freeze again"
        in run("check").out
    )


@pytest.mark.parametrize("options", [[], ["--windows", "1d"], ["--split", format_instant(MONDAY + 3 * DAY)]])
def test_reports_have_a_section(sqlite_database, watch, run, options):
    end = load(sqlite_database, lambda rows: without(FAULTS["units"][0](rows), ["b"]))
    watch(sqlite_database, **WATCHED)
    arguments = "report", "--at", format_instant(end), *options
    (report,) = run(*arguments, "--format", "json").json["monitors"]
    found = [(fault["slice_value"], fault["column"], fault["kind"]) for fault in report["slice_faults"]]
    assert found == [("a", "amount", "units"), ("b", "tenant", "lost traffic")]
    assert "Broken slices" in run(*arguments, "--format", "html").out


def test_a_window_too_large_to_hold_is_fetched_no_more_often_for_its_slices(
    sqlite_database, watch, monkeypatch
):
    monkeypatch.setattr("drift_exporter.sources.count.stream.MOST_HELD_BYTES", 0)
    end = load_days(sqlite_database, *(day(seed, rows=3000, share=0.09) for seed in range(5)))
    fetched = []
    for slices in ([], ["tenant"]):
        monitor = watch(sqlite_database, **WATCHED | {"slices": slices})
        monitor.refresh(end)
        fetched.append(monitor.source.rows_fetched)
    assert fetched[1] == fetched[0]
