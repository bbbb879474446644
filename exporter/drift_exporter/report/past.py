"""A report of a monitor's past has a line for each window, or holds before against after."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from drift_exporter.config.values import format_duration, format_instant
from drift_exporter.monitor.judge import Findings, judge, standing
from drift_exporter.monitor.report import (
    STATUSES,
    Cell,
    History,
    Rate,
    Report,
    Row,
    complete,
    most_urgent,
    word,
)
from drift_exporter.monitor.signal import TIERS, Status
from drift_exporter.monitor.wording import formats
from drift_exporter.report.partitions import Past
from drift_exporter.signals.agreement import ReviewAgreement
from drift_exporter.signals.columns.measures import ColumnDrift
from drift_exporter.signals.columns.section import level_of, verdict_of, what_moved
from drift_exporter.signals.columns.signal import Columns
from drift_exporter.signals.diagnosis import FALLS, Diagnostics
from drift_exporter.signals.traffic import Traffic
from drift_exporter.sources.requests import Batches, Steps

_IN_SHORT = {
    "harmless": "harmless drift",
    "weak_slice": "more of a weak slice",
    "answers_changed": "answers changed",
    "slice_fell": "one slice fell",
    "unexplained": "unexplained fall",
    "ConceptDrift": "concept drift",
    "DataQuality": "bad values",
    "ShareShift": "a share shifted",
    "QualityAtRisk": "quality at risk",
}


@dataclass(frozen=True)
class WindowRecord:
    start: str
    end: str
    rows: int
    status: Status
    verdict: str
    column: str | None
    """This one drifted most, and the next four fields are about it."""
    level: int | None
    psi: float | None
    p_value: float | None
    moved: str
    agreement: Rate | None


def report_of_past(past: Past) -> Report:
    frame, findings = past.frame, judge(past.frame)
    windows = [_window(past, findings, at) for at in range(len(frame.times))] if past.key else []
    latest, at = _to_judge(past, windows) if windows else (0, 0)
    title = "After" if not windows else "Latest window" if at == latest else "Latest reviewed window"
    period, reference = formats.span(past.starts[at], past.ends[at]), frame.reference
    report = Report(frame.plan.name, format_instant(frame.timeline.now), findings=word(frame, findings, at))
    report.scope = f"{title}: {period}"
    if at != latest and not frame.has_enough_rows[latest]:
        report.blind.append(frame[Traffic].unmeasured(latest))

    if isinstance(past.key, Batches):
        report.method["Windows"] = (
            f"Runs of {formats.counted(past.key.rows, 'prediction')}, in order of time."
        )
    elif isinstance(past.key, Steps):
        report.method["Windows"] = f"Each {format_duration(past.key.seconds)} of UTC that has predictions."
    report.method |= {
        title: f"{period}, {formats.counted(frame.rows[at], 'row')}.",
        (
            "Reference" if windows else "Before"
        ): f"{reference.origin}, {formats.counted(reference.rows, 'row')}.",
        "Findings": "What holds in these rows alone. Alerts also wait for a condition to last.",
    }
    statuses = Counter(window.status for window in windows)
    if urgent := [f"{statuses[tier]} at {tier}" for tier in ("page", "investigate") if statuses[tier]]:
        report.notes.append(f"{len(windows)} windows, with {formats.listed(urgent)}.")
    complete(report, frame, at)
    if past.earlier:
        report.notes.append(
            f"{formats.counted(past.earlier, 'earlier window')} left out; --at moves the end back."
        )
    if not windows and reference.rows < frame.plan.thresholds.min_rows:
        report.notes.append(
            f"With only {formats.counted(reference.rows, 'row')} before, the scores are rough."
        )
    if windows:
        report.history = History.of(frame)._replace(times=past.starts.astype(np.int64))
        _add_windows(report, windows)
    return report


def _to_judge(past: Past, windows: list[WindowRecord]) -> tuple[int, int]:
    """This gives the latest window, and the one that the headline is about.

    The very last may only just have begun. Reviews lag, so the latest that has them counts too.
    """
    frame, agreement = past.frame, past.frame.get(ReviewAgreement)
    latest = len(windows) - (1 if frame.has_enough_rows[-1] else 2)
    reviewed = frame.has_enough_rows & (
        agreement.current.rows >= frame.plan.thresholds.min_reviews if agreement else False
    )
    candidates = [latest, *np.flatnonzero(reviewed)[-1:].tolist()]
    return latest, max(candidates, key=lambda at: STATUSES.index(windows[at].status))


def _window(past: Past, findings: Findings, at: int) -> WindowRecord:
    frame, diagnostics, agreement = past.frame, past.frame[Diagnostics], past.frame.get(ReviewAgreement)
    top = max(
        (one for one in frame[Columns].of_predictions if level_of(one, at) is not None),
        key=lambda one: (one.level[at], one.psi[at] if isinstance(one, ColumnDrift) else 0),
        default=None,
    )
    binned = top if isinstance(top, ColumnDrift) else None
    found, unsure = standing(findings, at), diagnostics.is_unsure(at)
    state = diagnostics.explanation.causes[at].state
    unmeasured: Status = "ok" if frame.has_enough_rows[at] else "blind"
    status = most_urgent([unmeasured, "info" if unsure else "ok", *(TIERS[name] for name, _ in found)])
    urgent = next(((name, subject) for name, subject in found if TIERS[name] == status), None)
    if status == "blind":
        verdict = "too few rows"
    elif urgent and urgent[0] == "SLOBreach" and not (state in FALLS and urgent[1] == "agreement"):
        verdict = f"{urgent[1]} breached"
    elif state in FALLS or (state == "harmless" and status == "info"):
        verdict = _IN_SHORT[state]
    elif urgent and urgent[0] in _IN_SHORT:
        verdict = _IN_SHORT[urgent[0]]
    else:
        verdict = verdict_of(top, at) if top else "steady"
        verdict += ", unverified" if unsure else ""
    return WindowRecord(
        format_instant(past.starts[at]),
        format_instant(past.ends[at]),
        round(frame.rows[at]),
        status,
        verdict,
        top.column.name if top else None,
        level_of(top, at) if top else None,
        formats.value_at(binned.psi, at) if binned else None,
        formats.value_at(binned.p_value, at) if binned else None,
        what_moved(top, at, decimals=1) if top else "",
        Rate.of(frame.plan, agreement.current, at) if agreement else None,
    )


def _add_windows(report: Report, windows: list[WindowRecord]) -> None:
    starts = [one.start.removesuffix("Z").replace("T", " ") for one in windows]
    for unneeded in (":00", " 00:00"):
        if all(start.endswith(unneeded) for start in starts):
            starts = [start.removesuffix(unneeded) for start in starts]
    for start, one in zip(starts, windows, strict=True):
        row: Row = {
            "From (UTC)": start,
            "#Rows": f"{one.rows:,}",
            "Most drift": one.column or formats.UNDEFINED,
            "#PSI": formats.score(one.psi),
            "#p-value": formats.p_value(one.p_value),
            "What moved": one.moved,
            "#Agree": one.agreement.fraction if one.agreement else "",
            report.interval_heading: one.agreement.bounds if one.agreement else "",
            "Verdict": Cell(
                one.verdict if one.status == "ok" else f"{one.status}: {one.verdict}", one.status
            ),
        }
        report.add("windows", one, "Windows", row)
