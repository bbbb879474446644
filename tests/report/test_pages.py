"""The pages in a real browser, from a real exporter."""

import re
import time
from contextlib import contextmanager
from dataclasses import replace
from urllib.parse import urljoin

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from drift_exporter.report.html import as_html, render
from drift_exporter.tools.demo.inbox import Message
from tests.report.many_classes import COLLAPSED, watch_many_classes
from tests.serve.exporter import serve
from tests.stack.engines import SQLiteDatabase
from tests.stack.servers import require
from tests.watching import DAY, evenly, instants, period, spread

SCRIPT = "<script>alert(1)</script>"
HEBREW = "עברית"
NAMES = ["desk", "a/b ?#%2F é", "..", SCRIPT]
# The labels of a chart that overlap another, or stick out of their figure.
ILLEGIBLE = """[...document.querySelectorAll("figure")].flatMap(figure => {
  const frame = figure.getBoundingClientRect();
  const labels = [...figure.querySelectorAll("text")];
  const boxes = labels.map(one => one.getBoundingClientRect());
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom - 2 && b.top < a.bottom - 2;
  const sticks_out = box => box.left < frame.left - 1 || box.right > frame.right + 1;
  const is_bad = box => sticks_out(box) || boxes.some(other => other !== box && meet(box, other));
  return labels.filter((_, place) => is_bad(boxes[place])).map(one => one.textContent);
})"""
LEFT_EDGES = """(element, parts) => parts.map(part => {
  const text = [...element.childNodes].find(node => node.textContent.includes(part)), range = new Range();
  range.setStart(text, text.textContent.indexOf(part));
  range.setEnd(text, text.textContent.indexOf(part) + part.length);
  return range.getBoundingClientRect().left;
})"""
# Whether the page is now this HTML, but for which details are open.
IS_AS_SERVED = """text => {
  const fresh = new DOMParser().parseFromString(text, "text/html").body;
  const shown = document.body.cloneNode(true);
  for (const body of [fresh, shown]) body.querySelectorAll("details").forEach(part => part.open = false);
  return shown.isEqualNode(fresh);
}"""
# This is what a browser does when its tab is looked at again.
LOOK_AGAIN = "document.dispatchEvent(new Event('visibilitychange'))"
SELECTED = "getSelection().toString()"
PHONE = {"width": 390, "height": 800}
pytestmark = pytest.mark.xdist_group("pages")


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
        "amount": np.random.default_rng(1).normal(12_000_000, 40_000, 3000)
        + 30_000 * (np.arange(3000) >= 2000),
        "language": np.where(np.append(evenly(100, 2000), evenly(600, 1000)), HEBREW, "en"),
        "answer": np.ones(3000, dtype=int),
        "truth": evenly(2850, 3000).astype(int),
    }
    database.load("predictions", rows)
    monitor = {
        "predictions": {"table": "predictions", "id": "id", "time": "at"},
        "reference": period(now - 3 * DAY, now - 2 * DAY),
        "features": {
            "topic": "categorical",
            "size": "numeric",
            "amount": "numeric",
            "language": "categorical",
        },
        "shares": {"big": "size > 1"},
        "slices": ["topic"],
        "labels": {"table": "predictions", "time": "at", "compare": {"answer": "truth"}},
        "slo": {"agreement": 0.9, "mean": {"amount": {"under": 12_100_000}}},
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
        page.on(
            "request",
            lambda asked: asked.is_navigation_request() or asked.url == page.url or trouble.append(asked.url),
        )
        page.goto(address)
        yield page
    assert trouble == []


@pytest.mark.slow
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


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (390, "dark"), (360, "light")])
@pytest.mark.slow
def test_the_monitors_page(browser, exporter, width, scheme):
    address = f"http://127.0.0.1:{exporter.port}/monitors/desk"
    with visiting(browser, address, viewport={"width": width, "height": 800}, color_scheme=scheme) as page:
        assert page.locator("body script").count() == 0
        page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
        assert page.locator(".bars").get_by_text(SCRIPT).is_visible()
        assert page.get_by_text(f"topic = {SCRIPT}").first.is_visible()
        assert page.evaluate(ILLEGIBLE) == []
        assert "12M" in page.locator("text").all_text_contents()
        for chart in ("Agreement over time", "Drift over time", "Cumulative share"):
            assert (
                page.get_by_role("img", name=chart).first.locator("path.first").bounding_box()["width"] > 50
            )
        assert page.get_by_text("KS gap").first.is_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        red = page.evaluate("parseInt(getComputedStyle(document.body).backgroundColor.slice(4))")
        assert (0 < red < 50) if scheme == "dark" else red > 200


