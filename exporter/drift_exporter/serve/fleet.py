"""A fleet is the running monitors of a config file, kept in line with that file as it is edited."""

import gc
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread

from drift_exporter.config.changes import changes
from drift_exporter.config.loader import load_bytes, read_file
from drift_exporter.config.settings import Config, MonitorSettings
from drift_exporter.monitor.snapshot import Snapshot
from drift_exporter.monitor.wording.formats import printable
from drift_exporter.serve.runner import Clock, Runner, explain, is_same_fault
from drift_exporter.serve.state import State
from drift_exporter.serve.turns import Turns
from drift_exporter.signals.columns.own_measures import import_measures
from drift_exporter.sources.connect import Connections
from drift_exporter.sources.requests import Source

log = logging.getLogger(__name__)

POLL_SECONDS = 1.0
_STOP_SECONDS = 3.0
_SECONDS_BETWEEN_COLLECTIONS = 60


def read_config(path: Path) -> Config:
    """Start-up, every command and each reload read a config in this way."""
    return _config_from(read_file(path), path)


def _config_from(written: bytes, path: Path) -> Config:
    config = load_bytes(written, path)
    for settings in config.monitors.values():
        import_measures(settings.measures, path.absolute().parent)
    return config


def _rows_of(settings: MonitorSettings) -> object:
    """A source depends on these settings alone."""
    return settings.predictions, settings.feedback, settings.reference


class Fleet:
    def __init__(
        self,
        path: Path,
        prepare: Callable[[Snapshot], object],
        vet: Callable[[Config], object] = bool,
        clock: Clock | None = None,
    ) -> None:
        """`vet` may refuse a config, at start-up or on reloading, by raising an `InputError`."""
        self._path, self._prepare, self._vet, self._clock = path, prepare, vet, clock or Clock()
        self.reload_error: str | None = None
        self._stamp_when_read = self._stamp()
        self._written = read_file(path)
        self.config = self._vetted(self._written)
        self._connections = Connections(self.config.database)
        self._runners: dict[str, Runner] = {}
        self._turns = Turns()
        self._sources: dict[str, Source] = {}
        # Unlike an Event, this is safe in a signal handler that interrupts another.
        self._requests: SimpleQueue[bool] = SimpleQueue()
        self._stopping = False
        self._was_ready = False
        self._had_worked = False
        self._collected_at = time.monotonic()
        self._apply(self.config)
        self._watcher = Thread(target=self._watch, name="config watcher", daemon=True)
        self._watcher.start()

    @property
    def path(self) -> Path:
        return self._path

    @property
    def states(self) -> list[State]:
        return [runner.state for runner in self._runners.values()]

    @property
    def ready(self) -> bool:
        """A fleet is ready once every monitor has tried a refresh. One added later does not undo that."""
        return self._was_ready or all(state.duration is not None for state in self.states)

    @property
    def has_worked(self) -> bool:
        """Whether it is ready, and some monitor has had a good refresh. No later fault undoes that.

        Any one will do, so that a monitor which was broken already holds up no rollout. But a monitor of
        files says nothing of the database's credentials, so it counts only where all are of files.
        """
        states = self.states
        of_the_database = [state for state in states if state.settings and state.settings.reads_the_database]
        some_succeeded = any(state.snapshot for state in of_the_database or states)
        return self._had_worked or (self.ready and some_succeeded)

    def keep_history(self, name: str) -> None:
        if runner := self._runners.get(name):
            runner.keep_history()

    def ask_for_reload(self) -> None:
        self._requests.put(True)

    def close(self) -> None:
        self._stopping = True
        self.ask_for_reload()
        deadline = time.monotonic() + _STOP_SECONDS
        self._watcher.join(_STOP_SECONDS)
        for runner in self._runners.values():
            runner.stop()
        self._connections.close()
        for runner in self._runners.values():
            runner.join(max(0, deadline - time.monotonic()))

    def _vetted(self, written: bytes) -> Config:
        config = _config_from(written, self._path)
        self._vet(config)
        return config

    def _stamp(self) -> object:
        """The stamp changes when the file is edited or replaced, or a symlink on the way to it is swapped."""
        try:
            found = self._path.stat()
        except OSError:
            return None
        return found.st_ino, found.st_mtime_ns, found.st_ctime_ns, found.st_size

    def _wait_for_request(self) -> bool:
        """Many requests at once count as one."""
        asked = False
        with suppress(Empty):
            while True:
                asked = self._requests.get(block=not asked, timeout=POLL_SECONDS)
        return asked

    def _watch(self) -> None:
        seen, read_at = self._stamp_when_read, time.monotonic()
        while True:
            asked = self._wait_for_request()
            if self._stopping:
                return
            for runner in self._runners.values():
                runner.log_if_blind()
            self._free_old_frames()
            before, seen = seen, self._stamp()
            edited = seen != self._stamp_when_read
            # What a rejected config lacked, such as a token's file, may have arrived since.
            retry = self.reload_error and time.monotonic() > read_at + self.config.refresh
            # A file that is still being written may be valid, and lack monitors; wait until it rests.
            if asked or (seen == before and (edited or retry)):
                self._stamp_when_read, read_at = seen, time.monotonic()
                self._reload(is_news=asked or edited)

    def _free_old_frames(self) -> None:
        """A frame is a cycle of a few objects with large arrays, so Python itself would wait for hours."""
        if time.monotonic() > self._collected_at + _SECONDS_BETWEEN_COLLECTIONS:
            gc.collect()
            self._collected_at = time.monotonic()

    def _reload(self, *, is_news: bool) -> None:
        self._was_ready = self.ready
        self._had_worked = self.has_worked
        try:
            written = read_file(self._path)
            self._apply(self._vetted(written))
        except Exception as error:
            reason, details = explain(error)
            if is_news or not is_same_fault(reason, self.reload_error):
                log.error("config not reloaded, the old one stays: %s%s", reason, details)
                self.reload_error = reason
        else:
            for change in changes(self._written, written):
                log.info("config changed: %s", printable(change))
            self._written = written
            self.reload_error = None
            log.info("config reloaded")

    def _apply(self, config: Config) -> None:
        moved = config.database != self.config.database
        connections = Connections(config.database) if moved else self._connections
        sources, kept = {}, {} if moved else self._sources
        for name, settings in config.monitors.items():
            unchanged = name in kept and _rows_of(self.config.monitors[name]) == _rows_of(settings)
            sources[name] = kept[name] if unchanged else connections.source(settings)
        connections.share_among(config.monitors.values())

        for name, runner in self._runners.items():
            if name in sources:
                runner.reconfigure(config, sources[name])
            else:
                runner.stop()
        if moved:
            self._connections.close()
        for runner in self._runners.values():
            runner.refresh_soon()
        self._runners = {
            name: self._runners.get(name)
            or Runner(name, config, source, self._prepare, self._clock, self._turns)
            for name, source in sources.items()
        }
        self.config, self._connections, self._sources = config, connections, sources
