"""The signals' words and records are gathered into a report."""

from dataclasses import replace

import numpy as np

from drift_exporter.config.settings import STEPS_PER_WINDOW
from drift_exporter.monitor.alerts import rank_of
from drift_exporter.monitor.findings import Finding, Findings, standing
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.report import STATUSES, History, Report, WordedFinding
from drift_exporter.monitor.signal import Explainer, Signal
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.monitor.wording.words import EASING, Words

_UNTIL_THE_PAGE_ENDS = "Covered: An objective is now breached. This warning stays open until that alert ends."


def word(frame: Frame, findings: Findings, at: int = -1) -> list[WordedFinding]:
    """Word the findings that stand in one window, the most urgent first."""
    worded = []
    for key in standing(findings, at):
        finding = findings[key].leading(at)
        worded.append(WordedFinding(*key, finding.tier, _words_of(frame, finding, findings, at)))
    return sorted(worded, key=_urgency, reverse=True)


def _urgency(finding: WordedFinding) -> tuple[int, int, bool]:
    names_a_part = bool(finding.words.shown)
    return STATUSES.index(finding.tier), rank_of(finding.name), names_a_part


def _words_of(frame: Frame, finding: Finding, findings: Findings, at: int) -> Words:
    words = finding.words(frame[finding.signal], finding.subject, at)
    explainers = frame.every(Explainer)
    details = [*words.details, *(line for signal in explainers for line in signal.notes(finding, at))]
    if words.quality is None:
        said = (signal.quality(finding, findings, at) for signal in explainers)
        words = replace(words, quality=" ".join(filter(None, said)))
    if finding.is_covered is not None and finding.is_covered[at]:
        # Its own condition may have given way to the breach, which must not read as a recovery.
        what = words.what.replace(EASING, "").strip() if isinstance(words.what, str) else words.what
        words = replace(words, what=what or "it has become a breach.", how_sure="")
        details.append(_UNTIL_THE_PAGE_ENDS)
    return replace(words, details=details)


def complete(report: Report, frame: Frame, at: int = -1) -> Report:
    """Have every signal add to a report that holds its findings."""
    report.rows = round(frame.rows[at])
    report.enough_rows = bool(frame.has_enough_rows[at])
    report.reference_rows = frame.reference.rows
    report.confidence = frame.plan.thresholds.confidence
    report.may_page = frame.plan.settings.page
    for signal in frame.every(Signal):
        signal.report(report, at)
    if (run := frame.cut.run_names[at]) is not None:
        report.scope = f"Run {run}, {report.scope[0].lower()}{report.scope[1:]}"
    report.tiles.append(("Rows", f"{report.rows:,}", f"against {report.reference_rows:,}"))
    return report


def history_of(frame: Frame) -> History:
    return History(frame.times, [trend for signal in frame.every(Signal) for trend in signal.trends()])


def history_of_window(timeline: Timeline, windows_back: int) -> History:
    """Return one window of the live charts. They have no more points for a step under the default."""
    plan = timeline.plan
    steps_apart = max(1, plan.steps_per_window // STEPS_PER_WINDOW)
    stop = timeline.now // plan.step - windows_back * plan.steps_per_window
    steps = np.arange(stop, stop - plan.steps_per_window, -steps_apart)[::-1]
    frame = Frame.at(timeline, steps * plan.step)
    history = history_of(frame)
    frame.forget()
    timeline.forget_joined()
    return history
