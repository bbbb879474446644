"""A Prometheus that holds the situations' day, as if it had scraped every hour and run the rules."""

from contextlib import contextmanager

import numpy as np

from drift_exporter.monitor.signal import TIERS
from drift_exporter.serve.exposition import exposition, labelled, series_name
from drift_exporter.serve.routing import alert_labels
from drift_exporter.tools.catalog import CATALOG
from tests.dashboards.simulated import END
from tests.dashboards.situations import LOST, every_situation, without_database
from tests.stack.monitoring_servers import prometheus_server
from tests.stack.processes import require, run, scratch_folder
from tests.watching import HOUR

SCRAPE_INTERVAL = HOUR


def _alert(state, finding, subject):
    labels = {"monitor": state.name, "alertname": finding, "subject": subject, "tier": TIERS[finding]}
    return labelled("ALERTS", labels | dict(alert_labels(state.settings)) | {"alertstate": "firing"})


def _replayed(situation):
    """Yield the samples before the refresh."""
    state = situation.refreshed
    for stretch in situation.replay:
        for metric, labels, values in stretch.series:
            name = series_name(state.name, metric, CATALOG[metric], labels)
            for time, value in zip(stretch.times, np.broadcast_to(values, stretch.times.shape), strict=True):
                if time < state.succeeded_at and np.isfinite(value):
                    yield f"{name} {float(value)} {time}"
                    if metric == "drift_finding" and value:
                        yield f"{_alert(state, *labels)} 1 {time}"


def _scraped(state, time):
    """Yield the samples of one scrape."""
    lines = [line for line in exposition([state]).decode().splitlines() if not line.startswith("#")]
    return [f"{line} {time}" for line in lines]


def _live(situation):
    """Yield the samples from the refresh on. The rules hold its alerts while the exporter is blind."""
    state = situation.refreshed
    for time in range(state.succeeded_at, END + 1, SCRAPE_INTERVAL):
        if published := state if time == state.succeeded_at else situation.afterwards:
            yield from _scraped(published, time)
        yield from (f"{_alert(state, *finding)} 1 {time}" for finding in state.snapshot.standing)


def _samples(situations):
    for situation in situations.values():
        yield from _replayed(situation)
        yield from _live(situation)
    # A second replica must double nothing, and must not make a monitor look blind by being so itself.
    for state in (situations["breach"].refreshed, without_database(situations["classifier"].refreshed)):
        yield from (sample.replace("{", '{instance="second",', 1) for sample in _scraped(state, END))
    for time in range(LOST + SCRAPE_INTERVAL, END + 1, SCRAPE_INTERVAL):
        yield f'monitor:drift_removed:info{{monitor="renamed"}} 1 {time}'


@contextmanager
def prometheus_of_the_day():
    """Yield a Prometheus, and the situations that it holds."""
    promtool = require("promtool", "apt-get install prometheus")
    with scratch_folder("dashboards") as folder:
        situations = every_situation(folder)
        history = folder / "history.txt"
        history.write_text("\n".join([*_samples(situations), "# EOF\n"]), encoding="utf-8")
        blocks = folder / "data"
        run(
            [
                promtool,
                "tsdb",
                "create-blocks-from",
                "--max-block-duration=1000h",
                "openmetrics",
                history,
                blocks,
            ]
        )
        # A series that ends is then gone by the next scrape, as it is when Prometheus marks it stale.
        lookback = f"--query.lookback-delta={SCRAPE_INTERVAL * 1000 - 1}ms"
        with prometheus_server({}, lookback, "--storage.tsdb.retention.time=100y", data=blocks) as prometheus:
            yield prometheus, situations
