"""The headline: the exporter beside its peers, against each target."""

from dataclasses import replace
from statistics import mean, median

import numpy as np

from drift_exporter.config.values import format_instant
from tests.benchmarks import serving
from tests.benchmarks.bench import FULL_HISTORY, HEADLINE, PEERS, TEN_MILLION
from tests.benchmarks.measuring import EXPORTER, BenchmarkError, duration, memory, note, run, table
from tests.benchmarks.workloads import NOW, RECHECK

ON_FILES = replace(HEADLINE, engine="files")
SCRAPES = 1000


def peers(bench):
    theirs = [bench.peer(peer, HEADLINE) for peer in PEERS]
    theirs_on_files = [bench.peer(peer, ON_FILES) for peer in PEERS]
    first, later = [r.result["first"] for r in theirs], [r.result["later"][0] for r in theirs]
    ours, after_a_week = (bench.refreshes(case, RECHECK // 60) for case in (HEADLINE, FULL_HISTORY))
    workload = bench.workload(HEADLINE)
    table(
        "Beside the peers",
        f"{workload.daily_rows:,} rows × {workload.features} features in PostgreSQL, against a reference of "
        f"{workload.reference_rows:,} rows. Fetching is included, and imports count only on Parquet. "
        "The peers compute KS, Wasserstein, JS and chi-square; the exporter adds PSI, KL, data quality and "
        f"its findings. Its later refresh is the mean of {RECHECK // 60}, a minute apart, which is one "
        "`recheck` period. A peer's is one pass over the window, with the reference already learned. "
        "Ratios are against the faster peer.",
        [
            "",
            "drift-exporter",
            *(f"{name} {r.result['version']}" for name, r in zip(PEERS.values(), theirs, strict=True)),
            *("Ratio", "Target", "Met"),
        ],
        [
            _race("First refresh, reference included", ours.result["first"], first, 5),
            _race("Later refresh", mean(ours.result["later"]), later, 200),
            _race("Later refresh, seven windows of history", mean(after_a_week.result["later"]), later, 200),
            _race(
                "`metrics` on Parquet, whole process",
                _metrics(bench, ON_FILES).seconds,
                [r.seconds for r in theirs_on_files],
                8,
            ),
            [
                "Peak memory",
                *(memory(r.megabytes) for r in (ours, *theirs)),
                f"{min(r.megabytes for r in theirs) / ours.megabytes:.1f}×",
                *("", ""),
            ],
        ],
    )


def limits(bench):
    rows, many_rows = bench.rows(HEADLINE), bench.rows(TEN_MILLION)
    note("scraping")
    with serving.exporter(bench.config(HEADLINE), rows) as server:
        at_rest, serving_megabytes = _scrape_p99(server), server.megabytes
    with serving.exporter(bench.config(HEADLINE, refresh="1ms", recheck="20s"), rows) as server:
        refreshed = server.gauge("drift_last_success_timestamp_seconds")
        refreshing = _scrape_p99(server)
        if server.gauge("drift_last_success_timestamp_seconds") == refreshed:
            raise BenchmarkError("no refresh ended while the scrapes were timed")
    small, large = bench.refreshes(HEADLINE), bench.refreshes(TEN_MILLION)
    few, many = (replace(HEADLINE, daily_rows=100_000, features=features) for features in (20, 200))
    on_files = [_metrics(bench, replace(case, engine="files")) for case in (HEADLINE, TEN_MILLION)]
    table(
        "Limits",
        f"On PostgreSQL with 20 features, unless a row says otherwise. A p99 is of {SCRAPES:,} scrapes, and "
        "`--help` is the median of 9 runs. Growth compares first refreshes.",
        ["", "Measured", "Limit", "Share of the limit", "Met"],
        [
            _limit(f"Peak memory, `serve`, {rows:,} rows", serving_megabytes, 200, memory),
            _limit(f"Peak memory, refresh, {rows:,} rows", small.megabytes, 200, memory),
            _limit(f"Peak memory, refresh, {many_rows:,} rows", large.megabytes, 200, memory),
            _limit(f"Peak memory, `metrics` on Parquet, {rows:,} rows", on_files[0].megabytes, 350, memory),
            _limit(
                f"Peak memory, `metrics` on Parquet, {many_rows:,} rows", on_files[1].megabytes, 350, memory
            ),
            _limit("Scrape p99", at_rest, 0.01, duration),
            _limit("Scrape p99, refreshing without pause", refreshing, 0.01, duration),
            _limit("`--help`", median(run(EXPORTER, "--help").seconds for _ in range(9)), 0.3, duration),
            _growth(f"Time, {rows:,} to {many_rows:,} rows", small, large),
            _growth(
                f"Time, 20 to 200 features, {bench.rows(few):,} rows",
                bench.refreshes(few),
                bench.refreshes(many),
            ),
        ],
    )


def _metrics(bench, case):
    config = bench.config(case)
    note(f"metrics on {case}")
    done = run(EXPORTER, "metrics", "-c", config, "--at", format_instant(NOW))
    found = {
        "rows": serving.value(done.output, "drift_window_rows"),
        "wasserstein": serving.value(done.output, "drift_distance", feature="x0", measure="wasserstein"),
    }
    bench.check("metrics", case, found)
    return done


def _scrape_p99(server):
    return float(np.quantile(server.timed_gets("/metrics", SCRAPES, pause=0.008)[0], 0.99))


def _race(what, ours, theirs, target):
    ratio = min(theirs) / ours
    return [what, *map(duration, (ours, *theirs)), f"{ratio:.1f}×", f"{target}×", _verdict(ratio >= target)]


def _limit(what, measured, limit, show):
    return [what, show(measured), show(limit), f"{measured / limit:.2f}", _verdict(measured <= limit)]


def _growth(what, small, large):
    return _limit(what, large.result["first"] / small.result["first"], 11, "{:.1f}×".format)


def _verdict(met):
    return "yes" if met else "**no**"
