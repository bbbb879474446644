"""The metrics' text as a whole. UPDATE_GOLDEN=1 rewrites the file that these tests compare with."""

import os
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from drift_exporter.serve import routing
from drift_exporter.serve.exposition import HEALTH, exposition
from drift_exporter.serve.state import State
from drift_exporter.tools.catalog import CATALOG
from tests.databases import ENGINES
from tests.demo.published import published_days
from tests.stack.servers import require
from tests.watching import DAY, MONDAY, Metrics, evenly, metrics_at

GOLDEN = Path(__file__).with_name("golden.prom")
UPDATE = os.environ.get("UPDATE_GOLDEN") == "1"
EVERYTHING = {
    "predictions": {"time": "created_at", "version": "prompt_version"},
    "features": {"language": "categorical", "message_chars": {"type": "numeric", "min": 1}},
    "outputs": {"team": {"type": "categorical", "challenger": "shadow_team"}},
    "shares": {"needs_human": "needs_human"},
    "score": "confidence",
    "slices": ["product"],
    "labels": {"id": "ticket_id", "time": "reviewed_at", "compare": {"team": "team"}},
    "service": {"latency": {"column": "latency_ms", "unit": "ms"}, "error": "status >= 500"},
    "slo": {"agreement": 0.9, "success": 0.99},
}


def help_desk(database, watch):
    days = published_days()
    shadow = np.where(evenly(300, 3000), "billing", days.tickets["team"])
    database.load("predictions", days.tickets | {"shadow_team": shadow})
    database.load("labels", days.reviews)
    return watch(database, **EVERYTHING)


@pytest.mark.parametrize("database", ENGINES, indirect=True)
def test_every_engine_prints_the_golden_metrics(database, watch):
    printed = metrics_at(help_desk(database, watch), MONDAY + 3 * DAY).text
    # The hash covers edges whose last bit may differ between processors.
    seen = Metrics(re.sub(r'hash="[0-9a-f]{16}"', 'hash="HASH"', printed))
    if UPDATE and database.engine == "sqlite":
        GOLDEN.write_text(seen.text)
    assert seen.by_key == approx(Metrics(GOLDEN.read_text()).by_key, rel=1e-6)


def test_the_golden_metrics_cover_the_catalog_and_pass_promtool():
    names = {sample.name for sample in Metrics(GOLDEN.read_text()).samples}
    of_a_running_exporter = {"drift_last_success_timestamp_seconds", "drift_refresh_duration_seconds"}
    of_other_monitors = {
        *routing.OF_A_MONITOR,
        *routing.OF_A_FINDING,
        "drift_fault_info",
        "drift_muted_until_timestamp_seconds",
        "drift_association",
        "drift_evidence_age_seconds",
        "drift_run_info",
        "drift_expected_mae",
        "drift_version_value",
        "drift_slo_slice_values",
        "drift_reference_version_info",
        "drift_reference_version_rows",
        *(name for name in CATALOG if "rating" in name),
        *(f"drift_slo{part}_value" for part in ("", "_lower", "_upper", "_objective")),
    }
    assert names == CATALOG.keys() - of_a_running_exporter - of_other_monitors
    promtool = require("promtool", "install Debian's prometheus")
    done = subprocess.run([promtool, "check", "metrics"], input=GOLDEN.read_bytes(), capture_output=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, b"")


def test_monitors_share_families_and_a_stale_one_keeps_only_its_health(sqlite_database, watch):
    snapshot = help_desk(sqlite_database, watch).refresh(MONDAY + 3 * DAY)
    states = []
    for name, stale_after in (("first", np.inf), ("second", np.inf), ("stale", 0)):
        states.append(
            State(name, replace(snapshot, name=name, rendered={}), None, 1, 1, stale_after=stale_after)
        )
    seen = Metrics(exposition([*states, State("starting")]).decode())
    assert seen.text.count("# TYPE drift_psi ") == 1
    assert seen.by("monitor", "up") == {"first": 1, "second": 1, "stale": 0, "starting": 0}
    assert seen.by("monitor", "window_rows") == {"first": 1000, "second": 1000}
    assert {
        sample.name for sample in seen.samples if sample.labels["monitor"] == "stale"
    } == HEALTH.keys() - {*routing.OF_A_MONITOR, "drift_fault_info"}


def test_each_fault_has_its_cause_on_one_short_line():
    states = [State("failing", error="no table `t`\n  in app"), State("starting")]
    seen = Metrics(exposition(states, reload_error="é" * 600).decode())
    causes = {
        (sample.labels["monitor"], sample.labels["kind"]): sample.labels["cause"]
        for sample in seen.matching("fault_info")
    }
    assert causes.keys() == {("failing", "refresh"), ("failing", "reload"), ("starting", "reload")}
    assert causes["failing", "refresh"] == "no table 't' in app"
    assert 990 < len(causes["failing", "reload"].encode()) < 1000
