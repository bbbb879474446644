"""Each speed target, with what it is held against measured in the same run."""

import sys
from dataclasses import replace
from statistics import mean, median

import numpy as np

from drift_exporter.config.values import format_instant
from tests.benchmarks import serving
from tests.benchmarks.bench import FULL_HISTORY, MILLION, TEN_MILLION
from tests.benchmarks.measuring import EXPORTER, BenchmarkError, duration, memory, note, run, table
from tests.benchmarks.workloads import DAY, NOW, RECHECK

ON_FILES = replace(MILLION, engine="files")
COLUMNS = ["", "Measured", "Against", "Result", "Target", "Met"]
RUNS = 3
FIRST_FLOOR = "Its floor: fetching, hashing, sampling and counting each row once"
LATER_FLOOR = "Its floor: the new rows, and the checks for late changes"
SCRAPES = 1000
GIGABIT_BYTES = 125e6


def targets(bench):
    parts = (_first_refreshes, _later_refreshes, _memory_and_bytes, _other_row_stores, _parquet, _scrapes)
    table(
        "Targets",
        f"{bench.rows(MILLION):,} rows × 20 features in PostgreSQL, unless a row says otherwise. First "
        f"refreshes and whole processes are medians of {RUNS} runs, taken in turns. A later refresh is the "
        f"mean of {RECHECK // 60}, a minute apart. A peer's is one pass, with the reference already learned.",
        COLUMNS,
        [row for part in parts for row in part(bench)],
    )


def _first_refreshes(bench):
    cases = [replace(MILLION, watching=watching) for watching in ("features", "labels", "everything")]
    turns, floors = [], []
    for _ in range(RUNS):
        turns.append([bench.peer("nannyml", MILLION), *map(bench.first_refresh, cases)])
        floors.append(bench.floor(MILLION)["first"])
    theirs, ours, labels, everything = np.median([[one.result["first"] for one in turn] for turn in turns], 0)
    cpu, other = median(turn[1].result["database_cpu"] for turn in turns), bench.peer("evidently", MILLION)
    peer = f"NannyML {turns[0][0].result['version']}"
    yield faster("First refresh", ours, peer, theirs, 6)
    yield faster(FIRST_FLOOR, median(floors), peer, theirs, 6)
    yield faster("First refresh", ours, f"Evidently {other.result['version']}", other.result["first"], 6)
    yield at_most("The database's CPU for it", cpu, 1.2, duration)
    yield slower("First refresh with labels", labels, "features alone", ours, 1.5)
    yield slower("First refresh with everything", everything, "features alone", ours, 2)


def _later_refreshes(bench):
    for what, case in (("Later refresh", MILLION), ("Later refresh, ten days held", FULL_HISTORY)):
        ours = mean(bench.refreshes(case, RECHECK // 60).result["later"])
        theirs = median(bench.peer("nannyml", MILLION).result["later"][0] for _ in range(RUNS))
        yield faster(what, ours, "NannyML", theirs, 100)
        floor = median(bench.floor(case)["later"] for _ in range(RUNS))
        yield faster(LATER_FLOOR, floor, "NannyML", theirs, 100)


def _memory_and_bytes(bench):
    small, large = bench.refreshes(MILLION, RECHECK // 60), bench.first_refresh(TEN_MILLION)
    arrived, many = bench.rows(MILLION) * RECHECK / DAY, f"{bench.rows(TEN_MILLION):,} rows"
    yield at_most("Times that a new row is sent", small.result["later_rows"] / arrived, 2, "{:.2f}".format)
    sending = large.result["bytes"] / GIGABIT_BYTES
    yield [f"Sending {many} at 1 Gbit/s", duration(sending), "", memory(large.result["bytes"] / 1e6), "", ""]
    yield at_most("Peak memory", small.megabytes, 250, memory)
    yield at_most(f"Peak memory, {many}", large.megabytes, 250, memory)


def _other_row_stores(bench):
    for engine in ("sqlite", "mariadb"):
        case = replace(MILLION, engine=engine)
        fetch = sys.executable, "-m", "tests.benchmarks.ours", "fetch", bench.config(case), NOW
        turns = [(bench.first_refresh(case).result["first"], run(*fetch).result) for _ in range(RUNS)]
        ours, bare = np.median(turns, axis=0)
        yield slower(f"First refresh, {engine}", ours, "a bare fetch", bare, 3)


def _parquet(bench):
    turns = [[_metrics(bench, ON_FILES), bench.peer("nannyml", ON_FILES)] for _ in range(RUNS)]
    ours, theirs = np.median([[one.seconds for one in turn] for turn in turns], 0)
    yield faster("`metrics` on Parquet, whole process", ours, "NannyML", theirs, 5)
    yield at_most("Its peak memory", turns[0][0].megabytes, 250, memory)
    large = replace(TEN_MILLION, engine="files")
    yield at_most(
        f"Its peak memory, {bench.rows(large):,} rows", _metrics(bench, large).megabytes, 250, memory
    )


def _scrapes(bench):
    note("scraping")
    with serving.exporter(bench.config(MILLION, refresh="1ms", recheck="20s"), bench.rows(MILLION)) as server:
        refreshed = server.gauge("drift_last_success_timestamp_seconds")
        p99 = float(np.quantile(server.timed_gets("/metrics", SCRAPES, pause=0.008)[0], 0.99))
        if server.gauge("drift_last_success_timestamp_seconds") == refreshed:
            raise BenchmarkError("no refresh ended while the scrapes were timed")
    yield at_most("Scrape p99, refreshing without pause", p99, 0.01, duration)
    yield at_most("`--help`", median(run(EXPORTER, "--help").seconds for _ in range(9)), 0.3, duration)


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


def faster(what, ours, whose, theirs, target):
    against, ratio = f"{whose}, {duration(theirs)}", theirs / ours
    return [what, duration(ours), against, f"{ratio:.1f}× as fast", f"{target}×", _verdict(ratio >= target)]


def slower(what, ours, whose, theirs, target):
    against, ratio = f"{whose}, {duration(theirs)}", ours / theirs
    return [what, duration(ours), against, f"{ratio:.1f}× as long", f"{target}×", _verdict(ratio <= target)]


def at_most(what, measured, limit, show):
    return [what, show(measured), "", "", show(limit), _verdict(measured <= limit)]


def _verdict(met):
    return "yes" if met else "**no**"
