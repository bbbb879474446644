"""The report of a monitor as it is now, or was at some time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from drift_exporter.config.values import format_duration, format_instant
from drift_exporter.monitor.assessment import Assessment
from drift_exporter.monitor.comparison import FALLS
from drift_exporter.monitor.monitor import Snapshot
from drift_exporter.monitor.runner import State
from drift_exporter.publish.report import measures, words
from drift_exporter.publish.report.columns import number
from drift_exporter.publish.report.model import LeftOut, Objective, Report, Slice
from drift_exporter.publish.report.verdicts import blind_spots, judged
from drift_exporter.stats.wilson import Interval

NO_LABELS = "This monitor has no labels, so it cannot say whether the model is still right."


def report_of_state(state: State, snapshot: Snapshot | None, reload_error: str | None = None) -> Report:
    """`snapshot` is the state's findings, read once by the caller since they expire."""
    blind = []
    if state.error:
        as_of = f" The numbers are from {words.moment(snapshot.time)} UTC." if snapshot else ""
        blind.append(f"The last refresh failed: {state.error.rstrip('.')}.{as_of}")
    if snapshot is None and state.snapshot:
        blind.append(
            f"Findings are withdrawn: the last good refresh was at {words.moment(state.snapshot.time)} UTC."
        )
    elif snapshot is None and not state.error:
        blind.append("The first refresh is still running.")
    if reload_error:
        blind.append(f"The edited config was rejected, and the old one still runs: {reload_error}")
    health = {"Last error": state.error or reload_error or "None."}
    if snapshot is None:
        return Report(state.name, headline=blind[0], blind=blind, method=health)
    report = report_of_snapshot(snapshot, blind)
    return replace(report, method=report.method | health)


def report_of_failure(name: str, error: str) -> Report:
    return report_of_state(State(name, error=error), None)


def report_of_snapshot(snapshot: Snapshot, blind: Sequence[str] = ()) -> Report:
    now, history = snapshot.assessment, snapshot.history
    plan, reviewing = now.plan, now.reviewing
    report = Report(
        snapshot.name,
        format_instant(snapshot.time),
        scope=words.span(now.windows.first[-1] * plan.step, snapshot.time),
        blind=[
            *blind,
            *blind_spots(now.drift, -1, now.silence, snapshot.time),
            *_sentences(now.blind_spots.values()),
        ],
        notes=list(_notes(now)),
        reference_rows=now.reference.rows,
        left_out=[*measures.unreadable(plan), *_blanks(now)],
        objectives=list(_objectives(now, snapshot.standing)),
        slices=measures.weakest(list(_slices(now))),
        method=dict(_method(snapshot)) | measures.thresholds(plan),
    )
    if history:
        parts = history.psi, history.objectives, history.shares, history.expected
        report = replace(report, trend=measures.trend(plan, history.times.astype(float), *parts))
    report = measures.measured(report, now.drift, reviewing.quality if reviewing else None, -1)
    uncleared = any(
        large[-1] and not (group in now.cleared and now.cleared[group][-1])
        for (role, group), large in now.drift.large.items()
        if role == "input"
    )
    return judged(report, snapshot.standing, now.diagnosis, -1, uncleared=uncleared)


def _sentences(clauses: Iterable[str]) -> list[str]:
    return [f"{clause[0].upper()}{clause[1:]}." for clause in clauses]


def _blanks(now: Assessment) -> Iterator[LeftOut]:
    for (group, name), blank in now.blanks.items():
        if blank[-1]:
            yield LeftOut(name, "it is NULL in every row of the window", group)


def _notes(now: Assessment) -> Iterator[str]:
    if now.reviewing is None and "ambiguous_labels" not in now.blind_spots:
        yield NO_LABELS
    if now.reviewing and (until := now.reviewing.times[-1]) < now.times[-1]:
        yield (
            f"Labels come late, so quality is that of predictions up to {words.moment(until)} UTC, "
            f"{words.roughly(now.times[-1] - until)} ago."
        )
    cleared = [group for group, flags in now.cleared.items() if flags[-1]]
    if cleared and now.diagnosis.causes[-1].state not in FALLS:
        yield f"Reviews of the drifted traffic have cleared the drift in {words.listed(cleared)}."


def _objectives(now: Assessment, standing: list[tuple[str, str]]) -> Iterator[Objective]:
    lengths = now.plan.settings.slo_windows
    for name, slo in now.objectives.items():
        windows = {
            f"{window} ({format_duration(lengths[window])})": measures.rate(now.plan, interval, -1)
            for window, interval in slo.windows.items()
        }
        yield Objective(name, slo.target, ("SLOBreach", name) in standing, windows)


def _slices(now: Assessment) -> Iterator[Slice]:
    for part in now.reviewing.slices if now.reviewing else ():
        before, main, slow = (
            measures.rates(now.plan, Interval(*(values[-1] for values in interval)))
            for interval in (part.reference, part.windows["main"], part.windows["slow"])
        )
        # As the window itself reaches back when it is thin.
        thin = now.objectives["agreement"].windows["main"].rows[-1] < now.plan.thresholds.min_reviews
        for index, value in enumerate(part.values):
            weak = bool(part.weak[-1, index])
            far_back = thin or (weak and main[index].events < now.plan.thresholds.min_reviews)
            yield Slice(part.name, value, before[index], (slow if far_back else main)[index], weak)


def _method(snapshot: Snapshot) -> Iterator[tuple[str, str]]:
    now = snapshot.assessment
    plan, start = now.plan, int(now.windows.first[-1]) * now.plan.step
    reached = snapshot.time - start >= plan.settings.window + plan.step
    yield (
        "Window",
        f"{words.span(start, snapshot.time)}, {words.counted(now.drift.rows[-1], 'row')}. It is "
        f"{format_duration(plan.settings.window)} long, in steps of {format_duration(plan.step)}"
        + (", and reached further back to find rows." if reached else "."),
    )
    yield (
        "Reference",
        f"{now.reference.origin}, {words.counted(now.reference.rows, 'row')} "
        f"(hash {snapshot.reference_hash}).",
    )
    if (newest := number(now.silence.newest, -1)) is not None:
        yield "Newest prediction", f"{words.moment(newest)} UTC."
    if now.reviewing and (newest := number(now.reviewing.silence.newest, -1)) is not None:
        coverage, delay = (
            number(now.reviewing.coverage, -1),
            number(now.reviewing.quality.current.delay(0.5), -1),
        )
        counted_by = "their prediction's time" if plan.settings.labels_are_untimed else "when they arrived"
        yield (
            "Reviews",
            f"Counted by {counted_by}, the newest at {words.moment(newest)} UTC."
            + ("" if delay is None or delay < 1 else f" Half come within {words.roughly(delay)}.")
            + ("" if coverage is None else f" {words.percent(coverage, 0)} of the window's rows have one."),
        )
    if versions := [name for name, rows in now.versions.items() if rows[-1] > 0]:
        yield "Versions", f"{words.listed(versions, 8)}."
    service = [
        f"p{percentile} {words.roughly(seconds)}"
        for percentile, values in now.service.latency.items()
        if (seconds := number(values, -1)) is not None
    ]
    if now.service.errors is not None and (errors := number(now.service.errors, -1)) is not None:
        service.append(f"errors {words.percent(errors)}")
    if service:
        yield (
            "Service",
            f"{words.amount(number(now.service.per_second, -1))} a second, {', '.join(service)}.",
        )
    yield (
        "Findings",
        f"Decided at step ends. One to investigate must hold at {plan.thresholds.persist} in a row, "
        "and each is held for a quarter of a window after.",
    )
