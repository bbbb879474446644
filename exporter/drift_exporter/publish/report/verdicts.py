"""The diagnosis, the findings and the headline, in sentences made from a report's own numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from drift_exporter.monitor import diagnosis as diagnosing
from drift_exporter.monitor.comparison import FALLS
from drift_exporter.monitor.coverage import Silence
from drift_exporter.monitor.drift import Drift
from drift_exporter.publish.report import words
from drift_exporter.publish.report.columns import number
from drift_exporter.publish.report.findings import describe_findings, drift_clause
from drift_exporter.publish.report.model import STATUSES, Agreement, Diagnosis, Finding, Report, Status

_WHY_IT_FELL = {
    "weak_slice": ": there is more traffic where {slice} is {value}, and the model was always weak there",
    "answers_changed": ": the right answers changed where {slice} is {value}",
    "slice_fell": ", mostly where {slice} is {value}",
    "unexplained": ", and nothing that is watched explains it",
}


def most_urgent(statuses: Iterable[Status]) -> Status:
    return max(statuses, key=STATUSES.index, default="ok")


def blind_spots(drift: Drift, at: int, silence: Silence, now: int) -> list[str]:
    reasons = []
    if silence.too_long[-1]:
        newest = number(silence.newest, -1)
        reasons.append(
            "There is no prediction at all."
            if newest is None
            else f"No prediction for {words.roughly(now - newest)}, since {words.moment(newest)} UTC; "
            f"one is expected every {words.roughly(silence.expect_every)}."
        )
    if not drift.enough[at]:
        reasons.append(
            f"Drift is not measured: the window has {words.counted(drift.rows[at], 'row')} "
            f"and needs {drift.plan.thresholds.min_rows:,}."
        )
    return reasons


def judged(
    report: Report,
    standing: Sequence[tuple[str, str]],
    diagnosis: diagnosing.Diagnosis,
    at: int,
    *,
    uncleared: bool = False,
) -> Report:
    """Adds the words to a report that has its numbers."""
    cause = diagnosis.causes[at]
    sentence = _diagnose(report, cause, uncleared)
    findings = describe_findings(report, standing)
    fell = cause.state in FALLS
    drifted = any(column.level for column in [*report.features, *report.outputs])
    unsure = report.agreement is not None and cause.state == "unverified"
    status = most_urgent(
        [
            *(finding.tier for finding in findings),
            "blind" if report.blind else "ok",
            "info" if fell or unsure or any(column.level for column in report.columns) else "ok",
        ]
    )

    # The diagnosis leads, unless it would pass over what is most urgent.
    urgent = [finding for finding in findings if finding.tier == status != "info"]
    if status == "blind":
        headline = report.blind[0]
    elif urgent and not any(_is_told(finding, fell=fell, drifted=drifted) for finding in urgent):
        headline = urgent[0].sentence
    else:
        headline = sentence or "No finding needs attention."
    # Good news from a blind monitor would mislead.
    shown = "" if report.blind and not (fell or drifted) else sentence
    mix, rest = number(diagnosis.mix, at), number(diagnosis.rest, at)
    return replace(
        report,
        status=status,
        headline=headline,
        findings=findings,
        diagnosis=Diagnosis(*cause, mix, rest, shown),
    )


def _is_told(finding: Finding, *, fell: bool, drifted: bool) -> bool:
    """Whether the diagnosis speaks of it."""
    if finding.name == "SLOBreach":
        return fell and finding.subject == "agreement"
    return fell or (drifted and finding.name in ("InputDrift", "OutputDrift"))


def _diagnose(report: Report, cause: diagnosing.Cause, uncleared: bool) -> str:
    columns = [*report.features, *report.outputs]
    drift, agreement = drift_clause(columns), report.agreement
    if agreement is None:
        return f"{drift}." if columns else ""
    now, before = agreement.current, agreement.reference
    if cause.state in FALLS:
        return _fall(agreement) + _WHY_IT_FELL[cause.state].format(slice=cause.slice, value=cause.value) + "."
    if cause.state == "harmless" and uncleared:
        # The window's reviews may all be of predictions from before the drift.
        return f"{drift}, not yet cleared by reviews; agreement so far is {words.percent(now.share)}."
    if cause.state == "harmless":
        return f"{drift}, but it does no harm: agreement holds at {words.percent(now.share)}."
    if cause.state == "healthy":
        against = f", against {words.percent(before.share)} in the reference" if before.events else ""
        return f"{drift}, and agreement is {words.percent(now.share)}{against}."
    if not now.events:
        return f"{drift}, and there is no review to say whether the model is still right."
    # Plenty of reviews may agree, and all be of predictions from before the drift.
    which = " of that traffic" if any(column.level == 2 for column in report.features) else ""
    return (
        f"{drift}, and there are too few reviews{which} to say whether quality held; "
        f"so far {words.tally(now)} agree" + ("." if before.events else ", and the reference has none.")
    )


def _fall(agreement: Agreement) -> str:
    now, before, objective = agreement.current.share, agreement.reference.share, agreement.objective
    under = now is not None and objective is not None and now < objective
    target = f", under the objective of {words.setting(objective)}" if under and objective else ""
    if now is not None and before is not None and round(before - now, 3) > 0:
        return f"Agreement fell from {words.percent(before)} to {words.percent(now)}{target}"
    return f"Agreement is {words.percent(now)}{target}"
