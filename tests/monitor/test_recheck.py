"""A reference is fetched once, and after that only a change in its watched values has it fetched again."""

import numpy as np
import pytest

from drift_exporter.monitor.reference import learning
from drift_exporter.sources import connect, source
from drift_exporter.sources.count import counter, stream
from drift_exporter.sources.engines.postgres import Postgres
from tests.watching import DAY, HOUR, MONDAY, instants, metrics_at, period

ROWS = 6000
NOW = MONDAY + 60 * DAY
ROW_STORES = pytest.mark.parametrize("database", ["sqlite", "postgres", "mariadb"], indirect=True)
SETTINGS = {
    "predictions": {"id": "id"},
    "reference": period(MONDAY, MONDAY + 6 * DAY),
    "features": {"size": "numeric", "weight": "numeric", "language": "categorical"},
    "labels": {"table": "labels", "time": "at", "compare": {"answer": "answer"}},
}


@pytest.fixture(autouse=True)
def the_reference_is_large(monkeypatch):
    monkeypatch.setattr(stream, "MOST_HELD_BYTES", 10_000)
    monkeypatch.setattr(learning, "SAMPLE_ROWS", 500)
    monkeypatch.setattr(source, "_MOST_DRAWN_BY_ID", 500)


def load(database, now_too=False):
    """Load six days with a tenth reviewed, long before the present, and perhaps the last day."""
    random = np.random.default_rng(0)
    times = MONDAY + np.sort(random.integers(6 * DAY - HOUR, size=ROWS))
    if now_too:
        times = np.append(times, NOW - DAY + 80 * np.arange(1000))
    ids = np.arange(len(times))
    size = random.normal(size=len(times))
    columns = {"id": ids, "at": instants(times), "size": size, "weight": size + random.random(len(times))}
    columns |= {"language": random.choice(["en", "fr"], len(times)), "answer": ids % 3, "status": 0 * ids}
    database.load("predictions", columns)
    database.load("labels", {"id": ids[::10], "at": instants(times[::10] + 600), "answer": ids[::10] % 2})
    return database


def fetched_by(monitor, times):
    before = monitor.source.rows_fetched
    for now in times:
        monitor.refresh(now)
    return monitor.source.rows_fetched - before


def reference_hash(monitor, now):
    (info,) = metrics_at(monitor, now).matching("reference_info")
    return info.labels["hash"]


@ROW_STORES
def test_a_row_is_fetched_once_and_once_more_if_it_is_reviewed(database, watch):
    monitor = watch(load(database), **SETTINGS)
    assert fetched_by(monitor, [NOW]) == ROWS + ROWS // 10
    once = watch(database, **SETTINGS)
    once.refresh(NOW, once=True)
    assert once.source.rows_fetched == ROWS + ROWS // 10


@ROW_STORES
def test_quiet_rechecks_and_unwatched_updates_fetch_nothing(database, watch):
    monitor = watch(load(database, now_too=True), {"recheck": "20m"}, **SETTINGS)
    monitor.refresh(NOW)
    assert fetched_by(monitor, NOW + 600 * np.arange(1, 4)) == 0
    database.execute("UPDATE predictions SET status = 1")
    assert fetched_by(monitor, NOW + 600 * np.arange(4, 6)) == 0


@ROW_STORES
@pytest.mark.parametrize(
    "change",
    [
        "UPDATE predictions SET size = size + 3 WHERE id = 77",
        "UPDATE labels SET answer = 1 - answer WHERE id = 60",
        "DELETE FROM predictions WHERE id = 77",
    ],
)
def test_a_change_in_the_reference_shows_within_sixty_refreshes(database, watch, change):
    monitor = watch(load(database), **SETTINGS)
    before = reference_hash(monitor, NOW)
    database.execute("UPDATE predictions SET status = 1")
    assert reference_hash(monitor, NOW + HOUR) == before
    database.execute(change)
    after = reference_hash(monitor, NOW + 2 * HOUR)
    assert before != after == reference_hash(watch(database, **SETTINGS), NOW + 2 * HOUR)


@pytest.fixture(params=["own engine", "plain questions"])
def either_database(request, postgres_database, monkeypatch):
    if request.param == "plain questions":
        monkeypatch.delitem(connect.ENGINES, "postgresql")
    return load(postgres_database)


