"""The targets for many monitors, many columns, a distant database and a long history."""

import json
import os
import resource
import sys
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from drift_exporter.config.values import format_instant, parse_instant
from tests.benchmarks import serving
from tests.benchmarks.measuring import (
    ENVIRONMENT,
    EXPORTER,
    BenchmarkError,
    duration,
    expect,
    memory,
    note,
    run,
    table,
)
from tests.benchmarks.workloads import DAY, NOW, uniform
from tests.serve.relay import Relay
from tests.stack.engines import PostgresDatabase
from tests.stack.processes import free_port, require, scratch_folder, wait_for

MONITORS = 200
WATCHED_COLUMNS = 800
COMPARED_COLUMNS = 1000
ROWS = 600
"""A small table gains so many a day, and a compared file has so many."""
SETTLING_REFRESHES = 6
COUNTED_REFRESHES = 10
PATIENCE = 900

FEBRUARY = parse_instant("2013-02-01")
MARCH = parse_instant("2013-03-01")
FLIGHT_DAYS = 306
DAILY_FLIGHTS = 928
# The real flights' first bad day is within these.
FEWEST_FLIGHT_DAYS = 14
DAYS_BETWEEN_STORMS = 30


def light(bench):
    parts = {
        "Small monitors": _fleet,
        "`metrics` with many columns": _wide_metrics,
        "Round trips": _round_trips,
        "`compare`": _wide_compare,
        "`backtest`": _backtest,
    }
    rows = []
    for name, part in parts.items():
        note(f"measuring {name}")
        measured = bench.cells(partial(part, bench), 0)
        rows += measured or [[name, "failed", "", ""]]
    table(
        "Many, wide, far and long",
        f"Tables are in PostgreSQL, and gain {_rows(bench, ROWS):,} rows a day. Figures are of the whole "
        "process. A scale under 1 cuts the monitors, columns and days, and one over 1 multiplies the rows.",
        ["", "Measured", "Target", "Met"],
        rows,
    )


def _fleet(bench):
    count = _fewer(bench, MONITORS)
    daily_rows = _rows(bench, ROWS)
    columns = "random() AS a, random() AS b, random() AS c, (id % 5)::text AS d, (id % 3)::text AS answer"
    watched = {
        "reference": _days_ago(15, 8),
        "features": {"a": "numeric", "b": "numeric", "c": "numeric", "d": "categorical"},
        "outputs": {"answer": "categorical"},
    }
    with _database(bench) as database:
        monitors = {}
        for number in range(count):
            predictions = _create(database, f"small_{number}", columns, daily_rows, days=16)
            monitors[f"small_{number}"] = {"predictions": predictions, **watched}
        with _ready_exporter(_config(bench, database.url, monitors)) as server:
            cpu = _cpu_of(server.process.pid)
            megabytes = server.megabytes
            exposition = server.timed_gets("/metrics", 1)[1]
    windows = _values(exposition, "drift_window_rows")
    expect("the number of monitors that are up", sum(_values(exposition, "drift_up")), count)
    expect("the mean row count", sum(windows) / count, daily_rows, within=daily_rows / 20)
    expect("the number of columns measured", len(_values(exposition, "drift_psi")), 5 * count)
    return [
        _row(f"{count} small monitors until ready, CPU", cpu, 25, duration),
        _row("Their peak memory", megabytes, 500, memory),
    ]


def _wide_metrics(bench):
    names = [f"x{number}" for number in range(_fewer(bench, WATCHED_COLUMNS))]
    daily_rows = _rows(bench, ROWS)
    columns = ", ".join(f"random()::real AS {name}" for name in names)
    with _database(bench) as database:
        monitor = {
            "predictions": _create(database, "wide", columns, daily_rows, days=37),
            "reference": _days_ago(35, 7),
            "features": dict.fromkeys(names, "numeric"),
        }
        config = bench.write_config(database.url, monitor)
        done = run(EXPORTER, "metrics", "-c", config, "--at", format_instant(NOW))
    expect("the row count", serving.value(done.output, "drift_window_rows"), daily_rows, within=1)
    expect("the number of columns measured", len(_values(done.output, "drift_psi")), len(names))
    return [_row(f"Peak memory of `metrics`, {len(names)} columns", done.megabytes, 500, memory)]


class _CountingRelay(Relay):
    """A round trip begins when a client speaks first, or after an answer."""

    def __init__(self, target_port):
        super().__init__(target_port)
        self.round_trips = 0
        self._waiting = set()

    def _pass_on(self, end):
        if end not in self.clients:
            self._waiting.discard(self._peers[end])
        elif end not in self._waiting:
            self._waiting.add(end)
            self.round_trips += 1
        super()._pass_on(end)


