"""With `{version}` in its path, the reference follows releases and rollbacks."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from drift_exporter.config.values import format_instant
from drift_exporter.config.versioned import path_for
from drift_exporter.errors import InputError
from drift_exporter.monitor.signal import TIERS
from drift_exporter.tools.replay.backfill import play
from tests.databases import ENGINES
from tests.watching import DAY, HOUR, MONDAY, instants, metrics_at, period, spread

SCALES = {"v1": 1, "v2": 100, "v3": 10_000}
DAILY = 960
WATCHED = {
    "predictions": {"version": "version"},
    "reference": {"file": "holdout/{version}.parquet"},
    "features": {"x": "numeric"},
    "outputs": {"score": "numeric"},
}
REVIEWED = {"labels": {"compare": {"answer": "answer"}}, "slo": {"agreement": 0.9}}


def scores(random, versions):
    return random.beta(2, 5, len(versions)) * np.array([SCALES.get(version, 1) for version in versions])


def holdouts(folder, *versions):
    (folder / "holdout").mkdir(exist_ok=True)
    for version in versions:
        random = np.random.default_rng(7)
        rows = {"x": random.normal(size=3000), "score": scores(random, [version] * 3000)}
        pd.DataFrame(rows).to_parquet(folder / "holdout" / f"{version}.parquet")


def load(database, *days, broken_from=99, wrong_from=99):
    """Each day maps versions to their shares. From `broken_from` on, v2's scores are halved."""
    random = np.random.default_rng(0)
    versions = np.concatenate(
        [random.choice(np.array(list(day), object), DAILY, p=list(day.values())) for day in days]
    )
    end = MONDAY + len(days) * DAY
    times = spread(len(versions), MONDAY, end)
    score = scores(random, versions) / np.where(
        (versions == "v2") & (times >= MONDAY + broken_from * DAY), 2, 1
    )
    ids = {"id": np.arange(len(times))}
    rows = {"version": list(versions), "x": random.normal(size=len(times)), "score": score}
    database.load("predictions", ids | rows | {"at": instants(times), "answer": np.ones(len(times), int)})
    is_right = random.random(len(times)) < np.where(times >= MONDAY + wrong_from * DAY, 0.6, 0.97)
    database.load("labels", ids | {"at": instants(times + 60), "answer": is_right * 1})
    return end


