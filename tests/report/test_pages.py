"""The pages in a real browser, from a real exporter."""

import time
from contextlib import contextmanager

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from tests.serve.exporter import serve
from tests.stack.engines import SQLiteDatabase
from tests.stack.servers import require
from tests.watching import DAY, evenly, instants, period, spread

SCRIPT = "<script>alert(1)</script>"
NAMES = ["desk", "a/b ?#%2F é", "..", SCRIPT]


@pytest.fixture(scope="module")
def browser():
    program = require(("chromium", "chromium-browser", "google-chrome"), "apt-get install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def exporter(tmp_path_factory):
    folder, now = tmp_path_factory.mktemp("pages"), int(time.time())
    database = SQLiteDatabase(folder)
    rows = {
        "id": np.arange(3000),
        "at": instants(spread(3000, now - 3 * DAY, now)),
        "topic": np.where(np.append(evenly(100, 2000), evenly(400, 1000)), SCRIPT, "long" * 20),
        "size": np.random.default_rng(0).normal(size=3000) + (np.arange(3000) >= 2000),
        "answer": np.ones(3000, dtype=int),
        "truth": evenly(2850, 3000).astype(int),
    }
    database.load("predictions", rows)
    monitor = {
        "predictions": {"table": "predictions", "id": "id", "time": "at"},
        "reference": period(now - 3 * DAY, now - 2 * DAY),
        "features": {"topic": "categorical", "size": "numeric"},
        "shares": {"big": "size > 1"},
        "slices": ["topic"],
        "labels": {"table": "predictions", "time": "at", "compare": {"answer": "truth"}},
        "slo": {"agreement": 0.9},
    }
    lost = monitor | {"predictions": monitor["predictions"] | {"table": "gone"}}
    monitors = {"desk": monitor} | dict.fromkeys(NAMES[1:], lost)
    with serve(folder, {"database": database.settings, "monitors": monitors}) as server:
        server.wait(lambda: "Drift over time" in server.get("/monitors/desk")[1], "the history")
        yield server


@contextmanager
def visiting(browser, address, **options):
    """Fails on any message in the console, dialog, or request for more than a page."""
    trouble = []
    with browser.new_context(**options) as context:
        page = context.new_page()
        for event in ("console", "pageerror", "dialog", "requestfailed"):
            page.on(event, lambda what: trouble.append(what))
        page.on("request", lambda asked: asked.is_navigation_request() or trouble.append(asked.url))
        page.goto(address)
        yield page
    assert trouble == []


def test_the_list_leads_to_each_monitor_and_back(browser, exporter):
    with visiting(browser, f"http://127.0.0.1:{exporter.port}/") as page:
        assert page.locator(".badge").all_inner_texts()[:3] == ["Blind"] * 3
        for name in NAMES:
            page.locator("h2", has_text=name).click()
            assert page.inner_text("h1") == f"Monitors / {name}"
            page.get_by_role("link", name="Monitors").click()
            assert page.inner_text("h1") == "Monitors"
    assert exporter.get("/monitors/none")[0] == 404
    assert 'href="../../"' in exporter.get("/monitors/a/b%20%3F%23%252F%20%C3%A9")[1]
    assert exporter.get("/")[2]["Content-Security-Policy"].startswith("default-src 'none'")


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_the_monitors_page(browser, exporter, width, scheme):
    address = f"http://127.0.0.1:{exporter.port}/monitors/desk"
    with visiting(browser, address, viewport={"width": width, "height": 800}, color_scheme=scheme) as page:
        assert page.locator("script").count() == 0
        assert page.locator(".bars").get_by_text(SCRIPT).is_visible()
        assert page.get_by_text(f"topic = {SCRIPT}").is_visible()
        for chart in ("Agreement over time", "Drift over time", "Cumulative share"):
            assert page.get_by_role("img", name=chart).locator("path.first").bounding_box()["width"] > 50
        assert page.get_by_text("KS gap").is_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        red = page.evaluate("parseInt(getComputedStyle(document.body).backgroundColor.slice(4))")
        assert (0 < red < 50) if scheme == "dark" else red > 200


@pytest.mark.parametrize("arguments", [(), ("--windows", "500")])
def test_the_saved_report_works_offline_without_scripts(browser, exporter, run, tmp_path, arguments):
    saved = tmp_path / "report.html"
    printed = run("report", "-c", exporter.config_path, "-m", "desk", "--format", "html", *arguments)
    saved.write_text(printed.out, encoding="utf-8")
    with visiting(browser, saved.as_uri(), offline=True, java_script_enabled=False) as page:
        assert page.locator(".bars").get_by_text(SCRIPT).is_visible()
        target = page.locator("details").last
        assert not target.locator(".bars").is_visible()
        target.locator("summary").click()
        assert target.locator(".bars").is_visible()
