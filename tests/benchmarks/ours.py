"""The exporter's side of a measurement, run as a process of its own.

refresh CONFIG WARM_UP_CONFIG NOW MINUTES    times the first refresh, then one a minute
serve NOW CONFIG LISTEN                      the real `serve`, with its clock set to NOW
"""

import json
import sys
import time
from contextlib import closing
from pathlib import Path


def total_variation(reference, current):
    """Stands for a user's own measure."""
    return float(abs(reference / reference.sum() - current / current.sum()).sum() / 2)


def _refreshes(path, now, minutes):
    """All that `serve` does, up to the bytes of a scrape. History is first read after the first refresh."""
    from drift_exporter.monitor.monitor import Monitor
    from drift_exporter.serve.exposition import prepare
    from drift_exporter.serve.fleet import read_config
    from drift_exporter.signals import SIGNALS
    from drift_exporter.sources.connect import Connections

    config = read_config(Path(path))
    ((name, settings),) = config.monitors.items()
    times = []
    started = time.perf_counter()
    with closing(Connections(config.database)) as connections:
        monitor = Monitor(name, settings, SIGNALS, connections.source(settings), recheck=config.recheck)
        for minute in range(minutes + 1):
            snapshot = monitor.refresh(now + 60 * minute)
            prepare(snapshot)
            if minute:
                monitor.with_history(snapshot)
            times.append(time.perf_counter() - started)
            if minute == 0:
                first = _facts(snapshot)
                if minutes:
                    monitor.with_history(snapshot)
            started = time.perf_counter()
    return {"first": times[0], "later": times[1:], **first}


def _facts(snapshot):
    """What the harness checks, to know that the work was done."""
    from drift_exporter.signals.columns.signal import Columns

    frame = snapshot.frame
    distances = {name: float(values[-1]) for name, values in frame[Columns].every[0].distances.items()}
    return {"rows": float(frame.rows[-1]), **distances}


def refresh(config, warm_up, now, minutes):
    _refreshes(warm_up, int(now), 0)
    print(json.dumps(_refreshes(config, int(now), int(minutes))))


def serve(now, config, listen):
    from drift_exporter.serve import server
    from drift_exporter.serve.runner import Clock

    clock, offset = Clock(), int(now) - time.time()
    clock.now = lambda: time.time() + offset
    server.run(Path(config), listen, clock)


if __name__ == "__main__":
    {"refresh": refresh, "serve": serve}[sys.argv[1]](*sys.argv[2:])
