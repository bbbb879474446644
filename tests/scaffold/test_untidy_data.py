"""Whatever the traffic and the columns, the config that `init` writes measures drift and is quiet."""

import json
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

from drift_exporter.cli.opening import open_monitors
from drift_exporter.config.data import Relation
from drift_exporter.config.loader import load
from drift_exporter.errors import InputError
from drift_exporter.tools.check.lines import check_monitor
from drift_exporter.tools.init.draft import draft_monitor
from drift_exporter.tools.init.origin import Origin
from drift_exporter.tools.init.render import render
from tests.replay.running import run
from tests.watching import DAY, HOUR, MONDAY, instants, metrics_at, spread

WEEK = 7 * DAY


class Written:
    """It is the config that `init` writes for the table `scores`."""

    def __init__(self, database, now, labels=None):
        origin, self.now = Origin.parse(database.url), int(now)
        self.draft = draft_monitor(origin, Relation(table="scores"), None, self.now, labels)
        self.path = Path("drift.yml")
        self.path.write_text(render(self.draft, origin, Path()))
        self.settings = load(self.path).monitors["scores"]

    def check(self, old="", new=""):
        self.path.write_text(self.path.read_text().replace(old, new))
        with open_monitors(self.path) as (monitor,):
            return "\n".join(check_monitor(monitor, self.now, 60))

    def metrics(self, at=None):
        with open_monitors(self.path) as (monitor,):
            return metrics_at(monitor, at or self.now)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def noise(rows, seed=0):
    return np.random.default_rng(seed).normal(size=rows)


def months(count):
    return (np.datetime64("2010-01") + np.arange(count)).astype("datetime64[s]").astype(int)


def days(count, every=1):
    return MONDAY + np.arange(count) * every * DAY


@pytest.mark.parametrize(
    "times",
    [
        pytest.param(days(600), id="a row a day"),
        pytest.param(days(60), id="a row a day for two months"),
        pytest.param(days(200, 7), id="a row a week"),
        pytest.param(months(120), id="a row a month"),
        pytest.param(spread(900, MONDAY, MONDAY + 300 * DAY), id="three rows a day"),
        pytest.param(np.repeat(days(9, 7), 100), id="small weekly batches"),
        pytest.param(np.repeat(months(6), 600), id="monthly batches"),
        pytest.param(np.repeat(months(2), 600), id="two monthly batches"),
        pytest.param(np.repeat(days(40)[np.arange(40) % 7 < 5], 30), id="business days"),
        pytest.param(spread(200, MONDAY, MONDAY + 2 * HOUR), id="two hours"),
        pytest.param(np.append(MONDAY - 200 * DAY, spread(900, MONDAY, MONDAY + 3 * DAY)), id="an old trial"),
    ],
)
def test_drift_is_measured_and_shows(sqlite_database, times):
    sqlite_database.load("scores", {"at": instants(times), "x": noise(len(times))})
    written = Written(sqlite_database, times[-1] + 60)
    assert "MonitorBlind" not in written.check()
    gap = np.diff(times[1:]).max()
    assert written.metrics(int(times[-1] + gap)).messages == set()
    later = times[1:] - times[1] + times[-1] + gap
    sqlite_database.load("scores", {"at": instants(later), "x": noise(len(later), 1) + 4})
    assert written.metrics(int(later[-1]) + 60)("level", feature="x") == 2


def test_daily_rows_that_land_late_are_not_blind(sqlite_database):
    sqlite_database.load("scores", {"at": instants(days(400)), "x": noise(400)})
    written = Written(sqlite_database, MONDAY + 403 * DAY)
    assert written.metrics().messages == set()
    assert written.metrics(MONDAY + 412 * DAY).messages == {("MonitorBlind", "no_rows")}


