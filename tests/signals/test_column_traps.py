"""Columns that trip drift tools up."""

from datetime import date
from decimal import Decimal
from uuid import UUID

import numpy as np
import pytest
from pytest import approx

from tests.watching import DAY, HOUR, MONDAY, evenly, instants, load_days, metrics_at, period, spread

NORMAL = np.random.default_rng(0).normal(size=1000).tolist()
on_postgres = pytest.mark.parametrize("database", ["postgres"], indirect=True)
on_files = pytest.mark.parametrize("database", ["files"], indirect=True)


def test_awkward_columns_side_by_side(database, watch):
    def letters(**counts):
        return np.random.default_rng(1).permutation(np.repeat(list(counts), list(counts.values()))).tolist()

    holes = [None if gone else value for gone, value in zip(evenly(400, 1000), NORMAL, strict=True)]
    zeros = np.where(evenly(80, 1000), np.abs(NORMAL) + 1, 0)
    columns = {
        "emptied": (NORMAL, [None] * 1000),
        "filled": ([None] * 1000, NORMAL),
        "holes": (NORMAL, holes),
        "seven": ([7] * 1000, [7] * 1000),
        "eight": ([7] * 1000, [8] * 1000),
        "outlier": (np.linspace(0, 1, 1000), np.append(np.linspace(0, 1, 999), 9e9)),
        "zeros": (zeros, zeros * 100),
        "letter": (["a"] * 1000, ["a"] * 1000),
        "stray": (letters(a=500, b=500), letters(a=500, b=499, c=1)),
        "newcomer": (letters(a=500, b=500), letters(a=375, b=375, c=250)),
    }
    before, after = ({name: sides[side] for name, sides in columns.items()} for side in (0, 1))
    end = load_days(database, before, after, after)
    texts = {"letter", "stray", "newcomer"}
    features = {
        name: {"type": "categorical" if name in texts else "numeric", "group": name} for name in columns
    }
    seen = metrics_at(watch(database, features=features), end)

    drifted = {"emptied", "filled", "holes", "eight", "zeros", "newcomer"}
    assert seen.by("feature", "level") == {name: 2 * (name in drifted) for name in columns}
    assert seen.messages == {("InputDrift", name) for name in drifted} | {
        ("DataQuality", name) for name in ("emptied", "holes", "newcomer", "zeros")
    }
    assert seen.by("feature", "missing_ratio") == dict.fromkeys(columns, 0) | {"emptied": 1, "holes": 0.4}
    assert seen("bad_values_reference_ratio", feature="filled", kind="missing") == 1
    for constant in ("seven", "letter"):
        assert (seen("psi", feature=constant), seen("p_value", feature=constant, test="chi2")) == (0, 1)
    assert seen("distance", feature="eight", measure="wasserstein") is None
    assert seen.by("period", "change_value", feature="eight", what="mean") == {"reference": 7, "current": 8}
    assert seen.by("feature", "unseen_ratio") == {"letter": 0, "stray": 0.001, "newcomer": 0.25}
    assert seen("mean", feature="outlier", period="current") == approx(np.mean(after["outlier"]))


@pytest.mark.parametrize("database", ["files", "postgres", "trino"], indirect=True)
def test_nan_and_infinity_are_missing_and_make_no_edges(database, watch):
    values = [*np.linspace(1, 2, 700), *[np.nan, np.inf, -np.inf] * 100]
    end = load_days(database, {"x": values}, {"x": values})
    seen = metrics_at(watch(database, features={"x": "numeric"}), end)
    assert (seen("psi"), seen("missing_ratio"), seen("invalid_ratio")) == (0, 0.3, 0)
    shares = seen.by("bin", "bin_ratio", period="current")
    assert shares.pop("(missing)") == 0.3
    assert list(shares.values()) == approx([0.07] * 10)


def test_text_in_a_numeric_column_is_invalid_and_missing(database, watch):
    numbers = [str(n % 50) for n in range(1000)]
    spoiled = np.where(evenly(300, 1000), "N/A", numbers)
    end = load_days(database, {"x": numbers}, {"x": spoiled}, {"x": spoiled})
    seen = metrics_at(watch(database, features={"x": {"type": "numeric", "min": 5, "max": 44}}), end)
    assert (seen("invalid_ratio"), seen("missing_ratio")) == (0.3, 0.3)
    assert seen("out_of_range_ratio") == approx(
        np.mean([x != "N/A" and not 5 <= int(x) <= 44 for x in spoiled])
    )
    assert ("DataQuality", "inputs") in seen.messages


