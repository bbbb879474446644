"""Looking ids up among recent rows first gives the reviews that a join of all rows gives."""

import os
import random

import pytest

from drift_exporter.sources import connect
from drift_exporter.sources.requests import Batches, Rows, Steps
from tests.sources import test_conformance as conformance
from tests.sources.harness import DAY, HOUR, START, entries_of, opened, total
from tests.sources.statements import ranges_read, record_statements

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "4"))
HORIZONS = [None, "all", "30h", "5d"]


@pytest.fixture
def database(postgres_database, monkeypatch):
    monkeypatch.delitem(connect.ENGINES, "postgresql")
    return postgres_database


def history(chance):
    """Ids of two parts recur over 40 days. Labels come soon, late, early, twice, or with no prediction."""
    predictions = []
    labels = []
    for _ in range(400):
        identity = {"shop": chance.choice("aab"), "id": chance.randrange(100)}
        time = START + chance.randrange(40 * 4) * 6 * HOUR + chance.choice([0, 0, 0.25, -0.25])
        values = {"team": chance.choice("ab"), "price": chance.choice([0.0, 4.0]), "urgent": True}
        predictions += [identity | values | {"at": time}] * chance.choice([0, 1, 1, 1, 1, 2])
        for hours in chance.sample([-30, -24, -6, 0, 1, 6, 30, 48, 120, 240, 400], chance.randrange(3)):
            answers = {"right_team": chance.choice("ab"), "right_price": 4.0}
            labels.append(identity | answers | {"seen": time + hours * HOUR})
    return predictions, labels


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_the_same_reviews_as_on_an_engine_that_joins(database, sqlite_database, monkeypatch, seed):
    chance = random.Random(seed)
    monkeypatch.setattr("drift_exporter.sources.reviews.lookup.IDS_PER_STATEMENT", chance.choice([3, 20]))
    monkeypatch.setattr("drift_exporter.sources.reviews.plain._MOST_LISTED_IDS", chance.choice([5, 500]))
    monkeypatch.setattr("drift_exporter.sources.slices._ROWS_PER_SLICE", 40)
    predictions, labels = history(chance)
    settings = {
        "table": "l",
        "time": "seen",
        "compare": {"team": "right_team", "price": {"label": "right_price", "within": 1.5}},
        "max_delay": chance.choice(["2d", "10d"]),
        "horizon": HORIZONS[seed % len(HORIZONS)],
        "absent": chance.choice([None, {"value": 0, "after": "6d"}]),
    }
    settings = {key: value for key, value in settings.items() if value}
    start = START + chance.randrange(25, 35) * DAY
    bounds = start, start + chance.choice([1, 4]) * DAY, start + chance.choice([4, 20]) * DAY

    def answers(database):
        conformance.load(database, "p", predictions)
        conformance.load(database, "l", labels)
        with opened(database, {"id": ["shop", "id"]}, uses=conformance.USES, labels=settings) as source:
            tallies = [
                source.count(Rows("reviews", *bounds), conformance.OF_REVIEWS, Steps(6 * HOUR)),
                source.count(
                    Rows("reviewed", *bounds), [conformance.AGREEMENT, conformance.TIMELY], Steps(DAY)
                ),
                source.count(Rows("reviewed", *bounds), [conformance.TIMELY], Batches(1000)),
            ]
            counts = [{entry: sums[0] for entry, sums in entries_of(tally).items()} for tally in tallies]
            return counts, source.sample_unreviewed(Rows("predictions", *bounds), conformance.TEAMS, [0], 99)

    counts, unreviewed = answers(database)
    expected_counts, expected_unreviewed = answers(sqlite_database)
    assert any(counts)
    assert counts == expected_counts
    assert sorted(unreviewed) == sorted(expected_unreviewed)


def test_only_the_id_that_needs_it_is_sought_further_back(database, monkeypatch):
    rows = [{"id": "quick", "at": START - HOUR, "x": 1}, {"id": "slow", "at": START - 10 * DAY, "x": 1}]
    conformance.load(database, "p", rows)
    conformance.load(database, "l", [row | {"at": START} for row in rows])
    with opened(database, {"id": "id"}, labels={"table": "l", "time": "at", "compare": {"x": "x"}}) as source:
        statements = record_statements(monkeypatch)
        assert total(source, Rows("reviews", START, START + 60, START + 60)) == 2

    def days_back(identity):
        ranges = (found for sql in statements if identity in sql for found in ranges_read(sql, "p", "at"))
        return (START - min(start for start, _ in ranges)) / DAY

    assert days_back("quick") < 1
    assert 10 < days_back("slow") < 20


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["firebird", "clickhouse"])
def test_the_longest_list_of_ids_fits_a_statement(engine, request):
    database = request.getfixturevalue(f"{engine}_database")
    rows = [{"id": f"{number:036}", "at": START, "x": 1} for number in range(5000)]
    conformance.load(database, "p", rows[:100])
    conformance.load(database, "l", rows)
    with opened(
        database, {"id": "id"}, labels={"table": "l", "time": "at", "compare": {"x": "x"}, "max_delay": "1h"}
    ) as source:
        assert total(source, Rows("reviews", START, START + 60, START + 60)) == 100