@pytest.mark.parametrize("arguments", [(), ("--windows", "500")])
@pytest.mark.slow
def test_the_saved_report_works_offline_without_scripts(browser, exporter, run, tmp_path, arguments):
    saved = tmp_path / "report.html"
    printed = run("report", "-c", exporter.config_path, "-m", "desk", "--format", "html", *arguments)
    saved.write_text(printed.out, encoding="utf-8")
    with visiting(browser, saved.as_uri(), offline=True, java_script_enabled=False) as page:
        assert page.locator(".bars").get_by_text(HEBREW).is_visible()
        assert page.locator("script").count() == 0
        target = page.locator("details").last
        assert not target.locator(".bars").is_visible()
        target.locator("summary").click()
        assert target.locator(".bars").is_visible()


@pytest.mark.slow
def test_a_hebrew_name_leaves_the_numbers_after_it_in_order(browser, exporter):
    with visiting(browser, f"http://127.0.0.1:{exporter.port}/monitors/desk") as page:
        moved = page.locator(".moved", has_text=HEBREW)
        edges = moved.evaluate(LEFT_EDGES, [HEBREW, *moved.text_content().split()[-3:]])
        assert edges == sorted(edges)


def test_a_saved_report_of_several_monitors_opens_on_the_most_urgent(exporter, run):
    page = run("report", "-c", exporter.config_path, "--format", "html").out
    assert re.findall(r'class="card verdict (\w+)', page)[:3] == ["blind"] * 3


@pytest.mark.slow
def test_an_open_page_follows_a_breach_a_lost_table_and_a_lost_exporter(browser, tmp_path):
    now, database = int(time.time()), SQLiteDatabase(tmp_path)
    rows = {
        "at": instants(spread(2000, now - 2 * DAY, now)),
        "size": np.arange(2000) % 7,
        "answer": np.ones(2000, int),
    }
    database.load("predictions", rows | {"truth": rows["answer"]})
    monitor = {
        "predictions": {"table": "predictions", "time": "at"},
        "reference": period(now - 2 * DAY, now - DAY),
        "features": {"size": "numeric"},
        "labels": {"table": "predictions", "compare": {"answer": "truth"}},
        "slo": {"agreement": 0.9},
    }
    config = {"database": database.settings, "refresh": "200ms", "monitors": {"desk": monitor}}
    with serve(tmp_path, config) as server, browser.new_context() as context:
        page = context.new_page()
        page.set_default_timeout(90_000)
        page.goto(f"http://127.0.0.1:{server.port}/monitors/desk")

        def becomes(status):
            page.wait_for_function(
                f"() => ({LOOK_AGAIN}, document.title.startsWith('{status}'))", polling=300
            )

        def colours():
            return set(
                page.eval_on_selector_all(".state.ok", "all => all.map(one => getComputedStyle(one).color)")
            )

        becomes("OK")
        green = colours()
        page.locator("summary").last.click()

        database.execute("ALTER TABLE predictions RENAME TO moved")
        becomes("Blind")
        assert "Run drift-exporter check" in page.inner_text(".advice")
        assert page.get_by_text("Old results").is_visible()
        assert colours().isdisjoint(green)

        database.execute("UPDATE moved SET truth = 0 WHERE rowid > 1400")
        database.execute("ALTER TABLE moved RENAME TO predictions")
        # From here on, the page's own timer has to do it.
        page.locator(".badge.page").wait_for()
        assert f'sample -c {server.config_path} -m "desk" --wrong' in page.inner_text(".advice")
        assert page.locator("details").last.get_attribute("open") is not None
        runbook = urljoin(page.url, page.get_by_role("link", name="Runbook").get_attribute("href"))
        assert runbook.endswith(f"{server.port}/runbooks#slobreach")
        assert 'id="slobreach"' in server.get("/runbooks")[1]

        server.kill()
        becomes("No answer")
        assert page.inner_text("#lost").startswith("The exporter is gone")
        assert page.inner_text(".badge") == "Unknown"
        assert colours().isdisjoint(green)
        server.start()
        becomes("Page")
        assert not page.locator("#lost").is_visible()


