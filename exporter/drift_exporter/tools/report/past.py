"""A monitor's past is cut into windows or in two. Its report has a line for each, or before and after."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from drift_exporter.config.data import ReferenceSettings
from drift_exporter.config.values import format_duration, format_instant
from drift_exporter.errors import InputError
from drift_exporter.monitor.alerts import Status, rank_of
from drift_exporter.monitor.cuts import Partition
from drift_exporter.monitor.findings import Findings, standing
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.judge import judge
from drift_exporter.monitor.monitor import Monitor
from drift_exporter.monitor.reference.learning import count_rows
from drift_exporter.monitor.report import STATUSES, Cell, Rate, Report, Row, most_urgent
from drift_exporter.monitor.reporting import complete, history_of, word
from drift_exporter.monitor.signal import TIERS
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.monitor.wording import formats
from drift_exporter.report.summary import status_word
from drift_exporter.signals.agreement import AGREEMENT, ReviewAgreement
from drift_exporter.signals.columns.measures import ColumnDrift
from drift_exporter.signals.columns.section import level_of, verdict_of, what_moved
from drift_exporter.signals.columns.signal import Columns
from drift_exporter.signals.indicators import Indicators
from drift_exporter.signals.objectives import heading_of
from drift_exporter.signals.summary import Summary
from drift_exporter.signals.traffic import Traffic
from drift_exporter.sources.requests import Activity, Batches, Key, Named, Rows, Steps
from drift_exporter.stats.categorical_bins import MOST_KNOWN
from drift_exporter.stats.counts import Floats

MOST_WINDOWS = 400
_MOST_CELLS = 4_000_000

_BY_SUBJECT = {"volume": "rows are lacking", "joint": "columns came apart"}
_URGENT: tuple[Status, ...] = ("page", "investigate")
_IN_SHORT = {
    "ConceptDrift": "concept drift",
    "DataQuality": "bad values",
    "ShareShift": "a share shifted",
    "VersionDiffers": "a version differs",
    "QualityAtRisk": "quality at risk",
}


@dataclass(frozen=True)
class Past:
    frame: Frame
    key: Key
    """It is None for the later side of a split."""
    starts: Floats
    ends: Floats
    earlier: int = 0
    """This many windows were left out, for being too many."""


def cut_into_windows(monitor: Monitor, key: Steps | Batches, since: int | None, now: int) -> Past:
    """Each window that has rows is held against the monitor's reference."""
    if since is not None and since >= now:
        raise InputError(f"--since must be before {format_instant(now)}")
    if isinstance(key, Batches) and key.rows < monitor.settings.thresholds.min_rows:
        monitor = monitor.altered(
            thresholds=monitor.settings.thresholds.model_copy(update={"min_rows": key.rows})
        )
    timeline, source = monitor.timeline_at(now), monitor.source
    rows = Rows("predictions", (monitor.settings.reference.start or 0) if since is None else since, now, now)
    seen = source.activity(rows, key)

    most = _most_windows(timeline)
    earlier = max(0, len(seen.key) - most)
    if len(seen.key):
        rows = replace(rows, start=int(seen.first[earlier]))
    if earlier:
        seen = source.activity(rows, key)
        earlier += max(0, len(seen.key) - most)
        seen = Activity(seen.key[-most:], seen.first[-most:], seen.last[-most:])
    frame = _frame(timeline, rows, key, seen) if len(seen.key) > 1 else None
    if frame is None or (isinstance(key, Batches) and frame.rows.sum() < 2 * key.rows):
        size = f"{key.rows:,} rows" if isinstance(key, Batches) else format_duration(key.seconds)
        raise InputError(
            f"too few rows for two windows of {size}: there are {count_rows(source, rows):,} from "
            f"{format_instant(rows.start)} to {format_instant(rows.end)}; give --windows a smaller size"
        )
    if isinstance(key, Batches):
        return Past(frame, key, seen.first, seen.last, earlier)
    starts = (seen.key * key.seconds).astype(np.float64)
    return Past(frame, key, starts, np.minimum(starts + key.seconds, now), earlier)


def cut_into_runs(monitor: Monitor, since: int | None, now: int) -> Past:
    """Each run of a batch job is held against the monitor's reference."""
    timeline = monitor.timeline_at(now)
    if (field := timeline.plan.batch) is None:
        raise InputError("--windows batch needs predictions.batch, a column that names each run")
    rows = Rows("predictions", (monitor.settings.reference.start or 0) if since is None else since, now, now)
    (names,) = map(sorted, monitor.source.count_values(rows, [field], MOST_KNOWN + 1))
    if not 0 < len(names) <= MOST_KNOWN:
        size = f"over {MOST_KNOWN:,} runs; give a later --since" if names else "no runs"
        raise InputError(
            f"from {format_instant(rows.start)} to {format_instant(now)}, {field.name} names {size}"
        )
    seen = monitor.source.activity(rows, Named(field, tuple(names)))
    latest = np.argsort(seen.first[: len(names)], kind="stable")[-_most_windows(timeline) :]
    key = Named(field, tuple(names[at] for at in latest))
    seen = Activity(np.arange(len(latest)), seen.first[latest], seen.last[latest])
    frame = _frame(timeline, replace(rows, start=int(seen.first[0])), key, seen)
    return Past(frame, key, seen.first, seen.last, len(names) - len(latest))


