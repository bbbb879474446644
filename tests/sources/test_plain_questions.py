"""A database without an engine of its own gets only plain questions, and scans little for them."""

import math
import uuid

import numpy as np
import pytest

from drift_exporter.config.data import Relation
from drift_exporter.sources import connect
from drift_exporter.sources.dimensions import Excerpt, Field
from drift_exporter.sources.requests import Batches, Rows, Steps
from tests import models
from tests.sources import test_conformance as conformance
from tests.sources.harness import DAY, HOUR, START, at, opened
from tests.sources.statements import faults_of, ranges_read, record_statements, rows_scanned
from tests.watching import MONDAY, instants, period, spread

X, VECTOR, WORDS = Field("x"), Field("v"), Field("words")


@pytest.fixture
def database(postgres_database, monkeypatch):
    monkeypatch.delitem(connect.ENGINES, "postgresql")
    return postgres_database


@pytest.fixture
def statements(monkeypatch):
    return record_statements(monkeypatch)


@pytest.mark.parametrize(
    ("table", "absent", "more"),
    [("l", False, {}), ("l", True, {}), ("l", False, {"horizon": "all"}), ("p", False, {}), ("p", True, {})],
    ids=["joined", "absent", "all", "inline", "inline and absent"],
)
def test_labels_take_only_plain_questions(database, statements, table, absent, more):
    predictions, labels = conformance.history(repeats=table == "l")
    conformance.load(database, "p", predictions)
    if labels:
        conformance.load(database, "l", labels)
    start, end, _ = conformance.RANGE
    with conformance.monitor(database, table, absent, **more) as source:
        for kind, key in (("reviews", Steps(HOUR)), ("reviewed", None), ("reviewed", Batches(25))):
            assert source.count(Rows(kind, *conformance.RANGE), [conformance.AGREEMENT], key).cell.size
        assert source.fingerprints(Rows("reviews", *conformance.RANGE), Steps(HOUR))
        assert source.sample_unreviewed(Rows("predictions", *conformance.RANGE), conformance.TEAMS, [0], 5)
        assert source.newest("labels", end + 300 * DAY)
        source.recurrence(start, end)
        source.unscored_values(start, end, conformance.TEAM)
        source.words_in_labels(start, end)
    times = {"p": "at", "l": "seen"} if labels else {"p": "(?:at|seen)"}
    assert faults_of(statements, times) == []


@pytest.mark.parametrize("ids", [["id"], []], ids=["with ids", "without"])
def test_samples_take_only_plain_questions_and_draw_the_usual_rows(
    database, sqlite_database, statements, ids
):
    numbers = range(600)
    rows = Rows("predictions", START, START + DAY, START + DAY)
    columns = {
        "id": numbers,
        "at": [at(START + 12 * number) for number in numbers],
        "x": [number / 4 for number in numbers],
        "v": [f"[{number}]" for number in numbers],
        "words": [f"word {number}" for number in numbers],
    }

    def samples(database):
        database.load("p", columns)
        with opened(
            database, {"id": ids}, uses=[(X, "number"), (VECTOR, "vector"), (WORDS, "prose")]
        ) as source:
            return [
                source.sample_numbers(rows, [X], 50)[0].tolist(),
                source.sample_rows(rows, {X: 1.0}, [], 50, {0: 600}).numbers.tolist(),
                source.sample_rows(rows, {}, [Excerpt(WORDS)], 50, {0: 600}).texts,
                np.concatenate(source.sample_vectors(rows, VECTOR, Steps(HOUR), 10)[1]).tolist(),
                np.concatenate(source.sample_vectors(rows, VECTOR, None, 10)[1]).tolist(),
                source.activity(rows, Batches(250)).last.tolist(),
            ]

    found = samples(database)
    expected = samples(sqlite_database)
    assert [sorted(found[0]), *found[1:]] == [sorted(expected[0]), *expected[1:]]
    assert faults_of(statements, {"p": "at"}) == []


@pytest.mark.slow
def test_commands_take_only_plain_questions(database, statements, watch_example, run):
    watch_example("assistant", database, models.chats(3, 600))
    now = MONDAY + 3 * DAY
    for command in (["metrics"], ["report"], ["report", "--windows", "500"]):
        assert run(*command, at=now).code == 0
    assert (
        faults_of(statements, {"chats": "created_at", "feedback": "created_at", "judgements": "judged_at"})
        == []
    )


def test_a_catalog_draws_its_sample_by_a_plain_question(database, statements):
    database.load("p", {"at": [at(START)] * 1000, "x": range(1000)})
    with opened(database) as source:
        catalog = source.connections.catalog(Relation(table="p"))
        catalog.find(["x"])
        drawn = [x for (x,) in catalog.sample(["x"], 100)]
    assert 70 < len(drawn) < 130
    assert max(drawn) > 900
    assert faults_of(statements, {}) == []


def test_the_newest_row_is_sought_ever_further_back(database, statements):
    database.load("p", {"at": [at(START - 400 * DAY), at(START)]})
    with opened(database) as source:
        statements.clear()
        assert source.newest("predictions", START + 60) == START
        assert [list(ranges_read(sql, "p", "at")) for sql in statements] == [
            [[START + 60 - HOUR, START + 60]]
        ]
        assert source.newest("predictions", START) == START - 400 * DAY
        assert source.newest("predictions", START - 400 * DAY) is None


def load_service(database, per_day, days):
    """Load the benchmark's tables, with fewer columns. Return the times of each table's rows."""
    random = np.random.default_rng(0)
    predicted = spread(per_day * days, MONDAY, MONDAY + days * DAY)
    ids = np.array([str(uuid.UUID(bytes=random.bytes(16))) for _ in predicted], object)
    columns = {"id": ids, "at": instants(predicted), "x": random.random(len(ids)), "answer": [1] * len(ids)}
    database.load("predictions", columns, {"id": "uuid"})
    reviewed = predicted[::10] + random.uniform(0, 2 * HOUR, len(ids[::10]))
    labels = {"id": ids[::10], "at": instants(reviewed), "answer": [1] * len(reviewed)}
    database.load("labels", labels, {"id": "uuid"})
    database.execute("CREATE INDEX ON predictions (at); CREATE INDEX ON labels (at)")
    return {"predictions": predicted, "labels": np.sort(reviewed)}


@pytest.mark.slow
def test_a_refresh_scans_a_few_days_of_rows_on_average(database, statements, watch, monkeypatch):
    """Four joins to all 120 days at each refresh would scan over 500 days' rows. This allows a twentieth."""
    monkeypatch.setattr("drift_exporter.monitor.cache.schedule.BUDGET_SECONDS", math.inf)
    per_day = 600
    times = load_service(database, per_day, days=121)
    start = MONDAY + 120 * DAY
    monitor = watch(
        database,
        reference=period(start - 35 * DAY, start - 7 * DAY),
        features={"x": "numeric"},
        labels={"compare": {"answer": "answer"}},
        slo={"agreement": 0.7},
    )

    def days_scanned(minutes):
        statements.clear()
        for minute in minutes:
            monitor.refresh(start + 60 * minute)
        assert faults_of(statements, dict.fromkeys(times, "at")) == []
        return (
            sum(rows_scanned(sql, table, "at", times[table]) for sql in statements for table in times)
            / per_day
        )

    # All is read again every six hours, as it is at the start.
    at_the_start = days_scanned([0])
    in_an_hour = days_scanned(range(1, 61))
    assert (at_the_start + 6 * in_an_hour) / 360 < 25
