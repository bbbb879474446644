"""Every engine gives the oracle's numbers on one awkward history."""

import math
import random
from dataclasses import replace

import numpy as np
import pytest

from drift_exporter.errors import InputError
from drift_exporter.sources import connect
from drift_exporter.sources import dimensions as d
from drift_exporter.sources.requests import Batches, GroupBy, Rows, Steps
from drift_exporter.stats.counts import Edge
from tests.sources.harness import DAY, HOUR, START, assert_same, at, entries_of, opened
from tests.sources.oracle import Oracle

TEAM, PRICE, URGENT = d.Field("team"), d.Field("price"), d.Field("urgent")
RIGHT_TEAM, RIGHT_PRICE = d.Field("right_team", side="label"), d.Field("right_price", side="label")
USES = [
    (TEAM, "text"),
    (PRICE, "number"),
    (URGENT, "condition"),
    (RIGHT_TEAM, "text"),
    (RIGHT_PRICE, "number"),
]
PRICES = d.Pair(PRICE, RIGHT_PRICE, 1.5)
TEAMS = d.Categories(TEAM, ("a", "A"), ("a ",))
BINS = d.Numbers(PRICE, (Edge(0), Edge(0, above=True), Edge(2.25), Edge(4, above=True)), summed=True)
AGREEMENT = d.Agreement((d.Pair(TEAM, RIGHT_TEAM), PRICES))
OF_PREDICTIONS = [d.Everything(), BINS, TEAMS, d.Condition(URGENT), d.Cross(BINS, TEAMS)]
TIMELY = d.ReviewedWithin(12 * HOUR)
OF_REVIEWS = [
    d.Cross(TIMELY, d.Lag(9, early=2)),
    d.Cross(d.Cross(AGREEMENT, TEAMS), d.Lag(10**9)),
    d.Numbers(d.Squared(d.Residual(PRICES)), (Edge(1),), summed=True),
    d.Numbers(d.Largest((PRICE, RIGHT_PRICE)), (Edge(1),), summed=True),
    d.Numbers(d.Delay(), (Edge(HOUR), Edge(DAY)), summed=True),
    d.Cross(d.Arrival(4), d.Categories(RIGHT_TEAM, ("a", "0"))),
]
MAX_DELAY = 2 * DAY
RANGE = (START + 3 * DAY + 1800, START + 6 * DAY, START + 7 * DAY)


def history(*, repeats):
    """Times fall on a coarse grid, so that ties and exact limits are common."""
    chance = random.Random(1)

    def moment():
        return START + chance.randrange(9 * 8) * 3 * HOUR + chance.choice([0, 0, 0, 0.25, -0.25, 2000])

    def label(identity, seen):
        return {
            "id": identity,
            "seen": seen,
            "right_team": chance.choice(["a", "a", "A", "b", None]),
            "right_price": chance.choice([0.0, 2.25, 5.0, None, None]),
            "audited": chance.choice([True] * 6 + [False, None]),
        }

    identities = {(chance.randrange(120) if repeats else n, moment()) for n in range(400)}
    predictions = [
        {
            "id": identity,
            "at": time,
            "team": chance.choice(["a", "a", "A", "a ", "b", "", None]),
            "price": chance.choice([-1.5, 0.0, 0.0, 2.25, 4.0, 4.5, math.nan, math.inf, None]),
            "urgent": chance.choice([True, False, None]),
            "weight": chance.choice([1.0, 2.5, 10.0, 0.0, -1.0, None]),
        }
        for identity, time in sorted(identities)
    ]
    if repeats:
        return predictions, [label(chance.randrange(130), moment()) for _ in range(900)]
    return [
        row | label(row["id"], row["at"] + chance.randrange(-10, 20) * 3 * HOUR) for row in predictions
    ], None


def load(database, table, rows, **converters):
    converters = {"at": at, "seen": at} | converters
    database.load(
        table, {name: [converters.get(name, lambda x: x)(row[name]) for row in rows] for name in rows[0]}
    )