def _round_trips(bench):
    daily_rows = _rows(bench, ROWS)
    with _database(bench) as database, _CountingRelay(database.server.port) as relay:
        predictions = _create(database, "far", "random() AS x, (id % 2)::text AS answer", daily_rows, days=12)
        database.execute("""
            CREATE TABLE reviews AS SELECT id, at + interval '1h' AS at, answer FROM far WHERE id % 5 = 0;
            CREATE INDEX ON reviews (at);
            CREATE INDEX ON reviews (id);
            CREATE INDEX ON far (id);
            ANALYZE""")
        monitor = {
            "predictions": predictions | {"id": "id"},
            "reference": _days_ago(10, 7),
            "features": {"x": "numeric"},
            "outputs": {"answer": "categorical"},
            "labels": {"table": "reviews", "time": "at", "compare": {"answer": "answer"}},
            "slo": {"agreement": 0.9},
        }
        url = database.url.replace(database.server.address, relay.address)
        with _ready_exporter(bench.write_config(url, monitor, refresh="2s")) as server:
            _await_refreshes(server, SETTLING_REFRESHES)
            before = relay.round_trips
            _await_refreshes(server, COUNTED_REFRESHES)
            each = (relay.round_trips - before) / COUNTED_REFRESHES
            exposition = server.timed_gets("/metrics", 1)[1]
    reviews = serving.value(exposition, "drift_reviews", window="main")
    expect("the number of reviews", reviews, daily_rows / 5, within=daily_rows / 50)
    if not each:
        raise BenchmarkError("no statement passed through the relay")
    return [_row("Round trips of a later refresh with labels", each, 15, "{:.3g}".format)]


def _await_refreshes(server, count):
    seen = set()

    def have_ended():
        seen.add(server.gauge("drift_last_success_timestamp_seconds"))
        return len(seen) > count

    _await(have_ended, f"{count} refreshes")


def _wide_compare(bench):
    width = _fewer(bench, COMPARED_COLUMNS)
    rows = _rows(bench, ROWS)
    header = ",".join(f"x{number}" for number in range(width))
    paths = [bench.stores.scratch / name for name in ("before.csv", "after.csv")]
    for shift, path in enumerate(paths):
        values = np.random.default_rng(shift).random((rows, width))
        values[:, -1] += shift
        np.savetxt(path, values, "%.4f", ",", header=header, comments="")
    started = _cpu_of_children()
    report = json.loads(run(EXPORTER, "compare", *paths, "--format", "json").output)
    cpu = _cpu_of_children() - started
    levels = {feature["name"]: feature["level"] for feature in report["features"]}
    expect("the row count", report["rows"], rows)
    expect("the number of columns compared", len(levels), width)
    expect("the drift level of the shifted column", levels[f"x{width - 1}"], 2)
    return [_row(f"`compare`, two CSVs of {rows:,} rows and {width:,} columns, CPU", cpu, 8, duration)]


def _backtest(bench):
    """Replay the real flights if someone has put them in the cache, and otherwise a likeness of them."""
    for program in ("prometheus", "promtool"):
        require(program, "apt-get install prometheus")
    days = max(FEWEST_FLIGHT_DAYS, _fewer(bench, FLIGHT_DAYS))
    folder = bench.stores.cache / "flights"
    are_real = folder.exists() and bench.scale <= 1
    if not are_real:
        folder = bench.stores.scratch
        _simulate_flights(folder, _rows(bench, DAILY_FLIGHTS), MARCH + days * DAY)
    config = bench.write_config(None, flights_monitor(folder))
    period = ["--start", format_instant(MARCH), "--end", format_instant(MARCH + days * DAY)]
    done = run(EXPORTER, "backtest", "-c", config, *period, "--format", "json")
    alerts = json.loads(done.output)["alerts"]
    if not any(alert["name"] == "SLOBreach" for alert in alerts):
        raise BenchmarkError("the backtest paged on no bad day")
    last_alert = max(parse_instant(alert["start"]) for alert in alerts)
    expect("the day of the last alert", (last_alert - MARCH) / DAY, days, within=FEWEST_FLIGHT_DAYS)
    what = f"`backtest` of {days} days of {'the' if are_real else 'simulated'} flights"
    return [_row(what, done.seconds, 20, duration)]


