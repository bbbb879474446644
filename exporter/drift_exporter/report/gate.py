"""The gate decides whether a report should fail a scheduled job."""

from drift_exporter.monitor.report import STATUSES, Report
from drift_exporter.signals.columns.section import columns_in

_DRIFT_LEVELS = {"1": 1, "small": 1, "2": 2, "large": 2}


def why_it_fails(report: Report, level: str) -> str | None:
    """A blind report fails at any level, since it cannot show that the level was not reached."""
    if report.blind:
        return "it is blind"
    if level in _DRIFT_LEVELS:
        if lost := [one["name"] for one in report.facts.get("left_out", ()) if one["group"]]:
            return f"{lost[0]} could not be measured"
        levels = [(one.name, one.level) for one in columns_in(report)]
        levels += [(one.column, one.level) for one in report.facts.get("windows", ()) if one.column][-1:]
        reached = [(name, its) for name, its in levels if (its or 0) >= _DRIFT_LEVELS[level]]
        return "{} is at drift level {}".format(*reached[0]) if reached else None
    return f"it is at {report.status}" if STATUSES.index(report.status) >= STATUSES.index(level) else None
