"""A real `serve` process, and how long it takes to answer."""

import re
import sys
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tests.benchmarks.measuring import ENVIRONMENT, BenchmarkError, expect
from tests.benchmarks.workloads import NOW
from tests.stack.processes import Server, free_port, scratch_folder, wait_for


def value(exposition, name, **labels):
    samples = (sample for family in text_string_to_metric_families(exposition) for sample in family.samples)
    return next((s.value for s in samples if s.name == name and labels.items() <= s.labels.items()), None)


class Exporter(Server):
    def timed_gets(self, path, times, pause=0.0):
        """Seconds for each request on one connection, as Prometheus keeps, and the last body."""
        seconds = []
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=600)) as connection:
            for _ in range(times):
                started = time.perf_counter()
                connection.request("GET", path)
                response = connection.getresponse()
                body = response.read()
                seconds.append(time.perf_counter() - started)
                if response.status != 200:
                    raise BenchmarkError(f"{path} answered {response.status}:\n{self.log[-2000:]}")
                time.sleep(pause)
        return seconds, body.decode()

    def gauge(self, name):
        return value(self.timed_gets("/metrics", 1)[1], name)

    @property
    def megabytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024 / 1e6


@contextmanager
def exporter(config, rows):
    """Serves as if the time were NOW, once its first refresh has seen the window's rows."""
    port = free_port()
    command = [sys.executable, "-m", "tests.benchmarks.ours", "serve", NOW]
    arguments = [config, f"127.0.0.1:{port}"]
    with (
        scratch_folder("exporter") as folder,
        Exporter([*command, *arguments], folder, port, env=ENVIRONMENT) as server,
    ):
        wait_for(lambda: server.gauge("drift_refresh_duration_seconds"), 600, "the first refresh", 0.25)
        expect("the served row count", server.gauge("drift_window_rows"), rows, within=rows / 100)
        yield server
