"""Columns of many rare categories."""

import json

import numpy as np
import pytest
from pytest import approx

from tests.watching import DAY, MONDAY, load_days, metrics_at

ROWS = 3000
on_files = pytest.mark.parametrize("database", ["files"], indirect=True)


def drawn(seed, values, rows=ROWS, prefix="s"):
    return np.char.add(prefix, np.random.default_rng(seed).integers(values, size=rows).astype(str))


def description(seen, group):
    (found,) = seen.matching("finding_info", finding="InputDrift", subject=group)
    return found.labels["description"].partition("\nAlso found")[0]


@pytest.mark.parametrize("database", ["sqlite", "files", "postgres", "mariadb", "trino"], indirect=True)
def test_drift_shows_and_the_values_that_grew_are_named(database, watch):
    def day(seed):
        return {
            "stores": drawn(seed, 150 if seed == 0 else 3),
            "items": drawn(seed, 100_000 if seed == 0 else 2),
            "one": np.where((np.arange(ROWS) % 4 == 0) & (seed > 0), "é'x", drawn(seed, 100_000)),
            "same": drawn(seed, 150),
            "token": [f"t{seed}-{n}" for n in range(ROWS)],
        }

    end = load_days(database, *map(day, range(3)))
    features = {name: {"type": "categorical", "group": name} for name in day(0)}
    seen = metrics_at(watch(database, features=features), end)
    assert seen.by("feature", "level") == {"stores": 2, "items": 2, "one": 2, "same": 0, "token": 0}
    assert max(seen("psi", feature=name) for name in ("same", "token")) < 0.03
    for period, values in (("reference", day(0)["stores"]), ("current", day(2)["stores"])):
        shares = {name: np.mean(values == name) for name in ("s0", "s1", "s2")}
        shown = seen.by("bin", "bin_ratio", feature="stores", period=period)
        assert {name: shown[name] for name in shares} == approx(shares)
        assert sum(shown.values()) == approx(1)
    assert all(f"`s{n}`" in description(seen, "stores") for n in range(3))
    assert "`é'x` went from almost none to 25% of rows" in description(seen, "one")
    assert seen.by("bin", "bin_ratio", feature="token", period="current") == {"(other)": 1}
    assert set(seen.by("bin", "bin_ratio", feature="one", period="current")) == {"é'x", "(other)"}


@on_files
def test_values_that_stay_rare_stay_unnamed_though_their_mix_drifts(database, watch):
    end = load_days(database, *({"x": drawn(n, 400 if n else 100_000, 20_000)} for n in range(3)))
    seen = metrics_at(watch(database, features={"x": "categorical"}), end)
    assert "the mix of its rare values changed" in description(seen, "inputs")
    assert set(seen.by("bin", "bin_ratio", period="current")) == {"(other)"}


@on_files
@pytest.mark.parametrize("rows", [500, 5000])
@pytest.mark.slow
def test_unchanged_columns_stay_quiet(database, watch, rows):
    random = np.random.default_rng(0)

    def day():
        even = {f"even{n}": random.integers(n, size=rows) for n in (30, 150, 1000, 100_000)}
        return even | {f"zipf{n}": random.zipf(1 + n / 10, rows) % 10**9 for n in (1, 3, 8)}

    load_days(database, *(day() for _ in range(9)))
    monitor = watch(database, features=dict.fromkeys(day(), "categorical"))
    for days in range(2, 10):
        assert set(metrics_at(monitor, MONDAY + days * DAY).by("feature", "level").values()) == {0}


@on_files
def test_a_profile_sees_the_same_and_holds_no_token(database, watch, run, tmp_path):
    days = [{"x": drawn(n, 3 if n else 150), "token": drawn(n, 10**9, prefix="secret")} for n in range(3)]
    end, features = load_days(database, *days), dict.fromkeys(days[0], "categorical")
    live = metrics_at(watch(database, features=features), end)
    assert run("freeze").code == 0
    stored = (tmp_path / "model.profile.json").read_text()
    assert "secret" not in stored
    assert json.loads(stored)["bins"]["columns"]["token"]["rare_shares"] == []
    frozen = metrics_at(watch(database, features=features, reference={"profile": "model.profile.json"}), end)
    assert frozen.by("feature", "psi") == live.by("feature", "psi")
    assert description(frozen, "inputs") == description(live, "inputs")