def monitor(database, labels_table, absent, labels_in=None, **more):
    labels = (
        (labels_in or database).place(labels_table)
        | {
            "time": "seen",
            "compare": {"team": "right_team", "price": {"label": "right_price", "within": 1.5}},
            "max_delay": "2d",
            "audit": "audited",
        }
        | more
    )
    if absent:
        labels["absent"] = {"value": 0, "after": "1d"}
    predictions = database.place("p") | {"id": "id", "weight": "weight"}
    return opened(database if database.url else labels_in or database, predictions, uses=USES, labels=labels)


def oracle_of(predictions, labels, absent):
    compared, lacking = ("right_team", "right_price"), (0, DAY) if absent else None
    return Oracle(
        predictions, labels or predictions, compared, MAX_DELAY, lacking, labels is None, weighted=True
    )


def check_reviews(source, oracle):
    for kind, dimensions, key in [
        ("reviews", OF_REVIEWS, Steps(6 * HOUR)),
        ("reviewed", [AGREEMENT, BINS, TIMELY], Batches(25) if oracle.absent else Steps(DAY)),
    ]:
        rows = Rows(kind, *RANGE)
        assert_same(source.count(rows, dimensions, key), oracle.count(rows, dimensions, key))


@pytest.mark.parametrize("absent", [False, True], ids=["recorded", "absent"])
@pytest.mark.parametrize("inline", [False, True], ids=["joined", "inline"])
def test_reviews(database, inline, absent):
    predictions, labels = history(repeats=not inline)
    load(database, "p", predictions)
    if labels:
        load(database, "l", labels)
    with monitor(database, "p" if inline else "l", absent) as source:
        check_reviews(source, oracle_of(predictions, labels, absent))


@pytest.mark.parametrize(
    ("inline", "absent", "horizon", "max_delay"),
    [(False, False, 30, 6), (False, True, 12, 48), (True, False, 30, 6)],
)
def test_a_label_is_about_the_prediction_nearest_its_horizon(database, inline, absent, horizon, max_delay):
    predictions, labels = history(repeats=not inline)
    load(database, "p", predictions)
    if labels:
        load(database, "l", labels)
    oracle = replace(
        oracle_of(predictions, labels, absent), horizon=horizon * HOUR, max_delay=max_delay * HOUR
    )
    with monitor(
        database, "p" if inline else "l", absent, horizon=f"{horizon}h", max_delay=f"{max_delay}h"
    ) as source:
        check_reviews(source, oracle)


