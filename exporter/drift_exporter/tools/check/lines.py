"""`check` prints these lines for a monitor."""

from collections.abc import Iterator

import numpy as np

from drift_exporter.addon_list import parts
from drift_exporter.config.values import format_duration, format_instant
from drift_exporter.errors import InputError
from drift_exporter.monitor.conditions import is_heard, stated_mutes
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.monitor import Monitor
from drift_exporter.monitor.reference.limits import why_not_learned
from drift_exporter.monitor.signal import TIERS
from drift_exporter.monitor.timeline import Timeline, stated_patience
from drift_exporter.monitor.wording.formats import listed, moment
from drift_exporter.monitor.wording.words import plain
from drift_exporter.signals.agreement import ReviewAgreement
from drift_exporter.signals.baseline import Baseline
from drift_exporter.signals.columns.watched import watched_columns
from drift_exporter.signals.data_quality import DataQuality
from drift_exporter.signals.indicators import Indicators
from drift_exporter.signals.silence import measure_silence, such_as, words_for_numbers
from drift_exporter.tools.check.load import rows_scanned_a_day
from drift_exporter.tools.check.silent import silent_alerts
from drift_exporter.tools.init.blindness import why_blind
from drift_exporter.tools.init.lateness import guess_horizon, propose_patience
from drift_exporter.tools.replay.cycles import CYCLES, find_cycles
from drift_exporter.tools.replay.freezing import raised_limits

_MOST_NAMED = 6


def check_monitor(monitor: Monitor, now: int, refresh: float) -> list[str]:
    timeline = monitor.timeline_at(now, since=now)
    worded = dict(_worded(timeline))
    mostly_worded = [sentence for sentence, is_most in worded.items() if is_most]
    if problems := [*monitor.problems, *why_blind(timeline), *mostly_worded]:
        if timeline.withholds_labels and (guess := guess_horizon(timeline.source, timeline.now)):
            problems.append(f"the delay of each id's first label suggests horizon: {format_duration(guess)}")
        raise InputError("; ".join(problems))
    frame, reference = Frame.along(timeline, np.array([now])), timeline.reference
    agreement = frame.get(ReviewAgreement)
    reviews = f" and {agreement.reference.rows[0]:,.0f} reviews" if agreement else ""
    lines = [f"{monitor.name}: ok", f"  reference: {reference.rows:,} rows{reviews}, {reference.origin}"]
    lines += raised_limits(reference.limits, timeline.plan.settings.thresholds)
    if not reference.limits:
        lines.append(
            f"  no limits were learned, so the default ones apply: {why_not_learned(monitor.settings)}"
        )
    lines += [f"  {line}" for line in _least_breaches(frame)]
    lines.append(f"  load: {_load(frame, refresh)}")
    warnings = [*_warnings(frame), *worded, *_lateness(timeline), *_cycles(timeline)]
    lines += [f"  warning: {warning}" for warning in warnings]
    if statements := monitor.source.missing_indexes():
        lines.append("  warning: refreshes scan whole tables, since an index is missing. To mend that, run:")
        lines += [f"    {statement}" for statement in statements]
    silent = [
        *silent_alerts(frame),
        *(alert for module in parts("advice") for alert in module.silent_alerts(frame)),
    ]
    silent.sort(key=lambda alert: (alert.lack, list(TIERS).index(alert.alerts.split()[0].rstrip(","))))
    if silent:
        lines += ["  can never fire:", *(f"    {alert.alerts}: {alert.why}" for alert in silent)]
    return lines


def _least_breaches(frame: Frame) -> Iterator[str]:
    """Say from where an objective pages, if no number of rows brings that nearer to its target."""
    for objective in frame[Indicators].stated():
        limits = {side: objective.scale.least_breach(side) for side in objective.sides}
        places = [
            f"{side.wrong_side} {objective.scale.spell(limit)}" for side, limit in limits.items() if limit
        ]
        if places and frame.plan.limits:
            measure = plain(objective.indicator.wording.the_measure)
            yield f"{measure} can page only {' or '.join(places)}, given how the reference's windows vary"
        elif places:
            yield (
                f"warning: {objective.name} may page needlessly, since it is not known how its windows vary: "
                f"{why_not_learned(frame.plan.settings)}"
            )


def _load(frame: Frame, refresh: float) -> str:
    rows = float(f"{rows_scanned_a_day(frame, refresh):.2g}")
    while_changing = " if the files keep changing" if frame.plan.settings.predictions.file else ""
    return f"checks for late changes scan up to about {rows:,.0f} rows a day{while_changing}"


