"""The exporter's side of a measurement, run as a process of its own.

refresh CONFIG WARM_UP_CONFIG NOW MINUTES    times the first refresh, then one a minute
least CONFIG NOW                             times the reads that no refresh can do without
fetch CONFIG NOW                             times the driver alone, on the same rows and columns
serve NOW CONFIG LISTEN                      the real `serve`, with its clock set to NOW
"""

import json
import os
import sys
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import drift_exporter.cli.main  # noqa: F401 It sets the process up as for `serve`.
from drift_exporter.signals import signals_for

# By then the history and the error budget have been read, and each step has had a check.
SETTLING_MINUTES = 60


def total_variation(reference, current):
    """Stands for a user's own measure."""
    return float(abs(reference / reference.sum() - current / current.sum()).sum() / 2)


def _postgres_cpu():
    """Seconds that the sessions of the benchmark's server have used."""
    server, nanoseconds = os.environ.get("BENCH_POSTGRES_PID"), 0
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(FileNotFoundError, ProcessLookupError):
            parent = (process / "stat").read_text().rpartition(")")[2].split()[1]
            if parent == server and "127.0.0.1" in (process / "cmdline").read_text():
                nanoseconds += int((process / "schedstat").read_text().split()[0])
    return nanoseconds / 1e9


def _loopback_bytes():
    return int(Path("/sys/class/net/lo/statistics/rx_bytes").read_text())


@contextmanager
def _counting_fetches(period):
    """Yield a list that gains the size of each batch of the period's rows that is fetched, joined or not."""
    from drift_exporter.sources.count.stream import Stream

    sizes, fetch = [], Stream._fetch

    def counting(stream, rows, sent, use, **options):
        def counted(batches):
            for batch in batches:
                sizes.append(int(((period[0] <= batch["t"]) & (batch["t"] < period[1])).sum()))
                yield batch

        if rows.start >= period[1]:
            return fetch(stream, rows, sent, use, **options)
        return fetch(stream, rows, sent, lambda batches: use(counted(batches)), **options)

    with patch.object(Stream, "_fetch", counting):
        yield sizes


def _refreshes(path, now, minutes):
    """All that `serve` does, up to the bytes of a scrape. History is first read after the first refresh."""
    from drift_exporter.monitor.monitor import Monitor
    from drift_exporter.serve.exposition import prepare
    from drift_exporter.serve.fleet import read_config
    from drift_exporter.sources.connect import Connections

    config = read_config(Path(path))
    ((name, settings),) = config.monitors.items()
    times, cpu, sent, own_before = [], [], _loopback_bytes(), time.process_time()
    started = time.perf_counter()
    with (
        closing(Connections(config.database)) as connections,
        _counting_fetches(settings.reference.period) as of_reference,
    ):
        monitor = Monitor(name, settings, signals_for, connections.source(settings), recheck=config.recheck)
        for minute in range(minutes + 1):
            snapshot = monitor.refresh(now + 60 * minute)
            prepare(snapshot)
            if minute:
                monitor.with_history(snapshot)
            times.append(time.perf_counter() - started)
            if minute in (0, SETTLING_MINUTES, minutes):
                cpu.append((time.process_time() - own_before, _postgres_cpu()))
            if minute == 0:
                first = _facts(snapshot) | {"database_cpu": cpu[0][1], "bytes": _loopback_bytes() - sent}
                if minutes:
                    monitor.with_history(snapshot)
                fetched, at_start = monitor.source.rows_fetched, sum(of_reference)
            started = time.perf_counter()
    return {
        "first": times[0],
        "later": times[1:],
        "later_rows": monitor.source.rows_fetched - fetched,
        "cpu": cpu,
        "reference_rows_at_start": at_start,
        "reference_rows_later": sum(of_reference) - at_start,
        **first,
    }


def _facts(snapshot):
    """What the harness checks, to know that the work was done."""
    from drift_exporter.signals.columns.signal import Columns

    frame = snapshot.frame
    facts = {name: float(values[-1]) for name, values in frame[Columns].every[0].distances.items()}
    for series in snapshot.series:
        if (series.metric, series.labels) == ("drift_agreement_ratio", ("main",)):
            facts["agreement"] = float(series.values[-1])
    return {"rows": float(frame.rows[-1]), **facts}


def refresh(config, warm_up, now, minutes):
    _refreshes(warm_up, int(now), 0)
    print(json.dumps(_refreshes(config, int(now), int(minutes))))