@pytest.mark.parametrize("absent", [False, True], ids=["recorded", "absent"])
@pytest.mark.parametrize("database", ["sqlite", "files", "postgres", "mariadb"], indirect=True)
@pytest.mark.slow
def test_a_fingerprint_changes_wherever_a_count_does(database, absent):
    predictions, labels = history(repeats=True)
    load(database, "p", predictions + predictions[::5])
    load(database, "l", labels)
    requests = {"predictions": OF_PREDICTIONS, "reviews": OF_REVIEWS, "reviewed": [AGREEMENT, BINS]}

    def look(source):
        source.inspect(USES)
        found = {}
        for kind, dimensions in requests.items():
            rows, key = Rows(kind, *RANGE), Steps(HOUR)
            counts, prints = entries_of(source.count(rows, dimensions, key)), source.fingerprints(rows, key)
            for step in range(RANGE[0] // HOUR, RANGE[1] // HOUR):
                found[kind, step] = (
                    {at: sums[0] for at, sums in counts.items() if at[0] == step},
                    prints.get(step),
                )
        return found

    with monitor(database, "l", absent) as source:
        before, that_mattered = look(source), 0
        assert look(source) == before
        for change in (
            "UPDATE p SET team = NULL WHERE id % 9 = 0",
            "UPDATE p SET price = price + 4 WHERE id % 9 = 1",
            "UPDATE l SET right_team = 'a' WHERE id % 9 = 2",
            "UPDATE l SET audited = NOT audited WHERE id % 9 = 3",
            "UPDATE l SET id = id + 1 WHERE id % 9 = 4",
            "DELETE FROM p WHERE id % 9 = 6 AND urgent",
            "DELETE FROM l WHERE id % 9 = 7 AND right_team = 'b'",
        ):
            database.execute(change)
            after = look(source)
            recounted = {place for place in after if after[place][0] != before[place][0]}
            flagged = {place for place in after if after[place][1] != before[place][1]}
            assert recounted <= flagged < after.keys()
            before, that_mattered = after, that_mattered + bool(recounted)
    assert that_mattered >= 6


def test_every_other_request(database):
    predictions, labels = history(repeats=True)
    load(database, "p", predictions)
    load(database, "l", labels)
    oracle = oracle_of(predictions, labels, absent=False)
    rows, label_rows, reviewed = (Rows(kind, *RANGE) for kind in ("predictions", "labels", "reviewed"))
    with monitor(database, "l", absent=False) as source:
        for request in [
            (rows, OF_PREDICTIONS, Steps(HOUR)),
            (rows, OF_PREDICTIONS, Batches(30)),
            (Rows("predictions", START, START + 9 * DAY, START + 4 * DAY), [BINS]),
            (rows, [d.Everything(), d.Condition(URGENT)], Steps(DAY), GroupBy(TEAM, 3)),
            (label_rows, [d.Everything()], None, GroupBy(RIGHT_TEAM, 10)),
            (reviewed, [AGREEMENT], Batches(25), GroupBy(TEAM, 2)),
        ]:
            assert_same(source.count(*request), oracle.count(*request))

        for kind in ("predictions", "labels"):
            times = np.array([event.time for event in oracle.events(Rows(kind, *RANGE))])
            assert source.newest(kind, RANGE[1]) == times.max()
            assert source.newest(kind, START - DAY) is None
            activity = source.activity(Rows(kind, *RANGE), Steps(DAY))
            assert activity.key.tolist() == np.unique(times // DAY).tolist()
            assert activity.first.tolist() == [times[times // DAY == day].min() for day in activity.key]
            assert activity.last.tolist() == [times[times // DAY == day].max() for day in activity.key]

        quantities = [PRICE, d.Residual(PRICES), d.Delay()]
        for quantity, sample in zip(
            quantities, source.sample_numbers(reviewed, quantities, 1000), strict=True
        ):
            numbers = (event.number(quantity) for event in oracle.events(reviewed))
            assert sorted(sample) == sorted(number for number in numbers if number is not None)

        oracle.labels = [label | {"audited": True} for label in labels]
        waiting = {
            (str(event.prediction["id"]),)
            for event in oracle.events(rows)
            if event.reviewed is None and event.text(TEAM) in ("a", "A")
        }
        everyone = source.sample_unreviewed(rows, TEAMS, [0, 1], 1000)
        assert sorted(everyone) == sorted(waiting)
        assert source.sample_unreviewed(rows, TEAMS, [0, 1], 3) == everyone[:3]


@pytest.mark.parametrize("absent", [False, True], ids=["recorded", "absent"])
@pytest.mark.parametrize("in_a_file", ["predictions", "labels"])
@pytest.mark.parametrize("database", ["sqlite", "postgres"], indirect=True)
def test_one_side_in_a_file(database, files_database, in_a_file, absent, monkeypatch):
    monkeypatch.setattr("drift_exporter.sources.reviews.federated.IDS_PER_STATEMENT", 100 if absent else 50)
    predictions, labels = history(repeats=True)
    ours, theirs = (files_database, database) if in_a_file == "predictions" else (database, files_database)
    load(ours, "p", predictions)
    load(theirs, "l", labels, id=str if absent else int)
    with monitor(ours, "l", absent, labels_in=theirs) as source:
        check_reviews(source, oracle_of(predictions, labels, absent))
        assert not source.count(Rows("reviews", 0, DAY, DAY), [AGREEMENT]).cell.size


def test_standard_sql_gives_the_same_numbers_and_cannot_write(postgres_database, monkeypatch):
    monkeypatch.delitem(connect.ENGINES, "postgresql")
    test_every_other_request(postgres_database)
    predictions, labels = history(repeats=True)
    with monitor(postgres_database, "l", absent=True) as source:
        check_reviews(source, oracle_of(predictions, labels, absent=True))
    postgres_database.execute(
        "CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM l RETURNING 1'"
    )
    with (
        pytest.raises(InputError, match="read-only"),
        opened(postgres_database, {"query": "SELECT * FROM p WHERE wipe() = 1"}),
    ):
        pass
