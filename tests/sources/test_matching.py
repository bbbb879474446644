"""Which rows a label is matched with, where several share an id or a time."""

from itertools import permutations

import numpy as np
import pytest

from drift_exporter.sources.dimensions import Categories, Cross, Everything, Field, Numbers
from drift_exporter.sources.requests import Breakdown, Rows, Steps
from drift_exporter.stats.counts import Edge
from tests.sources.harness import DAY, HOUR, START, at, cells, opened

ANSWER = Categories(Field("answer"), ("a", "b"))
SIZE = Numbers(Field("size"), (Edge(5),), summed=True)
COLOUR = Categories(Field("colour"), ("blue", "red"))
USES = [(Field("colour"), "text"), (Field("size"), "number"), (Field("answer"), "text")]
END = START + 20 * DAY
KINDS = ["reviews", "reviewed"]


def since_start(kind):
    return Rows(kind, START, END, END)


def labelled(database, labels_in=None, **labels):
    place = (labels_in or database).place("l")
    return opened(
        database,
        {"id": "id"},
        uses=USES,
        labels=place | {"time": "at", "compare": {"answer": "answer"}} | labels,
    )


def load_twins(database, twins, labels_in=None):
    """Each order of the twins gets an id of its own. Give the number of ids."""
    orders = list(permutations(twins))
    rows = [(number, *twin) for number, order in enumerate(orders) for twin in order]
    ids, answers, colours, sizes = zip(*rows, strict=True)
    columns = {"id": ids, "at": [at(START)] * len(ids), "answer": answers, "colour": colours, "size": sizes}
    database.load("p", columns)
    count = len(orders)
    labels = {"id": range(count), "at": [at(START + HOUR)] * count, "answer": ["a"] * count}
    (labels_in or database).load("l", labels)
    return count


@pytest.mark.parametrize("kind", KINDS)
def test_predictions_of_one_id_and_time_give_one_whole_row(database, kind):
    twins = [("b", "blue", 1), ("a", "red", 2), ("a", "blue", 9), (None, "blue", 0)]
    ids = load_twins(database, twins)
    rows = since_start(kind)
    with labelled(database) as source:
        assert cells(source, ANSWER, rows) == [ids, 0, 0, 0, 0]
        assert cells(source, COLOUR, rows) == [ids, 0, 0, 0, 0]
        assert cells(source, SIZE, rows) == [0, ids, 0, 0]
        assert source.count(rows, [Cross(SIZE, ANSWER)]).sums[-1].sum() == 9 * ids


def test_twins_give_the_same_row_when_labels_are_in_a_file(database, files_database):
    ids = load_twins(database, [("a", "red", 9), ("b", "blue", 1)], files_database)
    with labelled(database, files_database) as source:
        assert cells(source, SIZE, since_start("reviews")) == [0, ids, 0, 0]
        assert cells(source, COLOUR, since_start("reviews")) == [0, ids, 0, 0, 0]


def test_twins_are_chosen_among_many_columns(database):
    names = [f"c{number}" for number in range(60)]
    columns = {name: ["same", "same"] for name in names} | {names[-1]: ["y", "x"]}
    database.load("p", {"id": [1, 1], "at": [at(START)] * 2, "answer": ["a", "a"]} | columns)
    database.load("l", {"id": [1], "at": [at(START + HOUR)], "answer": ["a"]})
    uses = [(Field(name), "text") for name in ("answer", *names)]
    labels = database.place("l") | {"time": "at", "compare": {"answer": "answer"}}
    with opened(database, {"id": "id"}, uses=uses, labels=labels) as source:
        assert cells(source, Categories(Field(names[-1]), ("x", "y")), since_start("reviews"))[:2] == [1, 0]


def load_forecasts(database, labels_in=None):
    """Id 1 is predicted on days 0, 4, 6 (twice) and 9, and labelled on days 7 and 8. Id 2 has it early."""
    days = [0, 4, 6, 6, 9, 5.5]
    database.load(
        "p",
        {
            "id": [1, 1, 1, 1, 1, 2],
            "at": [at(START + day * DAY) for day in days],
            "answer": ["a", "b", "b", "a", "a", "a"],
            "colour": ["red"] * 6,
            "size": [1, 10, 100, 1000, 10_000, 100_000],
        },
    )
    times = [at(START + day * DAY) for day in (7, 8, 5)]
    (labels_in or database).load("l", {"id": [1, 1, 2], "at": times, "answer": ["a", "b", "a"]})


def sizes_by_day(source, kind):
    tally = source.count(since_start(kind), [SIZE], Steps(DAY))
    totals = np.bincount(tally.key - START // DAY, tally.sums[-1])
    return {day: size for day, size in enumerate(totals.tolist()) if size}


@pytest.mark.parametrize("in_a_file", [False, True])
def test_with_horizon_all_a_label_is_about_every_earlier_prediction(database, files_database, in_a_file):
    labels_in = files_database if in_a_file else None
    load_forecasts(database, labels_in)
    with labelled(database, labels_in, horizon="all") as source:
        assert sizes_by_day(source, "reviewed") == {0: 1, 4: 10, 5: 100_000, 6: 1100}
        # The correction on day 8 takes the place of all four reviews, and so adds nothing.
        assert sizes_by_day(source, "reviews") == {5: 100_000, 7: 1111}
        label = Categories(Field("answer", None, "label"), ("a", "b"))
        assert cells(source, label, since_start("reviews")) == [1, 4, 0, 0, 0]
        for end, unreviewed in ((END, [("1",)]), (START + 7 * DAY, [])):
            rows = Rows("predictions", START, end, END)
            assert source.sample_unreviewed(rows, Everything(), [0], 10) == unreviewed


def test_with_horizon_all_a_label_reaches_back_by_max_delay(database):
    load_forecasts(database)
    with labelled(database, horizon="all", max_delay="3d") as source:
        assert sizes_by_day(source, "reviewed") == {4: 10, 5: 100_000, 6: 1100}
        label = Categories(Field("answer", None, "label"), ("a", "b"))
        assert cells(source, label, since_start("reviewed")) == [2, 2, 0, 0, 0]


@pytest.mark.parametrize("horizon", ["0s", "all"])
def test_counts_bring_the_fingerprint_that_a_check_finds(database, horizon):
    load_forecasts(database)
    rows = since_start("reviews")
    with labelled(database, horizon=horizon) as source:
        counted = source.count_steps(rows, [Breakdown([Everything(), SIZE])], Steps(DAY), "thorough")
        brought = {day: found for _, by_day in counted for day, found in by_day.items()}
        assert brought
        assert brought == source.fingerprints(rows, Steps(DAY))
