"""The same Parquet files in a folder, a bucket and a Delta table, each of which gains more."""

import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from statistics import fmean
from unittest.mock import patch

import pyarrow.parquet

from drift_exporter.cli.opening import open_monitors
from drift_exporter.serve.exposition import prepare
from tests.benchmarks import workloads
from tests.benchmarks.folders import DAILY_ROWS, ROWS_PER_FILE, SECONDS_PER_FILE, write_folder
from tests.benchmarks.measuring import duration, expect, note, table
from tests.benchmarks.workloads import NOW, Workload
from tests.stack.bucket_server import Relay, s3_server

FILES = 2000
ARRIVALS = 5
QUIET_REFRESHES = 4
"""After each arrival, so that a file comes at every fifth refresh."""


def buckets(bench):
    import deltalake

    count = bench.scaled(FILES)
    folder = write_folder(bench.stores.scratch / "buckets", "{n}.parquet", count)
    local = folder / "predictions"
    coming = sorted((folder / "coming" / "predictions").iterdir())[:ARRIVALS]
    delta = shutil.copytree(local, folder / "delta")
    deltalake.convert_to_deltalake(delta)

    def append(file):
        deltalake.write_deltalake(delta, pyarrow.parquet.read_table(file), mode="append")

    with s3_server() as server, closing(Relay(server)) as relay, patch.dict(os.environ, server.environment):
        store = server.store()

        def upload(file):
            store.put(f"predictions/{file.name}", file.read_bytes())

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(upload, local.iterdir()))
        address = "s3://logs/predictions/"
        lines = [
            ["a local folder", *_timed(bench, local, coming, lambda file: shutil.copy(file, local))],
            ["a bucket", *_timed(bench, address, coming, upload)],
            ["a local Delta table", *_timed(bench, delta, coming, append)],
        ]
        os.environ["AWS_ENDPOINT_URL"] = relay.url
        requests = _quiet_requests(bench, address, relay)
    table(
        "Buckets and Delta tables",
        f"{count:,} Parquet files of {ROWS_PER_FILE} rows and 20 features. The bucket is SeaweedFS on "
        f"the same cores, and a quiet refresh sends it {requests:g} requests. Later times are means.",
        ["Files in", "First refresh", "After a new file", "After no change"],
        lines,
    )


def _config(bench, place):
    return bench.write_config(None, workloads.monitor(Workload(0, 0), {"file": str(place)}, None, "features"))


def _timed(bench, place, coming, add):
    def refresh(now):
        started = time.perf_counter()
        snapshot = monitor.refresh(now)
        prepare(snapshot)
        rows.append(float(snapshot.frame.rows[-1]))
        return time.perf_counter() - started

    note(f"refreshing from {place}")
    rows = []
    changed = []
    unchanged = []
    with open_monitors(_config(bench, place)) as (monitor,):
        first = refresh(NOW)
        for number, file in enumerate(coming, 1):
            add(file)
            now = NOW + number * SECONDS_PER_FILE
            changed.append(refresh(now))
            unchanged += [refresh(now + 60 * minute) for minute in range(1, QUIET_REFRESHES + 1)]
    expect("the row count", rows[-1], DAILY_ROWS + len(coming) * ROWS_PER_FILE)
    return [duration(seconds) for seconds in (first, fmean(changed), fmean(unchanged))]


def _quiet_requests(bench, address, relay):
    """Return the mean number of requests in ten refreshes at which nothing has changed."""
    with open_monitors(_config(bench, address)) as (monitor,):
        monitor.refresh(NOW)
        relay.requests.clear()
        for _ in range(10):
            monitor.refresh(NOW)
    return len(relay.requests) / 10
