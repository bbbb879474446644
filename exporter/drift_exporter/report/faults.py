"""A report that cannot be made or shown gives way to one that says so, and spoils no other."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress

from drift_exporter.monitor.report import Report, most_urgent
from drift_exporter.serve.runner import explain

log = logging.getLogger(__name__)


def stand_in(name: str, error: Exception) -> Report:
    """Log why a monitor's report failed, and return a blind one that gives the reason."""
    reason, details = explain(error)
    log.error("%s: the report failed: %s%s", name, reason, details)
    sentence = f"The report failed: {reason}."
    return Report(name, headline=sentence, blind=[sentence])


def written_apart(
    reports: Sequence[Report], write: Callable[[Sequence[Report]], str]
) -> tuple[str, list[str]]:
    """Return the reports as `write` gives them, and the names of those that it failed on."""
    with suppress(Exception):  # Trying each alone finds the same fault, and whose it is.
        return write(reports), []
    shown = []
    failed = []
    for report in reports:
        try:
            write([report])
        except Exception as error:
            shown.append(_verdict_alone(report, error))
            failed.append(report.name)
        else:
            shown.append(report)
    return write(shown), failed


def _verdict_alone(report: Report, error: Exception) -> Report:
    """Return a stand-in that keeps an urgent verdict, since a broken chart must not hide a breach."""
    short = stand_in(report.name, error)
    short.status = most_urgent([report.status, short.status])
    short.may_page = report.may_page
    if report.status in ("investigate", "page"):
        short.headline = report.headline
    return short
