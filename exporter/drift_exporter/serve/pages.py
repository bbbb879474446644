"""Each served page is drawn once for a snapshot, from what the snapshot holds."""

from collections.abc import Callable, Sequence
from threading import Lock
from typing import TypeVar

from drift_exporter.monitor.report import Report
from drift_exporter.monitor.snapshot import Snapshot
from drift_exporter.report import html
from drift_exporter.serve.state import State

Made = TypeVar("Made")

# One at a time: many readers of a new snapshot then cost one drawing, and leave scrapes their turn.
_drawing = Lock()


def headers() -> dict[str, str]:
    return {
        "Content-Security-Policy": f"{html.policy()}; frame-ancestors 'none'",
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "no-referrer",
        "Cache-Control": "no-store",
    }


def index(states: Sequence[State], reload_error: str | None) -> bytes:
    with _drawing:
        reports = [_report(state, state.current, reload_error) for state in states]
        return _encoded(html.as_index(reports))


def monitor(state: State, reload_error: str | None, home: str) -> bytes:
    with _drawing:
        snapshot = state.current
        report = _report(state, snapshot, reload_error)
        return _kept(snapshot, "page", (report, home), lambda: _encoded(html.as_html([report], home)))


def _report(state: State, snapshot: Snapshot | None, reload_error: str | None) -> Report:
    basis = state.error, reload_error, snapshot and id(snapshot.history)
    return _kept(snapshot, "report", basis, lambda: state.report(snapshot, reload_error))


def _kept(snapshot: Snapshot | None, name: str, basis: object, make: Callable[[], Made]) -> Made:
    if snapshot is None:
        return make()
    if name not in snapshot.rendered or snapshot.rendered[name][0] != basis:
        snapshot.rendered[name] = basis, make()
    made: Made = snapshot.rendered[name][1]
    return made


def _encoded(page: str) -> bytes:
    return page.encode(errors="backslashreplace")
