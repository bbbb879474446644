"""The lines that `check` prints for a monitor."""

from collections.abc import Iterator

import numpy as np

from drift_exporter.config.values import format_duration, format_instant
from drift_exporter.errors import InputError
from drift_exporter.monitor.advice import silent_alerts
from drift_exporter.monitor.coverage import measure_silence
from drift_exporter.monitor.monitor import Monitor
from drift_exporter.monitor.quality import reference_reviews
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.publish.report.words import listed
from drift_exporter.replay.cycles import CYCLES, find_unrest

_MOST_NAMED = 6


def check_monitor(monitor: Monitor, now: int) -> list[str]:
    timeline = monitor.timeline_at(now)
    if monitor.problems:
        raise InputError("; ".join(monitor.problems))
    reference, plan = timeline.reference, timeline.plan
    reviews = f" and {reference_reviews(timeline).rows[0]:,.0f} reviews" if plan.settings.labels else ""
    lines = [f"{monitor.name}: ok", f"  reference: {reference.rows:,} rows{reviews}, {reference.origin}"]
    lines += [f"  warning: {warning}" for warning in [*_warnings(timeline), *_unrest(timeline)]]
    if statements := monitor.source.missing_indexes():
        lines.append("  warning: refreshes scan whole tables, since an index is missing. To mend that, run:")
        lines += [f"    {statement}" for statement in statements]
    if silent := silent_alerts(timeline):
        lines += ["  can never fire:", *(f"    {alerts}: {why}" for alerts, why in silent)]
    return lines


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
    silence = measure_silence(timeline, "predictions", np.array([timeline.now]))
    if silence.too_long[0]:
        newest = (
            "there are none"
            if np.isnan(silence.newest[0])
            else f"the newest is from {format_instant(silence.newest[0])}"
        )
        warnings.append(f"no recent predictions ({newest}), so MonitorBlind will fire")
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
