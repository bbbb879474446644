"""These series hand the rules all that a message needs: its words, its link and its rank."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from urllib.parse import urlencode

from drift_exporter.monitor.alerts import WARNINGS, rank_of
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.report import WordedFinding
from drift_exporter.monitor.signal import Metric, Series
from drift_exporter.monitor.wording.words import LONGEST_LABEL_BYTES, Words, bulleted

_WORD_LABELS = ("summary", "description", "quality", "action", "more")
METRICS = {
    "drift_finding_info": Metric(
        "The words of a finding above the info tier, while it stands",
        ("finding", "subject", *_WORD_LABELS, "dashboard", "lead_seconds"),
    ),
    "drift_warning_rank": Metric(
        "Of warnings that begin together, the highest is announced", ("finding", "subject")
    ),
}
_ABOUT_QUALITY = ("QualityAtRisk", "ConceptDrift", "VersionDiffers")
_MOST_OTHERS = 5


def series_for_messages(plan: Plan, findings: Sequence[WordedFinding]) -> Iterator[Series]:
    warnings = [finding for finding in findings if finding.name in WARNINGS]
    for warning in warnings:
        yield Series("drift_warning_rank", (warning.name, warning.subject), rank_of(warning.name))
    for finding in findings:
        if finding.tier == "info":
            continue
        words = _with_the_others(finding, warnings).labels
        labels = [finding.name, finding.subject, *(words[name] for name in _WORD_LABELS)]
        yield Series("drift_finding_info", (*labels, _dashboard(plan, finding), str(_lead(plan, finding))), 1)


def _with_the_others(finding: WordedFinding, warnings: Sequence[WordedFinding]) -> Words:
    """Name the monitor's other warnings, since those of the same incident get no message of their own."""
    others = [*dict.fromkeys(warning.words.summary for warning in warnings if warning is not finding)]
    if not others or not (finding.tier == "page" or finding.name in WARNINGS):
        return finding.words
    if len(others) > _MOST_OTHERS:
        others[_MOST_OTHERS:] = [f"and {len(others) - _MOST_OTHERS} more"]
    return replace(finding.words, details=[*finding.words.details, bulleted("Also found", others)])


def _dashboard(plan: Plan, finding: WordedFinding) -> str:
    """Return the path of the dashboard that shows a finding."""
    shown = dict(finding.words.shown)
    if "feature" in shown:
        board = "feature"
    elif finding.name in _ABOUT_QUALITY:
        board = "quality"
    else:
        board = "overview"
    if finding.tier == "page":
        shown["slo"] = finding.subject
    variables = {f"var-{name}": value for name, value in ({"monitor": plan.name} | shown).items()}
    path = f"drift-{board}?{urlencode(variables, errors='replace')}"
    return path if len(path) <= LONGEST_LABEL_BYTES else ""


def _lead(plan: Plan, finding: WordedFinding) -> int:
    """Return how many seconds before the alert its dashboard begins, so that it shows the change."""
    settings = plan.settings
    return settings.slo_windows["slow"] if finding.tier == "page" else 2 * settings.window
