"""The reports of a monitor's past: a line for each window, or before against after."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from drift_exporter.config.values import format_duration, format_instant
from drift_exporter.monitor.columns import ColumnDrift
from drift_exporter.monitor.comparison import FALLS, Comparison
from drift_exporter.monitor.expectation import expected_from_score
from drift_exporter.monitor.names import value_names
from drift_exporter.monitor.periods import Periods
from drift_exporter.monitor.slices import worth_showing
from drift_exporter.publish.report import measures, words
from drift_exporter.publish.report.columns import level_of, number, verdict_of, what_moved
from drift_exporter.publish.report.findings import tier_of
from drift_exporter.publish.report.live import NO_LABELS
from drift_exporter.publish.report.model import STATUSES, Objective, Report, Slice, Status, Window
from drift_exporter.publish.report.verdicts import blind_spots, judged, most_urgent
from drift_exporter.sources.requests import Batches, Steps
from drift_exporter.stats.counts import Counts
from drift_exporter.stats.wilson import wilson

_IN_SHORT = {
    "harmless": "harmless drift",
    "weak_slice": "more of a weak slice",
    "answers_changed": "answers changed",
    "slice_fell": "one slice fell",
    "unexplained": "unexplained fall",
    "ConceptDrift": "concept drift",
    "DataQuality": "bad values",
    "ShareShift": "a share shifted",
}


def standing(comparison: Comparison, at: int) -> list[tuple[str, str]]:
    return [key for key, flags in comparison.findings.items() if flags[at]]


def report_of_periods(periods: Periods) -> Report:
    comparison, drift, plan = periods.comparison, periods.comparison.drift, periods.comparison.drift.plan
    windows = [_window(periods, n) for n in range(len(drift.rows))] if periods.cut else []
    latest, at = _to_judge(comparison, windows) if windows else (0, 0)
    found, period = standing(comparison, at), words.span(periods.starts[at], periods.ends[at])
    title = "After" if not windows else "Latest window" if at == latest else "Latest reviewed window"
    report = Report(
        periods.name,
        format_instant(periods.time),
        scope=f"{title}: {period}",
        windows=windows,
        blind=blind_spots(drift, latest, periods.silence, periods.time),
        notes=list(_notes(periods, windows)),
        reference_rows=periods.reference.rows,
        left_out=measures.unreadable(plan),
        objectives=[
            Objective(
                name,
                plan.settings.slo.objectives.get(name),
                ("SLOBreach", name) in found,
                {"latest" if periods.cut else "after": measures.rate(plan, interval, at)},
            )
            for name, interval in comparison.objectives.items()
        ],
        slices=measures.weakest(list(_slices(comparison, at))),
        method=dict(_method(periods, title, f"{period}, {words.counted(drift.rows[at], 'row')}."))
        | measures.thresholds(plan),
    )
    if periods.cut:
        trend = measures.trend(
            plan,
            periods.starts,
            {one.column.name: one.psi for one in drift.columns},
            comparison.objectives,
            {share.name: share.current for share in drift.shares},
            expected_from_score(drift, comparison.quality.reference) if comparison.quality else None,
        )
        report = replace(report, trend=trend)
    return judged(measures.measured(report, drift, comparison.quality, at), found, comparison.diagnosis, at)


def _to_judge(comparison: Comparison, windows: list[Window]) -> tuple[int, int]:
    """The latest window, and the one that the headline is about.

    The very last may only just have begun. Reviews lag, so the latest that has them counts too.
    """
    enough, quality = comparison.drift.enough, comparison.quality
    latest = len(windows) - (1 if enough[-1] else 2)
    reviewed = enough & (quality.current.rows >= quality.plan.thresholds.min_reviews if quality else False)
    candidates = [latest, *np.flatnonzero(reviewed)[-1:].tolist()]
    return latest, max(candidates, key=lambda at: STATUSES.index(windows[at].status))


def _notes(periods: Periods, windows: list[Window]) -> Iterator[str]:
    statuses = Counter(window.status for window in windows)
    if urgent := [f"{statuses[tier]} at {tier}" for tier in ("page", "investigate") if statuses[tier]]:
        yield f"{len(windows)} windows, with {words.listed(urgent)}."
    if periods.comparison.quality is None:
        yield NO_LABELS
    if periods.earlier:
        yield f"{words.counted(periods.earlier, 'earlier window')} left out; --at moves the end back."
    if periods.cut is None and periods.reference.rows < periods.comparison.drift.plan.thresholds.min_rows:
        yield f"With only {words.counted(periods.reference.rows, 'row')} before, the scores are rough."


def _method(periods: Periods, title: str, current: str) -> Iterator[tuple[str, str]]:
    if isinstance(periods.cut, Batches):
        yield "Windows", f"Runs of {words.counted(periods.cut.rows, 'prediction')}, in order of time."
    elif isinstance(periods.cut, Steps):
        yield "Windows", f"Each {format_duration(periods.cut.seconds)} of UTC that has predictions."
    yield title, current
    reference = periods.reference
    yield (
        "Reference" if periods.cut else "Before",
        f"{reference.origin}, {words.counted(reference.rows, 'row')}.",
    )
    if periods.comparison.quality:
        yield "Reviews", "Counted with the prediction that they are about, whenever they arrived."
    yield "Findings", "What holds in these rows alone. Alerts also wait for a condition to last."


def _window(periods: Periods, at: int) -> Window:
    comparison, drift = periods.comparison, periods.comparison.drift
    top = max(
        (one for one in drift.everything if level_of(one, at) is not None),
        key=lambda one: (one.level[at], one.psi[at] if isinstance(one, ColumnDrift) else 0),
        default=None,
    )
    level, binned = level_of(top, at) if top else None, top if isinstance(top, ColumnDrift) else None
    found, state = standing(comparison, at), comparison.diagnosis.causes[at].state
    unmeasured: Status = "ok" if drift.enough[at] else "blind"
    unsure = comparison.quality is not None and state == "unverified"
    status = most_urgent([unmeasured, "info" if unsure else "ok", *(tier_of(name) for name, _ in found)])
    urgent = next(((name, subject) for name, subject in found if tier_of(name) == status), None)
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
    return Window(
        format_instant(periods.starts[at]),
        format_instant(periods.ends[at]),
        round(drift.rows[at]),
        status,
        verdict,
        top.column.name if top else None,
        level,
        number(binned.psi, at) if binned else None,
        number(binned.p_value, at) if binned else None,
        what_moved(top, at, decimals=1) if top else "",
        measures.rate(drift.plan, comparison.objectives["agreement"], at) if comparison.quality else None,
    )


def _slices(comparison: Comparison, at: int) -> Iterator[Slice]:
    if (quality := comparison.quality) is None:
        return
    plan = quality.plan
    for name, named in quality.current.slices.items():
        now, known = named.counts[at], quality.reference.slices.get(name)
        before = known.aligned(named.names)[0] if known else Counts(np.zeros_like(now.sums))
        was, is_now = (
            measures.rates(plan, wilson(side[:, :2], plan.thresholds.confidence)) for side in (before, now)
        )
        values = value_names(named.names)
        for index in np.flatnonzero(worth_showing(now, plan, newest_too=False)):
            yield Slice(name, values[index], was[index], is_now[index], weak=False)
