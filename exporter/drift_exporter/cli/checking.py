"""The lines that `check` prints for a monitor."""

from collections.abc import Iterator

import numpy as np

from drift_exporter.config.values import format_duration, format_instant
from drift_exporter.errors import InputError
from drift_exporter.monitor.advice import silent_alerts
from drift_exporter.monitor.arrivals import Stream, guess_horizon, propose_patience
from drift_exporter.monitor.check_load import rows_scanned_a_day
from drift_exporter.monitor.coverage import measure_silence
from drift_exporter.monitor.monitor import Monitor
from drift_exporter.monitor.quality import reference_reviews
from drift_exporter.monitor.scarcity import reference_is_scarce
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.publish.report.words import listed
from drift_exporter.replay.cycles import CYCLES, find_unrest

_MOST_NAMED = 6


def check_monitor(monitor: Monitor, now: int, refresh: float) -> list[str]:
    timeline = monitor.timeline_at(now)
    if monitor.problems:
        raise InputError("; ".join([*monitor.problems, *_horizon(timeline)]))
    reference, plan = timeline.reference, timeline.plan
    reviews = f" and {reference_reviews(timeline).rows[0]:,.0f} reviews" if plan.settings.labels else ""
    lines = [f"{monitor.name}: ok", f"  reference: {reference.rows:,} rows{reviews}, {reference.origin}"]
    lines.append(f"  load: {_load(timeline, refresh)}")
    warnings = [*_warnings(timeline), *_lateness(timeline), *_unrest(timeline)]
    lines += [f"  warning: {warning}" for warning in warnings]
    if statements := monitor.source.missing_indexes():
        lines.append("  warning: refreshes scan whole tables, since an index is missing. To mend that, run:")
        lines += [f"    {statement}" for statement in statements]
    if silent := silent_alerts(timeline):
        lines += ["  can never fire:", *(f"    {alerts}: {why}" for alerts, why in silent)]
    return lines


def _horizon(timeline: Timeline) -> Iterator[str]:
    if "ambiguous_labels" in timeline.blind_spots and (guess := guess_horizon(timeline.source, timeline.now)):
        yield f"the delay of each id's first label suggests horizon: {format_duration(guess)}"


def _load(timeline: Timeline, refresh: float) -> str:
    rows = float(f"{rows_scanned_a_day(timeline, refresh):.2g}")
    while_changing = " if the files keep changing" if timeline.plan.settings.predictions.file else ""
    return f"checks for late changes scan up to about {rows:,.0f} rows a day{while_changing}"


def _lateness(timeline: Timeline) -> Iterator[str]:
    settings, times = timeline.plan.settings, np.array([timeline.now])
    streams: list[Stream] = ["predictions", "labels"] if settings.labels else ["predictions"]
    proposals = {
        one.stream: one for one in propose_patience(settings, timeline.source, timeline.now, lambda: timeline)
    }
    for stream in streams:
        silence, proposal = measure_silence(timeline, stream, times), proposals.get(stream)
        alert = "MonitorBlind" if stream == "predictions" else "LabelsStalled"
        is_unstated = getattr(settings, stream).expect_every is None
        if proposal and proposal.expect_every > silence.expect_every and (is_unstated or silence.too_long[0]):
            yield (
                f"{proposal.reason}. If that is normal, set {stream}.expect_every: "
                f"{format_duration(proposal.expect_every)}, or {alert} will fire"
            )
        elif silence.too_long[0]:
            (time,) = silence.newest
            newest = "there are none" if np.isnan(time) else f"the newest is from {format_instant(time)}"
            yield f"no recent {stream} ({newest}), so {alert} will fire; see {stream}.expect_every"


def _unrest(timeline: Timeline) -> Iterator[str]:
    unrest, window = find_unrest(timeline), format_duration(timeline.plan.settings.window)
    for cycle, columns in unrest.cycles.items():
        yield (
            f"a window of {window} cuts across a {cycle} cycle in {listed(columns, _MOST_NAMED)}, which will "
            f"show as drift; use a window of {format_duration(CYCLES[cycle])}, add seasons, or run freeze to "
            "learn limits"
        )
    if unrest.restless:
        yield (
            f"the reference period itself shows large drift in {listed(unrest.restless, _MOST_NAMED)}, so "
            "expect needless alerts; run freeze to learn limits"
        )


def _warnings(timeline: Timeline) -> list[str]:
    reference, plan, warnings = timeline.reference, timeline.plan, []
    if reference.rows < plan.thresholds.min_rows:
        warnings.append("the reference has fewer than min_rows rows, so only gross drift will show")
    if (plan.settings.reference.end or 0) > timeline.now:
        warnings.append("the reference period has not ended, so it still grows")
    now = np.array([timeline.now])
    if deleted := timeline.blind_spots.get("reference_shrank"):
        warnings.append(deleted)
    elif reference_is_scarce(timeline, now)[0]:
        warnings.append(
            f"the reference has only {reference.rows:,} rows, far fewer than today's traffic would give, so "
            "MonitorBlind will fire. If retention deleted the rest, move the reference, then run freeze"
        )
    for column in plan.binned:
        counts = reference.predictions[column.key].sum(-2)
        if counts.rows.any() and (missing := counts.shares[column.bad_cells["missing"]].sum()) > 0.5:
            warnings.append(
                f"{column.name} is missing, or not of its type, in {missing:.0%} of the reference"
            )
    for role, _, name in plan.unreadable:
        warnings.append(
            f"the {role} {name} has no readable values in the reference, so DataQuality will fire"
        )
    if plan.settings.labels and (objective := plan.settings.slo.agreement):
        agreement = reference_reviews(timeline).interval
        if agreement.rows[0] >= plan.thresholds.min_reviews and agreement.share[0] < objective:
            warnings.append(f"agreement in the reference is {agreement.share[0]:.1%}, under the objective")
    return warnings
