"""Times in nanoseconds with a zone, which pandas writes, give the same results as any others."""

import duckdb
import pytest

from tests.sources.harness import DAY, START

# The last row of each hour is a nanosecond short of the next.
ROWS = f"""
    SELECT n AS id, n % 3 AS x, CAST(CAST(make_timestamp_ns(({START} + 60 * (n + 1)) * 1000000000 - 1)
        AS VARCHAR) || '+00' AS TIMESTAMPTZ_NS) AS ts
    FROM range(4 * 1440) AS numbers(n)
"""
CONFIG = """
monitors:
  m:
    predictions: {PLACE, id: id, time: ts}
    reference: {start: 2026-03-02, end: 2026-03-03}
    window: 1d
    features: {x: categorical, ts: numeric}
    labels: {PLACE, id: id, time: ts, compare: {x: x}}
"""


@pytest.mark.parametrize("place", ["file: p.parquet", "table: p"])
def test_each_row_counts_in_its_own_window(run, tmp_path, place):
    with duckdb.connect(tmp_path / "rows.duckdb") as connection:
        connection.execute(f"CREATE TABLE p AS {ROWS}; COPY p TO 'p.parquet'")
        assert connection.execute("SELECT typeof(ts) FROM 'p.parquet'").fetchone() == ("TIMESTAMPTZ_NS",)
    database = "database: {url: 'duckdb:///rows.duckdb'}"
    (tmp_path / "drift.yml").write_text(database + CONFIG.replace("PLACE", place))
    (report,) = run("report", "--format", "json", at=START + 3 * DAY).json["monitors"]
    assert (report["reference_rows"], report["rows"], report["left_out"]) == (1440, 1440, [])
    assert report["agreement"]["current"]["events"] == 1440


def test_init_and_compare_read_a_folder_of_mixed_units(run, tmp_path):
    (tmp_path / "logs").mkdir()
    with duckdb.connect() as connection:
        connection.execute(f"COPY (FROM ({ROWS}) WHERE id < 3000) TO 'logs/a.parquet'")
        later = f"SELECT id, x, CAST(ts AS TIMESTAMPTZ) AS ts FROM ({ROWS}) WHERE id >= 3000"
        connection.execute(f"COPY ({later}) TO 'logs/b.parquet'")
    report = run("compare", "logs/a.parquet", "logs", "--format", "json").json
    assert (report["reference_rows"], report["rows"]) == (3000, 5760)
    assert run("init", "logs/a.parquet").code == 0
    assert "time: ts" in (tmp_path / "drift.yml").read_text()
