"""Many refreshes, a minute apart by the exporter's clock, under scrapes and reloads.

The full soak:  SOAK_REFRESHES=5000 make test-all WORKERS=0 ARGS="tests/serve/test_soak.py -s"
"""

import os
import re
import signal
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

import pytest
import yaml

from tests.serve import desk, hurried
from tests.serve.exporter import serve, throughout
from tests.serve.relay import Relay

REFRESHES = int(os.environ.get("SOAK_REFRESHES", "120"))
START = datetime(2026, 3, 20, tzinfo=UTC)
PAST = 9 * 1440


def fill(database):
    """A ticket a minute, from nine days before the start."""
    minutes = range(-PAST, 2 * REFRESHES + 1440)
    tickets = {
        "id": [f"{desk.ID_MARK}{n}" for n in minutes],
        "created_at": [START + timedelta(minutes=n) for n in minutes],
        "language": ["fr" if n % 4 == 0 else "en" for n in minutes],
        "chars": [float(n % 50) for n in minutes],
        "team": ["billing" if n % 5 == 0 else "support" for n in minutes],
    }
    for table, columns in [("tickets", tickets), ("reviews", desk.reviews(tickets))]:
        database.load(table, columns)
        for column in list(columns)[:2]:
            database.execute(f"CREATE INDEX ON {table} ({column})")
    database.execute("ANALYZE")


def footprint(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    kilobytes, threads = (int(re.search(rf"{key}:\s+(\d+)", status)[1]) for key in ("VmRSS", "Threads"))
    return kilobytes / 1000, threads, len(list(Path(f"/proc/{pid}/fd").iterdir()))


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.slow
@pytest.mark.exhaustive
def test_memory_threads_and_connections_stay_flat(postgres_database, tmp_path):
    database, start = postgres_database, int(START.timestamp())
    fill(database)
    monitor = desk.monitor(labels=True) | {"reference": {"start": "2026-03-11", "end": "2026-03-12"}}

    def refreshes():
        """Of the latest scrape, whose numbers must be those of its minute."""
        scrape = exporter.scrape()
        done = int((scrape.value("drift_last_success_timestamp_seconds") or start) - start) // 60
        if done:
            assert scrape.value("drift_up") == 1
            assert scrape.value("drift_window_rows") == 1440 + done % 60
            assert scrape.value("drift_reviews", window="slow") == 7 * 1440 + done % 60
        return done

    def browse():
        assert exporter.get("/")[0] == exporter.get("/monitors/desk")[0] == 200

    def edit(turn):
        # Every other edit replaces the connections, and with them all that was counted.
        changes = {"thresholds": {"psi_large": 0.2 + turn % 7 / 100}, "monitors": {"desk": monitor}}
        config = desk.config(url, f"{600 + turn // 2}s", refresh="0.001s", stale_after="10m", **changes)
        (tmp_path / "next").write_text(yaml.safe_dump(config))
        (tmp_path / "next").replace(exporter.config_path)

    with Relay(database.server.port) as relay:
        url = database.url.replace(database.server.address, relay.address)
        exporter = serve(tmp_path)
        exporter.command[1:3] = ["-P", hurried.__file__, str(start)]
        edit(0)
        samples, reloads, began = [], 0, time.monotonic()
        with exporter, throughout(refreshes, pause=0.03), throughout(browse, pause=1):
            done = exporter.wait(refreshes)
            while done < REFRESHES:
                done = exporter.wait(lambda before=done: (now := refreshes()) > before and now, "a refresh")
                samples.append(footprint(exporter.process.pid))
                if done > (reloads + 1) * min(100, REFRESHES // 5):
                    reloads += 1
                    edit(reloads)
                    exporter.process.send_signal(signal.SIGHUP)
        assert not exporter.logged("ERROR") + exporter.logged("WARNING")
        assert len(exporter.logged("config reloaded")) >= 3

    # The first third is for warming up.
    third = len(samples) // 3
    early, late = (
        list(map(median, zip(*part, strict=True))) for part in (samples[third : 2 * third], samples[-third:])
    )
    print(f"\n{done} refreshes and {reloads} reloads in {time.monotonic() - began:.0f} s")
    print(f"megabytes, threads and open files: {early} in the middle third, {late} in the last")
    assert late[0] < early[0] + 8
    assert late[1] <= early[1] + 2
    assert late[2] <= early[2] + 2
    # A reload that replaces the connections cancels their statements, which takes one more for a moment.
    assert relay.most_clients <= 3
