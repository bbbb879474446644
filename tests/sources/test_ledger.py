"""Plain counts stand in for the join of a check, and miss no row that is inserted or deleted."""

import pytest

from drift_exporter.sources import connect
from drift_exporter.sources.dimensions import Everything
from drift_exporter.sources.requests import Rows, Steps
from tests.sources.harness import DAY, HOUR, START, at, opened
from tests.sources.statements import record_statements

NOW = START + 3 * DAY
REVIEWS = Rows("reviews", START, START + DAY, NOW)
# The first check learns what to count, the second counts it before its join, and the third only counts.
CHECKS = 3


@pytest.fixture
def database(postgres_database, monkeypatch):
    """Each hour of a day has a prediction, and its label half an hour later."""
    monkeypatch.delitem(connect.ENGINES, "postgresql")
    for table, minute in (("p", 10), ("l", 40)):
        times = [at(START + hour * HOUR + 60 * minute) for hour in range(24)]
        postgres_database.load(table, {"id": range(24), "at": times, "x": [1] * 24})
    return postgres_database


@pytest.fixture
def source(database):
    with opened(database, {"id": "id"}, labels={"table": "l", "time": "at", "compare": {"x": "x"}}) as source:
        yield source


def reviews(source, checks=CHECKS):
    found = [source.fingerprints(REVIEWS, Steps(HOUR)) for _ in range(checks)]
    assert found == found[:1] * checks
    return sum(fingerprint.rows for fingerprint in found[0].values())


def insert(table, identity, hours):
    return f"INSERT INTO {table} VALUES ({identity}, to_timestamp({START + hours * HOUR}), 1)"


def test_a_quiet_check_looks_up_no_id(source, monkeypatch):
    assert reviews(source) == 24
    statements = record_statements(monkeypatch)
    assert reviews(source, checks=1) == 24
    assert len([sql for sql in statements if "COUNT(*)" in sql]) == 2
    assert not [sql for sql in statements if '"id" IN' in sql]


def test_inserts_and_deletes_show_at_the_next_check(source, database):
    assert reviews(source) == 24
    for change, expected in [
        (insert("l", 50, 3.5), 24),  # It has no prediction.
        (insert("p", 50, -80 * 24), 25),
        ("DELETE FROM p WHERE id = 50", 24),
        (insert("p", 50, 26), 25),  # The clocks differ.
        (insert("l", 0, -20), 24),  # The label in the day is now a correction.
        ("DELETE FROM l WHERE id = 7", 23),
        ("DELETE FROM p WHERE id = 1", 22),
    ]:
        database.execute(change)
        assert reviews(source) == expected, change


def test_an_update_shows_once_the_reviews_are_counted_again(source, database):
    assert reviews(source) == 24
    database.execute("UPDATE l SET id = 50 WHERE id = 3")
    source.count(REVIEWS, [Everything()])
    assert reviews(source) == 23


def test_an_update_shows_in_a_step_that_is_never_counted_for_having_no_reviews(source, database):
    database.execute("UPDATE l SET id = 50 WHERE id = 3")
    assert reviews(source) == 23
    database.execute("UPDATE l SET id = 3 WHERE id = 50")
    assert reviews(source) == 24
