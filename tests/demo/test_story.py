"""Each chapter gets the response that the demo announces, from the real monitor and the demo's own config."""

from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest
import yaml

from drift_exporter.addons.diagnosis.signal import Cause, Diagnostics
from drift_exporter.config.loader import load_bytes
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.monitor import Monitor
from drift_exporter.signals import signals_for
from drift_exporter.sources.connect import Connections
from drift_exporter.tools.demo import story
from drift_exporter.tools.demo.run import config_text
from drift_exporter.tools.demo.tables import Tables
from drift_exporter.tools.demo.tickets import TICKETS_PER_SECOND, generate, join
from tests.demo.whole_story import whole_story
from tests.watching import findings_along

pytestmark = pytest.mark.xdist_group("story")

START = 1_800_000_000
SEEDS = 100
PAGE = ("SLOBreach", "agreement")
INPUT_DRIFT = ("InputDrift", "inputs")
LANGUAGE_DRIFT = ("FeatureDrift", "language")


@contextmanager
def watching(url, more_features=(), **changes):
    document = yaml.safe_load(config_text(url=url))
    monitor = document["monitors"]["ticket_assistant"]
    monitor["features"].update(more_features)
    monitor.update(changes)
    config = load_bytes(yaml.safe_dump(document).encode(), Path("drift.yml"))
    settings = config.monitors["ticket_assistant"]
    with closing(Connections(config.database)) as connections:
        yield Monitor("ticket_assistant", settings, signals_for, connections.source(settings))


@pytest.fixture(scope="module")
def told(tmp_path_factory):
    """A monitor on the whole story, and the story's scenes."""
    url = f"sqlite:///{tmp_path_factory.mktemp('story') / 'helpdesk.sqlite'}"
    rows, scenes = whole_story(START)
    with closing(Tables(url)) as tables:
        tables.begin_with(rows)
    with watching(url) as monitor:
        yield monitor, scenes


@pytest.mark.slow
@pytest.mark.exhaustive
def test_each_chapter_ends_with_its_right_response(told):
    monitor, scenes = told
    snapshots = [monitor.refresh(int(scene.end)) for scene in scenes]
    normal, french, policy_silent, recovered, battery, last = (set(each.standing) for each in snapshots)
    assert normal == recovered == set()
    assert french == {LANGUAGE_DRIFT}
    # The warnings that came before each page stay open with it.
    assert policy_silent == {PAGE, ("QualityAtRisk", "error_rate")}
    assert PAGE in battery
    assert {name for name, _ in battery - {PAGE}} == {"QualityAtRisk", "ConceptDrift"}
    assert {name for name, _ in last} <= {"QualityAtRisk"}


def test_french_opens_an_investigation_that_lasts_long_enough_for_chat_and_never_pages(told):
    monitor, (normal, french, *_) = told
    ends = np.arange(int(normal.start), int(french.end) + 1, 2)
    findings = findings_along(monitor.timeline_at(int(french.end)), ends)
    assert {key for key, flags in findings.items() if flags.any()} == {LANGUAGE_DRIFT, INPUT_DRIFT}
    # A scrape, a rule evaluation and Alertmanager's group_wait.
    assert np.ptp(ends[findings[INPUT_DRIFT]]) >= 15 + 30


@pytest.mark.slow
@pytest.mark.exhaustive
def test_the_diagnosis_is_right_for_95_seeds_of_100(postgres_database):
    # A step as long as the window, and instant reviews, give each seed of each chapter a window to itself.
    window, chapters = story.WINDOW, (story.FRENCH, story.POLICY_SILENT, story.BATTERY)
    count = window * TICKETS_PER_SECOND
    batches = [generate(story.NORMAL.traffic, *story.REFERENCE, count=story.REFERENCE_TICKETS)]
    for seed in range(1, len(chapters) * SEEDS + 1):
        traffic, end = chapters[(seed - 1) // SEEDS].traffic, START + seed * window
        batches.append(
            generate(traffic, end - window, end - 1, seed, count=count, first_id=seed * 10**5, speed=1e3)
        )
    rows = join(*batches)
    for table, columns, key in (
        ("tickets", rows.tickets, "id"),
        ("ticket_reviews", rows.reviews, "ticket_id"),
    ):
        postgres_database.load(table, columns)
        postgres_database.execute(f"CREATE INDEX ON {table} ({key}); ANALYZE {table}")

    def causes(first, last, more_features=()):
        ends = START + window * np.arange(first * SEEDS + 1, last * SEEDS + 1)
        with watching(postgres_database.url, more_features, step=f"{window}s") as monitor:
            return Frame.at(monitor.timeline_at(int(ends[-1])), ends)[Diagnostics].explanation.causes

    unwatched, watched = causes(0, 3), causes(1, 2, {"topic": "categorical"})
    right = [
        unwatched[:SEEDS].count(Cause("harmless")),
        unwatched[SEEDS:-SEEDS].count(Cause("unexplained")),
        watched.count(Cause("weak_slice", "topic", "trade_in")),
        unwatched[-SEEDS:].count(Cause("answers_changed", "product", "battery")),
    ]
    assert min(right) >= 95, right
