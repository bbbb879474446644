"""Refreshes across sizes, engines and measures."""

from dataclasses import replace
from functools import partial
from statistics import mean

from drift_exporter.config.values import format_instant
from tests.benchmarks.bench import MILLION, TEN_MILLION, Case
from tests.benchmarks.measuring import BenchmarkError, duration, memory, note, table
from tests.benchmarks.workloads import REFERENCE

MINUTES = 10
TRINO_MINUTES = 3
DIMENSIONS = 768
_SMALL = Case(daily_rows=100_000)
CASES = [
    Case(daily_rows=10_000),
    _SMALL,
    MILLION,
    TEN_MILLION,
    replace(_SMALL, features=200),
    *(replace(case, watching="labels") for case in (_SMALL, MILLION)),
    replace(MILLION, watching="everything"),
    *(
        replace(_SMALL, engine=engine, watching=watching)
        for engine in ("sqlite", "mariadb", "trino")
        for watching in ("features", "labels")
    ),
    *(replace(case, engine="files") for case in (MILLION, replace(MILLION, watching="labels"), TEN_MILLION)),
]


def sizes(bench):
    def figures(case):
        return _figures(bench.refreshes(case, TRINO_MINUTES if case.engine == "trino" else MINUTES))

    lines = [
        [case.engine, f"{bench.rows(case):,}", _watching(case), *bench.cells(partial(figures, case), 4)]
        for case in CASES
    ]
    table(
        "Sizes",
        f"A later refresh is the mean of {MINUTES}, a minute apart, or of {TRINO_MINUTES} on Trino.",
        [
            "Engine",
            "Rows in the window",
            "Watching",
            "First refresh",
            "Database CPU",
            "Later refresh",
            "Peak memory",
        ],
        [*lines, _embeddings(bench)],
    )


def _watching(case):
    more = {"features": "", "labels": ", labels", "everything": ", everything"}[case.watching]
    return f"{case.features} features{more}"


def _embeddings(bench):
    def config(rows, reference_rows, dimensions):
        name = bench.stores.embeddings(rows, reference_rows, dimensions)
        monitor = {
            "predictions": {"table": name, "id": "id", "time": "created_at"},
            "reference": {"start": format_instant(REFERENCE[0]), "end": format_instant(REFERENCE[1])},
            "features": {"vector": "embedding"},
        }
        return bench.write_config(bench.stores.postgres.url(), monitor)

    rows = bench.scaled(100_000)
    note(f"refreshing {rows:,} embeddings")
    done = bench.run_refreshes(config(rows, bench.scaled(10_000), DIMENSIONS), config(1000, 1000, 8), MINUTES)
    if done.result["rows"] != rows or not done.result["frechet"] >= 0:
        raise BenchmarkError(f"the embeddings were not measured: {done.result}")
    return ["postgres", f"{rows:,}", f"an embedding of {DIMENSIONS} numbers", *_figures(done)]


def _figures(done):
    first, cpu, later = (done.result[name] for name in ("first", "database_cpu", "later"))
    return [duration(first), duration(cpu) if cpu else "", duration(mean(later)), memory(done.megabytes)]
