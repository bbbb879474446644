"""A mute keeps one column or share from opening investigations, for a while."""

import numpy as np
import pytest

from drift_exporter.config.values import format_instant, parse_instant
from drift_exporter.tools.check.lines import check_monitor
from tests import models
from tests.monitor.desk import WATCHED, Desk
from tests.watching import DAY, HOUR, MONDAY, metrics_at

UNTIL = MONDAY + 3 * DAY
MUTE = {"mute": {"until": format_instant(UNTIL), "reason": "the French launch"}}


def launch():
    desk = Desk(4)
    desk.columns["language"] = np.where(desk.after(1), desk.mix(0.6), "en")
    desk.columns["size"] = desk.random.normal(size=4000)
    return desk


def watched(**more):
    features = {"language": {"type": "categorical"} | MUTE, "size": "numeric"}
    return {"features": features, "shares": {"french": {"sql": "language = 'fr'"} | MUTE}} | more


def test_it_is_quiet_and_shown_and_then_ends_by_itself(sqlite_database, watch, reported):
    monitor = watch(launch().load(sqlite_database), **watched())
    seen = metrics_at(monitor, UNTIL - HOUR)
    assert seen.messages == set()
    assert seen("level", feature="language") == 2
    assert seen.by("name", "muted_until_timestamp_seconds", reason="the French launch") == {
        "language": UNTIL,
        "french": UNTIL,
    }
    report = reported(at=UNTIL - HOUR)
    assert "The column language is muted until 2026-03-05 00:00 UTC: the French launch." in report["notes"]
    assert report["features"][0]["verdict"] == "large drift, muted"

    seen = metrics_at(monitor, UNTIL + 3 * HOUR)
    assert seen.messages == {("InputDrift", "inputs"), ("DataQuality", "inputs"), ("ShareShift", "french")}
    assert not seen.matching("muted_until_timestamp_seconds")


def test_check_names_mutes_and_those_that_have_ended(sqlite_database, watch):
    monitor = watch(launch().load(sqlite_database), **watched())
    during, after = ("\n".join(check_monitor(monitor, at, 60)) for at in (UNTIL - HOUR, UNTIL))
    assert "the share french is muted until 2026-03-05 00:00 UTC" in during
    assert "the mute of the column language ended on 2026-03-05 00:00 UTC" in after


def test_a_time_past_the_calendar_is_refused():
    with pytest.raises(ValueError, match="years 1 to 9999"):
        parse_instant("9999-12-31T23:59:59-05:00")


def test_the_rest_of_its_group_is_still_heard(sqlite_database, watch):
    desk = launch()
    desk.columns["size"] += 2 * desk.after(1)
    (words,) = metrics_at(watch(desk.load(sqlite_database), **watched()), UNTIL - HOUR).matching(
        "finding_info"
    )
    assert "`size`" in words.labels["description"]
    assert "language" not in words.labels["description"]


def test_it_never_mutes_a_page(sqlite_database, watch):
    desk = launch()
    desk.wrong |= desk.columns["language"] == "fr"
    slo = {"agreement": 0.9, "mean": {"french": {"under": 0.2}}}
    seen = metrics_at(watch(desk.load(sqlite_database), **WATCHED | watched(slo=slo)), UNTIL - HOUR)
    assert seen.messages == {("SLOBreach", "agreement"), ("SLOBreach", "mean:french")}
    assert "`language` is `(other)`" in seen.text


@pytest.mark.parametrize("mute", [MUTE, {}])
def test_it_covers_versions_and_a_column_that_is_gone(sqlite_database, watch_example, mute):
    tables = models.chats(2, 1000, canary=0.1, since=1, refused=0.39)
    changes = {
        "features": {"gone": {"type": "numeric"} | mute},
        "outputs": {},
        "shares": {"refused": {"sql": "refused"} | mute},
    }
    seen = metrics_at(watch_example("assistant", sqlite_database, tables, **changes), MONDAY + 2 * DAY)
    assert seen.messages - {("ShareShift", "refused")} == (
        set() if mute else {("VersionDiffers", "v10"), ("DataQuality", "inputs")}
    )