def least(config, now):
    """Time the reads alone, with no statistics, findings or series."""
    from drift_exporter.config.settings import LONGEST_WINDOW_FACTOR
    from drift_exporter.monitor.cache.schedule import MAIN_PERIOD, OLDER_PERIOD, RECENT_SECONDS
    from drift_exporter.monitor.monitor import Monitor
    from drift_exporter.monitor.reference.learning import SAMPLE_ROWS
    from drift_exporter.serve.fleet import read_config
    from drift_exporter.sources.connect import Connections
    from drift_exporter.sources.dimensions import Field
    from drift_exporter.sources.requests import Rows, Steps
    from drift_exporter.stats.categorical_bins import MOST_KNOWN
    from drift_exporter.streams import LABELS, PREDICTIONS

    config = read_config(Path(config))
    now = int(now)
    ((name, settings),) = config.monitors.items()
    steps = Steps(settings.step_seconds)
    window_start = now - settings.window
    slow_start = now - LONGEST_WINDOW_FACTOR * settings.window

    def fields_of(kind):
        return [Field(column) for column, watched in settings.columns.items() if watched.type == kind]

    with closing(Connections(config.database)) as connections:
        source = connections.source(settings)
        layouts = Monitor(name, settings, signals_for, source).timeline_at(now).plan.layouts

        def seconds_for(read, kind, start, end, *how):
            started = time.perf_counter()
            read(Rows(kind, start, end, now), *how)
            source.release()
            return time.perf_counter() - started

        def counting(group, *rows):
            return seconds_for(source.count, *rows, layouts[group].dimensions)

        def learning(group, kind):
            """One fetch gives a hash for `recheck`, a sample for the bins, and steps for the limits."""

            def read(rows):
                total = source.fetch_ahead(rows).rows
                if kind == "predictions":
                    source.sample_numbers(rows, fields_of("numeric"), SAMPLE_ROWS, total)
                    source.count_values(rows, fields_of("categorical"), MOST_KNOWN + 1)
                source.count(rows, layouts[group].dimensions, steps)

            return seconds_for(read, kind, *settings.reference.period)

        def checking(start, end):
            kinds = ["predictions", "reviews"] if settings.labels else ["predictions"]
            return sum(seconds_for(source.fingerprints, kind, start, end, steps) for kind in kinds)

        first = learning(PREDICTIONS.detail, "predictions")
        first += counting(PREDICTIONS.detail, "predictions", window_start, now)
        later = counting(PREDICTIONS.detail, "predictions", now - 60, now)
        if settings.labels:
            first += learning(LABELS.detail, "reviewed")
            first += counting(LABELS.detail, "reviews", window_start, now)
            first += counting(LABELS.totals, "reviews", slow_start, window_start)
            later += counting(LABELS.detail, "reviews", now - 60, now)
        of_reference = seconds_for(source.fingerprints, "predictions", *settings.reference.period)
        later += checking(now - RECENT_SECONDS, now)
        later += checking(window_start, now) / MAIN_PERIOD
        later += (checking(slow_start, window_start) + of_reference) / OLDER_PERIOD
    print(json.dumps({"first": first, "later": later}))


def fetch(config, now):
    import sqlalchemy

    from drift_exporter.config.loader import load
    from drift_exporter.config.values import format_instant
    from drift_exporter.sources.urls import parse_url

    config = load(Path(config))
    (settings,) = config.monitors.values()
    engine = sqlalchemy.create_engine(parse_url(config.database.url.get_secret_value()))
    with closing(engine.raw_connection()) as connection:
        started, cursor = time.perf_counter(), connection.cursor()
        # Before this day are the reference and the window, and no other rows.
        cursor.execute(
            f"SELECT created_at, {', '.join(settings.features)} FROM {settings.predictions.table} "
            f"WHERE created_at < '{format_instant(int(now))[:10]}'"
        )
        while cursor.fetchmany(2000):
            pass
        print(time.perf_counter() - started)


def serve(now, config, listen):
    from drift_exporter.serve import server
    from drift_exporter.serve.runner import Clock

    clock, offset = Clock(), int(now) - time.time()
    clock.now = lambda: time.time() + offset
    server.run(Path(config), listen, clock)


if __name__ == "__main__":
    {"refresh": refresh, "least": least, "fetch": fetch, "serve": serve}[sys.argv[1]](*sys.argv[2:])
