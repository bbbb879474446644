"""From PostgreSQL through the exporter, Prometheus and Alertmanager to chat, pager and dashboards.

Each monitor stands at one moment of the demo's story, slowed so much that the moment lasts for the test.
The tests run in order: the last three change the stack.
"""

import math
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest
import yaml

from drift_exporter.config.values import parse_instant
from drift_exporter.tools.demo.run import config_text
from drift_exporter.tools.demo.story import FRENCH, NORMAL, POLICY_SILENT, WINDOW, HelpDesk
from drift_exporter.tools.demo.tickets import TicketMix, generate, join, split
from tests import models
from tests.stack.dashboard_queries import BOARDS, View, panels
from tests.stack.engines import PostgresDatabase
from tests.stack.monitoring_servers import HttpServer
from tests.stack.on_call import PATIENCE, on_call
from tests.stack.servers import free_port, postgres_server, wait_for
from tests.watching import DAY, Metrics, period

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("chain")]

SLOWER = 450
# The chapter, and how many of the story's seconds into it.
MOMENTS = {
    "french_new": (FRENCH, 48),
    "french_reviewed": (FRENCH, 110),
    "policy_silent": (POLICY_SILENT, 125),
}


def tell(database, name, chapter, seconds):
    """Loads the story up to that moment, and gives the demo's monitor for it."""
    now = time.time()
    desk = HelpDesk(now - (NORMAL.seconds + seconds) * SLOWER, speed=1 / SLOWER)
    rows, _ = split(join(desk.past, *(scene.rows for scene in desk.play([NORMAL, chapter]))), now)
    database.load(name, rows.tickets)
    database.load(f"{name}_reviews", rows.reviews)
    for table, column in ((name, "id"), (name, "created_at"), (f"{name}_reviews", "reviewed_at")):
        database.execute(f"CREATE INDEX ON {table} ({column}); ANALYZE {table}")
    [monitor] = yaml.safe_load(config_text())["monitors"].values()
    monitor["window"] = f"{WINDOW * SLOWER}s"
    monitor["predictions"] |= {"table": name, "expect_every": "1h"}
    monitor["labels"] |= {"table": f"{name}_reviews", "expect_every": "1h", "max_delay": "2d"}
    return monitor


def other_models(database):
    start = time.time() // DAY * DAY - 2 * DAY
    models.load(
        database, models.tickets(3, 600, start=start) | models.chats(3, 600, start=start, canary=0.3, since=1)
    )
    return {
        name: models.example(name, period(start, start + DAY)) | {"slo": {}}
        for name in ("router", "assistant")
    }


def save(config, path):
    path.with_suffix(".new").write_text(yaml.safe_dump(config, sort_keys=False))
    path.with_suffix(".new").replace(path)


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chain")
    path, port = folder / "drift.yml", free_port()
    with ExitStack() as stack:
        # Prometheus takes seconds to find its targets, and the story loads meanwhile.
        with ThreadPoolExecutor(1) as pool:
            starting = pool.submit(stack.enter_context, on_call(folder / "on_call", f"127.0.0.1:{port}"))
            postgres = stack.enter_context(postgres_server())
            database = stack.enter_context(closing(PostgresDatabase(postgres)))
            monitors = {name: tell(database, name, *moment) for name, moment in MOMENTS.items()}
        watching = starting.result()
        # A regression that predicts a message's length, where the right answer is always 0.
        told = monitors["french_reviewed"]
        labels = told["labels"] | {"compare": {"message_chars": {"sql": "0"}}}
        kept = {key: told[key] for key in ("predictions", "reference", "window")}
        monitors["lengths"] = kept | {"labels": labels, "slo": {"mae": 10_000}, "estimate_error": True}
        monitors |= other_models(database)
        mute = {"until": "2999-01-01", "reason": "a launch"}
        monitors["french_reviewed"]["features"]["channel"] = {"type": "categorical", "mute": mute}
        config = {"database": database.settings, "refresh": "2s", "monitors": monitors}
        config["web"] = {"external_url": "https://drift.example.com/"}
        save(config, path)
        options = ["-c", path, "--listen", f"127.0.0.1:{port}"]
        command = [sys.executable, "-m", "drift_exporter", "serve", *options]
        exporter = stack.enter_context(HttpServer(command, folder, port))
        watching.inbox.wait_for_chat("[PAGE] policy_silent")
        watching.inbox.wait_for_chat("french_new: the inputs changed")
        wait_for(lambda: watching.firing(monitor="french_reviewed") and watching.inbox.pages(), PATIENCE)
        yield SimpleNamespace(
            **vars(watching),
            firing=watching.firing,
            database=database,
            exporter=exporter,
            config=config,
            path=path,
        )