def _simulate_flights(folder, daily_rows, end):
    """Write flights with the real ones' columns. The weather wanders, and storms make them late."""
    count = daily_rows * (end - FEBRUARY) // DAY
    seconds = f"{FEBRUARY} + id * {DAY} // {daily_rows}"
    timed = (
        f"SELECT range AS id, {seconds} AS seconds, (seconds - {MARCH}) / {DAY} AS day FROM range({count})"
    )
    flights = f"""
        SELECT id, to_timestamp(seconds) AS predicted_at,
            'carrier ' || floor(16 * {uniform(1)} ^ 2)::INT AS carrier,
            ['EWR', 'JFK', 'LGA'][1 + floor(3 * {uniform(2)})::INT] AS origin,
            'airport ' || floor(105 * {uniform(3)} ^ 2)::INT AS dest,
            100 + 20 * floor(214 * {uniform(4)} ^ 3)::INT AS distance,
            5 + floor(19 * {uniform(5)})::INT AS hour,
            CASE WHEN {uniform(6)} > 0.025 THEN round(-8 - 20 * ln({uniform(7)})) END AS dep_delay,
            round(58 - 25 * cos((day + 35) / 58) + 7 * sin(day * 1.1) + 4 * sin(day * 6.3)) AS temp,
            round(11 + 6 * sin(day * 1.7) + 4 * sin(day * 9)) AS wind_speed,
            day > 0 AND floor(day) % {DAYS_BETWEEN_STORMS} = 7 AS is_stormy,
            CASE WHEN is_stormy OR sin(day * 1.3) > 0.9 THEN round(9 * {uniform(11)}) ELSE 10 END AS visib,
            CASE WHEN visib < 5 THEN round({uniform(12)} / 2, 2) ELSE 0 END AS precip,
            abs(({uniform(13)} < 0.17)::INT - {uniform(14)} ^ 3 / 2) AS score,
            score > 0.5 AS predicted_late,
            score BETWEEN 0.35 AND 0.65 AS needs_human,
            to_timestamp(seconds + 3600 + 18000 * {uniform(15)}) AS landed_at,
            {uniform(16)} < score + 0.4 * is_stormy::INT AS late
        FROM ({timed})"""
    with duckdb.connect() as duck:
        rows = duck.sql(flights)
        predictions = rows.select("* EXCLUDE (is_stormy, landed_at, late)")
        predictions.write_parquet(str(folder / "flights.parquet"))
        outcomes = rows.filter("dep_delay IS NOT NULL").select("id AS flight_id, landed_at, late")
        outcomes.write_parquet(str(folder / "flight_outcomes.parquet"))


def flights_monitor(folder):
    weather = {"type": "numeric", "group": "weather"}
    return {
        "predictions": {"file": str(folder / "flights.parquet"), "id": "id", "time": "predicted_at"},
        "reference": {"start": format_instant(FEBRUARY), "end": format_instant(MARCH)},
        "features": {
            **dict.fromkeys(["carrier", "origin", "dest"], "categorical"),
            **dict.fromkeys(["distance", "hour", "dep_delay"], "numeric"),
            **{name: dict(weather) for name in ("temp", "wind_speed", "visib", "precip")},
        },
        "outputs": {"predicted_late": "categorical", "score": "numeric"},
        "shares": {"needs_human": "needs_human"},
        "score": {"column": "score", "positive": True},
        "slices": ["origin"],
        "labels": {
            "file": str(folder / "flight_outcomes.parquet"),
            "id": "flight_id",
            "time": "landed_at",
            "compare": {"predicted_late": "late"},
        },
        "slo": {"agreement": 0.8},
    }


def _fewer(bench, count):
    return max(2, round(count * min(1, bench.scale)))


def _rows(bench, count):
    return round(count * max(1, bench.scale))


def _days_ago(start, end):
    return {"start": format_instant(NOW - start * DAY), "end": format_instant(NOW - end * DAY)}


def _database(bench):
    return closing(PostgresDatabase(bench.stores.postgres))


def _create(database, name, columns, daily_rows, days):
    """Fill a table from so many days ago until an hour after NOW, and return its keys for a config."""
    database.execute(f"""
        CREATE TABLE {name} AS
            SELECT id, to_timestamp({NOW - days * DAY} + (id + 0.5) * {DAY} / {daily_rows}) AS at, {columns}
            FROM generate_series(0, {days * daily_rows + daily_rows // 24}) AS id;
        CREATE INDEX ON {name} (at);
        ANALYZE {name}""")
    return {"table": name, "time": "at"}


def _config(bench, url, monitors):
    path = bench.stores.scratch / "fleet.yml"
    # JSON has no aliases, which YAML would write for the settings that monitors share.
    path.write_text(json.dumps({"database": {"url": url}, "monitors": monitors}))
    return path


@contextmanager
def _ready_exporter(config):
    """Serve as if the time were NOW, once every monitor has tried a refresh."""
    port = free_port()
    command = [sys.executable, "-m", "tests.benchmarks.ours", "serve", NOW, config, f"127.0.0.1:{port}"]
    with (
        scratch_folder("exporter") as folder,
        serving.Exporter(command, folder, port, env=ENVIRONMENT) as server,
    ):
        _await(lambda: server.timed_gets("/-/ready", 1), "the exporter to be ready")
        yield server


def _await(condition, what):
    try:
        wait_for(condition, PATIENCE, what, interval=0.25, ignoring=BenchmarkError)
    except OSError as error:
        raise BenchmarkError(f"waiting for {what} failed: {error}") from None


def _values(exposition, name):
    families = text_string_to_metric_families(exposition)
    return [sample.value for family in families for sample in family.samples if sample.name == name]


def _cpu_of(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    user_ticks, system_ticks = map(int, fields[11:13])
    return (user_ticks + system_ticks) / os.sysconf("SC_CLK_TCK")


def _cpu_of_children():
    """Return the seconds used by the processes that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _row(what, measured, limit, show):
    return [what, show(measured), show(limit), "yes" if measured <= limit else "**no**"]