def _most_windows(timeline: Timeline) -> int:
    return int(np.clip(_MOST_CELLS // timeline.plan.cells_per_window, 10, MOST_WINDOWS))


def split_in_two(monitor: Monitor, split: int, since: int | None, now: int) -> Past:
    """The rows before `split` become the reference of those from then on."""
    if since is None:
        start = monitor.settings.reference.start
        since = start if start is not None and start < split else 0
    if not since < split < now:
        raise InputError(f"--split must lie between {format_instant(since)} and {format_instant(now)}")
    source = monitor.source
    source.inspect([])
    before, after = (
        source.activity(Rows("predictions", start, end, now), None)
        for start, end in ((since, split), (split, now))
    )
    for side, seen in (("before", before), ("from", after)):
        if not len(seen.key):
            raise InputError(
                f"there is nothing to compare: no prediction is dated {side} {format_instant(split)}"
            )
    period = ReferenceSettings.model_construct(start=max(since, int(before.first[0])), end=split)
    timeline = monitor.altered(reference=period, seasons={}, learns_limits=False).timeline_at(now)
    frame = _frame(timeline, Rows("predictions", split, now, now), None, after)
    return Past(frame, None, np.array([float(split)]), after.last)


def _frame(timeline: Timeline, rows: Rows, key: Key, seen: Activity) -> Frame:
    partition = Partition(timeline.plan, timeline.source, rows, key, seen, timeline)
    return Frame(timeline.plan, timeline.reference, partition)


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
    run: str | None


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
    elif isinstance(past.key, Named):
        report.method["Windows"] = f"Each run, as {past.key.field.name} names it."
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
    may_page = frame.plan.settings.page
    if urgent := [f"{statuses[tier]} at {status_word(tier, may_page)}" for tier in _URGENT if statuses[tier]]:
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
        report.history = history_of(frame)._replace(times=past.starts.astype(np.int64))
        _add_windows(report, frame, windows)
    return report


def _to_judge(past: Past, windows: list[WindowRecord]) -> tuple[int, int]:
    """This gives the latest window, and the one that the headline is about.

    The very last may only just have begun. Reviews lag, so the latest that has them counts too.
    """
    frame, agreement = past.frame, past.frame.get(ReviewAgreement)
    latest = len(windows) - (1 if frame.has_enough_rows[-1] or isinstance(past.key, Named) else 2)
    reviewed = frame.has_enough_rows & (
        agreement.current.rows >= frame.plan.thresholds.min_reviews if agreement else False
    )
    candidates = [latest, *np.flatnonzero(reviewed)[-1:].tolist()]
    return latest, max(candidates, key=lambda at: STATUSES.index(windows[at].status))


def _window(past: Past, findings: Findings, at: int) -> WindowRecord:
    frame = past.frame
    agreement = frame.get(ReviewAgreement)
    diagnosis = frame[Summary].diagnosis(at)
    top = max(
        (one for one in frame[Columns].of_predictions if level_of(one, at) is not None),
        key=lambda one: (one.level[at], one.psi[at] if isinstance(one, ColumnDrift) else 0),
        default=None,
    )
    binned = top if isinstance(top, ColumnDrift) else None
    found = sorted(standing(findings, at), key=lambda key: -rank_of(key[0]))
    unsure = diagnosis.is_unsure
    # The columns' own frame may have the rows of only one version.
    unmeasured: Status = "ok" if frame[Columns].frame.has_enough_rows[at] else "blind"
    status = most_urgent([unmeasured, "info" if unsure else "ok", *(TIERS[name] for name, _ in found)])
    urgent = next(((name, subject) for name, subject in found if TIERS[name] == status), None)
    if ("DataQuality", "volume") in found and status == "blind":
        status, urgent = "investigate", ("DataQuality", "volume")
    if status == "blind":
        verdict = "too few rows"
    elif urgent and urgent[0] == "SLOBreach" and not (diagnosis.has_fallen and urgent[1] == "agreement"):
        verdict = f"{urgent[1]} breached"
    elif urgent and urgent[1] in _BY_SUBJECT:
        verdict = _BY_SUBJECT[urgent[1]]
    elif diagnosis.has_fallen or (diagnosis.in_short and status == "info"):
        verdict = diagnosis.in_short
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
        frame.cut.run_names[at],
    )


def _objective_cells(frame: Frame, at: int) -> Row:
    """Return the value of each objective in one window. Agreement has its columns with or without one."""
    cells: Row = {}
    for objective in frame[Indicators].stated():
        if objective.name != AGREEMENT:
            value = formats.value_at(objective.estimate("main").value, at)
            cells[f"#{heading_of(objective.indicator)}"] = objective.scale.spell(value)
    return cells


def _add_windows(report: Report, frame: Frame, windows: list[WindowRecord]) -> None:
    starts = [window.start.removesuffix("Z").replace("T", " ") for window in windows]
    for unneeded in (":00", " 00:00"):
        if all(start.endswith(unneeded) for start in starts):
            starts = [start.removesuffix(unneeded) for start in starts]
    for at, (start, window) in enumerate(zip(starts, windows, strict=True)):
        status = status_word(window.status, report.may_page)
        row: Row = {
            **({} if window.run is None else {"Run": window.run}),
            "From (UTC)": start,
            "#Rows": f"{window.rows:,}",
            "Most drift": window.column or formats.UNDEFINED,
            "#PSI": formats.score(window.psi),
            "#p-value": formats.p_value(window.p_value),
            "What moved": window.moved,
            **_objective_cells(frame, at),
            "#Agree": window.agreement.fraction if window.agreement else "",
            report.interval_heading: window.agreement.bounds if window.agreement else "",
            "Verdict": Cell(
                window.verdict if window.status == "ok" else f"{status}: {window.verdict}", window.status
            ),
        }
        report.add("windows", window, "Windows", row)
