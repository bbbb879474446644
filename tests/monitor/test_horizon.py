"""Ids that recur, as when the same customers are scored each week."""

import numpy as np
import pytest

from drift_exporter.errors import InputError
from drift_exporter.tools.check.lines import check_monitor
from tests.watching import DAY, HOUR, MONDAY, instants, metrics_at, period

AMBIGUOUS = ("MonitorBlind", "ambiguous_labels")
NOW = MONDAY + 60 * DAY


def load_runs(database, labels_in=None):
    """Each run's answer is its number, and so is the label that comes 30 days after it."""
    run, customer = np.divmod(np.arange(9 * 600), 600)
    at = MONDAY + run * 7 * DAY
    columns = {"id": customer, "run": run, "answer": run}
    database.load("predictions", columns | {"at": instants(at), "plan": customer % 2})
    (labels_in or database).load("labels", columns | {"at": instants(at + 30 * DAY)})


def churn(watch, database, predictions=None, **labels):
    return watch(
        database,
        predictions={"expect_every": "9d"} | (predictions or {}),
        reference=period(MONDAY, MONDAY + 14 * DAY),
        window="7d",
        features={"plan": "categorical"},
        labels={"compare": {"answer": "answer"}} | labels,
        slo={"agreement": 0.8},
    )


def test_without_a_horizon_what_rests_on_labels_is_withheld(database, watch):
    load_runs(database)
    monitor = churn(watch, database)
    seen = metrics_at(monitor, NOW)
    assert seen.messages == {AMBIGUOUS}
    assert seen("level", feature="plan") == 0
    assert not [name for name, *_ in seen.by_key if "agreement" in name or "slo" in name or "review" in name]
    with pytest.raises(InputError, match=r"labels\.horizon.*a fuller id"):
        check_monitor(monitor, NOW, 60)


def test_labels_in_a_file_are_no_less_ambiguous(sqlite_database, files_database, watch):
    load_runs(sqlite_database, files_database)
    monitor = churn(watch, sqlite_database, table=None, **files_database.place("labels"))
    assert metrics_at(monitor, NOW).messages == {AMBIGUOUS}


@pytest.mark.parametrize(
    ("predictions", "labels", "agreement"),
    [
        ({}, {"horizon": "30d"}, 1),
        ({}, {"horizon": "27d", "max_delay": "4d"}, 1),
        ({}, {"horizon": "33d"}, 1),
        ({}, {"horizon": "27d", "max_delay": "2d"}, None),
        ({}, {"horizon": "0s"}, 0),
        ({"id": ["id", "run"]}, {"id": ["id", "run"]}, 1),
    ],
)
def test_either_fix_joins_each_label_to_its_run(sqlite_database, watch, predictions, labels, agreement):
    load_runs(sqlite_database)
    seen = metrics_at(churn(watch, sqlite_database, predictions, **labels), NOW)
    assert AMBIGUOUS not in seen.findings
    assert seen("agreement_ratio", window="main") == agreement


@pytest.mark.parametrize("case", ["a few come again", "redone before the review", "labels have only a date"])
def test_ids_that_seldom_come_after_their_label_need_no_horizon(sqlite_database, watch, case):
    ids = np.arange(2000)
    at = MONDAY + ids * 1000
    labelled = at // DAY * DAY if "date" in case else at + HOUR
    again = {"a few come again": (ids % 3 == 0, DAY), "redone before the review": (ids >= 0, 60)}
    for which, later in [(ids >= 0, 0), *([again[case]] if case in again else [])]:
        rows = {
            "id": ids[which],
            "at": instants(at[which] + later),
            "answer": ids[which],
            "plan": ids[which] % 2,
        }
        sqlite_database.load("predictions", rows)
    sqlite_database.load("labels", {"id": ids, "at": instants(labelled), "answer": ids})
    assert metrics_at(churn(watch, sqlite_database), MONDAY + 22 * DAY)("agreement_ratio", window="main") == 1
