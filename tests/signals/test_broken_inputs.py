"""Faults of a pipeline are noticed though learned limits are wide, and what is usual is not taken for one."""

from types import SimpleNamespace

import numpy as np
import pytest
from pytest import approx
from scipy.stats import spearmanr

from drift_exporter.addons.joint.signal import Pair, PairDrift, _describe_move
from tests.benchmarks.alert_quality.faults import FAULTS, first_message
from tests.watching import DAY, HOUR, MONDAY, instants, load_days, metrics_at, period, spread

ROWS = 600
FOUR_DAYS = period(MONDAY, MONDAY + 4 * DAY)
on_files = pytest.mark.parametrize("database", ["files"], indirect=True)


def described(seen, finding, subject):
    (found,) = seen.matching("finding_info", finding=finding, subject=subject)
    return found.labels["description"]


def risen(seen):
    return {(one.labels["feature"], one.labels["kind"]) for one in seen.matching("bad_values") if one.value}


@pytest.mark.slow
@pytest.mark.parametrize(
    "fault",
    [
        "none",
        "two sensors swapped",
        "units changed: a fraction for a percentage",
        "a category shuffled by a bad join",
    ],
)
def test_faults_in_seasonal_data_are_noticed_within_36_hours(fault):
    assert fault in FAULTS
    hours, _ = first_message(fault, seed=7)
    assert hours == np.inf if fault == "none" else 0 < hours <= 36


