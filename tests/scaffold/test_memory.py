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
        (1, 21, LABELS, 216),
        (1, 21, LABELS | FILE, 283),
        (1, 21, LABELS | {"step": "1m"}, 368),
        (1, 201, LABELS, 377),
        (1, 801, {}, 994),
        (5, 21, LABELS | {"slices": ["a", "b", "c"]}, 412),
        (10, 21, {}, 272),
        (30, 21, LABELS, 595),
        (200, 5, {}, 460),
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
    assert 1.1 * peak < request_in_mib(config) < 2 * peak
    assert limit_in_mib(config) > 2 * peak
