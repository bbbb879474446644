"""Whole incidents, from the first sign to the last message, on a real Prometheus and Alertmanager.

Each story is what a real monitor published at one refresh after another. All are played side by side.
"""

import re
import time
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
import yaml

from drift_exporter.cli.opening import open_monitors
from drift_exporter.errors import DriftError
from drift_exporter.monitor.signal import TIERS
from drift_exporter.serve.state import State
from drift_exporter.tools.demo.run import config_text
from drift_exporter.tools.demo.story import BATTERY, NORMAL, RECOVERY, HelpDesk
from drift_exporter.tools.demo.tickets import join
from tests.stack.on_call import PATIENCE, on_call
from tests.stack.servers import wait_for
from tests.stack.staged_metrics import Situations, hours, judged, serving, some
from tests.watching import DAY, MONDAY, findings_along

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("stories")]

DESK_OPENS = MONDAY + DAY
DESK_CHAPTERS = (NORMAL, BATTERY, RECOVERY, RECOVERY, RECOVERY, RECOVERY)
DESK_CLOSES = DESK_OPENS + sum(chapter.seconds for chapter in DESK_CHAPTERS)
BREACH = MONDAY + 2 * DAY
# In a story's monitor that stands still, each edit waits for the message about the state before.
SCENES_BEFORE_AN_EDIT = 3
FAULT_TITLES = ("[Investigate]", "[PAGE]")


def stage_monitors(folder):
    stage = Situations(folder)
    desk = HelpDesk(DESK_OPENS)
    rows = join(desk.past, *(scene.rows for scene in desk.play(DESK_CHAPTERS)))
    [help_desk] = yaml.safe_load(config_text())["monitors"].values()
    stage.database.load(help_desk["predictions"]["table"], rows.tickets)
    stage.database.load(help_desk["labels"]["table"], rows.reviews)
    for key in ("predictions", "labels"):
        for column in (help_desk[key]["id"], help_desk[key]["time"]):
            stage.database.execute(f"CREATE INDEX {key}_{column} ON {help_desk[key]['table']} ({column})")
    stage.monitors["battery"] = help_desk

    usual = {"total": [*range(100, 150)], "human": some(10, 1, 0)}
    lost = {"total": None, "human": some(40, 1, 0), "answer": some(30, "maybe", "yes")}
    stage.add(
        "nulls",
        hours(24, **usual) + hours(30, **lost) + hours(60, **usual),
        features={"total": "numeric"},
        outputs={"answer": "categorical"},
        shares={"needs_human": "human = 1"},
    )
    for name in ("relabelled", "old_name"):
        stage.add(name, hours(24) + hours(24, wrong=range(25)), **judged(), alert_labels={"team": "a"})
    story = hours(24) + hours(8, wrong=range(9)) + hours(8, wrong=range(30)) + hours(40)
    slo = {"agreement": 0.9, "precision": 0.8}
    stage.add("two_objectives", story, labels={"positive": "yes"}, slo=slo)
    story = hours(24, human=some(10, 1, 0)) + hours(24, human=some(40, 1, 0))
    stage.add("muted", story, shares={"needs_human": "human = 1"})
    stage.monitors["no_table"] = stage.monitors["muted"] | {"predictions": {"table": "gone", "time": "at"}}
    return stage


@contextmanager
def opened(stage, name, **edits):
    monitor = stage.monitors.get(name, {}) | edits
    path = stage.folder / "drift.yml"
    path.write_text(yaml.safe_dump({"database": stage.database.settings, "monitors": {name: monitor}}))
    with open_monitors(path) as [monitor]:
        yield monitor


def state_of(monitor, now):
    try:
        snapshot = monitor.refresh(int(now), once=True, reads_long_ago=False)
    except DriftError as error:
        return State(monitor.name, error=str(error), settings=monitor.settings)
    return State(monitor.name, snapshot, settings=monitor.settings)


def states_of(stage, name, start, end):
    """Refresh a monitor at the start, and at each step end at which other alerts stand than before."""
    with opened(stage, name) as monitor:
        ends = np.arange(start, end, monitor.settings.step_seconds)
        findings = findings_along(monitor.timeline_at(end), ends)
        stand = np.array([holds for (alert, _), holds in findings.items() if TIERS[alert] != "info"])
        changes = ends[1:][np.diff(stand).any(axis=0)]
        return [state_of(monitor, now) for now in (start, *changes)]


def in_breach(stage, name, **edits):
    with opened(stage, name, **edits) as monitor:
        return [state_of(monitor, BREACH)]


def with_slow_refreshes(story, name):
    """Return the story as a monitor tells it that misses all before the page, and half of the rest."""
    paged = next(place for place, state in enumerate(story) if state.snapshot.published.status == "page")
    seen = [story[0], *story[paged:-1:2], story[-1]]
    return [
        replace(state, name=name, snapshot=replace(state.snapshot, name=name, rendered={})) for state in seen
    ]