@pytest.mark.parametrize("database", ["files", "postgres"], indirect=True)
def test_stuck_far_and_vanished(database, watch, reported):
    random = np.random.default_rng(0)

    def day(n):
        weather = random.normal(50 + 10 * (-1) ** n * (n < 4), 3, ROWS)
        kinds = random.choice(["a", "b", "c"], ROWS, p=[0.6, 0.34, 0.06])
        return {
            "zero": weather * (n < 4),
            "last": weather if n < 4 else [41.2345] * ROWS,
            "narrow": weather if n < 4 else random.normal(41.2, 1e-4, ROWS),
            "far": weather * (1 if n < 4 else 100),
            "rain": random.exponential(1, ROWS) * (n == 0),
            "weekly": [float(n // 2)] * ROWS,
            "kind": kinds if n < 4 else np.where(kinds == "c", "a", kinds),
            "shift": kinds if n in (0, 3) else np.where(kinds == "c", "a", kinds),
        }

    end = load_days(database, *map(day, range(6)))
    features = {name: "categorical" if name in ("kind", "shift") else "numeric" for name in day(0)}
    seen = metrics_at(watch(database, features=features, reference=FOUR_DAYS), end)
    broken = {("zero", "stuck"), ("last", "stuck"), ("far", "far"), ("far", "units"), ("kind", "vanished")}
    assert risen(seen) == broken
    said = described(seen, "DataQuality", "inputs")
    assert "`zero` is stuck at 0 in all 600 rows" in said
    assert "`last` is stuck at 41.23 in" in said
    assert "`far` is far outside its range of " in said
    assert "`kind` no longer has `c` (usually " in said
    assert {one["name"]: one["bad_values_risen"] for one in reported(at=end)["features"]}["kind"] == [
        "vanished"
    ]


@on_files
def test_a_large_psi_inside_its_limit_is_never_called_small(database, watch, reported, run):
    random = np.random.default_rng(0)
    end = load_days(database, *({"x": random.normal(mean, 1, ROWS)} for mean in (0, 2, 0, 2, 2.3, 2.3)))
    seen = metrics_at(watch(database, features={"x": "numeric"}, reference=FOUR_DAYS), end)
    assert (seen.messages, seen("level")) == (set(), 1)
    assert 1 < seen("psi") < seen("threshold", name="psi_large", feature="x")
    report = reported(at=end)
    assert report["features"][0]["verdict"] == "within its usual swings"
    assert "within its usual swings" in report["headline"]
    assert "column x: psi_large" in run("check").out

    assert metrics_at(watch(database, features={"x": "numeric"}), end).messages == {("InputDrift", "inputs")}
    assert "the default ones apply: the reference period is under two windows" in run("check").out


@pytest.mark.parametrize(
    ("database", "ids"),
    [("sqlite", []), ("files", []), ("postgres", "id"), ("mariadb", []), ("trino", "id"), ("firebird", [])],
    indirect=["database"],
)
def test_a_flipped_correlation_is_named_with_before_and_after(database, watch, ids):
    random = np.random.default_rng(0)

    def day(sign):
        x, noise, other = random.normal(size=(3, ROWS))
        return {"x": x, "y": sign * 0.9 * x + 0.436 * noise, "other": other}

    days = [day(sign) for sign in (1, 1, 1, 1, -1, -1)]
    end = load_days(database, *days)
    monitor = watch(
        database, predictions={"id": ids}, features=dict.fromkeys(days[0], "numeric"), reference=FOUR_DAYS
    )
    seen = metrics_at(monitor, end)
    assert seen.messages == {("InputDrift", "joint")}
    now = seen("association", feature="x", other="y", period="current")
    assert now == approx(spearmanr(days[-1]["x"], days[-1]["y"]).statistic, abs=0.02)
    assert f"`x` and `y`: their correlation went from 0.88 to {now:.2f}" in described(
        seen, "InputDrift", "joint"
    )


def test_a_pair_that_does_not_matter_is_not_named_and_keeps_nothing_open(sqlite_database, watch):
    random = np.random.default_rng(0)

    def day(sign, minor_sign):
        x, minor, noise, minor_noise = random.normal(size=(4, ROWS))
        y = sign * 0.9 * x + 0.436 * noise
        partner = minor_sign * 0.9 * minor + 0.436 * minor_noise
        return {"x": x, "y": y, "minor": minor, "partner": partner}

    signs = [(1, 1)] * 4 + [(-1, -1)] * 2 + [(1, -1)] * 2
    end = load_days(sqlite_database, *(day(*both) for both in signs))
    importances = {"x": 1, "y": 1, "minor": 0, "partner": 1}
    features = {name: {"type": "numeric", "importance": value} for name, value in importances.items()}
    monitor = watch(sqlite_database, features=features, reference=FOUR_DAYS)
    description = described(metrics_at(monitor, end - 2 * DAY), "InputDrift", "joint")
    assert "`x` and `y`" in description
    assert "`minor`" not in description
    assert metrics_at(monitor, end).messages == set()


@pytest.mark.parametrize(("reference", "said"), [(0.0, "0.00"), (np.nan, "0.80")])
def test_a_reference_association_of_zero_is_not_a_missing_one(reference, said):
    pair = Pair(SimpleNamespace(name="x"), SimpleNamespace(name="y", bins=None))
    drift = PairDrift(pair, 0.8, np.array([reference]), np.array([0.1]), np.array([True]))
    assert _describe_move(drift, 0).endswith(f"went from {said} to 0.10")


@on_files
def test_pairs_never_outnumber_columns_by_much(database, watch):
    random, names = np.random.default_rng(0), [f"x{n}" for n in range(60)]
    days = [
        dict(zip(names, random.normal(size=ROWS) + random.normal(0, 0.2, (60, ROWS)), strict=True))
        for _ in range(5)
    ]
    for day in days[3:]:
        random.shuffle(day["x47"])
    end = load_days(database, *days)
    reference = period(MONDAY, MONDAY + 3 * DAY)
    seen = metrics_at(watch(database, features=dict.fromkeys(names, "numeric"), reference=reference), end)
    assert len(seen.matching("association", period="current")) <= 60
    assert "`x47`" in described(seen, "InputDrift", "joint")


@on_files
@pytest.mark.parametrize(
    ("last_days", "is_short"), [([400] * 2, True), ([600] * 2, False), ([1000, 0], False)]
)
def test_volume(database, watch, last_days, is_short):
    end = load_days(database, *({"x": np.arange(rows) % 10} for rows in [2000, 1000, 2000, 2000, *last_days]))
    monitor = watch(database, features={"x": "numeric"}, reference=FOUR_DAYS)
    # With rows that come in a nightly load, the window's end is not yet filled.
    seen = metrics_at(monitor, end - 2 * HOUR)
    assert seen("quietest_rows") == 1000
    assert (("DataQuality", "volume") in seen.messages) == is_short


def runs(database, sizes, shifted=()):
    """A run of twenty minutes begins at 02:30 each Monday."""
    random, starts = np.random.default_rng(0), MONDAY + 2.5 * HOUR + 7 * DAY * np.arange(len(sizes))
    times = np.concatenate(
        [spread(rows, start, start + 1200) for rows, start in zip(sizes, starts, strict=True)]
    )
    run = np.repeat(np.arange(len(sizes)), sizes)
    columns = {"id": np.arange(len(times)), "at": instants(times), "run": np.char.add("r", run.astype(str))}
    database.load("predictions", columns | {"x": random.normal(size=len(times)) + 2 * np.isin(run, shifted)})
    return starts + 1200


@pytest.mark.parametrize(("database", "window"), [("postgres", "1d"), ("files", "7d")], indirect=["database"])
def test_a_finished_run_is_judged_within_a_step_and_named(database, watch, reported, window):
    ends = runs(database, [2000, 2000, 2000, 2000, 600, 2000], shifted=[5])
    settings = {
        "features": {"x": "numeric"},
        "reference": period(MONDAY, MONDAY + 21 * DAY),
        "window": window,
    }
    monitor = watch(database, predictions={"batch": "run"}, **settings)
    step = monitor.settings.step_seconds
    # A run that is under way is not short.
    assert (
        metrics_at(monitor, ends[3] - 1000).messages == metrics_at(monitor, ends[3] + step).messages == set()
    )
    short = metrics_at(monitor, ends[4] + 0.6 * step)
    assert short.messages == {("DataQuality", "volume")}
    assert "run `r4` has 600 rows, and the reference's quietest run had 2,000" in described(
        short, "DataQuality", "volume"
    )
    moved = metrics_at(monitor, ends[5] + step)
    assert (moved("window_rows"), moved("run_info", run="r5")) == (2000, 1)
    assert "Latest finished run: `r5`" in described(moved, "InputDrift", "inputs")

    report = reported("--windows", "batch", at=ends[5] + step)
    verdicts = {one["run"]: one["verdict"] for one in report["windows"]}
    assert verdicts == {f"r{n}": "steady" for n in range(4)} | {"r4": "rows are lacking", "r5": "large drift"}


@on_files
def test_an_office_that_loses_most_of_a_days_rows(database, watch):
    days = [day for day in range(17) if day % 7 < 5]
    opening = MONDAY + np.array(days) * DAY + 9 * HOUR
    times = np.concatenate([spread(200 if at == opening[-2] else 800, at, at + 8 * HOUR) for at in opening])
    database.load(
        "predictions", {"id": np.arange(len(times)), "at": instants(times), "x": np.arange(len(times)) % 10}
    )
    monitor = watch(database, features={"x": "numeric"}, reference=period(MONDAY, MONDAY + 14 * DAY))
    for hours, messages in ((3, set()), (24, set()), (24 + 18, {("DataQuality", "volume")})):
        seen = metrics_at(monitor, opening[-3] + hours * HOUR)
        assert (seen("quietest_rows"), seen.messages) == (800, messages)
