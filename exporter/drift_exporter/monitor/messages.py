"""These series hand the rules all that a message needs: its words, its link and its rank."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from urllib.parse import urlencode

from drift_exporter.monitor.alerts import WARNINGS
from drift_exporter.monitor.findings import Findings, Key
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.report import WordedFinding
from drift_exporter.monitor.signal import Metric, Series
from drift_exporter.monitor.wording.words import LONGEST_LABEL_BYTES, Words, bulleted, with_the_rest_counted

_WORD_LABELS = ("summary", "description", "quality", "action", "more")
METRICS = {
    "drift_finding_info": Metric(
        "The words of a finding above the info tier, while it stands",
        ("finding", "subject", *_WORD_LABELS, "dashboard", "lead_seconds"),
    ),
    "drift_finding_rank": Metric(
        "Of an incident's findings that begin together, the highest is announced",
        ("finding", "subject", "incident"),
    ),
}
_ABOUT_QUALITY = ("QualityAtRisk", "ConceptDrift", "VersionDiffers")
_MOST_OTHERS = 5


def shared_topics(findings: Findings) -> dict[Key, str]:
    """Return the topic of each page that one fault can set off together with another.

    A page for one value of a slice exists only while it stands, and is an incident of its own.
    """
    topics = {
        key: verdict.parts[0].topic
        for key, verdict in findings.items()
        if verdict.parts[0].tier == "page" and not verdict.is_transient
    }
    pages = Counter(topics.values())
    return {key: topic for key, topic in topics.items() if pages[topic] > 1}


def series_for_messages(
    plan: Plan, findings: Sequence[WordedFinding], topics: Mapping[Key, str]
) -> Iterator[Series]:
    """Yield the rank and the words of each finding. The most urgent must come first."""
    ranked = [finding for finding in findings if finding.name in WARNINGS or finding.key in topics]
    for rank, finding in enumerate(reversed(ranked), 1):
        yield Series("drift_finding_rank", (*finding.key, topics.get(finding.key, "")), rank)
    for finding in findings:
        if finding.tier == "info":
            continue
        words = _with_the_others(finding, ranked).labels
        sentences = [words[name] for name in _WORD_LABELS]
        link = _dashboard(plan, finding), str(_lead_seconds(plan, finding))
        yield Series("drift_finding_info", (*finding.key, *sentences, *link), 1)


def _with_the_others(finding: WordedFinding, ranked: Sequence[WordedFinding]) -> Words:
    """Name the monitor's other findings, since those of the same incident get no message of their own."""
    others = [*dict.fromkeys(other.words.summary for other in ranked if other is not finding)]
    if not others or not (finding.tier == "page" or finding.name in WARNINGS):
        return finding.words
    listed = with_the_rest_counted(others[:_MOST_OTHERS], len(others))
    return replace(finding.words, details=[*finding.words.details, bulleted("Also found", listed)])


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


def _lead_seconds(plan: Plan, finding: WordedFinding) -> int:
    """Return how many seconds before the alert its dashboard begins, so that it shows the change."""
    settings = plan.settings
    return settings.slo_windows["slow"] if finding.tier == "page" else 2 * settings.window
