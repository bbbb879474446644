"""A regression's MAE before its labels come."""

import subprocess
import sys

import numpy as np
import pytest
from pytest import approx

from drift_exporter.config.values import format_instant
from drift_exporter.errors import InputError
from drift_exporter.tools.replay.freezing import freeze_monitor
from tests import models
from tests.databases import ENGINES
from tests.watching import DAY, MONDAY, metrics_at

END = MONDAY + 3 * DAY
# This is the mean size of Student's t with 5 degrees.
OF_THE_SCALE = 0.949


def older_cars(per_day):
    """On the last day the cars are six years older, and none has been sold yet."""
    tables = models.quotes(3, per_day)
    quotes, sales = tables["quotes"], tables["sales"]
    is_late = quotes["created_at"] >= END - DAY
    quotes["age"] = np.where(is_late, np.minimum(quotes["age"] + 6, 14), quotes["age"])
    quotes["predicted_price"] = np.where(is_late, 30_000 * 0.9 ** quotes["age"], quotes["predicted_price"])
    tables["sales"] = {key: part[~is_late[sales["quote_id"]]] for key, part in sales.items()}
    return tables, OF_THE_SCALE * (200 + 100 * quotes["age"][is_late]).mean()


@pytest.mark.parametrize("database", ENGINES, indirect=True)
def test_harder_cases_are_a_risk_before_any_label(database, watch_example):
    tables, true_error = older_cars(700)
    seen = metrics_at(watch_example("prices", database, tables, days=2), END)
    assert seen("expected_mae") == approx(true_error, rel=0.25)
    assert seen("finding", finding="QualityAtRisk", subject="expected_error") == 1
    assert seen("finding", finding="SLOBreach", subject="mae") == 0


def test_a_profile_holds_the_trees(sqlite_database, watch_example, tmp_path):
    monitor = watch_example(
        "prices", sqlite_database, older_cars(3000)[0], slo={}, thresholds={"error_factor": 1.3}
    )
    freeze_monitor(monitor, path := tmp_path / "profile.json", None, END)
    frozen = monitor.settings.reference.model_copy(update={"start": None, "end": None, "profile": path})
    live, from_profile = (metrics_at(one, END) for one in (monitor, monitor.altered(reference=frozen)))
    assert from_profile("expected_mae") == approx(live("expected_mae"))
    assert ("QualityAtRisk", "expected_error") in from_profile.messages
    assert not metrics_at(monitor, END - DAY).messages


def test_too_few_reviews_give_no_estimate_and_check_says_so(sqlite_database, watch_example, run):
    monitor = watch_example("prices", sqlite_database, models.quotes(3, 200))
    assert metrics_at(monitor, END)("expected_mae") is None
    assert "QualityAtRisk for the expected error: the reference has under 200" in run("check").out


def test_the_library_is_needed_only_when_it_is_on(sqlite_database, watch_example, monkeypatch, tmp_path):
    watch_example("prices", sqlite_database, models.quotes(2, 300), estimate_error=False)
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "drift_exporter",
        "metrics",
        "--at",
        format_instant(END),
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "drift_slo_value" in done.stdout
    assert "lightgbm" not in done.stderr
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    with pytest.raises(InputError, match="extra `estimate`"):
        watch_example("prices", sqlite_database, {})