def _worded(timeline: Timeline) -> Iterator[tuple[str, bool]]:
    """Yield a sentence on each kind of label that has words for numbers, and whether most of it does."""
    for stream in timeline.plan.streams:
        if stream.is_feedback:
            words, numbers = words_for_numbers(timeline, stream)
            sentence = (
                f"{stream.config_key} has words{plain(such_as(words))} in place of a number in "
                f"{words.total():,} recent rows, which are left out; give `sql` that makes a number of each"
            )
            if words:
                yield sentence, words.total() > numbers


def _lateness(timeline: Timeline) -> Iterator[str]:
    settings, times = timeline.plan.settings, np.array([timeline.now])
    proposals = propose_patience(settings, timeline.source, timeline.now, lambda: timeline)
    for stream in timeline.plan.streams:
        silence, proposal = measure_silence(timeline, stream, times), proposals.get(stream)
        alert = "LabelsStalled" if stream.is_feedback else "MonitorBlind"
        key = stream.config_key
        is_unstated = stated_patience(timeline.plan, stream) is None
        if proposal and proposal.expect_every > silence.expect_every and (is_unstated or silence.too_long[0]):
            yield (
                f"{proposal.reason}. If that is normal, set {key}.expect_every: "
                f"{format_duration(proposal.expect_every)}, or {alert} will fire"
            )
        elif silence.too_long[0]:
            (time,) = silence.newest
            newest = "there are none" if np.isnan(time) else f"the newest is from {format_instant(time)}"
            yield f"no recent {key} ({newest}), so {alert} will fire; see {key}.expect_every"


def _cycles(timeline: Timeline) -> Iterator[str]:
    window = format_duration(timeline.plan.settings.window)
    for cycle, columns in find_cycles(timeline).items():
        yield (
            f"a window of {window} cuts across a {cycle} cycle in {listed(columns, _MOST_NAMED)}, so their "
            f"limits are wide; for a closer watch, use a window of {format_duration(CYCLES[cycle])} "
            "or add seasons"
        )


def _warnings(frame: Frame) -> Iterator[str]:
    reference, plan = frame.reference, frame.plan
    if reference.rows < plan.thresholds.min_rows:
        yield "the reference has fewer than min_rows rows, so only gross drift will show"
    if not plan.settings.reference.has_ended(frame.timeline.now):
        yield "the reference period has not ended, so it still grows"
    if reference.deleted_start:
        yield reference.deleted_start
    elif frame[Baseline].is_too_small[0]:
        yield (
            f"the reference has only {reference.rows:,} rows, far fewer than today's traffic would give, so "
            "MonitorBlind will fire. If retention deleted the rest, move the reference, then run freeze"
        )
    for column in (column for column in watched_columns(plan) if column.bins):
        counts = reference.predictions[column.key].sum(-2)
        if counts.rows.any() and (missing := counts.shares[column.bad_cells["missing"]].sum()) > 0.5:
            yield f"{column.name} is missing, or not of its type, in {missing:.0%} of the reference"
    for need in plan.needs:
        if need.may_be_null and need.counted_in:
            cells = reference.predictions.get(need.counted_in[1])
            if cells and cells.rows.any() and not cells.rows[..., :-1].any():
                yield f"{need.field.name} is NULL in every row of the reference, which counts as no failure"
    for lost in frame[DataQuality].unreadable:
        what = f"the {lost.role} {lost.name}"
        yield f"{what} has no readable values in the reference, so DataQuality will fire"
    yield from mute_warnings(frame)
    yield from objectives_never_met(frame)


def mute_warnings(frame: Frame) -> Iterator[str]:
    """Say of each mute until when it holds, or that it has ended."""
    for mutable, mute in stated_mutes(frame.plan.settings).items():
        until = f"{moment(mute.until)} UTC"
        if is_heard(frame, mutable)[-1]:
            yield f"the mute of the {mutable.kind} {mutable.name} ended on {until}, and can be removed"
        else:
            yield f"the {mutable.kind} {mutable.name} is muted until {until}"


def objectives_never_met(frame: Frame) -> Iterator[str]:
    """Name each objective that the reference itself missed."""
    for objective in frame[Indicators].stated():
        if side := objective.side_never_met(0):
            before = objective.scale.spell(objective.measure.reference_at(0))
            measure = plain(objective.indicator.wording.the_measure)
            yield f"{measure} in the reference is {before}, {side.wrong_side} the objective"
