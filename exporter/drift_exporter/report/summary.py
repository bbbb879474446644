"""These parts stand at the top of a report, around its headline."""

from drift_exporter.monitor.report import Report, WordedFinding
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import Words
from drift_exporter.signals.columns.section import columns_in


def title(status: str) -> str:
    return "OK" if status == "ok" else status.title()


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
