"""What each thing that can be watched adds to a refresh, and how close the expected MAE comes."""

from dataclasses import dataclass
from functools import partial
from statistics import mean, median

import duckdb
import numpy as np

from drift_exporter.addons.expected_error.signal import ExpectedError
from drift_exporter.cli.opening import open_monitors
from drift_exporter.monitor.frame import Frame
from tests.benchmarks import workloads
from tests.benchmarks.measuring import ROOT, duration, expect, memory, note, run, table
from tests.benchmarks.workloads import DAY, Workload, uniform
from tests.watching import MONDAY, period

RUNS, MINUTES, CHUNK_ROWS = 3, 5, 3000
DATA_SETS = "car_prices", "friedman", "deliveries", "census_ages", "doctor_visits", "district_incomes"


@dataclass(frozen=True)
class Models(Workload):
    """Its rows also have a text of 20 words, three classes and a price. Its reviews answer and rate them.

    The versions are new each day, so that they are held against each other.
    """

    def _rows(self, *arguments, **options):
        ranks = (f"floor(9000 ^ {uniform(600 + n)})::INT::TEXT" for n in range(20))
        words = ", ".join(f"translate({rank}, '0123456789', 'etaoinshrd')" for rank in ranks)
        return f"""
            SELECT * REPLACE (version || created_at::DATE AS version), concat_ws(' ', {words}) AS question,
                score AS p0, 0.6 * (1 - score) AS p1, 0.4 * (1 - score) AS p2,
                (score < 0.375)::INT AS team, x1 AS price
            FROM ({super()._rows(*arguments, **options)})"""

    def reviews_sql(self, predictions):
        return f"""
            SELECT id, created_at + to_seconds(7200 * {uniform(903)}) AS reviewed_at,
                ({uniform(904)} >= p0)::INT + ({uniform(904)} >= p0 + p1)::INT AS right_team,
                price * (0.8 + 0.4 * {uniform(906)}) AS paid, ceil(5 * sqrt({uniform(907)}))::INT AS stars
            FROM '{predictions}' WHERE {uniform(905)} < 0.1 ORDER BY reviewed_at"""


def _cases(plain, reviews):
    joined = reviews | {"id": "id", "time": "reviewed_at"}
    priced = {"labels": joined | {"compare": {"price": {"label": "paid", "within": 10}}}}
    classes = {"labels": joined | {"compare": {"team": "right_team"}}}
    served = {
        "outputs": {"price": "numeric"},
        "shares": {"flagged": "decision"},
        "service": {"latency": {"column": "latency_ms", "unit": "ms"}, "error": "status >= 500"},
    }
    return {
        "20 features": {},
        "and a text": {"features": plain["features"] | {"question": "text"}},
        "and a rating, in two slices": {
            "ratings": {"stars": joined | {"value": "stars"}},
            "slices": ["c0", "c1"],
        },
        "and `slo.mean` of a column": {"slo": {"mean": {"price": {"under": 200}}}},
        "and an output, a share and a service": served,
        "… with three versions at once": served
        | {"predictions": plain["predictions"] | {"version": "version"}},
        "and a regression's labels": priced,
        "… with `slo.mae` and `estimate_error`": priced | {"slo": {"mae": 20}, "estimate_error": True},
        "and labels of three classes": classes,
        "… with `score.classes` and objectives": classes
        | {"score": {"classes": {0: "p0", 1: "p1", 2: "p2"}}, "slo": {"roc_auc": 0.5, "recall": {0: 0.5}}},
    }


def models(bench):
    def configs(rows):
        workload = Models(bench.scaled(rows), bench.scaled(min(rows, 100_000)))
        url, predictions, reviews = bench.stores.place("postgres", workload)
        plain = workloads.monitor(workload, predictions, reviews, "features")
        return {name: bench.write_config(url, plain | more) for name, more in _cases(plain, reviews).items()}

    large, small = configs(1_000_000), configs(3000)

    def figures(name):
        note(f"refreshing {name}")
        runs = [bench.run_refreshes(large[name], small[name], MINUTES) for _ in range(RUNS)]
        expect("the row count", runs[0].result["rows"], bench.scaled(1_000_000))
        first, later = (
            median(of(one.result) for one in runs)
            for of in (lambda r: r["first"], lambda r: mean(r["later"]))
        )
        return [duration(first), duration(later), memory(runs[0].megabytes)]

    table(
        "Kinds of model",
        f"{bench.scaled(1_000_000):,} rows in PostgreSQL, of which a tenth are reviewed or rated. "
        f"Medians of {RUNS} runs.",
        ["Watching", "First refresh", "Later refresh", "Peak memory"],
        [[name, *bench.cells(partial(figures, name), 3)] for name in large],
    )


def estimates(bench):
    def figures(name):
        path = bench.stores.scratch / f"{name}.parquet"
        theirs = run(
            ROOT / ".venv-nannyml/bin/python", ROOT / "tests/benchmarks/peers/estimate.py", name, path
        ).result
        ours = _estimated(bench, path, theirs)
        ours, theirs = (
            np.mean(np.abs(np.subtract(one, theirs["measured"]))) for one in (ours, theirs["estimated"])
        )
        return [f"{ours:.3g}", f"{theirs:.3g}", f"{ours / theirs:.2f}"]

    table(
        "Expected MAE",
        f"The mean distance from the measured MAE, over chunks of {CHUNK_ROWS:,} rows.",
        ["Data", "drift-exporter", "NannyML's DLE", "Ratio"],
        [[name, *bench.cells(partial(figures, name), 3)] for name in DATA_SETS],
    )


def _estimated(bench, path, about):
    """Each chunk becomes a day, of which only the reference's have labels."""
    days, dated = about["reference_rows"] // CHUNK_ROWS, path.with_suffix(".dated.parquet")
    duckdb.sql(
        f"SELECT * REPLACE (CASE WHEN id < {about['reference_rows']} THEN y_true END AS y_true), "
        f"{MONDAY} + id * {DAY} // {CHUNK_ROWS} AS at FROM '{path}'"
    ).write_parquet(str(dated))
    monitor = {
        "predictions": {"file": str(dated), "id": "id", "time": "at"},
        "reference": period(MONDAY, MONDAY + days * DAY),
        "features": about["features"],
        "labels": {"file": str(dated), "compare": {"y_pred": {"label": "y_true", "within": 1}}},
        "estimate_error": True,
    }
    ends = MONDAY + (days + 1 + np.arange(len(about["measured"]))) * DAY
    with open_monitors(bench.write_config(None, monitor)) as (one,):
        timeline = one.altered(learns_limits=False).timeline_at(int(ends[-1]))
        return [Frame.along(timeline, np.array([end]))[ExpectedError].expected[0] for end in ends]
