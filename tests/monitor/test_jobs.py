"""Configs in docs/examples, each on the job that it describes."""

import json
import shutil
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from sklearn.metrics import ndcg_score

from drift_exporter.cli.opening import open_monitors
from drift_exporter.monitor.signal import TIERS
from tests.watching import DAY, HOUR, MONDAY, findings_along, instants, metrics_at, spread

WEEK = 7 * DAY
pytestmark = pytest.mark.slow


@pytest.fixture
def example(tmp_path, monkeypatch):
    def opened(name, database, folder=tmp_path):
        monkeypatch.setenv("DATABASE_URL", database.url)
        config = shutil.copy(Path(__file__).parents[2] / "docs" / "examples" / f"{name}.yml", folder)
        return stack.enter_context(open_monitors(Path(config)))[0]

    with ExitStack() as stack:
        yield opened


def first_messages(monitor, start, end):
    """When each finding that reaches a person first stands, looking at every step end."""
    step = monitor.settings.step_seconds
    ends = np.arange(start // step, end // step + 1) * step
    findings = findings_along(monitor.timeline_at(end), ends)
    return {
        key: ends[flags.argmax()]
        for key, flags in findings.items()
        if flags.any() and TIERS.get(key[0]) != "info"
    }


def test_a_small_help_desk_is_quiet_for_a_month_and_a_bad_version_is_named(sqlite_database, example):
    random = np.random.default_rng(0)
    days = [(MONDAY + day * DAY, 800 if day % 7 < 5 else 100) for day in range(49)]
    at = np.concatenate(
        [np.sort(random.uniform(start + 7 * HOUR, start + 19 * HOUR, count)) for start, count in days]
    )
    week, ids, team = (at - MONDAY).astype(int) // WEEK, np.arange(len(at)), random.integers(3, size=len(at))
    tickets = {
        "id": ids,
        "created_at": instants(at),
        "prompt_version": np.char.add("v", week.astype(str)),
        "language": random.choice(["en", "fr", "de"], len(at), p=[0.85, 0.1, 0.05]),
        "message_chars": np.ceil(random.lognormal(5, 0.7, len(at))),
        "team": team,
        "needs_human": random.random(len(at)) < 0.25,
    }
    sittings = np.array([MONDAY + day * DAY + 14 * HOUR for day in range(56) if day % 7 in (1, 4)])
    reviews = {
        "ticket_id": ids,
        "reviewed_at": instants(
            sittings[np.searchsorted(sittings, at)] + random.uniform(0, 2 * HOUR, len(at))
        ),
        "team": team + (random.random(len(at)) < np.where(week == 6, 0.25, 0.05)),
    }
    reviewed = random.random(len(at)) < 0.1
    sqlite_database.load("tickets", tickets)
    sqlite_database.load("ticket_reviews", {name: values[reviewed] for name, values in reviews.items()})

    monitor, released = example("help-desk", sqlite_database), MONDAY + 6 * WEEK
    messages = first_messages(monitor, MONDAY + 2 * WEEK, released + WEEK)
    assert min(messages.values()) > released
    assert messages["SLOBreach", "agreement"] < released + 5 * DAY
    seen = metrics_at(monitor, released + 4 * DAY + 18 * HOUR)
    assert seen.by("value", "diagnosis", slice="version") == {"v6": 1}
    assert seen("slice_agreement_upper_ratio", value="v6", window="main") < 0.9


@pytest.mark.exhaustive
def test_a_fraud_model_that_stops_flagging_is_noticed_that_day_and_paged_on_recall(
    postgres_database, example
):
    random, stopped = np.random.default_rng(1), MONDAY + 9 * DAY
    at = spread(11 * 12_000, MONDAY, MONDAY + 11 * DAY)
    fraud = random.random(len(at)) < 0.003
    amounts = np.where(
        random.random(len(at)) < 0.01, "N/A", random.lognormal(3, 1, len(at)).round(2).astype(str)
    )
    payments = {
        "id": np.arange(len(at)),
        "scored_at": instants(at),
        "features": [json.dumps({"amount": amount, "country": "fr"}) for amount in amounts.tolist()],
        "flagged": (random.random(len(at)) < np.where(fraud, 0.85, 0.0005)) & (at < stopped),
    }
    postgres_database.load("payments", payments, {"features": "jsonb"})
    received = instants(at[fraud] + random.uniform(30, 60, fraud.sum()) * DAY)
    postgres_database.load("chargebacks", {"payment_id": np.flatnonzero(fraud), "received_at": received})
    postgres_database.execute("CREATE INDEX ON payments (scored_at); CREATE INDEX ON payments (id); ANALYZE")

    monitor = example("fraud", postgres_database)
    messages = first_messages(monitor, MONDAY + 7 * DAY, stopped + DAY)
    assert messages.keys() == {("ShareShift", "flagged")}
    assert messages["ShareShift", "flagged"] > stopped
    assert metrics_at(monitor, stopped + DAY)("invalid_ratio", feature="amount") == approx(0.01, abs=0.003)

    healthy, failed = (metrics_at(monitor, stopped + days * DAY) for days in (60, 62))
    week = (at >= stopped - WEEK) & (at < stopped)
    assert healthy("slo_ratio", slo="recall", window="slow") == approx(
        payments["flagged"][fraud & week].mean()
    )
    assert healthy("reviews", window="slow") == week.sum()
    assert ("SLOBreach", "recall") not in healthy.findings
    assert ("SLOBreach", "recall") in failed.findings


def score_weekly(database, folder, days, broken=None):
    """2,000 customers in each run. Outcomes come 30 days later, and 85% agree but for the broken run's."""
    random, customers = np.random.default_rng(2), np.arange(2000)

    def features():
        return {"tenure_months": random.poisson(20, 2000), "plan": random.choice(["basic", "plus"], 2000)}

    folder.load("training", features())
    for day in days:
        scored, will_churn = MONDAY + day * DAY + 3 * HOUR, random.random(2000) < 0.3
        scores = {"customer_id": customers, "scored_at": instants([scored] * 2000), "will_churn": will_churn}
        database.load("churn_scores", scores | features())
        outcomes = {
            "customer_id": customers,
            "known_at": instants([scored + 30 * DAY] * 2000),
            "churned": will_churn ^ (customers % 20 < (10 if day == broken else 3)),
        }
        database.load("churn_outcomes", outcomes)


def test_weekly_churn_scores_are_quiet_until_a_batch_is_missed(sqlite_database, files_database, example):
    score_weekly(sqlite_database, files_database, (0, 7, 15, 21, 28, 35, 42))
    monitor = example("churn", sqlite_database, files_database.folder)
    messages = first_messages(monitor, MONDAY + 6 * DAY, MONDAY + 53 * DAY)
    assert messages.keys() == {("MonitorBlind", "no_rows")}
    assert messages["MonitorBlind", "no_rows"] > MONDAY + 51 * DAY
    seen = metrics_at(monitor, MONDAY + 41 * DAY)
    assert (seen("window_rows"), seen("reviews", window="main")) == (2000, 2000)
    assert seen("agreement_ratio", window="main") == 0.85
    assert seen.by("feature", "level") == {"tenure_months": 0, "plan": 0}


def test_one_broken_churn_run_is_one_page_when_its_outcomes_come(sqlite_database, files_database, example):
    score_weekly(sqlite_database, files_database, range(0, 84, 7), broken=21)
    monitor = example("churn", sqlite_database, files_database.folder)
    ends = np.arange(MONDAY + 30 * DAY, MONDAY + 80 * DAY, 6 * HOUR)
    paging = ends[findings_along(monitor.timeline_at(ends[-1]), ends)["SLOBreach", "agreement"]]
    assert paging[0] == MONDAY + 51 * DAY + 6 * HOUR
    assert set(np.diff(paging)) == {6 * HOUR}
    assert paging[-1] < MONDAY + 60 * DAY


def test_a_recommender_that_ranks_badly_is_paged_on_ndcg_alone(postgres_database, example):
    random = np.random.default_rng(0)
    broken = MONDAY + 9 * DAY
    at = spread(11 * 600, MONDAY, MONDAY + 11 * DAY)
    appeal = np.array([0.3, 0.1, 0.05, 0.02, *[0.005] * 6])
    clicks = random.random((len(at), 10)) < np.where(at[:, None] < broken, appeal, appeal[::-1])
    shown = random.integers(0, 500, len(at))[:, None] + np.arange(10)

    def as_array(items):
        return "{" + ",".join(map(str, items)) + "}"

    ids = np.arange(len(at))
    devices = random.choice(["phone", "desk"], len(at))
    postgres_database.load("recommendations", {"id": ids, "shown_at": instants(at), "device": devices})
    visits = {
        "recommendation_id": ids,
        "ended_at": instants(at + 1),
        "shown": list(map(as_array, shown)),
        "clicked": [as_array(items[hit]) for items, hit in zip(shown, clicks, strict=True)],
    }
    postgres_database.load("visits", visits, {"shown": "int[]", "clicked": "int[]"})

    monitor = example("recommender", postgres_database)
    healthy = metrics_at(monitor, broken)
    last_day = clicks[(at >= broken - DAY) & (at < broken)]
    ranking = np.tile(np.arange(10, 0, -1), (len(last_day), 1))
    assert sorted(healthy.by("indicator", "indicator_value", window="main").values()) == approx(
        [ndcg_score(last_day, ranking), last_day.any(axis=1).mean()]
    )
    assert healthy.messages == set()
    pages = [
        subject for name, subject in metrics_at(monitor, broken + 2 * DAY).findings if name == "SLOBreach"
    ]
    assert len(pages) == 1 and pages[0].endswith("ndcg")
