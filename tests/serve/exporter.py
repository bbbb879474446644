"""The real `drift-exporter serve`, scraped without pause for as long as it runs."""

import re
import signal
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPSConnection
from threading import Event, Thread

import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.stack.processes import Server, free_port, wait_for

COMMAND = [sys.executable, "-m", "drift_exporter"]
PATIENCE = 90
_LOG_LINE = re.compile(r"\d{4}-\d\d-\d\dT\S+ ((?:INFO|WARNING|ERROR) .+)|Serving on .+")


class Scrape:
    def __init__(self, text):
        self.text = text

    def values(self, name, /, **labels):
        lines = "\n".join(re.findall(rf"^{name}{{.*$", self.text, re.MULTILINE))
        samples = (sample for family in text_string_to_metric_families(lines) for sample in family.samples)
        return [sample.value for sample in samples if labels.items() <= sample.labels.items()]

    def value(self, name, monitor="desk", /, **labels):
        found = self.values(name, monitor=monitor, **labels)
        assert len(found) <= 1
        return found[0] if found else None

    def metrics_of(self, monitor):
        return set(re.findall(rf'^(\w+){{.*monitor="{monitor}"', self.text, re.MULTILINE))


class Exporter(Server):
    tls = None
    headers = None
    _forgotten = 0

    @property
    def config_path(self):
        return self.folder / "drift.yml"

    def edit(self, config):
        self.config_path.write_text(yaml.safe_dump(config))

    def reload(self, config):
        """Edits the config, sends SIGHUP and waits for the verdict."""
        since = len(self.log)
        self.edit(config)
        self.process.send_signal(signal.SIGHUP)
        return self.until_logged("reloaded", since)[0]

    def terminate(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(PATIENCE)

    def connect(self):
        if self.tls:
            return HTTPSConnection("127.0.0.1", self.port, timeout=PATIENCE, context=self.tls)
        return HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)

    def get(self, path, headers=None):
        """The status, the body and the headers."""
        with closing(self.connect()) as connection:
            connection.request("GET", path, headers=(self.headers or {}) if headers is None else headers)
            response = connection.getresponse()
            return response.status, response.read().decode(), response.headers

    def scrape(self):
        status, text, _ = self.get("/metrics")
        assert status == 200
        return Scrape(text)

    def until(self, name, value, monitor="desk", /, **labels):
        """The first scrape in which a series has this value; None is for its absence."""

        def reached():
            return (scrape := self.scrape()).value(name, monitor, **labels) == value and scrape

        return self.wait(reached, f"{name} {labels} of {monitor} to be {value}")

    def after_refreshes(self, count, monitor="desk", gauge="drift_last_success_timestamp_seconds"):
        seen = set()

        def enough():
            seen.add((scrape := self.scrape()).value(gauge, monitor))
            return len(seen - {None}) > count and scrape

        return self.wait(enough, f"{count} refreshes of {monitor}")

    def after_failures(self, count, monitor="desk"):
        return self.after_refreshes(count, monitor, "drift_refresh_duration_seconds")

    def wait(self, condition, what=None):
        try:
            return wait_for(condition, PATIENCE, what, interval=0.05)
        except TimeoutError as error:
            raise TimeoutError(f"{error}\n{self.log[-3000:]}") from None

    def forget_log(self):
        self._forgotten = len(self.log)

    def logged(self, text="", since=0):
        """The messages that hold this text. Each must be a line of its own."""
        recent = self.log[since or self._forgotten :].rpartition("\n")[0]
        lines = [_LOG_LINE.fullmatch(line) for line in recent.splitlines()]
        assert all(lines), recent
        return [line[1] for line in lines if line[1] and text in line[1]]

    def until_logged(self, text, since=0):
        return self.wait(lambda: self.logged(text, since), f"{text!r} in the log")

    def everything_told(self):
        """The log and each page, with its headers."""
        paths = ["/metrics", "/", "/monitors/desk", "/monitors/desk.json", "/-/healthy", "/-/ready", "/none"]
        return self.log + "".join(f"{body}{headers}" for _, body, headers in map(self.get, paths))


def serve(folder, config=None):
    """Not yet started. Without a config, the folder holds one already."""
    port = free_port()
    exporter = Exporter([*COMMAND, "serve", "--listen", f"127.0.0.1:{port}"], folder, port)
    if config:
        exporter.edit(config)
    return exporter


@contextmanager
def throughout(*checks, pause=0.1):
    """Runs the checks over and over in the background, and fails at the end if any did."""
    done, failures = Event(), []

    def repeat():
        try:
            while not done.wait(pause):
                for check in checks:
                    check()
        except BaseException as failure:
            failures.append(failure)

    thread = Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
    if failures:
        raise failures[0]
