"""`init` has every forecast of an id scored, but no retry or copy."""

import duckdb
import pytest
import yaml
from pytest import approx

from tests.watching import DAY, HOUR, MONDAY, Metrics

ACTUALS = f"""
    SELECT sku, make_timestamp({MONDAY * 10**6}) + to_days(n::INTEGER) AS day, 100 * n + sku AS line,
        50 + CAST(hash(sku, n) % 40 AS INTEGER) AS actual
    FROM range(20) AS skus(sku), range(40) AS days(n)
"""
KEYS = {
    "one column": ("line AS request_id", "line AS request_id", "request_id"),
    "one column of any name": ("line AS slot", "line AS slot", "slot"),
    "two columns": ("sku, day", "sku, day", ["sku", "day"]),
    "other names": (
        "sku AS sku_id, day AS target_date",
        "sku AS sku_id, day AS date",
        ["sku_id", "target_date"],
    ),
}


def initialised(run, tmp_path, leads, error, key="two columns"):
    """Return the monitor that init writes for predictions made so many seconds before their day."""
    ours, theirs, _ = KEYS[key]
    with duckdb.connect() as connection:
        connection.execute(f"""
            COPY (SELECT {ours}, day - to_seconds(lead) AS made, actual + {error} AS forecast
                FROM ({ACTUALS}), unnest({leads}) AS leads(lead)) TO 'forecasts.parquet';
            COPY (SELECT {theirs}, actual, day + INTERVAL 20 HOUR AS loaded
                FROM ({ACTUALS})) TO 'actuals.parquet'
        """)
    assert run("init", "forecasts.parquet").code == 0
    return yaml.safe_load((tmp_path / "drift.yml").read_text())["monitors"]["forecasts"]


@pytest.mark.parametrize("key", KEYS)
def test_every_forecast_is_scored(run, tmp_path, key):
    monitor = initialised(run, tmp_path, [DAY, 3 * DAY, 7 * DAY], f"lead / {DAY} + 0.5", key)
    assert (monitor["predictions"]["id"], monitor["predictions"]["time"]) == (KEYS[key][2], "made")
    assert (monitor["labels"]["horizon"], monitor["labels"]["time"]) == ("all", "loaded")
    metrics = Metrics(run("metrics", at=MONDAY + 32 * DAY).out)
    assert metrics("quality", measure="mae", period="current") == approx((1.5 + 3.5 + 7.5) / 3)


@pytest.mark.parametrize(
    ("leads", "error"),
    [
        ([DAY], "0.5"),
        ([DAY, DAY], "0.5"),
        ([DAY, DAY + 30, DAY + HOUR], "lead / 1e5"),
        ([DAY, 3 * DAY], "0.5"),
    ],
    ids=["once", "duplicates", "retries", "copies made later"],
)
def test_other_repeats_get_no_horizon(run, tmp_path, leads, error):
    assert "horizon" not in initialised(run, tmp_path, leads, error)["labels"]
