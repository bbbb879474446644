"""Each served page is drawn once for a snapshot, from what the snapshot holds."""

from collections.abc import Sequence
from threading import Lock

from drift_exporter.monitor.report import Report
from drift_exporter.monitor.snapshot import Snapshot
from drift_exporter.report import html
from drift_exporter.serve.state import State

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

        def draw() -> bytes:
            return _encoded(html.as_html([report], home))

        return snapshot.kept("page", draw, (report, home)) if snapshot else draw()


def _report(state: State, snapshot: Snapshot | None, reload_error: str | None) -> Report:
    if snapshot is None:
        return state.report(None, reload_error)
    basis = state.error, reload_error, id(snapshot.history)
    return snapshot.kept("report", lambda: state.report(snapshot, reload_error), basis)


def _encoded(page: str) -> bytes:
    return page.encode(errors="backslashreplace")