def test_french_tickets_open_an_investigation_until_reviews_clear_it(chain):
    assert chain.firing(monitor="french_new") == {("FeatureDrift", "language"), ("InputDrift", "inputs")}
    [message] = chain.inbox.chat("french_new")
    assert message["title"] == "[Investigate] french_new: the inputs changed"
    shares = re.search(r"• `language`: `fr` went from (\S+)% to (\S+)% of rows", message["text"]).groups()
    assert list(map(float, shares)) == pytest.approx([5, 25], abs=3)
    assert chain.firing(monitor="french_reviewed") == {("FeatureDrift", "language")}
    assert not chain.inbox.chat("french_reviewed")


def test_only_policy_silent_tickets_page_and_they_show_no_drift(chain):
    [page] = chain.inbox.pages()
    assert page["payload"]["summary"] == "policy_silent: the model is wrong too often"
    assert not {name for name, _ in chain.firing(monitor="policy_silent") if "Drift" in name}
    [message] = chain.inbox.chat("[PAGE]")
    for part in (
        "The objective is 90%.",
        "nothing that is watched explains it. Look for a new kind of case",
        "wrong answers became this common between",
        "`v12` (",
    ):
        assert part in message["text"]


@pytest.mark.parametrize("uid", BOARDS)
def test_every_query_gives_plausible_series(chain, uid):
    view = View(chain.prometheus, uid, monitor="french_reviewed", feature="language", slice="language")
    others = {"Other objectives": "lengths", "A regression's error": "lengths", "ROC AUC by class": "router"}
    others |= dict.fromkeys(
        ["Ratings", "Ratings by slice and version", "Versions over the same hours"], "assistant"
    )
    for panel in panels(view.board):
        if panel["type"] == "table":
            filled = {title for row in view.rows(panel) for title in row}
            titles = {override["matcher"]["options"] for override in panel["fieldConfig"]["overrides"]}
            assert filled == titles or panel["title"] == "Findings"
            continue
        other = others.get(panel["title"])
        answers = (
            View(chain.prometheus, uid, monitor=other, slice="", measure="") if other else view
        ).answers(panel)
        assert all(answers), panel["title"]
        legends, values = zip(*(series for answer in answers for series in answer), strict=True)
        assert all(legends) and len(set(legends)) == len(legends), panel["title"]
        defaults = panel["fieldConfig"]["defaults"]
        limit = 1 if defaults["unit"] in ("percentunit", "sci") else math.inf
        assert all(defaults.get("min", -limit) <= value <= limit for value in values), panel["title"]


def published(chain, metric, label, monitor):
    return set(Metrics(chain.exporter.get("/metrics").text).by(label, metric, monitor=monitor))


def headline(chain, view, monitor):
    """The words change at a step end, so the panel may be a scrape behind the exporter."""

    def the_exporters_headline():
        shown = {row["Headline"] for row in view.shown("Headline")}
        return shown == published(chain, "status_info", "headline", monitor) and shown

    [words] = wait_for(the_exporters_headline, interval=0.2)
    return words


def test_the_dashboards_tell_the_story(chain):
    french = View(chain.prometheus, "drift-overview", monitor="french_reviewed")
    assert french.shown("Verdict") == "Meets its objective"
    assert "but it does no harm: agreement holds at" in headline(chain, french, "french_reviewed")
    assert french.shown("Findings") == [{"Finding": "None"}]
    assert french.shown("Muted") == [
        {
            "Name": "channel",
            "Kind": "column",
            "Reason": "a launch",
            "Until": 1000 * parse_instant("2999-01-01"),
        }
    ]
    assert french.shown("Alerts firing") == {"None": 1}
    assert french.shown("Exporter") == "Refreshing"
    assert french.shown("Inputs: PSI")["language"] > french.shown("Inputs: PSI")["large"] == 0.2

    silent = View(chain.prometheus, "drift-overview", monitor="policy_silent")
    assert silent.shown("Verdict") == "Objective breached"
    assert headline(chain, silent, "policy_silent").startswith("Agreement fell from")
    summaries = published(chain, "finding_info", "summary", "policy_silent")
    assert "the model is wrong too often" in summaries
    findings = silent.shown("Findings")
    assert {row["Finding"] for row in findings} == summaries
    assert findings[0]["Do first"].startswith("Check that the fault is still live")
    main, fast = (silent.shown(f"$slo: {window} window") for window in ("main", "fast"))
    assert main["measured"] < main["bound that decides"] < main["limit"] == 0.9
    assert fast["limit"] == pytest.approx(0.8)
    assert 0 < silent.shown("Error budget left, over 28 days")["agreement"] < 0.5
    agreement = silent.shown("Agreement with reviews")
    assert (
        agreement["lower bound"] < agreement["agreement"] < agreement["upper bound"] < agreement["objective"]
    )
    assert silent.annotations()["Pages"] == ["SLOBreach: agreement"]

    lengths = View(chain.prometheus, "drift-quality", monitor="lengths")
    errors = lengths.shown("Other objectives")
    assert 0 < errors["mae"] < errors["mae objective"] == 10_000
    assert lengths.shown("Burn rate")["mae, main"] == pytest.approx(errors["mae"] / 10_000, rel=0.1)

    main = View(chain.prometheus, "drift-overview", monitor="lengths", slo="mae", share="").shown(
        "$slo: main window"
    )
    assert main["bound that decides"] < main["measured"] < main["limit"] == 10_000

    language = View(chain.prometheus, "drift-feature", monitor="french_new", feature="language")
    assert language.shown("Drift") == "Large"
    assert language.annotations()["Investigations"] == ["InputDrift: inputs"]
    bins = language.shown("Reference against current")
    assert (bins["fr (reference)"], bins["fr (current)"]) == pytest.approx((0.05, 0.25), abs=0.03)


