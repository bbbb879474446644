"""What stands at the top of a report, around its headline."""

from drift_exporter.monitor.comparison import FALLS
from drift_exporter.publish.report import words
from drift_exporter.publish.report.model import Finding, Report, Status

TITLES: dict[Status, str] = {
    "ok": "OK",
    "info": "Info",
    "investigate": "Investigate",
    "blind": "Blind",
    "page": "Page",
}


def remarks(report: Report) -> list[str]:
    """What follows the headline."""
    diagnosis = report.diagnosis
    said = [*report.blind, *([diagnosis.sentence] if diagnosis and diagnosis.sentence else [])]
    if diagnosis and diagnosis.state in FALLS and diagnosis.mix is not None and diagnosis.rest is not None:
        said.append(
            f"Of the change in agreement, the new mix of inputs accounts for {words.points(diagnosis.mix)} "
            f"and the rest is {words.points(diagnosis.rest)}."
        )
    return [sentence for sentence in [*said, *report.notes] if sentence not in report.headline]


def findings(report: Report) -> list[Finding]:
    """With the columns that drifted as one line, since they have a table."""
    drifted = {finding.subject for finding in report.findings if finding.name == "FeatureDrift"}
    if len(drifted) < 2:
        return report.findings
    names = words.listed(list(dict.fromkeys(one.name for one in report.columns if one.name in drifted)), 6)
    others = [finding for finding in report.findings if finding.name != "FeatureDrift"]
    return [*others, Finding("FeatureDrift", "", "info", f"Drift in {names}.")]


def tiles(report: Report) -> list[tuple[str, str, str]]:
    """The few numbers to see first, each with a name and a note."""
    found = []
    if agreement := report.agreement:
        now = agreement.current
        note = f"{words.bounds(now)}, {words.counted(now.events, 'review')}" if now.events else "no reviews"
        found.append(("Agreement", words.percent(now.share), note))
        objective = (
            "no objective"
            if agreement.objective is None
            else f"objective {words.setting(agreement.objective)}"
        )
        found.append(("In the reference", words.percent(agreement.reference.share), objective))
    levels = [one.level for one in [*report.features, *report.outputs] if one.level is not None]
    drifted = f"{sum(map(bool, levels))} of {len(levels)}" if levels else words.UNDEFINED
    note = f"{levels.count(2)} large, {levels.count(1)} small" if levels else "not measured"
    if report.features or report.outputs:
        found.append(("Columns that drifted", drifted, note))
    return [*found, ("Rows", f"{report.rows:,}", f"against {report.reference_rows:,}")]