@contextmanager
def following(browser, first, **options):
    """Yield a page that shows this HTML, and a function that has it update itself to another."""
    served = [first]

    def answer(route):
        route.fulfill(body=served[-1], content_type="text/html", headers={"ETag": str(len(served))})

    def update(text):
        served.append(text.replace("<title>", f"<title>{len(served)} ", 1))
        page.evaluate(LOOK_AGAIN)
        page.wait_for_function(f"() => document.title.startsWith('{len(served) - 1} ')")
        assert page.evaluate(IS_AS_SERVED, text)

    with browser.new_context(**options) as context:
        context.route("**", answer)
        page = context.new_page()
        page.goto("http://127.0.0.1/")
        yield page, update


@pytest.mark.slow
def test_an_update_disturbs_nothing_that_the_reader_is_using(browser, sqlite_database, watch):
    monitor, end = watch_many_classes(sqlite_database, watch, slo={"agreement": 0.99})
    early = monitor.refresh(end - 5000).report()
    snapshot = monitor.with_history(monitor.refresh(end))
    late = snapshot.report()
    late.facts["features"].reverse()
    late.remarks.append("One more remark.")
    late.tables = {"New": [{"Name": "value"}]} | late.tables
    with following(browser, as_html([early], "../"), viewport=PHONE) as (page, update):
        matrix = page.locator(".scrolls", has=page.locator(".matrix"))
        matrix.evaluate("part => part.scrollLeft = 300")
        row_name = matrix.get_by_role("cell", name=COLLAPSED)
        assert row_name.bounding_box()["x"] == matrix.bounding_box()["x"]

        first, second = (f"details[data-key$={feature.name}]" for feature in early.facts["features"])
        page.click(f"{first} summary")
        page.click(f"{second} summary")
        page.locator(".advice code").last.select_text()
        page.focus(f"{second} summary")
        command = page.evaluate(SELECTED)
        assert command.startswith("drift-exporter sample")
        top = page.locator(second).bounding_box()["y"]

        update(as_html([replace(early, remarks=late.remarks, tables=late.tables)], "../"))
        assert page.locator(second).bounding_box()["y"] == pytest.approx(top, abs=1)
        update(as_html([late], "../"))
        assert page.evaluate(SELECTED) == command
        assert page.locator(f"{second} summary:focus").count() == 1
        assert page.locator(f"{first}[open], {second}[open]").count() == 1
        assert matrix.evaluate("part => part.scrollLeft") == 300

        page.locator("header .quiet").last.select_text()
        update(as_html([early], "../"))
        assert page.evaluate(SELECTED) == early.scope


@pytest.mark.slow
def test_a_new_message_leaves_the_selection_in_the_older_one(browser):
    messages = [Message("page", f"Chat · {hour}:00", "Wrong", f"It began at {hour}.") for hour in (10, 9)]
    with following(browser, render("inbox.html", follows=True, messages=messages[1:])) as (page, update):
        page.get_by_text("It began").select_text()
        update(render("inbox.html", follows=True, messages=messages))
        assert page.evaluate(SELECTED) == "It began at 9."


@pytest.mark.slow
def test_the_runbooks_on_a_phone_keep_their_headings_and_a_way_back(browser, exporter):
    address = f"http://127.0.0.1:{exporter.port}/runbooks#monitorblind"
    with browser.new_context(viewport=PHONE) as context:
        page = context.new_page()
        page.goto(address)
        cells = page.locator("tr", has_text="target_gone").locator("td")
        headings = cells.evaluate_all("all => all.map(cell => getComputedStyle(cell, '::before').content)")
        assert headings == ['"Subject "', '"Meaning "', '"Do first "']
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        back = page.get_by_role("link", name="Monitors", exact=True)
        assert 0 <= back.bounding_box()["y"] < page.locator("#monitorblind").bounding_box()["y"] < 100
        back.click()
        assert page.inner_text("h1") == "Monitors"