def test_the_fleet_has_a_row_for_each_monitor_and_the_worst_first(chain):
    fleet = View(chain.prometheus, "drift-fleet")
    rows = fleet.shown("Monitors")
    assert sorted(row["Monitor"] for row in rows) == sorted(chain.config["monitors"])
    urgency = ["page", "blind", "investigate", "info", "ok"]
    assert [row["Status"] for row in rows] == sorted((row["Status"] for row in rows), key=urgency.index)
    worst, french = rows[0], next(row for row in rows if row["Monitor"] == "french_new")
    assert (worst["Monitor"], worst["Tightest objective"], worst["Target"]) == (
        "policy_silent",
        "agreement",
        0.9,
    )
    assert worst["Measured"] < 0.9
    assert (french["Worst drift"], french["exporter_url"]) == ("language", "https://drift.example.com")
    assert fleet.shown("Breached") == {"Breached": 1}


def test_a_new_version_and_a_new_reference_are_annotated(chain):
    view = View(chain.prometheus, "drift-overview", monitor="french_new")
    assert view.annotations()["New versions"] == view.annotations()["New references"] == []
    tickets = generate(TicketMix(), time.time(), time.time() + 1, count=20, first_id=10**6).tickets
    tickets["prompt_version"][:] = "v14"
    chain.database.load("french_new", tickets)
    assert wait_for(lambda: view.annotations()["New versions"], PATIENCE, interval=0.5) == ["Version v14"]
    chain.config["monitors"]["french_new"]["reference"]["end"] = "2026-03-02T09:04:00Z"
    save(chain.config, chain.path)
    wait_for(lambda: view.annotations()["New references"], PATIENCE, interval=0.5)


def test_a_raised_threshold_is_not_passed_off_as_a_recovery(chain):
    chain.config["monitors"]["french_new"]["thresholds"] = {"psi_large": 9}
    save(chain.config, chain.path)
    message = chain.inbox.wait_for_chat("[Ended by an edit] french_new: the inputs changed")
    assert "<https://drift.example.com/monitors/french_new|Monitor>" in message["text"]


def test_the_page_outlives_the_exporter_and_the_dashboard_does_not_look_healthy(chain):
    chain.exporter.kill()
    french = View(chain.prometheus, "drift-overview", monitor="french_reviewed")
    wait_for(lambda: french.shown("Verdict") == "Unknown: blind", PATIENCE, interval=0.2)
    assert french.shown("Exporter") == "Not scraped"
    assert (
        french.shown("Headline")[0]["Headline"]
        == french.shown("Findings")[0]["Finding"]
        == "The exporter is blind"
    )
    rows = View(chain.prometheus, "drift-fleet").shown("Monitors")
    assert [row["Status"] for row in rows] == ["page"] + ["blind"] * (len(chain.config["monitors"]) - 1)
    assert {row["Headline"] for row in rows} == {"The exporter is gone."}

    def held():
        alerts = chain.prometheus.get("/api/v1/alerts").json()["data"]["alerts"]
        [page] = [alert for alert in alerts if alert["labels"]["alertname"] == "SLOBreach"]
        return page["annotations"]["description"].startswith("No current numbers") and page["annotations"]

    words = wait_for(held, PATIENCE, interval=0.2)
    assert words["summary"] == "policy_silent: the model is wrong too often"
    assert words["action"].startswith("Check that the fault is still live")
    assert not chain.inbox.pages("resolve")
