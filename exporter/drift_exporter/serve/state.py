"""A state says how a monitor is doing, and what it has to show."""

import time
from dataclasses import dataclass

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.monitor.report import Report
from drift_exporter.monitor.snapshot import Snapshot
from drift_exporter.monitor.wording import formats


@dataclass(frozen=True)
class State:
    """It is replaced whole, so readers need no lock."""

    name: str
    snapshot: Snapshot | None = None
    error: str | None = None
    """This says why the last refresh failed."""
    duration: float | None = None
    succeeded_at: float | None = None
    fresh_since: float = 0
    """This is on the monotonic clock, which a stepped wall clock does not move."""
    stale_after: float = float("inf")
    rows_fetched: int = 0
    failures: int = 0
    """How many refreshes have failed in all."""
    settings: MonitorSettings | None = None
    external_url: str | None = None
    """These two are from the newest config, which the snapshot may not have caught up with."""

    @property
    def current(self) -> Snapshot | None:
        """This is the snapshot, unless it has been withdrawn. Read it once, since it expires."""
        return self.snapshot if time.monotonic() - self.fresh_since < self.stale_after else None

    @property
    def up(self) -> bool:
        return self.error is None and self.current is not None

    def faults(self, current: Snapshot | None, reload_error: str | None) -> dict[str, str]:
        """Each reason why it cannot see is a fixed clause, with details that may differ each time."""
        found = {}
        if self.error:
            as_of = f" The numbers are from {formats.moment(current.time)} UTC." if current else ""
            found["The last refresh failed"] = f": {self.error.rstrip('.')}.{as_of}"
        if current is None and self.snapshot:
            found["Findings are withdrawn"] = (
                f": the last good refresh was at {formats.moment(self.snapshot.time)} UTC."
            )
        elif current is None and not self.error:
            so_far = f": {self.rows_fetched:,} rows have been read." if self.rows_fetched else "."
            found["The first refresh is still loading"] = so_far
        if reload_error:
            found["The edited config was rejected, and the old one still runs"] = f": {reload_error}"
        return found

    def report(self, current: Snapshot | None, reload_error: str | None = None) -> Report:
        blind = [clause + details for clause, details in self.faults(current, reload_error).items()]
        report = current.report(blind) if current else Report(self.name, headline=blind[0], blind=blind)
        report.is_live, report.is_stale = True, bool(current and self.error)
        report.runbook_url = self.settings.runbook_url if self.settings else report.runbook_url
        report.method["Last error"] = self.error or reload_error or "None."
        return report
