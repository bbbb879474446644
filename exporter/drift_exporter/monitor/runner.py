"""Refreshes each monitor in a thread of its own, and keeps its latest state for whoever asks."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from threading import Event, Thread

from drift_exporter.config.settings import Config
from drift_exporter.errors import DriftError
from drift_exporter.monitor.monitor import Monitor, Snapshot
from drift_exporter.sources.requests import Source

log = logging.getLogger(__name__)

_LONGEST_BACK_OFF = 4
"""In refresh intervals."""


@dataclass(frozen=True)
class State:
    """How a monitor is doing. It is replaced whole, so readers need no lock."""

    name: str
    snapshot: Snapshot | None = None
    error: str | None = None
    """Why the last refresh failed."""
    duration: float | None = None
    succeeded_at: float | None = None
    fresh_until: float = float("inf")
    """On the monotonic clock, which a stepped wall clock does not move."""

    @property
    def findings(self) -> Snapshot | None:
        """The snapshot, unless it has been withdrawn."""
        return self.snapshot if time.monotonic() < self.fresh_until else None

    @property
    def up(self) -> bool:
        return self.error is None and self.findings is not None


def _explain(monitor: Monitor, error: Exception) -> str:
    if isinstance(error, DriftError):
        return str(error)
    log.error("%s: unexpected failure", monitor.name, exc_info=error)
    return f"internal error ({type(error).__name__}); see the exporter's log"


class Runner:
    def __init__(
        self, name: str, config: Config, source: Source, prepare: Callable[[Snapshot], object]
    ) -> None:
        """`prepare` does, off the scrape's path, whatever a new snapshot needs before it is served."""
        self.state, self._prepare = State(name), prepare
        self._config = self._wanted = config, source
        self._monitor = Monitor(name, config.monitors[name], source, config.recheck)
        self._wake, self._stopping = Event(), False
        self._thread = Thread(target=self._run, name=f"monitor {name}", daemon=True)
        self._thread.start()

    def reconfigure(self, config: Config, source: Source) -> None:
        """The last findings stand until the next refresh, which starts now."""
        self._wanted = config, source
        self._wake.set()

    def stop(self) -> None:
        self._stopping = True
        self._wake.set()

    def join(self, seconds: float) -> None:
        self._thread.join(seconds)

    def _run(self) -> None:
        failures = 0
        while not self._stopping:
            self._wake.clear()
            self._adopt_config()
            started, config = time.monotonic(), self._config[0]
            state = self._refresh(started, config.stale_after)
            if self._stopping:
                return
            self._report(state)
            failures = failures + 1 if state.error else 0
            self.state = state
            if state.snapshot and not state.error:
                self._fill_history(state.snapshot, started + config.refresh)
            interval = config.refresh * min(2 ** min(max(failures - 1, 0), 8), _LONGEST_BACK_OFF)
            busy = time.monotonic() - started
            # A slow database gets a rest too.
            self._wake.wait(max(interval - busy, min(busy, config.refresh)))

    def _refresh(self, started: float, stale_after: float) -> State:
        try:
            snapshot = self._monitor.refresh(int(time.time()))
            self._prepare(snapshot)
        except Exception as error:
            return replace(
                self.state, error=_explain(self._monitor, error), duration=time.monotonic() - started
            )
        ended = time.monotonic()
        return State(snapshot.name, snapshot, None, ended - started, time.time(), ended + stale_after)

    def _adopt_config(self) -> None:
        wanted, name = self._wanted, self.state.name
        if wanted is not self._config:
            (config, source), old = wanted, self._monitor
            settings = config.monitors[name]
            if source is old.source and settings.step_seconds == old.settings.step_seconds:
                old.retune(settings, config.recheck)
            else:
                self._monitor = Monitor(name, settings, source, config.recheck)
            self._config = wanted

    def _fill_history(self, snapshot: Snapshot, deadline: float) -> None:
        try:
            filled = self._monitor.with_history(
                snapshot, lambda: self._wake.is_set() or time.monotonic() > deadline
            )
        except Exception as error:
            if not self._stopping:
                log.warning(
                    "%s: no history for the charts: %s", snapshot.name, _explain(self._monitor, error)
                )
        else:
            self.state = replace(self.state, snapshot=filled)

    def _report(self, state: State) -> None:
        """Logs changes only, so that a long outage is one line."""
        before = self.state
        if state.error:
            if state.error != before.error:
                log.error("%s: refresh failed: %s", state.name, state.error)
        elif state.snapshot:
            if before.error or not before.snapshot:
                log.info("%s: refreshed in %.2f s", state.name, state.duration)
            for problem in state.snapshot.problems:
                if not before.snapshot or problem not in before.snapshot.problems:
                    log.warning("%s: %s", state.name, problem)
