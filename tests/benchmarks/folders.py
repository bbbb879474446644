"""Folders of many files that gain one more, and a large CSV.

As a program, it is the exporter's side of a measurement: `arrivals CONFIG FOLDER` or `opening FILE`.
"""

import json
import shutil
import sys
import time
from contextlib import closing
from pathlib import Path

import duckdb

from tests.benchmarks import workloads
from tests.benchmarks.bench import MILLION
from tests.benchmarks.measuring import duration, expect, memory, note, run, table
from tests.benchmarks.workloads import DAY, NOW, REFERENCE, Workload

FILES = 12_000
SECONDS_PER_FILE = 300
ROWS_PER_FILE = 100
DAILY_ROWS = ROWS_PER_FILE * DAY // SECONDS_PER_FILE
ARRIVALS = 3
_LAYOUTS = {
    "Parquet": "{n}.parquet",
    "Parquet, partitioned": "day={day}/{n}.parquet",
    "CSV": "{n}.csv",
    "JSON Lines": "{n}.json",
}


def files(bench):
    lines, count = [], bench.scaled(FILES)
    for name, layout in _LAYOUTS.items():
        folder = write_folder(bench.stores.scratch / name, layout, count)
        for watching in ("features", "labels"):
            note(f"adding to a folder of {name}, watching {watching}")
            config = bench.write_config(None, monitor_of(folder, watching))
            done = run(sys.executable, "-m", "tests.benchmarks.folders", "arrivals", config, folder)
            expect("the row count", done.result["rows"], DAILY_ROWS + ARRIVALS * ROWS_PER_FILE)
            seconds = [duration(done.result[key]) for key in ("first", "new file", "no change")]
            lines.append([name, watching, *seconds, memory(done.megabytes)])
        shutil.rmtree(folder)
    table(
        "Folders",
        f"{count:,} files of {ROWS_PER_FILE} rows and 20 features, one for each five minutes. With labels, "
        f"those have a folder like it, and each gains a file. Times are CPU time, and the later ones are the "
        f"means of {ARRIVALS} refreshes.",
        ["Files", "Watching", "First refresh", "After a new file", "After no change", "Peak memory"],
        lines,
    )

    large = bench.stores.scratch / "large.csv"
    duckdb.read_parquet(str(bench.stores.part(bench.workload(MILLION), "2-current"))).write_csv(str(large))
    done = run(sys.executable, "-m", "tests.benchmarks.folders", "opening", large)
    expect("the columns of the CSV", done.result["columns"], 28)
    seconds = [duration(done.result[key]) for key in ("wall", "cpu")]
    table(
        "A large CSV",
        "It is checked value by value and parsed, once for each change.",
        ["Rows", "Columns", "Time to open", "CPU time", "Peak memory"],
        [[f"{bench.rows(MILLION):,}", 28, *seconds, memory(done.megabytes)]],
    )


def write_folder(folder, layout, count):
    """The files of the reference's day, those up to NOW, and under `coming` those after it."""
    workload = Workload(DAILY_ROWS, DAILY_ROWS, days=-(-count * SECONDS_PER_FILE // DAY))
    first, kind = NOW - (count - DAY // SECONDS_PER_FILE) * SECONDS_PER_FILE, layout.rpartition(".")[2]
    folder.mkdir()
    with duckdb.connect() as duck:
        duck.execute(f"COPY ({' UNION ALL '.join(workload.parts.values())}) TO '{folder}/all.parquet'")
        for side, rows, at in (
            ("predictions", f"FROM '{folder}/all.parquet'", "created_at"),
            ("labels", workload.reviews_sql(folder / "all.parquet"), "reviewed_at"),
        ):
            duck.execute(f"""
                COPY (SELECT *, floor(epoch({at}) / {SECONDS_PER_FILE})::INT * {SECONDS_PER_FILE} AS n
                    FROM ({rows}) WHERE n < {REFERENCE[1]} OR n >= {first} ORDER BY {at})
                TO '{folder}/draft' (FORMAT {kind}, PARTITION_BY n)""")
            for part in (folder / "draft").iterdir():
                n = int(part.name.removeprefix("n="))
                (file,) = part.iterdir()
                target = folder / ("coming" if n >= NOW else "") / side / layout.format(n=n, day=n // DAY)
                target.parent.mkdir(parents=True, exist_ok=True)
                file.rename(target)
            shutil.rmtree(folder / "draft")
    return folder


def monitor_of(folder, watching):
    places = ({"file": str(folder / side)} for side in ("predictions", "labels"))
    return workloads.monitor(Workload(0, 0), *places, watching)


def arrivals(config, folder):
    from drift_exporter.cli.opening import open_monitors
    from drift_exporter.serve.exposition import prepare

    def refresh(now):
        started = time.process_time()
        snapshot = monitor.refresh(now)
        prepare(snapshot)
        monitor.with_history(snapshot)
        return time.process_time() - started, float(snapshot.frame.rows[-1])

    coming, added, changed, unchanged = folder / "coming", [], [], []
    with open_monitors(config) as (monitor,):
        first, _ = refresh(NOW)
        for start in range(NOW, NOW + ARRIVALS * SECONDS_PER_FILE, SECONDS_PER_FILE):
            for file in coming.rglob(f"{start}.*"):
                added.append(folder / file.relative_to(coming))
                added[-1].parent.mkdir(exist_ok=True)
                shutil.copy(file, added[-1])
            changed.append(refresh(start + SECONDS_PER_FILE)[0])
            seconds, rows = refresh(start + SECONDS_PER_FILE + 60)
            unchanged.append(seconds)
    for file in added:
        file.unlink()
    means = {"new file": sum(changed) / ARRIVALS, "no change": sum(unchanged) / ARRIVALS}
    return {"first": first, "rows": rows, **means}


def opening(file):
    from drift_exporter.config.data import Database, Relation
    from drift_exporter.sources.connect import Connections

    wall, cpu = time.perf_counter(), time.process_time()
    with closing(Connections(Database())) as connections:
        columns = len(connections.catalog(Relation(file=file)).names())
        return {"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu, "columns": columns}


if __name__ == "__main__":
    print(json.dumps({"arrivals": arrivals, "opening": opening}[sys.argv[1]](*map(Path, sys.argv[2:]))))
