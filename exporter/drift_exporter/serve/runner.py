"""A runner refreshes one monitor in a thread of its own, and keeps its latest state for whoever asks."""

import logging
import re
import time
import traceback
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from threading import Event, Thread

from drift_exporter.config.settings import Config
from drift_exporter.config.values import format_duration
from drift_exporter.errors import TOO_LITTLE_MEMORY, DriftError, lacks_memory
from drift_exporter.monitor.monitor import monitor_for
from drift_exporter.monitor.signal import TIERS
from drift_exporter.monitor.snapshot import Snapshot
from drift_exporter.serve.state import State
from drift_exporter.serve.turns import Turns
from drift_exporter.signals import signals_for
from drift_exporter.sources.requests import Source

log = logging.getLogger(__name__)

_BACK_OFF = (1, 1, 2, 4)
"""Starts are this many refresh intervals apart, by the number of failures in a row."""

_PROGRESS_SECONDS = 30
_HISTORY_BUDGET = 0.25
"""Reading history may hold up the next refresh for this share of `stale_after`."""
MOST_MONITORS_WITH_HISTORY = 10
"""History doubles what a monitor holds. Among more monitors, each reads it once its page has been opened."""
_NUMBER = re.compile(r"\b\d\w*")
"""Times, addresses and connection numbers differ between tries at one fault."""


class Clock:
    """A simulation may put its own in the place of this."""

    def now(self) -> float:
        return time.time()

    def wait(self, wake: Event, seconds: float) -> bool:
        """This is the pause between two refreshes. It says whether `wake` cut it short."""
        return wake.wait(seconds)


def explain(error: Exception) -> tuple[str, str]:
    """The first part is a line for anyone to read, and the second is what the log adds to it."""
    if isinstance(error, DriftError):
        return str(error), ""
    if lacks_memory(error):
        return TOO_LITTLE_MEMORY, ""
    # The text of an unforeseen exception may quote a row or a password, so only its place is told.
    frames = "".join(traceback.format_tb(error.__traceback__)).rstrip()
    return f"internal error ({type(error).__name__}); see the exporter's log", f"\n{frames}"


def is_same_fault(reason: str, earlier: str | None) -> bool:
    """Return whether two reasons differ in nothing but numbers."""
    return earlier is not None and _NUMBER.sub("", reason) == _NUMBER.sub("", earlier)


def pause_after(busy: float, failures: int, refresh: float) -> float:
    """The pause is in seconds. A database that is slow or failing gets a rest."""
    interval = refresh * _BACK_OFF[min(failures, len(_BACK_OFF) - 1)]
    return max(interval - busy, min(busy, interval))


