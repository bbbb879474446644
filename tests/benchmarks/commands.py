"""Every command and page, on a small and a large input."""

from functools import partial
from statistics import median
from tempfile import mkdtemp

from drift_exporter.config.values import format_instant
from tests.benchmarks import serving
from tests.benchmarks.bench import Case
from tests.benchmarks.measuring import EXPORTER, duration, memory, note, run, table
from tests.benchmarks.workloads import DAY, NOW

CASES = [Case(daily_rows=rows, watching="labels") for rows in (10_000, 1_000_000)]
PAGES = ("/metrics", "/", "/monitors/bench")


def commands(bench):
    columns = [_commands(bench, case) | _pages(bench, case) for case in CASES]
    table(
        "Commands and pages",
        "On PostgreSQL, with 20 features and labels; `compare` reads Parquet. A command's time is its whole "
        "process, and `backfill` and `backtest` cover one day. A page's is its first request, then the "
        "median of five more, with the server's peak memory so far.",
        ["", *(title for case in CASES for title in (f"{bench.rows(case):,} rows", "Peak memory"))],
        [[f"`{name}`", *(cell for column in columns for cell in column[name])] for name in columns[0]],
    )


def _commands(bench, case):
    workload = bench.workload(case)
    url, _, _ = bench.stores.place(case.engine, workload)
    config = ["-c", bench.config(case)]
    at = [*config, "--at", format_instant(NOW)]
    day = [*config, "--start", format_instant(NOW - DAY), "--end", format_instant(NOW)]
    arguments = {
        "metrics": at,
        "check": config,
        "report": at,
        "report --format json": at,
        "report --format html": at,
        "report --windows 1h": at,
        "compare": [bench.stores.part(workload, part) for part in ("1-reference", "2-current")],
        "sample": at,
        "init": [url, "--table", workload.name],
        "freeze": [*config, "--output", "profile.json"],
        "backfill": day,
        "backtest": day,
    }

    def figures(command):
        note(f"{command} on {bench.rows(case):,} rows")
        done = run(EXPORTER, *command.split(), *arguments[command], cwd=mkdtemp(dir=bench.stores.scratch))
        return [duration(done.seconds), memory(done.megabytes)]

    return {command: bench.cells(partial(figures, command), 2) for command in arguments}


def _pages(bench, case):
    with serving.exporter(bench.config(case), bench.rows(case)) as server:

        def figures(path):
            (first, *rest), _ = server.timed_gets(path, 6)
            return [f"{duration(first)}, then {duration(median(rest))}", memory(server.megabytes)]

        return {
            f"GET {path}".replace("bench", "NAME"): bench.cells(partial(figures, path), 2) for path in PAGES
        }
