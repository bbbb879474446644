"""A report comes down to the parts around its headline, and to whether it fails a scheduled job."""

from collections.abc import Iterable

from drift_exporter.monitor.alerts import Status
from drift_exporter.monitor.report import STATUSES, Report, WordedFinding
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import Words
from drift_exporter.report.commands import ready_to_paste
from drift_exporter.signals.columns.section import columns_in

_DRIFT_LEVELS = {"1": 1, "small": 1, "2": 2, "large": 2}
_MOST_STEPS = 3
FIND_THE_CAUSE = "Run `drift-exporter check`, or read the exporter's log. Either names the cause."


def status_word(status: Status, may_page: bool) -> str:
    """Return the word that a person reads for a status. A breach that goes to chat only is no page."""
    return "breach" if status == "page" and not may_page else status


def title(report: Report) -> str:
    return "OK" if report.status == "ok" else status_word(report.status, report.may_page).title()


def by_urgency(reports: Iterable[Report]) -> list[Report]:
    """Return the most urgent first. A page comes before a breach that goes to chat only."""

    def urgency(report: Report) -> tuple[int, bool]:
        return STATUSES.index(report.status), report.status == "page" and report.may_page

    return sorted(reports, key=urgency, reverse=True)


def next_steps(report: Report) -> list[tuple[str, str]]:
    """Each of the most urgent alerts comes with the advice that chat gives, in which code is in backticks."""
    advice = {
        one.words.labels["action"]: (one.name, one.tier)
        for one in report.findings[::-1]
        if one.tier != "info" and one.words.action
    }
    steps = [(name, action, tier) for action, (name, tier) in reversed(advice.items())]
    if report.is_stale or (report.blind and all(name != "MonitorBlind" for name, *_ in steps)):
        steps.append(("MonitorBlind", FIND_THE_CAUSE, "blind"))
    # A blind monitor's own alert is the reason for its status.
    steps.sort(key=lambda step: (step[2] != "page", step[2] != "blind", step[0] != "MonitorBlind"))
    shown = steps[:_MOST_STEPS] if report.is_live else []
    return [(name, ready_to_paste(action, report.config, report.name)) for name, action, _ in shown]


def remarks(report: Report) -> list[str]:
    said = [*report.blind, *report.remarks, *report.notes]
    return [sentence for sentence in said if sentence not in report.headline]


def findings(report: Report) -> list[WordedFinding]:
    """The columns that drifted become one line, since they have a table."""
    drifted = {finding.subject for finding in report.findings if finding.name == "FeatureDrift"}
    if len(drifted) < 2:
        return report.findings
    names = formats.listed(
        list(dict.fromkeys(one.name for one in columns_in(report) if one.name in drifted)), 6
    )
    others = [finding for finding in report.findings if finding.name != "FeatureDrift"]
    return [*others, WordedFinding("FeatureDrift", "", "info", Words(f"Drift in {names}", ""))]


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
    if STATUSES.index(report.status) >= STATUSES.index(level):
        return f"it is at {status_word(report.status, report.may_page)}"
    return None
