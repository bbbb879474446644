"""A reference whose rows are deleted."""

import numpy as np
import pytest

from drift_exporter.errors import InputError
from drift_exporter.tools.check.lines import check_monitor
from tests.monitor.desk import WATCHED, Desk
from tests.watching import DAY, HOUR, MONDAY, instants, metrics_at, period, spread

SHRANK, GONE = ("MonitorBlind", "reference_shrank"), ("MonitorBlind", "no_reference")


@pytest.mark.parametrize(
    ("days", "deleted"),
    [(1, "id < 990"), (1, "id BETWEEN 10 AND 999"), (7, "id < 3000")],
    ids=["all but the last ten", "all but the first ten", "three days of seven"],
)
def test_a_reference_that_shrinks_is_reported_whether_or_not_it_was_seen_whole(
    sqlite_database, watch, days, deleted
):
    desk = Desk(9)
    settings = {"features": WATCHED["features"], "reference": period(MONDAY, MONDAY + days * DAY)}
    running = watch(desk.load(sqlite_database), **settings)
    assert metrics_at(running, desk.end - HOUR).messages == set()
    sqlite_database.execute(f"DELETE FROM predictions WHERE {deleted}")
    fresh = watch(sqlite_database, **settings)
    assert metrics_at(running, desk.end).messages == metrics_at(fresh, desk.end).messages == {SHRANK}
    assert any("freeze" in line and "move" in line for line in check_monitor(fresh, desk.end, 60))


@pytest.mark.parametrize("case", ["the table begins late", "a weekly batch", "light traffic"])
def test_a_reference_that_never_had_more_is_not_reported(sqlite_database, watch, case):
    at, first_id = {
        "the table begins late": (spread(10_000, MONDAY + 4 * DAY, MONDAY + 14 * DAY), 1),
        "a weekly batch": (np.repeat([MONDAY + 4 * DAY, MONDAY + 11 * DAY], 600), 500),
        "light traffic": (spread(140, MONDAY, MONDAY + 14 * DAY), 500),
    }[case]
    ids = first_id + np.arange(len(at))
    sqlite_database.load("predictions", {"id": ids, "at": instants(at), "x": ids % 2})
    monitor = watch(sqlite_database, features={"x": "numeric"}, reference=period(MONDAY, MONDAY + 7 * DAY))
    assert SHRANK not in metrics_at(monitor, MONDAY + 14 * DAY).findings


@pytest.mark.parametrize("seasons", [{}, {"night": {"hours": [0, 1, 2]}}], ids=["plain", "seasonal"])
@pytest.mark.parametrize("database", ["sqlite", "postgres"], indirect=True)
def test_without_a_reference_objectives_still_page(database, watch, seasons):
    desk = Desk(3)
    desk.wrong |= desk.after(2)
    desk.columns |= {"status": np.where(desk.after(2), 500, 200), "size": desk.random.random(3000)}
    monitor = watch(
        desk.load(database),
        features={"language": "categorical", "size": {"type": "numeric", "min": 0}},
        shares={"large": "size > 0.5"},
        score="size",
        slices=["language"],
        seasons=seasons,
        labels=WATCHED["labels"],
        service={"error": "status >= 500"},
        slo={"agreement": 0.9, "success": 0.99},
    )
    pages = {("SLOBreach", "agreement"), ("SLOBreach", "success")}
    assert pages <= metrics_at(monitor, desk.end - HOUR).messages
    database.execute("DELETE FROM predictions WHERE id < 1000")
    seen = metrics_at(monitor, desk.end)
    assert seen.messages == pages | {GONE}
    assert (seen("up"), seen("reference_rows"), seen("slo_ratio", slo="success", window="main")) == (1, 0, 0)
    assert not seen.matching("psi") + seen.matching("level") + seen.matching("unseen_ratio")
    with pytest.raises(InputError, match=r"the reference is empty.*freeze"):
        check_monitor(monitor, desk.end, 60)