class Runner:
    def __init__(
        self,
        name: str,
        config: Config,
        source: Source,
        prepare: Callable[[Snapshot], object],
        clock: Clock,
        turns: Turns,
    ) -> None:
        """`prepare` does, off the scrape's path, whatever a new snapshot needs before it is served."""
        self._state, self._name, self._prepare, self._clock = State(name), name, prepare, clock
        self._wanted = config, source
        self._turns = turns
        self._keeps_history = False
        self._monitor = monitor_for(name, config.monitors[name], signals_for, source, config.recheck)
        self._logged: dict[str, str] = {}
        self._withdrawn: float | None = None
        self._next_progress = time.monotonic() + _PROGRESS_SECONDS
        self._wake, self._stopping = Event(), False
        self._thread = Thread(target=self._run, name=f"monitor {name}", daemon=True)
        self._thread.start()

    @property
    def state(self) -> State:
        config, source = self._wanted
        return replace(
            self._state,
            stale_after=config.stale_after,
            rows_fetched=source.rows_fetched,
            settings=config.monitors[self._name],
            external_url=config.web.external_url,
        )

    def log_if_blind(self) -> None:
        """Another thread calls this, since the runner's own may be waiting on a database that hangs."""
        state = self.state
        if not state.snapshot and not state.error and time.monotonic() > self._next_progress:
            self._next_progress = time.monotonic() + _PROGRESS_SECONDS
            log.info("%s: still loading; %s rows have been read", self._name, f"{state.rows_fetched:,}")
        if state.snapshot and not state.current and self._withdrawn != state.fresh_since:
            self._withdrawn = state.fresh_since
            since = format_duration(state.stale_after)
            log.warning("%s: findings withdrawn, after %s without a good refresh", self._name, since)

    def reconfigure(self, config: Config, source: Source) -> None:
        """The change applies from the next refresh. The last findings stand until then."""
        self._wanted = config, source

    def refresh_soon(self) -> None:
        self._wake.set()

    def keep_history(self) -> None:
        """Read the history for the charts from now on, however many monitors there are."""
        had_none = not self._wants_history
        self._keeps_history = True
        if had_none:
            self.refresh_soon()

    def stop(self) -> None:
        self._stopping = True
        self._wake.set()

    def join(self, seconds: float) -> None:
        self._thread.join(seconds)

    @property
    def _superseded(self) -> bool:
        """Its connections may have been closed under it, which is no fault to report."""
        return self._stopping or self._wanted[1] is not self._monitor.source

    @property
    def _wants_history(self) -> bool:
        return self._keeps_history or len(self._wanted[0].monitors) <= MOST_MONITORS_WITH_HISTORY

    def _run(self) -> None:
        failures = 0
        while not self._stopping:
            # A monitor that has findings to keep up to date waits for no other.
            with nullcontext() if self._state.snapshot else self._turns.taken():
                if self._stopping:
                    return
                started = time.monotonic()
                config = self._wanted[0]
                failures = 0 if self._refresh(started) else failures + 1
            if not failures and self._wants_history:
                self._fill_history(time.monotonic() + config.stale_after * _HISTORY_BUDGET)
            if self._clock.wait(
                self._wake, pause_after(time.monotonic() - started, failures, config.refresh)
            ):
                self._wake.clear()

    def _refresh(self, started: float) -> bool:
        try:
            self._adopt_config()
            snapshot = self._monitor.refresh(int(self._clock.now()))
            self._prepare(snapshot)
        except Exception as error:
            if not self._superseded:
                reason = self._log_failure("refresh failed", error)
                busy = time.monotonic() - started
                failures = self._state.failures + 1
                self._state = replace(self._state, error=reason, duration=busy, failures=failures)
            return False
        ended = time.monotonic()
        self._log_success(snapshot, ended - started)
        self._state = replace(
            self._state,
            snapshot=snapshot,
            error=None,
            duration=ended - started,
            succeeded_at=self._clock.now(),
            fresh_since=ended,
        )
        return True

    def _adopt_config(self) -> None:
        config, source = self._wanted
        settings, monitor = config.monitors[self._name], self._monitor
        if source is not monitor.source or settings.step_seconds != monitor.settings.step_seconds:
            self._monitor = monitor_for(self._name, settings, signals_for, source, config.recheck)
        elif (settings, config.recheck) != (monitor.settings, monitor.recheck):
            monitor.retune(settings, config.recheck)
        else:
            return
        self._logged.clear()  # The edit may have changed only a number in the fault, such as a port.

    def _fill_history(self, deadline: float) -> None:
        snapshot = self._state.snapshot
        assert snapshot is not None
        try:
            filled = self._monitor.with_history(
                snapshot, lambda: self._wake.is_set() or time.monotonic() > deadline
            )
        except Exception as error:
            if not self._superseded:
                self._log_failure("no history for the charts", error, logging.WARNING)
        else:
            if filled.history is not snapshot.history:
                self._logged.pop("no history for the charts", None)
            self._state = replace(self._state, snapshot=filled)

    def _log_failure(self, what: str, error: Exception, level: int = logging.ERROR) -> str:
        """Log a fault if it is new, so that a long outage is one line. Return its reason as logged."""
        reason, details = explain(error)
        if not is_same_fault(reason, self._logged.get(what)):
            self._logged[what] = reason
            log.log(level, "%s: %s: %s%s", self._name, what, reason, details)
        return self._logged[what]

    def _log_success(self, snapshot: Snapshot, seconds: float) -> None:
        self._logged.pop("refresh failed", None)
        if not self.state.up:
            log.info("%s: refreshed in %.2f s", self._name, seconds)
        before = self._state.snapshot.problems if self._state.snapshot else ()
        for problem in snapshot.problems:
            if problem not in before:
                log.warning("%s: %s", self._name, problem)
        if before and not snapshot.problems:
            log.info("%s: every column can be read again", self._name)
        stood, stand = _worth_a_message(self._state.snapshot), _worth_a_message(snapshot)
        for finding, subject in sorted(stood ^ stand):
            change = "began" if (finding, subject) in stand else "ended"
            log.info("%s: %s %s for %s", self._name, finding, change, subject)


def _worth_a_message(snapshot: Snapshot | None) -> set[tuple[str, str]]:
    return {key for key in (snapshot.standing if snapshot else ()) if TIERS[key[0]] != "info"}