def test_columns_that_tell_the_time_are_left_out(sqlite_database):
    at = spread(2800, MONDAY, MONDAY + 70 * DAY)
    moments, random = [datetime.fromtimestamp(one, UTC) for one in at], np.random.default_rng(0)
    forms = {
        "year": "%Y",
        "order_month": "%m",
        "m": "%b",
        "wk": "%V",
        "f7": "%d",
        "weekday": "%a",
        "hour": "%H",
    }
    columns = {name: [format(moment, form) for moment in moments] for name, form in forms.items()}
    columns |= {
        "total": random.random(2800).cumsum(),
        "basket": [f"b{row // 7}" for row in range(2800)],
        "year_built": random.integers(1950, 2020, 2800),
        "tenure_month": random.integers(0, 12, 2800),
        "weather": noise(71)[((at - MONDAY) // DAY).astype(int)],
        "plan": np.where(at < MONDAY + 30 * DAY, "old", "new"),
        "added": np.where(at > MONDAY + 68 * DAY, noise(2800), None),
    }
    sqlite_database.load("scores", {"loaded": instants(0 * at + at[-1]), "at": instants(at)} | columns)
    features = Written(sqlite_database, at[-1] + 60).draft.features
    assert set(features.columns) == {"weekday", "hour", "year_built", "tenure_month", "weather", "plan"}
    assert features.left_out == dict.fromkeys(["order_month", "m", "wk", "f7"], "follows the calendar") | {
        "loaded": "a time",
        "year": "constant",
        "total": "grows or shrinks with the time",
        "basket": "its values come and go with the time",
        "added": "empty in the reference period",
    }


def test_a_cycle_that_outlasts_the_window_is_left_out(sqlite_database):
    at = spread(3900, MONDAY, MONDAY + 13 * DAY - 1).astype(int)
    sqlite_database.load("scores", {"at": instants(at), "d": at // DAY % 7, "h": at // HOUR % 24})
    features = Written(sqlite_database, at[-1]).draft.features
    assert (list(features.columns), features.left_out) == (
        ["h"],
        {"d": "follows the week, which outlasts the window"},
    )


def test_a_large_table_is_looked_at_in_part_and_all_over(database, monkeypatch):
    for module in ("sources.catalog", "tools.init.draft"):
        monkeypatch.setattr(f"drift_exporter.{module}.MOST_TABLE_ROWS", 900)
    at = np.tile(spread(1500, MONDAY, MONDAY + 5 * DAY), 2)
    load = np.where(np.arange(3000) < 1500, None, noise(3000))
    database.load("scores", {"at": instants(at), "load": load, "never": [None] * 3000})
    origin = Origin.parse(database.url or database.place("scores")["file"])
    features = draft_monitor(origin, origin.relation(None, None, None), None, MONDAY + 5 * DAY).features
    assert features.columns["load"].type == "numeric"
    assert features.left_out["never"].endswith("rows that were looked at" if database.url else "empty")


def test_the_objective_is_one_that_every_window_met(sqlite_database):
    at = spread(5600, MONDAY, MONDAY + 14 * DAY)
    wrong = np.arange(5600) % np.where((at - MONDAY) // DAY == 3, 4, 10) == 0
    said = noise(5600) > 0
    sqlite_database.load("scores", {"at": instants(at), "prediction": said, "approved": said ^ wrong})
    written = Written(sqlite_database, at[-1])
    assert "# slo: {agreement: 0.75}" in written.path.read_text()
    assert not written.settings.features and written.settings.labels.compare["prediction"].label == "approved"


@pytest.mark.parametrize(
    ("broken_days", "said"),
    [(0, None), (5, "They come after the reference"), (20, "The reference includes them")],
)
def test_newest_weeks_that_differ_are_pointed_out(sqlite_database, broken_days, said):
    at = spread(9000, MONDAY, end := MONDAY + 60 * DAY)
    sqlite_database.load(
        "scores", {"at": instants(at), "x": noise(9000) + 3 * (at > end - broken_days * DAY)}
    )
    notes = Written(sqlite_database, end).draft.notes
    assert [said in note and "in x." in note for note in notes] == [True] * bool(said)


@pytest.mark.parametrize("labels_name_the_run", [False, True])
def test_a_batch_job(sqlite_database, labels_name_the_run):
    batch, customer = np.divmod(np.arange(9 * 120), 120)
    at, churns = MONDAY + batch * WEEK, (customer + batch) % 3 == 0
    scores = {"customer_id": customer, "scored_at": instants(at), "x": noise(1080), "predicted_churn": churns}
    sqlite_database.load("scores", scores | {"run_id": 100 + batch, "batch": customer % 4})
    outcomes = {"customer_id": customer, "known_at": instants(at + 30 * DAY), "churn": churns}
    sqlite_database.load("cancellations", outcomes | ({"run_id": 100 + batch} if labels_name_the_run else {}))
    written = Written(sqlite_database, MONDAY + 60 * DAY)
    predictions, labels = written.settings.predictions, written.settings.labels
    assert (predictions.batch, set(written.settings.features)) == ("run_id", {"x", "batch"})
    assert (predictions.id, labels.horizon) == (
        (("customer_id", "run_id"), None) if labels_name_the_run else (("customer_id",), 30 * DAY)
    )
    assert written.metrics()("agreement_ratio", window="main") == 1


def test_monthly_runs_with_decisions_that_another_table_reviews(sqlite_database):
    at, approved = np.repeat(months(8), 100), noise(800) > 0
    month = instants(at).astype("datetime64[M]").astype(int)
    scores = {"id": np.arange(800), "run_date": instants(at), "batch_id": month, "month": month % 12}
    for table in ("scores", "archive"):
        sqlite_database.load(table, scores | {"x": noise(800, 1), "approved": approved})
    sqlite_database.load(
        "underwriting", {"id": np.arange(800), "at": instants(at + DAY), "approved": approved}
    )
    settings = Written(sqlite_database, at[-1] + 2 * DAY).settings
    assert (settings.predictions.batch, settings.labels.table) == ("batch_id", "underwriting")
    assert (list(settings.features), list(settings.outputs)) == (["x"], ["approved"])


def test_labels_that_never_join(sqlite_database):
    at, late = spread(1500, MONDAY, MONDAY + 5 * DAY), noise(1500) > 0
    scores = {"id": np.arange(1500), "at": instants(at), "x": noise(1500, 1), "predicted_late": late}
    sqlite_database.load("scores", scores)
    reviews = {
        "score_id": np.arange(1500) + 9000,
        "of": np.arange(1500),
        "at": instants(at + 9),
        "late": late,
    }
    sqlite_database.load("reviews", reviews)
    with pytest.raises(InputError, match="reviews cannot serve as labels: none of the latest"):
        Written(sqlite_database, at[-1], Relation(table="reviews"))
    written = Written(sqlite_database, at[-1])
    assert written.settings.labels is None and "joins a prediction" in written.draft.notes[0]
    labels = (
        "labels: {table: reviews, id: of, time: at, compare: {predicted_late: late}}\n    # Nothing pages"
    )
    assert "scores: ok" in written.check("# Nothing pages", labels)
    with pytest.raises(InputError, match=r"labels.id \(score_id\) must hold the values of predictions.id"):
        written.check("id: of", "id: score_id")


def test_a_nested_log_with_labels_in_a_folder():
    log, labels = [], []
    for row, at in enumerate(spread(1500, MONDAY, MONDAY + 5 * DAY)):
        meta = {"at": int(at), "id": f"r{row}", "model_version": "v1", "status": 500 if row % 9 == 0 else 200}
        response = {"label": "ab"[row % 2], "needs_human": row % 4 == 0}
        log.append({"meta": meta, "request": {"age": row % 50, "first_name": "Al"}, "response": response})
        labels.append({"request_id": f"r{row}", "reviewed_at": int(at) + 60, "label": "ab"[row % 2]})
    for name, rows in (("log", log), ("outcomes", labels)):
        Path(name).mkdir(parents=True)
        Path(name, "1.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert "labels from" in run("init", "log")
    settings = load(Path("drift.yml")).monitors["log"]
    assert (settings.predictions.id, settings.predictions.version) == (("meta.id",), "meta.model_version")
    assert (list(settings.features), list(settings.labels.compare)) == (["request.age"], ["response.label"])
    assert (settings.labels.id, list(settings.shares)) == (("request_id",), ["response.needs_human"])


def test_labels_may_be_named_and_a_misspelt_key_fails_check(sqlite_database):
    at, late = spread(600, MONDAY, MONDAY + 2 * DAY), noise(600) > 0
    details = [json.dumps({"zone": row % 2}) for row in range(600)]
    sqlite_database.load(
        "scores", {"id": np.arange(600), "at": instants(at), "j": details, "prediction": late}
    )
    Path("later.csv").write_text(
        "id,at,late\n" + "".join(f"{n},{at[n] + 9:.0f},{late[n]}\n" for n in range(600))
    )
    assert "labels from later" in run("init", sqlite_database.url, "--labels", "later.csv")
    Path("drift.yml").write_text(Path("drift.yml").read_text() + "    slices: [j.zone, j.zome]\n")
    assert run("check", exit_code=2).startswith("error: scores: j.zome has no value")
