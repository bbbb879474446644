"""From PostgreSQL through the exporter, Prometheus and Alertmanager to chat, pager and dashboards.

Each monitor stands at one moment of the demo's story, slowed so much that the moment lasts for the test.
The tests run in order: the last two change the stack.
"""

import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest
import yaml

from drift_exporter.tools.demo.run import config_text
from drift_exporter.tools.demo.story import FRENCH, NORMAL, POLICY_SILENT, WINDOW, HelpDesk
from drift_exporter.tools.demo.tickets import join, split
from scripts.dashboards.status import Status, Verdict
from tests.stack.engines import PostgresDatabase
from tests.stack.monitoring_servers import HttpServer
from tests.stack.on_call import PATIENCE, on_call
from tests.stack.servers import free_port, postgres_server, wait_for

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


def test_a_raised_threshold_is_not_passed_off_as_a_recovery(chain):
    chain.config["monitors"]["french_new"]["thresholds"] = {"psi_large": 9}
    save(chain.config, chain.path)
    message = chain.inbox.wait_for_chat("[Ended by an edit] french_new: the inputs changed")
    assert "<https://drift.example.com/monitors/french_new|Monitor>" in message["text"]


def test_the_page_outlives_the_exporter_and_the_dashboard_does_not_look_healthy(chain):
    chain.exporter.kill()

    def verdicts():
        """Return what the dashboards make of the real rules' series."""
        found = chain.prometheus.query(Status().verdict)
        return {series["metric"]["monitor"]: int(series["value"][1]) for series in found}

    expected = dict.fromkeys(MOMENTS, Verdict.BLIND) | {"policy_silent": Verdict.BLIND_PAGE}
    wait_for(lambda: verdicts() == expected, PATIENCE, what="blind verdicts", interval=0.2)

    def held():
        alerts = chain.prometheus.get("/api/v1/alerts").json()["data"]["alerts"]
        [page] = [alert for alert in alerts if alert["labels"]["alertname"] == "SLOBreach"]
        return page["annotations"]["description"].startswith("No current numbers") and page["annotations"]

    words = wait_for(held, PATIENCE, interval=0.2)
    assert words["summary"] == "policy_silent: the model is wrong too often"
    assert words["action"].startswith("Check that the fault is still live")
    assert not chain.inbox.pages("resolve")