def replayed(monitor, end):
    """Return the hours at which each message stood, and whose reference was used at each hour."""
    messages, owners = {}, {}
    for stretch in play(monitor, MONDAY + DAY, end):
        for series in stretch.series:
            if series.metric == "drift_finding" and TIERS[series.labels[0]] != "info":
                for time in stretch.times[np.broadcast_to(series.values, stretch.times.shape) == 1]:
                    messages.setdefault(series.labels, []).append((time - MONDAY) // HOUR)
            elif series.metric == "drift_reference_version_info":
                owners |= dict.fromkeys(((stretch.times - MONDAY) // HOUR).tolist(), series.labels[1])
    return messages, owners


V1, V2, V3 = {"v1": 1}, {"v2": 1}, {"v3": 1}


@pytest.mark.parametrize("more", [{}, REVIEWED], ids=["without labels", "with labels"])
def test_a_rollout_and_a_rollback_send_no_message(sqlite_database, watch, tmp_path, more):
    holdouts(tmp_path, "v1", "v2")
    end = load(sqlite_database, V1, V1, {"v1": 0.8, "v2": 0.2}, {"v1": 0.3, "v2": 0.7}, V2, V1, V1)
    messages, owners = replayed(watch(sqlite_database, **WATCHED, **more), end)
    assert messages == {}
    assert [owners[24 * day] for day in range(1, 8)] == ["v1", "v1", "v1", "v2", "v2", "v1", "v1"]

    running = watch(sqlite_database, **WATCHED, **more)
    for hour in range(48, 168, 7):
        seen = metrics_at(running, MONDAY + hour * HOUR)
        assert seen.messages == set()
        assert seen("reference_version_info", reference_version=owners[hour]) == 1
    fresh = metrics_at(watch(sqlite_database, **WATCHED, **more), end)
    assert metrics_at(running, end).of_the_data == approx(fresh.of_the_data)


@pytest.mark.parametrize("database", [*ENGINES, "long_files", "clickhouse"], indirect=True)
def test_in_a_lasting_split_only_the_busier_versions_rows_are_measured(database, watch, tmp_path):
    holdouts(tmp_path, "v1", "v2")
    end = load(database, *[{"v1": 0.35, "v2": 0.65}] * 4, broken_from=2)
    monitor = watch(database, **WATCHED, labels=REVIEWED["labels"])
    assert metrics_at(monitor, MONDAY + 2 * DAY).messages == set()
    seen = metrics_at(monitor, end)
    assert seen.messages == {("OutputDrift", "outputs")}
    assert seen("reference_version_rows") == seen("version_rows", version="v2") < seen("window_rows") == DAILY
    assert seen("reviews", window="main") == DAILY
    assert (
        "rows of version `v2`, against its own reference"
        in seen.matching("finding_info")[0].labels["description"]
    )


def test_an_even_split_keeps_to_one_version(sqlite_database, watch, tmp_path):
    holdouts(tmp_path, "v1", "v2")
    end = load(sqlite_database, *[{"v1": 0.5, "v2": 0.5}] * 6)
    messages, owners = replayed(watch(sqlite_database, **WATCHED), end)
    assert (messages, set(owners.values())) == ({}, {"v2"})


def test_without_a_file_the_newest_stands_in_and_then_none(sqlite_database, watch, tmp_path):
    holdouts(tmp_path, "v1", "v2")
    end = load(sqlite_database, V1, V2, *[V3] * 9, wrong_from=3)
    monitor = watch(sqlite_database, **WATCHED, **REVIEWED)
    seen = metrics_at(monitor, MONDAY + 3 * DAY)
    assert seen("reference_version_info", version="v3", reference_version="v2") == 1
    assert ("DataQuality", "reference") in seen.messages
    assert seen("psi", feature="score") > 1
    assert (
        "holdout/v3.parquet does not exist"
        in seen.matching("finding_info", subject="reference")[0].labels["description"]
    )

    seen = metrics_at(monitor, end)
    assert seen.news == {("MonitorBlind", "no_reference"), ("SLOBreach", "agreement")}
    assert (
        "holdout/v3.parquet" in seen.matching("finding_info", subject="no_reference")[0].labels["description"]
    )
    assert not seen.matching("psi")

    messages, _ = replayed(watch(sqlite_database, **WATCHED, **REVIEWED), end)
    paged = messages["SLOBreach", "agreement"]
    assert paged == list(range(paged[0], 11 * 24 + 1))
    assert paged[0] < 4 * 24
    assert messages["MonitorBlind", "no_reference"][0] == 9 * 24

    holdouts(tmp_path, "v3")
    assert metrics_at(monitor, end + 60).news == {("SLOBreach", "agreement")}


def test_a_monitor_of_drift_alone_says_what_it_lacks(sqlite_database, watch, run):
    end = load(sqlite_database, V1, V1)
    seen = metrics_at(watch(sqlite_database, **WATCHED), end)
    assert seen.messages == {("MonitorBlind", "no_reference")}
    assert seen("status_info", status="blind") == 1


def test_a_damaged_file_is_as_none_and_stops_no_page(sqlite_database, watch, tmp_path):
    holdouts(tmp_path, "v1")
    (tmp_path / "holdout/v2.parquet").write_text("not Parquet")
    end = load(sqlite_database, V1, V2, V2, wrong_from=1)
    seen = metrics_at(watch(sqlite_database, **WATCHED, **REVIEWED), end)
    assert {("DataQuality", "reference"), ("SLOBreach", "agreement")} <= seen.messages


@pytest.mark.parametrize("version", ["../v1", "*", "v?", None, "", "x" * 300, "it's"])
def test_a_version_reaches_no_other_file(sqlite_database, watch, tmp_path, version):
    holdouts(tmp_path, "v1")
    (tmp_path / "v1.parquet").write_bytes((tmp_path / "holdout/v1.parquet").read_bytes())
    end = load(sqlite_database, *[{version: 1}] * 2)
    seen = metrics_at(watch(sqlite_database, **WATCHED), end)
    assert seen.messages == {("MonitorBlind", "no_reference")}
    assert seen("reference_version_rows") == DAILY


@given(st.text(), st.text())
def test_each_version_has_a_path_of_its_own_in_the_folder(tmp_path, version, other):
    template = tmp_path / "{version}" / "rows.csv"
    path = path_for(template, version)
    assert path.parent.parent == tmp_path
    assert path.parent.name not in ("..", ".")
    assert (path == path_for(template, other)) == (version == other)


def test_freeze_reads_one_versions_own_rows(sqlite_database, watch, run, tmp_path):
    end = load(sqlite_database, V1, V1, V1, *[{"v1": 0.5, "v2": 0.5}] * 3, V2, V2, V1, V1)
    settings = WATCHED | {"labels": REVIEWED["labels"], "reference": {"profile": "profiles/{version}.json"}}
    watch(sqlite_database, **settings)
    assert "give --version" in run("freeze").err
    assert "no prediction has the version v9" in run("freeze", "--version", "v9").err
    run("freeze", "--version", "v1")
    span = period(MONDAY, MONDAY + 6 * DAY)
    run("freeze", "--version", "v2", "--start", span["start"], "--end", span["end"])
    stored = json.loads((tmp_path / "profiles/v2.json").read_text())
    sql = f"SELECT count(*) FROM predictions WHERE version = 'v2' AND id < {6 * DAILY}"
    with closing(sqlite3.connect(sqlite_database.path)) as connection:
        assert [(stored["rows"],)] == connection.execute(sql).fetchall()
    assert sum(stored["reviews"]["agreement"]["rows"]) == stored["rows"]
    assert stored["period"][0] >= format_instant(MONDAY + 3 * DAY)
    messages, owners = replayed(watch(sqlite_database, **settings), end)
    assert (messages, set(owners.values())) == ({}, {"v1", "v2"})


def test_freeze_says_how_to_follow_versions(sqlite_database, watch, run, tmp_path):
    load(sqlite_database, V1, V1)
    watch(sqlite_database, **WATCHED | {"reference": period(MONDAY, MONDAY + DAY)})
    assert 'reference: {profile: "model.{version}.profile.json"}' in run("freeze", "--version", "v1").out
    assert (tmp_path / "model.v1.profile.json").exists()


@pytest.mark.parametrize("options", [[], ["--windows", "1d"]])
def test_a_report_says_whose_rows_it_measured(sqlite_database, watch, run, tmp_path, options):
    holdouts(tmp_path, "v1", "v2")
    end = load(sqlite_database, V1, *[{"v1": 0.3, "v2": 0.7}] * 2)
    watch(sqlite_database, **WATCHED, **REVIEWED)
    (report,) = run("report", "--at", format_instant(end), "--format", "json", *options).json["monitors"]
    assert report["status"] == "ok"
    assert report["reference_version"]["reference_version"] == "v2"


@pytest.mark.parametrize(
    ("changes", "mistake"),
    [
        ({"predictions": {}}, "needs predictions.version"),
        ({"reference": WATCHED["reference"] | period(MONDAY, MONDAY + DAY)}, "remove start and end"),
    ],
)
def test_mistakes_in_the_config(sqlite_database, watch, changes, mistake):
    with pytest.raises(InputError, match=mistake):
        watch(sqlite_database, **WATCHED | changes)


def test_a_past_window_of_another_version_is_not_called_healthy(sqlite_database, watch, run, tmp_path):
    holdouts(tmp_path, "v1", "v2")
    end = load(sqlite_database, V1, V2, V2)
    watch(sqlite_database, **WATCHED)
    (report,) = run("report", "--windows", "1d", "--format", "json", at=end).json["monitors"]
    assert [window["status"] for window in report["windows"]] == ["blind", "ok", "ok"]


@pytest.mark.slow
def test_the_shipped_rules_follow_the_same_changes(sqlite_database, watch, run, tmp_path, real_prometheus):
    holdouts(tmp_path, "v1", "v2")
    end = load(sqlite_database, V1, V1, V2, V2, V1, V1, V3, V3)
    watch(sqlite_database, **WATCHED)
    span = period(MONDAY + DAY, end)
    alerts = run("backtest", "--start", span["start"], "--end", span["end"], "--format", "json").json[
        "alerts"
    ]
    heard = [alert for alert in alerts if alert["tier"] != "info"]
    assert {alert["labels"]["subject"] for alert in heard} == {"reference", "outputs"}
    assert min(alert["start"] for alert in heard) > format_instant(MONDAY + 6 * DAY)
