"""A pod's memory request, against peaks that were measured on `serve`."""

from pathlib import Path

import pytest
import yaml

from drift_exporter.config.loader import load_bytes
from drift_exporter.tools.init.memory import limit_in_mib, request_in_mib

LABELS = {"labels": {"table": "reviews", "time": "at", "compare": {"x0": "x0"}}}
FILE = {"predictions": {"file": "rows.parquet", "id": "id", "time": "at"}}


@pytest.mark.parametrize(
    ("monitors", "columns", "settings", "peak"),
    [
        (1, 21, LABELS, 300),
        (1, 21, LABELS | FILE, 360),
        (1, 21, LABELS | {"step": "1m"}, 894),
        (1, 201, LABELS, 563),
        (1, 801, {}, 1120),
        (5, 21, LABELS | {"slices": ["a", "b", "c"]}, 576),
        (10, 21, {}, 526),
        (30, 21, LABELS, 789),
        (200, 5, {}, 581),
    ],
)
def test_the_request_covers_the_peak_without_wasting_much(monitors, columns, settings, peak):
    monitor = {
        "predictions": {"table": "predictions", "id": "id", "time": "at"},
        "reference": {"start": "2026-03-02", "end": "2026-03-30"},
        "features": {f"x{number}": "numeric" for number in range(columns)},
    } | settings
    written = {"database": "sqlite://", "monitors": {f"m{number}": monitor for number in range(monitors)}}
    config = load_bytes(yaml.safe_dump(written).encode(), Path("drift.yml"))
    assert 1.1 * peak < request_in_mib(config) < 1.6 * peak
    assert limit_in_mib(config) > 2 * peak
