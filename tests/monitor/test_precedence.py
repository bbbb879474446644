"""A warning does not start beside a page that covers it, and one that stands is held until the page ends."""

import numpy as np
import pytest

from drift_exporter.errors import DriftError
from drift_exporter.monitor import judge
from tests.monitor.desk import WATCHED, Desk
from tests.watching import DAY, HOUR, MONDAY, evenly, findings_along, load_days, metrics_at

PAGE = "SLOBreach", "agreement"
SLOW_BURN = "QualityAtRisk", "slow_burn"
SETTINGS = WATCHED | {"slo": {"agreement": 0.89, "windows": {"slow": "2d"}}}
BREACH_BEGINS = 5


def slipping_then_broken(broken_days):
    """Agreement is just under its objective from the second day, then far under it, and then mended."""
    desk = Desk(BREACH_BEGINS + broken_days + 5, per_day=600)
    number = np.arange(len(desk.at))
    is_mended = desk.after(BREACH_BEGINS + broken_days)
    desk.wrong |= desk.after(1) & ~is_mended & (number % 30 == 0)
    desk.wrong |= desk.after(BREACH_BEGINS) & ~is_mended & (number % 4 == 0)
    return desk


def hours(first_day, end):
    return np.arange(MONDAY + first_day * DAY, end, HOUR)


@pytest.mark.parametrize("broken_days", [1, 12])
def test_a_warning_that_stands_ends_with_the_page(sqlite_database, watch, broken_days):
    desk = slipping_then_broken(broken_days)
    monitor = watch(desk.load(sqlite_database), **SETTINGS)
    found = findings_along(monitor.timeline_at(desk.end), hours(BREACH_BEGINS - 1, desk.end))
    paged = np.flatnonzero(found[PAGE])
    assert 24 * broken_days < len(paged) == paged[-1] - paged[0] + 1 < len(found[PAGE]) - paged[0]
    assert np.flatnonzero(found[SLOW_BURN]).tolist() == list(range(paged[-1] + 1))


@pytest.mark.exhaustive
def test_a_fresh_monitor_agrees_at_any_time_of_the_page(sqlite_database, watch):
    desk = slipping_then_broken(12)
    ends = hours(BREACH_BEGINS, desk.end)
    found = findings_along(watch(desk.load(sqlite_database), **SETTINGS).timeline_at(desk.end), ends)
    last = np.flatnonzero(found[PAGE])[-1]
    for at in (found[PAGE].argmax(), 40, 200, last, last + 1):
        expected = {key for key, flags in found.items() if flags[at]}
        for into_the_step in (0, 600):
            assert (
                metrics_at(watch(sqlite_database, **SETTINGS), ends[at] + into_the_step).findings == expected
            )


def test_a_held_warning_says_that_it_waits_and_reads_as_no_recovery(sqlite_database, watch):
    desk = slipping_then_broken(3)
    seen = metrics_at(watch(desk.load(sqlite_database), **SETTINGS), MONDAY + (BREACH_BEGINS + 3) * DAY)
    assert seen.news == {PAGE} < seen.messages
    for words in seen.matching("finding_info", finding="QualityAtRisk"):
        assert "This warning stays open until that alert ends." in words.labels["description"]
        assert "no longer" not in words.labels["description"]
        assert "not sure enough to page" not in words.labels["description"]


def test_no_warning_starts_during_a_page_or_from_the_memory_of_it(sqlite_database, watch):
    desk = Desk(12)
    desk.wrong |= desk.after(2) & ~desk.after(3)
    monitor = watch(desk.load(sqlite_database), **WATCHED, slices=["language"])
    found = findings_along(monitor.timeline_at(desk.end), hours(1, desk.end))
    assert {key for key, flags in found.items() if flags.any() and key[0] != "FeatureDrift"} == {PAGE}


def test_a_page_covers_only_the_warnings_about_its_own_indicator(sqlite_database, watch):
    healthy = {"failed": evenly(2, 1000), "refused": evenly(100, 1000), "escalated": evenly(100, 1000)}
    broken = dict.fromkeys(healthy, evenly(900, 1000))
    end = load_days(sqlite_database, healthy, healthy, broken)
    shares = {"refused": "refused", "escalated": "escalated"}
    slo = {"success": 0.99, "mean": {"refused": {"under": 0.15}}}
    seen = metrics_at(watch(sqlite_database, shares=shares, service={"error": "failed"}, slo=slo), end)
    assert seen.messages == {
        ("SLOBreach", "success"),
        ("SLOBreach", "mean:refused"),
        ("ShareShift", "escalated"),
    }


@pytest.mark.parametrize("refused_before", [100, 155], ids=["healthy", "slipping"])
def test_a_slow_burn_beside_another_page_is_about_its_own_indicator(sqlite_database, watch, refused_before):
    before = {"failed": evenly(11, 1000), "refused": evenly(refused_before, 1000)}
    broken = before | {"refused": evenly(900, 1000)}
    end = load_days(sqlite_database, before, before, broken)
    slo = {"success": 0.99, "mean": {"refused": {"under": 0.15}}}
    monitor = watch(sqlite_database, shares={"refused": "refused"}, service={"error": "failed"}, slo=slo)
    seen = metrics_at(monitor, end)
    assert seen.news == {("SLOBreach", "mean:refused"), SLOW_BURN}
    (words,) = seen.matching("finding_info", subject="slow_burn")
    assert words.labels["summary"] == "success is slipping under its objective"
    assert "refused" not in words.labels["description"]


def test_the_page_stands_though_the_rows_before_it_cannot_be_read(sqlite_database, watch, monkeypatch):
    def time_out(*_):
        raise DriftError("the statement timed out")

    monkeypatch.setattr(judge, "_stood_before_the_page", time_out)
    desk = slipping_then_broken(3)
    seen = metrics_at(watch(desk.load(sqlite_database), **SETTINGS), MONDAY + (BREACH_BEGINS + 3) * DAY)
    assert seen.messages == {PAGE}
