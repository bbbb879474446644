"""A breach of a monitor with `page: false` is called a page only where programs read it."""

import re
from dataclasses import replace

import pytest

from drift_exporter.cli.opening import open_monitors
from drift_exporter.report import html
from drift_exporter.report.faults import written_apart
from drift_exporter.serve import pages
from drift_exporter.serve.state import State
from tests.watching import DAY, MONDAY, Metrics

BREACHED = MONDAY + 8 * DAY


def state_of(config):
    with open_monitors(config) as (monitor,):
        return State(monitor.name, monitor.refresh(BREACHED), settings=monitor.settings)


@pytest.fixture(scope="module")
def states(eventful, staging):
    return {"Page": state_of(eventful), "Breach": state_of(staging)}


def urgent_words(page):
    return re.findall(r'<span class="state page"><i aria-hidden="true"></i>([^<]*)', page)


@pytest.mark.parametrize("word", ["Page", "Breach"])
def test_served_pages(states, word):
    index = pages.index([states[word]], None)
    assert f"<title>{word} · drift-exporter</title>" in index
    assert urgent_words(index) == [word]
    page = pages.monitor(states[word], None, "../")
    assert f"<title>{word} · shop · drift-exporter</title>" in page
    assert set(urgent_words(page)) == {word, word.lower(), "breached", "55.5%"}


def test_a_page_leads_the_index(states):
    index = pages.index([states["Breach"], states["Page"]], None)
    assert "<title>Page · drift-exporter</title>" in index
    assert urgent_words(index) == ["Page", "Breach"]


def test_a_report_that_cannot_be_drawn_is_still_a_breach(states):
    report = replace(states["Breach"].snapshot.report(), rows=Ellipsis)
    index, failed = written_apart([report], html.as_index)
    assert failed == ["shop"]
    assert urgent_words(index) == ["Breach"]


def test_the_text_report_and_its_gate(staging, run):
    printed = run("report", "-c", staging, "--fail-on", "page", at=BREACHED)
    assert printed.out.startswith("BREACH  shop: ")
    assert re.findall(r"(?m)^(\w+) +SLOBreach ", printed.out) == ["breach"]
    assert (printed.code, printed.err) == (1, "--fail-on page: shop: it is at breach\n")


def test_past_windows(staging, run):
    printed = run("report", "-c", staging, "--windows", "1d", at=MONDAY + 10 * DAY).out
    assert "with 1 at breach" in printed
    assert len(re.findall(r"  breach: ", printed)) == 1
    assert not re.search(r"at page|  page: ", printed)


def test_programs_still_read_page(states, staging, run):
    assert Metrics.of(states["Breach"].snapshot).by("status", "status_info") == {"page": 1}
    [report] = run("report", "-c", staging, "--format", "json", at=BREACHED).json["monitors"]
    assert (report["status"], report["findings"][0]["tier"]) == ("page", "page")
    assert "may_page" not in report
