"""Each served page is drawn once for a snapshot, from what the snapshot holds."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from threading import Lock

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from drift_exporter.monitor.report import Report
from drift_exporter.monitor.snapshot import Snapshot
from drift_exporter.report import html
from drift_exporter.report.faults import stand_in, written_apart
from drift_exporter.report.html import Story
from drift_exporter.serve.state import State

# One at a time: many readers of a new snapshot then cost one drawing, and leave scrapes their turn.
_drawing = Lock()


def answer(request: Request, page: str) -> Response:
    """An open page asks every few seconds, and is sent again only if it has changed."""
    body = page.encode(errors="backslashreplace")
    headers = {
        "Content-Security-Policy": f"{html.policy(True)}; frame-ancestors 'none'",
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "no-referrer",
        "Cache-Control": "no-store",
        "ETag": f'W/"{zlib.crc32(body):x}-{len(body):x}"',
    }
    if request.headers.get("If-None-Match") == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    return HTMLResponse(body, headers=headers)


def index(states: Sequence[State], reload_error: str | None, story: Story | None = None) -> str:
    with _drawing:
        reports = [_report(state, state.current, reload_error) for state in states]
        page, _ = written_apart(reports, lambda some: html.as_index(some, story))
        return page


def monitor(
    state: State, reload_error: str | None, home: str, story: Story | None = None, config: Path | None = None
) -> str:
    with _drawing:
        snapshot = state.current
        report = _report(state, snapshot, reload_error)

        def draw() -> str:
            shown = replace(report, config=config)
            page, _ = written_apart([shown], lambda some: html.as_html(some, home, story))
            return page

        return snapshot.kept("page", draw, (report, home, story)) if snapshot else draw()


def _report(state: State, snapshot: Snapshot | None, reload_error: str | None) -> Report:
    def make() -> Report:
        try:
            return state.report(snapshot, reload_error)
        except Exception as error:
            return stand_in(state.name, error)

    if snapshot is None:
        return make()
    basis = state.error, reload_error, id(snapshot.history)
    return snapshot.kept("report", make, basis)