@on_files
def test_the_same_shares_in_fewer_rows_are_no_drift(database, watch):
    end = load_days(database, {"x": evenly(100, 600)}, {"x": evenly(50, 300)})
    seen = metrics_at(watch(database, features={"x": "categorical"}, thresholds={"min_rows": 300}), end)
    assert (seen("psi"), seen("p_value")) == (approx(0), approx(1))


def test_a_flag_with_nulls_reads_alike_everywhere(database, watch):
    end = load_days(
        database, {"flag": [True, False, False, None] * 250}, {"flag": [True, False, None, None] * 250}
    )
    seen = metrics_at(watch(database, outputs={"flag": "categorical"}, shares={"flagged": "flag"}), end)
    assert seen.by("bin", "bin_ratio", period="current") == {"true": 0.25, "false": 0.25, "(missing)": 0.5}
    assert (seen("share_reference_ratio"), seen("share_ratio")) == (approx(1 / 3), 0.5)


def test_a_sqlite_column_of_mixed_types_has_one_spelling(sqlite_database, watch):
    days = [{"x": ["a", 123, "123", "a"] * 250}, {"x": ["a", 123, 123.0, "a"] * 250}]
    end = load_days(sqlite_database, *days, types={"x": ""})
    seen = metrics_at(watch(sqlite_database, features={"x": "categorical"}), end)
    assert seen.by("bin", "bin_ratio", period="current") == {"a": 0.5, "123": 0.5}
    assert seen("psi") == 0


@on_postgres
def test_postgres_types_read_as_their_users_expect(database, watch):
    database.execute("CREATE TYPE mood AS ENUM ('sad', 'ok')")
    day = {
        "price": [Decimal("1.50000"), Decimal("2.5")] * 500,
        "single": [0.1, 0.7] * 500,
        "big": [2**60, 2**61] * 500,
        "mood": ["sad", "ok"] * 500,
        "tenant": [str(UUID(int=1)), str(UUID(int=2))] * 500,
        "due": [date(2026, 1, 1), date(2026, 1, 3)] * 500,
        "details": ['{"total": 10, "tier": "gold"}', '{"total": "30", "tier": null}'] * 500,
    }
    types = {
        "price": "NUMERIC(10,5)",
        "single": "float4",
        "mood": "mood",
        "tenant": "uuid",
        "details": "jsonb",
    }
    end = load_days(database, day, day, types=types)
    features = dict.fromkeys(["price", "single", "big"], "numeric") | dict.fromkeys(
        ["mood", "tenant", "due"], "categorical"
    )
    features["total"] = {"type": "numeric", "sql": "details->>'total'"}
    features["tier"] = {"type": "categorical", "sql": "details->'tier'"}
    seen = metrics_at(watch(database, features=features), end)
    assert seen.by("feature", "psi") == dict.fromkeys(features, 0)
    means = {"price": 2, "single": 0.4, "big": 1.5 * 2**60, "total": 20}
    assert seen.by("feature", "mean", period="current") == approx(means)
    assert {
        name: set(seen.by("bin", "bin_ratio", feature=name)) for name in ("mood", "tenant", "due", "tier")
    } == {
        "mood": {"sad", "ok"},
        "tenant": set(day["tenant"]),
        "due": {"2026-01-01", "2026-01-03"},
        "tier": {"gold", "(missing)"},
    }


@pytest.mark.parametrize("rows", [0, 1, 5])
def test_tiny_windows_have_a_count_and_no_scores(database, watch, rows):
    end = MONDAY + 20 * DAY
    times = np.append(spread(1000, MONDAY, MONDAY + DAY), spread(rows, end - 2 * HOUR, end))
    database.load(
        "predictions", {"id": np.arange(len(times)), "at": instants(times), "x": NORMAL + NORMAL[:rows]}
    )
    seen = metrics_at(watch(database, features={"x": "numeric"}), end)
    assert seen("window_rows") == rows
    assert ("TooLittleData", "rows") in seen.findings
    assert (("MonitorBlind", "no_rows") in seen.findings) == (rows == 0)
    for score in ("psi", "p_value", "level", "distance", "change_value"):
        assert not seen.matching(score)


@on_files
def test_a_quiet_window_extends_back_a_step_at_a_time(database, watch):
    end = load_days(database, {"x": NORMAL}, {"x": NORMAL[:960]}, {"x": NORMAL[:100]})
    seen = metrics_at(watch(database, features={"x": "numeric"}), end)
    assert (seen("window_rows"), seen("window_seconds")) == (500, 34 * HOUR)