def stories_of(stage):
    def before_an_edit(name):
        return in_breach(stage, name) * SCENES_BEFORE_AN_EDIT

    battery = states_of(stage, "battery", DESK_OPENS, DESK_CLOSES)
    unmuted = before_an_edit("muted")
    restarting = replace(unmuted[0], snapshot=None)
    mute = {"sql": "human = 1", "mute": {"until": "2999-01-01", "reason": "a launch"}}
    return [
        battery,
        with_slow_refreshes(battery, "battery_slowly"),
        states_of(stage, "nulls", MONDAY + DAY, stage.times["nulls"]),
        states_of(stage, "two_objectives", MONDAY + DAY, stage.times["two_objectives"]),
        before_an_edit("relabelled") + in_breach(stage, "relabelled", alert_labels={"team": "b"}),
        before_an_edit("old_name") + in_breach(stage, "new_name", **stage.monitors["old_name"]),
        [*unmuted, restarting, *in_breach(stage, "muted", shares={"needs_human": mute})],
        in_breach(stage, "no_table"),
    ]


def wait_for_the_rules(stack):
    """Wait until the rules have seen a scrape of what is now published, and have had their last word."""
    published = time.time()
    query = "timestamp(ALERTS{alertname='Watchdog'}) - 2"
    wait_for(lambda: any(float(found["value"][1]) > published for found in stack.prometheus.query(query)))


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    stories = stories_of(stage_monitors(tmp_path_factory.mktemp("stories")))
    with serving() as target, on_call(tmp_path_factory.mktemp("on_call"), target.address) as stack:
        wait_for(lambda: stack.prometheus.query("up == 1"), PATIENCE)
        for scene in range(max(map(len, stories))):
            target.states = [story[min(scene, len(story) - 1)] for story in stories]
            target.publish()
            wait_for_the_rules(stack)
        for title in ("[No longer firing] battery:", "[No longer firing] nulls:", "[PAGE] new_name:"):
            stack.inbox.wait_for_chat(title)
        # Any message that is still to come is then in.
        wait_for_the_rules(stack)
        yield stack, {story[0].name: story for story in stories}


def states_in_titles(played, monitor):
    stack, _ = played
    return [re.match(r"\[.*?]", message["title"])[0] for message in stack.inbox.chat(f"] {monitor}:")]


def warnings_in(played, monitor):
    _, stories = played
    standing = {key for state in stories[monitor] for key in state.snapshot.standing}
    return {key for key in standing if TIERS[key[0]] == "investigate"}


@pytest.mark.parametrize("monitor", ["battery", "battery_slowly"])
def test_the_demos_battery_chapter_is_at_most_a_warning_a_page_and_their_ends(played, monitor):
    stack, _ = played
    titles = states_in_titles(played, monitor)
    assert warnings_in(played, monitor)
    assert titles.count("[PAGE]") == 1
    assert titles.count("[Investigate]") <= 1
    assert len(titles) == 2 * sum(title in FAULT_TITLES for title in titles)
    assert titles[-1] == "[No longer firing]"
    last_fault = max(place for place, title in enumerate(titles) if title in FAULT_TITLES)
    assert "[No longer firing]" not in titles[:last_fault]
    assert [page["payload"]["source"] for page in stack.inbox.pages()].count(monitor) == 1


def test_a_lost_column_and_all_that_it_moves_are_one_warning_that_advises_a_repair(played):
    stack, _ = played
    assert len(warnings_in(played, "nulls")) == 5
    assert states_in_titles(played, "nulls") == ["[Investigate]", "[No longer firing]"]
    warning = stack.inbox.chat("nulls:")[0]["text"]
    assert "Repair the data before touching the model." in warning
    assert "/d/drift-feature?var-monitor=nulls&var-feature=total&from=" in warning


def test_two_objectives_that_one_fault_breaches_are_one_page(played):
    stack, stories = played
    standing = {key for state in stories["two_objectives"] for key in state.snapshot.standing}
    assert {("SLOBreach", "agreement"), ("SLOBreach", "precision")} <= standing
    assert states_in_titles(played, "two_objectives").count("[PAGE]") == 1
    assert [page["payload"]["source"] for page in stack.inbox.pages()].count("two_objectives") == 1


def test_an_edit_of_the_labels_in_a_breach_sends_nothing(played):
    assert states_in_titles(played, "relabelled") == ["[PAGE]"]


def test_a_rename_is_no_recovery_and_the_page_goes_on(played):
    stack, _ = played
    ended = stack.inbox.wait_for_chat("[Removed or renamed] old_name:")
    assert "its alerts go on under the new name" in ended["text"]
    assert states_in_titles(played, "old_name") == ["[PAGE]", "[Removed or renamed]"]


def test_a_mute_and_a_restart_end_an_alert_as_an_edit(played):
    assert states_in_titles(played, "muted") == ["[Investigate]", "[Ended by an edit]"]


def test_a_monitor_that_cannot_start_is_announced_with_its_cause(played):
    stack, _ = played
    [message] = stack.inbox.chat("no_table:")
    assert re.match(r"\*What happened:\* its refreshes fail with `[^`]*gone[^`]*`\n", message["text"])


def test_a_restart_of_prometheus_sends_nothing(played):
    stack, _ = played
    told = stack.inbox.chat()
    stack.prometheus.stop()
    stack.prometheus.start()
    wait_for(lambda: stack.prometheus.get("/api/v1/alertmanagers").json()["data"]["activeAlertmanagers"])
    # The second wait is for the messages that the first evaluations would give.
    wait_for_the_rules(stack)
    wait_for_the_rules(stack)
    assert stack.firing(monitor="relabelled", team="a") == {("SLOBreach", "agreement")}
    assert stack.inbox.chat() == told
