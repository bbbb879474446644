"""Refreshes across sizes, engines and measures."""

from dataclasses import replace
from functools import partial
from statistics import mean

from drift_exporter.config.values import format_instant
from tests.benchmarks.bench import HEADLINE, TEN_MILLION, Case
from tests.benchmarks.measuring import BenchmarkError, duration, memory, note, table
from tests.benchmarks.workloads import REFERENCE

MINUTES = 10
TRINO_MINUTES = 3
DIMENSIONS = 768
_FIGURES = ["First refresh", "Later refresh", "Peak memory"]
_METHOD = (
    f"The first refresh includes the reference. The later one is the mean of the next {MINUTES}, a minute "
    "apart. Memory is the exporter's own. With labels, one prediction in ten is reviewed."
)
_SMALL = Case(daily_rows=100_000)


def sizes(bench):
    by_rows = [Case(daily_rows=10_000), _SMALL, HEADLINE]
    cases = [replace(case, watching=watching) for case in by_rows for watching in ("features", "labels")]
    cases += [TEN_MILLION, *(replace(_SMALL, features=features) for features in (5, 50, 200))]
    _grid(
        "Sizes", f"{_METHOD} The largest window is ten days of the next largest one's traffic.", bench, cases
    )


def engines(bench):
    cases = [
        replace(_SMALL, engine=engine, watching=watching)
        for engine in ("postgres", "files", "sqlite", "mariadb", "trino")
        for watching in ("features", "labels")
    ]
    cases += [replace(case, engine="files") for case in (HEADLINE, TEN_MILLION)]
    servers = f"Each server shares the machine. Trino is one node, and gets {TRINO_MINUTES} later refreshes."
    _grid("Engines", f"{_METHOD} {servers}", bench, cases)


def measures(bench):
    method = (
        f"{_METHOD} Everything adds to labels: a score, slices, versions, a challenger, shares, ranges, the "
        "service's latency and errors, five SLOs and a measure of one's own."
    )
    _grid(
        "Every measure", method, bench, [replace(case, watching="everything") for case in (_SMALL, HEADLINE)]
    )


def embeddings(bench):
    def config(rows, reference_rows, dimensions):
        name = bench.stores.embeddings(rows, reference_rows, dimensions)
        monitor = {
            "predictions": {"table": name, "id": "id", "time": "created_at"},
            "reference": {"start": format_instant(REFERENCE[0]), "end": format_instant(REFERENCE[1])},
            "features": {"vector": "embedding"},
        }
        return bench.write_config(bench.stores.postgres.url(), monitor)

    lines = []
    for rows in map(bench.scaled, (10_000, 100_000)):
        note(f"refreshing {rows:,} embeddings")
        done = bench.run_refreshes(
            config(rows, bench.scaled(10_000), DIMENSIONS), config(1000, 1000, 8), MINUTES
        )
        if done.result["rows"] != rows or not done.result["frechet"] >= 0:
            raise BenchmarkError(f"the embeddings were not measured: {done.result}")
        met = max(done.result["first"], *done.result["later"]) < 5 and done.megabytes < 300
        lines.append([f"{rows:,}", *_figures(done), "yes" if met else "**no**"])
    table(
        "Embeddings",
        f"One real[] column of {DIMENSIONS} dimensions in PostgreSQL, against a reference of "
        f"{bench.scaled(10_000):,} rows.",
        ["Rows in the window", *_FIGURES, "Under 5 s and 300 MB"],
        lines,
    )


def _figures(done):
    return [duration(done.result["first"]), duration(mean(done.result["later"])), memory(done.megabytes)]


def _grid(title, method, bench, cases):
    def figures(case):
        return _figures(bench.refreshes(case, TRINO_MINUTES if case.engine == "trino" else MINUTES))

    lines = []
    for case in cases:
        cells = bench.cells(partial(figures, case), len(_FIGURES))
        lines.append([case.engine, f"{bench.rows(case):,}", case.features, case.watching, *cells])
    table(title, method, ["Engine", "Rows in the window", "Features", "Watching", *_FIGURES], lines)