def generated(database, rows, x):
    """Two days of `rows` rows each; `x` is SQL of the day (0 or 1) and of u, evenly spread over 0 to 1."""
    database.execute(
        f"CREATE TABLE predictions AS SELECT n AS id, {MONDAY} + n * {DAY} // {rows} AS at, {x} AS x FROM"
        f" (SELECT n, n // {rows} AS day, (hash(n) % 999983 + 0.5) / 999983 AS u FROM range({2 * rows}) t(n))"
    )
    return MONDAY + 2 * DAY


@on_files
def test_a_sure_but_tiny_change_is_level_0(database, watch):
    logistic = "ln(u / (1 - u)) / 1.8138 + 0.02 * day"
    seen = metrics_at(watch(database, features={"x": "numeric"}), generated(database, 500_000, logistic))
    assert seen("p_value", test="chi2") < 1e-10
    assert (seen("level"), seen.findings) == (0, set())


@on_files
def test_a_rare_flag_that_stops_is_a_share_shift(database, watch):
    end = generated(database, 100_000, "u < 0.003 AND day = 0")
    seen = metrics_at(
        watch(database, outputs={"x": "categorical"}, shares={"flagged": "x"}, window="12h"), end
    )
    assert seen("psi") < 0.05
    assert seen.messages == {("ShareShift", "flagged"), ("DataQuality", "outputs")}


@on_files
def test_a_million_categories_cost_a_few_series(database, watch):
    end = generated(database, 500_000, "'user ' || n")
    seen = metrics_at(watch(database, predictions={"version": "x"}, features={"x": "categorical"}), end)
    assert seen.by("bin", "bin_ratio", period="current") == {"(other)": 1}
    assert (seen("level"), seen("unseen_ratio")) == (0, None)
    assert "user " not in seen.text


@on_files
def test_many_equally_likely_categories_do_not_drift(database, watch):
    random, names = np.random.default_rng(2), [f"x{n}" for n in range(30)]
    end = load_days(database, *({name: random.integers(300, size=1000) for name in names} for _ in range(2)))
    seen = metrics_at(watch(database, features=dict.fromkeys(names, "categorical")), end)
    assert set(seen.by("feature", "level").values()) == {0}
    assert sum(p < 0.01 for p in seen.by("feature", "p_value").values()) <= 2


@on_files
def test_a_long_tail_of_categories_is_not_bad_data(database, watch):
    random = np.random.default_rng(4)
    end = load_days(database, *({"x": random.integers(900, size=1000)} for _ in range(3)))
    seen = metrics_at(watch(database, features={"x": "categorical"}), end)
    assert seen("unseen_ratio") > 0.25
    assert seen("bad_values_reference_ratio", kind="unseen") == approx(np.exp(-1000 / 900), abs=0.04)
    assert seen.findings == set()


@on_files
def test_a_daily_cycle_never_alerts_against_a_weeks_reference(database, watch):
    random, times = np.random.default_rng(3), spread(10_000, MONDAY, MONDAY + 10 * DAY)
    cycle = 1.4 * np.sin(times * 2 * np.pi / DAY)
    columns = {"x": random.normal(cycle), "night": random.random(len(times)) < 0.3 + cycle / 5}
    database.load("predictions", {"id": np.arange(len(times)), "at": instants(times)} | columns)
    week = period(MONDAY, MONDAY + 7 * DAY)
    monitor = watch(database, reference=week, features={"x": "numeric"}, shares={"night": "night"})
    for hour in range(24):
        assert metrics_at(monitor, MONDAY + 9 * DAY + hour * HOUR + 600).findings == set()


def test_awkward_names_and_values_stay_text(database, watch):
    values = ["it's", 'a "b"', "100%", ":name", "back\\slash", "line\nbreak", "日本語", "=1+1", "a", "A"]
    name = "select % :x"
    end = load_days(database, *[{name: values * 100}] * 2)
    seen = metrics_at(watch(database, features={name: "categorical"}), end)
    shown = [repr(value) if "\n" in value else value for value in values]
    assert seen.by("bin", "bin_ratio", feature=name, period="current") == dict.fromkeys(shown, 0.1)


@on_files
def test_rare_categories_are_never_named(database, watch):
    day = {"x": ["common"] * 998 + ["ann@example.com"] * 2}
    seen = metrics_at(watch(database, features={"x": "categorical"}), load_days(database, day, day))
    assert seen.by("bin", "bin_ratio", period="current") == {"common": 0.998, "(other)": 0.002}
    assert "ann@" not in seen.text


@on_files
def test_no_column_has_over_twelve_bins(database, watch):
    tied = np.where(evenly(550, 1000), 0, np.round(np.array(NORMAL) * 20))
    day = {"tied": [*tied[:-1], None], "wide": [f"v{n % 18}" for n in range(999)] + [None]}
    features = {"tied": "numeric", "wide": "categorical"}
    seen = metrics_at(watch(database, features=features), load_days(database, day, day))
    for name in day:
        shares = seen.by("bin", "bin_ratio", feature=name, period="current")
        assert 8 < len(shares) <= 12
        assert sum(shares.values()) == approx(1)


