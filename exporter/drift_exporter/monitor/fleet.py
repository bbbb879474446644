"""The running monitors of a config file, kept in line with that file as it is edited."""

import logging
import time
from collections.abc import Callable
from pathlib import Path
from threading import Event, Thread

from drift_exporter.config.loader import load
from drift_exporter.config.settings import Config, MonitorSettings
from drift_exporter.errors import DriftError
from drift_exporter.monitor.monitor import Snapshot
from drift_exporter.monitor.own_measures import import_measures
from drift_exporter.monitor.runner import Runner, State
from drift_exporter.sources.connect import Connections
from drift_exporter.sources.requests import Source

log = logging.getLogger(__name__)

_POLL_SECONDS = 1.0
_STOP_SECONDS = 3.0


def read_config(path: Path) -> Config:
    """Start-up, every command and each reload come through here."""
    config = load(path)
    for settings in config.monitors.values():
        import_measures(settings.measures, path.absolute().parent)
    return config


def _rows_of(settings: MonitorSettings) -> object:
    """What a source depends on."""
    return settings.predictions, settings.labels, settings.reference


class Fleet:
    def __init__(self, path: Path, prepare: Callable[[Snapshot], object]) -> None:
        self._path, self._prepare = path, prepare
        self.reload_error: str | None = None
        self._applied = self._content()
        self.config = read_config(path)
        self._connections = Connections(self.config.database)
        self._runners: dict[str, Runner] = {}
        self._sources: dict[str, tuple[object, Source]] = {}
        self._asked, self._stopping = Event(), False
        self._apply(self.config)
        self._watcher = Thread(target=self._watch, name="config watcher", daemon=True)
        self._watcher.start()

    @property
    def states(self) -> list[State]:
        return [runner.state for runner in self._runners.values()]

    def ask_for_reload(self) -> None:
        self._asked.set()

    def close(self) -> None:
        self._stopping = True
        self._asked.set()
        self._watcher.join(_STOP_SECONDS)
        for runner in self._runners.values():
            runner.stop()
        self._connections.close()
        deadline = time.monotonic() + _STOP_SECONDS
        for runner in self._runners.values():
            runner.join(max(0, deadline - time.monotonic()))

    def _content(self) -> object:
        """Changes when the file is edited or replaced, or a symlink on the way to it is swapped."""
        try:
            found = self._path.stat()
        except OSError:
            return None
        return found.st_ino, found.st_mtime_ns, found.st_ctime_ns, found.st_size

    def _watch(self) -> None:
        seen = self._applied
        while True:
            asked = self._asked.wait(_POLL_SECONDS)
            self._asked.clear()
            if self._stopping:
                return
            before, seen = seen, self._content()
            # A file that is still being written may be valid, and lack monitors; wait until it rests.
            if asked or (seen == before and seen != self._applied):
                self._applied = seen
                self._reload()

    def _reload(self) -> None:
        try:
            self._apply(read_config(self._path))
        except Exception as error:
            expected = isinstance(error, DriftError)
            self.reload_error = str(error) if expected else f"internal error ({type(error).__name__})"
            log.error("config not reloaded, the old one stays: %s", self.reload_error, exc_info=not expected)
        else:
            self.reload_error = None
            log.info("config reloaded")

    def _apply(self, config: Config) -> None:
        moved = config.database != self.config.database
        connections = Connections(config.database) if moved else self._connections
        sources = {}
        for name, settings in config.monitors.items():
            kept = None if moved else self._sources.get(name)
            unchanged = kept is not None and kept[0] == _rows_of(settings)
            sources[name] = kept if kept and unchanged else (_rows_of(settings), connections.source(settings))

        runners = {}
        for name, (_, source) in sources.items():
            if name in self._runners:
                runners[name] = self._runners[name]
                runners[name].reconfigure(config, source)
            else:
                runners[name] = Runner(name, config, source, self._prepare)
        for name in self._runners.keys() - runners.keys():
            self._runners[name].stop()
        if moved:
            self._connections.close()
        self.config, self._connections, self._sources, self._runners = config, connections, sources, runners
