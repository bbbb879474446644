"""The past says which objective the model can meet, and whether the reference is like the time before it."""

import math
from collections.abc import Iterator

import numpy as np

from drift_exporter.addon_list import parts
from drift_exporter.addons.regression.errors import regressions
from drift_exporter.addons.regression.statistic import mae
from drift_exporter.config.data import ReferenceSettings
from drift_exporter.config.values import format_instant
from drift_exporter.monitor.cuts import Partition
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.monitor import Monitor
from drift_exporter.monitor.reference.learning import count_rows
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.monitor.wording.formats import listed
from drift_exporter.signals.agreement import ReviewAgreement
from drift_exporter.signals.columns.signal import Columns
from drift_exporter.sources.requests import Activity, Rows, Steps
from drift_exporter.stats.counts import Counts
from drift_exporter.stats.slo import FAST_BURN
from drift_exporter.stats.wilson import wilson
from drift_exporter.streams import LABELS
from drift_exporter.tools.init.periods import WEEK, Periods

_MOST_NAMED = 6
_MANY_ROWS = 250_000
_ROOM_FOR_ERRORS = 1.3


def met_objectives(timeline: Timeline, periods: Periods) -> dict[str, object]:
    """These are the keys of an `slo` that the reference met with room to spare."""
    plan, found = timeline.plan, dict[str, object]()
    frame = Frame.along(timeline, np.array([timeline.now]))
    if names := list(regressions(plan.settings)):
        if frame[ReviewAgreement].reference.rows[0] >= plan.thresholds.min_reviews:
            error = _ROOM_FOR_ERRORS * mae(frame.before(LABELS, f"residual:{names[0]}").filled)[0]
            found |= {"mae": two_digits(error)} if error > 0 else {}
    elif agreement := _met_agreement(timeline, periods):
        found["agreement"] = agreement
    for module in parts("guess", plan.settings.addons):
        found |= module.met_objectives(frame)
    return found


def two_digits(number: float) -> float:
    rounded = float(f"{number:.2g}")
    return int(rounded) if rounded.is_integer() else rounded


def _met_agreement(timeline: Timeline, periods: Periods) -> float | None:
    """Each main and slow window of the reference met this agreement, and no fast one would have paged."""
    plan, limits = timeline.plan, timeline.plan.thresholds
    if not plan.compared:
        return None
    rows = Rows("reviewed", periods.start, periods.end, timeline.now)
    key = Steps(plan.step)
    tally, steps = timeline.source.count(rows, [plan.agreement], key), rows.keys(key)
    wrong_and_right = [
        np.bincount(tally.key - steps.start, tally.sums[0] * (tally.cell == cell), len(steps))
        for cell in (0, 1)
    ]
    met: list[float] = []
    for length, seconds in plan.settings.slo_windows.items():
        window = np.ones(min(len(steps), -(-seconds // plan.step)))
        counts = np.column_stack([np.convolve(each, window, "valid") for each in wrong_and_right])
        found = wilson(Counts.of(counts), limits.confidence)
        # No number of reviews proves a model perfect.
        level = 1 - (1 - found.upper) / FAST_BURN if length == "fast" else np.minimum(found.value, 0.99)
        met += list(level[found.rows >= limits.min_reviews])
    return math.floor(100 * min(met) + 1e-9) / 100 or None if met else None


def recent_changes(monitor: Monitor, periods: Periods, now: int) -> Iterator[str]:
    """The reference's last part, or else what follows it, is held against the time before."""
    length, source = periods.end - periods.start, monitor.source
    part = max(periods.window, WEEK if length >= 2 * WEEK else 0)
    start, end = max(0, periods.start - length * (1 + (periods.reference_rows < _MANY_ROWS))), periods.start
    if count_rows(source, Rows("predictions", start, end, now)) < periods.min_rows:
        start, end = periods.start, periods.start + max(1, length // part // 3) * part
    if end > periods.end or count_rows(source, Rows("predictions", start, end, now)) < periods.min_rows:
        return
    earlier = ReferenceSettings.model_validate({"start": format_instant(start), "end": format_instant(end)})
    timeline = monitor.altered(reference=earlier, learns_limits=False).timeline_at(now)
    before = f"those before {format_instant(end)[:10]}"
    if end <= periods.end - part and (changes := _changes(timeline, periods.end - part, periods.end)):
        yield (
            f"The newest rows differ from {before}, in {changes}. The reference includes them, so if they "
            "are the broken ones, move it to an earlier period."
        )
    elif changes := _changes(timeline, max(end, int(periods.newest) + 1 - part), int(periods.newest) + 1):
        yield f"The newest rows differ from {before}, in {changes}. They come after the reference."


def _changes(timeline: Timeline, start: int, end: int) -> str:
    plan, rows = timeline.plan, Rows("predictions", start, end, timeline.now)
    whole = Activity(np.zeros(1, np.int64), np.array([start]), np.array([end - 1]))
    frame = Frame(plan, timeline.reference, Partition(plan, timeline.source, rows, None, whole, timeline))
    names = [one.column.name for one in frame[Columns].binned if one.level[0] == 2]
    if agreement := frame.get(ReviewAgreement):
        then, now = agreement.reference, agreement.current
        if now.upper[0] < then.lower[0] and then.value[0] - now.value[0] >= plan.thresholds.agreement_drop:
            names.insert(0, f"agreement (from {then.value[0]:.0%} to {now.value[0]:.0%})")
    return listed(names, _MOST_NAMED) if names else ""
