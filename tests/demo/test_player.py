import pytest

from drift_exporter.config.loader import load_bytes
from drift_exporter.errors import DriftError, InputError
from drift_exporter.tools.demo import story
from drift_exporter.tools.demo.player import Player
from drift_exporter.tools.demo.run import config_text
from drift_exporter.tools.demo.tables import KEEP_SECONDS, Tables
from drift_exporter.tools.demo.tickets import TicketMix, generate, join

START = 1_800_000_000
on_writable_engines = pytest.mark.parametrize("database", ["sqlite", "postgres", "mariadb"], indirect=True)


@pytest.fixture
def tables(database):
    tables = Tables(database.url)
    yield tables
    tables.close()


def some_rows(count, start=START, first_id=1):
    return generate(TicketMix(), start, start + 10, count=count, first_id=first_id)


def tickets_in(database):
    return database.execute("SELECT count(*) FROM tickets")[0][0]


@on_writable_engines
def test_a_second_run_replaces_the_first(database, tables):
    tables.begin_with(some_rows(30))
    tables.begin_with(some_rows(20))
    assert tickets_in(database) == 20
    assert database.execute("SELECT count(*) FROM ticket_reviews") == [(len(some_rows(20).reviews["team"]),)]


@on_writable_engines
@pytest.mark.parametrize("name", ["tickets", "ticket_reviews"])
def test_somebody_elses_table_is_left_alone(database, tables, name):
    database.load(name, {"id": [7]})
    with pytest.raises(InputError, match=f"a table {name} that the demo did not make"):
        tables.begin_with(some_rows(10))
    assert database.execute(f"SELECT * FROM {name}") == [(7,)]


@on_writable_engines
def test_pruning_keeps_the_reference_and_recent_rows(database, tables):
    starts = [story.REFERENCE[0], START - KEEP_SECONDS - 60, START - 60]
    tables.begin_with(join(*(some_rows(1, start, first_id) for first_id, start in enumerate(starts))))
    tables.prune(START)
    assert database.execute("SELECT id FROM tickets ORDER BY id") == [(0,), (2,)]


def test_a_refused_login_is_told_without_the_password(postgres):
    with pytest.raises(DriftError, match="password authentication failed") as refusal:
        Tables(f"postgresql://nobody:hunter@two@{postgres.address}/postgres").begin_with(some_rows(1))
    assert "hunter" not in str(refusal.value)


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_rows_are_written_when_due_and_wait_out_an_outage(database, tables):
    now, said = START, []
    player = Player(tables, story.BATTERY, 1, said.append, clock=lambda: now)
    past = tickets_in(database)
    now += 10
    player.advance()
    assert tickets_in(database) - past == pytest.approx(250, abs=70)

    database.execute("ALTER TABLE ticket_reviews RENAME TO away")
    for _ in range(2):
        now += 10
        player.advance()
    database.execute("ALTER TABLE away RENAME TO ticket_reviews")
    now += story.BATTERY.seconds
    player.advance()

    assert database.execute("SELECT max(id) FROM tickets") == [(tickets_in(database),)]
    assert len(said) == 3
    assert "Chapter: battery" in said[0]
    assert "no such table" in said[1]
    assert "Chapter: recovery" in said[2]


def test_the_story_goes_round_again():
    chapters = story.endlessly_from(story.BATTERY)
    assert [next(chapters).name for _ in range(4)] == ["battery", "recovery", "normal", "french"]


@pytest.mark.parametrize(("speed", "window", "step"), [(0.25, 192, 8), (1, 48, 2), (3, 16, 1)])
def test_the_config_follows_the_speed(tmp_path, speed, window, step):
    config = load_bytes(config_text(speed, "sqlite://").encode(), tmp_path / "drift.yml")
    monitor = config.monitors["ticket_assistant"]
    assert (monitor.window, monitor.step_seconds, config.refresh) == (window, step, step)
    assert monitor.reference.period == story.REFERENCE