def insert(table, identity, time):
    return f"INSERT INTO {table} (id, at, answer) VALUES ({identity}, to_timestamp({time}), 1)"


def test_a_quiet_check_does_not_join_the_references_reviews(postgres_database, watch, monkeypatch):
    monitor = watch(load(postgres_database), **SETTINGS)
    monitor.refresh(NOW)
    checked = []
    fingerprints = counter.RowCounter.fingerprints

    def noting(self, rows, *more, **options):
        checked.append(rows.kind)
        return fingerprints(self, rows, *more, **options)

    monkeypatch.setattr(counter.RowCounter, "fingerprints", noting)
    for hours in (1, 2, 3):
        postgres_database.execute(insert("predictions", ROWS + hours, NOW + hours * HOUR - 900))
        postgres_database.execute(insert("labels", ROWS + hours, NOW + hours * HOUR - 600))
        monitor.refresh(NOW + hours * HOUR)
    assert "labels" in checked
    assert "reviewed" not in checked


@pytest.mark.exhaustive
def test_a_label_about_the_reference_shows_however_it_is_dated(either_database, watch):
    monitor = watch(either_database, **SETTINGS)
    seen = [reference_hash(monitor, NOW)]
    for hours, change in enumerate(
        [
            insert("labels", 1, NOW + HOUR - 60),  # It has just come.
            insert("labels", 1, NOW + 2 * HOUR - 60).replace(", 1)", ", 2)"),  # It corrects that one.
            insert("labels", 2, NOW - 20 * DAY),
            insert("labels", 3, NOW + 2 * HOUR + 60),  # It lands two hours late.
            insert("labels", 4, MONDAY - HOUR),  # The clocks differ.
            "DELETE FROM labels WHERE id = 1",
        ],
        1,
    ):
        either_database.execute(change)
        seen.append(reference_hash(monitor, NOW + hours * HOUR))
        assert seen[-2] != seen[-1] == reference_hash(watch(either_database, **SETTINGS), NOW + hours * HOUR)


@pytest.mark.parametrize(("horizon", "hours"), [({}, 6), ({"horizon": "0s"}, 1)], ids=["once", "recurring"])
def test_a_later_prediction_takes_a_label_from_the_reference(either_database, watch, horizon, hours):
    either_database.execute(insert("labels", 1, NOW - 20 * DAY))
    monitor = watch(either_database, **SETTINGS | {"labels": SETTINGS["labels"] | horizon})
    before = reference_hash(monitor, NOW)
    either_database.execute(insert("predictions", 1, NOW - 21 * DAY))
    assert reference_hash(monitor, NOW + hours * HOUR) != before


@ROW_STORES
def test_a_training_set_is_fetched_once(database, watch):
    monitor = watch(load(database), reference={"table": "predictions"}, features=SETTINGS["features"])
    assert fetched_by(monitor, [NOW]) == ROWS
    assert metrics_at(monitor, NOW)("reference_rows") == ROWS


def test_a_reference_whose_versions_hide_a_change_does_not_outlive_recheck(
    postgres_database, watch, monkeypatch
):
    monkeypatch.setattr(Postgres, "definition", lambda *_: None)
    monitor = watch(load(postgres_database), {"recheck": "20m"}, **SETTINGS)
    before = reference_hash(monitor, NOW)
    postgres_database.execute("ALTER TABLE predictions DROP size")
    postgres_database.execute("ALTER TABLE predictions ADD size float8 DEFAULT 7")
    assert [reference_hash(monitor, NOW + at) == before for at in (120, 600, 1200)] == [True, True, False]


def test_steps_too_large_to_hash_at_the_start_are_counted_again_just_once(
    postgres_database, watch, monkeypatch
):
    monkeypatch.setattr(counter, "_MOST_QUICKLY_HASHED", 0)
    settings = {key: value for key, value in SETTINGS.items() if key != "labels"}
    monitor = watch(load(postgres_database, now_too=True), {"recheck": "10m"}, **settings)
    monitor.refresh(NOW)
    assert [fetched_by(monitor, [NOW + 600 * n]) for n in (1, 2, 3)] == [1000, 0, 0]