@on_files
def test_what_moved_is_a_category_a_median_or_the_missing(database, watch):
    numbers = np.arange(1.0, 1002)
    before = {"language": np.where(evenly(50, 1001), "fr", "en"), "size": numbers, "gone": numbers}
    after = {
        "language": np.where(evenly(250, 1001), "fr", "en"),
        "size": numbers / 2,
        "gone": [*numbers[::2], *[None] * 500],
    }
    features = {"language": "categorical", "size": "numeric", "gone": "numeric"}
    seen = metrics_at(watch(database, features=features), load_days(database, before, after))
    moved = {
        (s.labels["feature"], s.labels["what"]): s.value
        for s in seen.matching("change_value", period="current")
    }
    assert moved == approx(
        {("language", "fr"): 0.25, ("size", "median"): 250.5, ("gone", "(missing)"): 0.5}, rel=0.01
    )


@pytest.mark.parametrize("narrowed", [0, 1])
def test_values_that_went_through_four_bytes_are_the_same_values(database, watch, narrowed):
    days = [{"rate": [0.1, 0.2, 1 / 3, 0.7] * 250, "one": [0.3] * 1000} for _ in range(2)]
    days[narrowed] = {name: np.float32(values).astype(float) for name, values in days[narrowed].items()}
    features = {"rate": {"type": "numeric", "min": 0.1, "max": 0.7}, "one": "numeric"}
    end = load_days(database, *days)
    seen = metrics_at(watch(database, features=features), end)
    assert seen.by("feature", "psi") == seen.by("feature", "distance", measure="ks") == {"rate": 0, "one": 0}
    assert seen("out_of_range_ratio") == 0


@on_files
def test_values_that_four_bytes_could_not_tell_apart_still_drift(database, watch):
    end = load_days(database, {"x": [1e8 + 0.25, 1e8 + 0.5] * 500}, {"x": [1e8 + 0.5] * 1000})
    assert metrics_at(watch(database, features={"x": "numeric"}), end)("level") == 2


@on_files
def test_one_feature_alone_may_have_no_importance(database, watch):
    moved = dict.fromkeys("xy", np.add(NORMAL, 3))
    end = load_days(database, dict.fromkeys("xy", NORMAL), moved, moved)
    features = {"x": {"type": "numeric", "importance": 0, "group": "x"}, "y": "numeric"}
    seen = metrics_at(watch(database, features=features), end)
    assert seen.by("feature", "importance_ratio") == {"x": 0, "y": 1}
    assert seen.messages == {("InputDrift", "inputs")}


def test_a_column_that_never_has_a_value_is_not_steady(database, watch, run, reported):
    day = {"words": ["12 kg", "15 kg"] * 500, "empty": [None] * 1000, "x": NORMAL}
    end = load_days(database, day, day, types={"empty": "BIGINT"})
    seen = metrics_at(watch(database, features=dict.fromkeys(day, "numeric")), end)
    assert seen.by("feature", "level") == {"x": 0}
    assert seen.by("feature", "column_usable") == {"words": 0, "empty": 0, "x": 1}
    assert seen.messages == {("DataQuality", "inputs")}
    assert {one["name"]: one["reason"] for one in reported(at=end)["left_out"]} == {
        "words": "none of its values can be read as a number",
        "empty": "it has no value in the reference or the window",
    }
    assert "words cannot be read" in run("check").err


@on_files
def test_names_are_shown_as_they_are_written(database, watch):
    written = ["Saint\xa0Denis", "می\u200cخواهم", "👩\u200d💻", "東京\u3000都", "co\xadop"]  # noqa: RUF001
    others = {
        "(a\xa0b)": "'(a\xa0b)'",
        "a\xa0": "'a\xa0'",
        "a\u202eb": r"'a\u202eb'",
        "\\xa0\n": r"'\\xa0\n'",
    }
    day = {"x": [*written, *others] * 100}
    end = load_days(database, day, day)
    seen = metrics_at(watch(database, features={"x": "categorical"}), end)
    assert set(seen.by("bin", "bin_ratio", period="current")) == {*written, *others.values()}


@on_files
def test_nan_in_a_file_is_missing_to_a_condition_too(database, watch):
    day = {"score": [np.nan, 0.95, 0.5, 0.1] * 250}
    end = load_days(database, day, day)
    assert metrics_at(watch(database, shares={"high": "score > 0.9"}), end)("share_ratio") == approx(1 / 3)
