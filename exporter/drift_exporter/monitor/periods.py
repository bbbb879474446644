"""A monitor's past, cut into windows or in two. Reviews go with the prediction that they are about."""

from dataclasses import dataclass, replace

import numpy as np

from drift_exporter.config.data import ReferenceSettings
from drift_exporter.config.values import format_duration, format_instant
from drift_exporter.errors import InputError
from drift_exporter.monitor.comparison import Comparison
from drift_exporter.monitor.coverage import Silence, measure_silence
from drift_exporter.monitor.drift import Drift
from drift_exporter.monitor.embeddings import compare_embedding, summarize_windows
from drift_exporter.monitor.layout import Layout
from drift_exporter.monitor.learning import count_sheet, count_slices
from drift_exporter.monitor.monitor import Monitor
from drift_exporter.monitor.objectives import EVENTS
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.quality import Quality, Reviews, reference_reviews
from drift_exporter.monitor.reference import Reference
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.monitor.windows import Windows
from drift_exporter.sources.dimensions import Everything
from drift_exporter.sources.requests import Activity, Batches, Key, Rows, Steps
from drift_exporter.stats.counts import Counts, Floats
from drift_exporter.stats.wilson import Interval, wilson

MOST_WINDOWS = 400
_MOST_CELLS = 4_000_000


@dataclass(frozen=True)
class Periods:
    name: str
    time: int
    cut: Key
    """None for the two sides of a split."""
    comparison: Comparison
    reference: Reference
    starts: Floats
    ends: Floats
    earlier: int
    """Windows that were left out, for being too many."""
    silence: Silence
    problems: tuple[str, ...]


def cut_into_windows(monitor: Monitor, cut: Steps | Batches, since: int | None, now: int) -> Periods:
    """Each window that has rows, against the monitor's reference."""
    if since is not None and since >= now:
        raise InputError(f"--since must be before {format_instant(now)}")
    if isinstance(cut, Batches) and cut.rows < monitor.settings.thresholds.min_rows:
        limits = monitor.settings.thresholds.model_copy(update={"min_rows": cut.rows})
        monitor = _altered(monitor, thresholds=limits)
    timeline = monitor.timeline_at(now)
    plan, source = timeline.plan, monitor.source
    rows = Rows("predictions", (plan.settings.reference.start or 0) if since is None else since, now, now)
    seen = source.activity(rows, cut)

    width = plan.predictions.size + (plan.quality.size if plan.settings.labels else 0)
    most = int(np.clip(_MOST_CELLS // width, 10, MOST_WINDOWS))
    earlier = max(0, len(seen.key) - most)
    if len(seen.key):
        rows = replace(rows, start=int(seen.first[earlier]))
    if earlier:
        seen = source.activity(rows, cut)
        earlier += max(0, len(seen.key) - most)
        seen = Activity(seen.key[-most:], seen.first[-most:], seen.last[-most:])
    comparison = _compare(timeline, rows, cut, seen) if len(seen.key) > 1 else None
    if comparison is None or (isinstance(cut, Batches) and comparison.drift.rows.sum() < 2 * cut.rows):
        raise InputError(_why_too_few(monitor, rows, cut))
    starts, ends = seen.first, seen.last
    if isinstance(cut, Steps):
        starts = (seen.key * cut.seconds).astype(np.float64)
        ends = np.minimum(starts + cut.seconds, now)
    return _periods(monitor, timeline, cut, comparison, starts, ends, earlier)


def split_in_two(monitor: Monitor, split: int, since: int | None, now: int) -> Periods:
    """The rows from `split` on, with those before it as their reference."""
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
    monitor = _altered(monitor, reference=period, seasons={})
    timeline = monitor.timeline_at(now)
    comparison = _compare(timeline, Rows("predictions", split, now, now), None, after)
    return _periods(monitor, timeline, None, comparison, np.array([float(split)]), after.last, 0)


def _altered(monitor: Monitor, **changes: object) -> Monitor:
    return Monitor(monitor.name, monitor.settings.model_copy(update=changes), monitor.source)


def _periods(
    monitor: Monitor,
    timeline: Timeline,
    cut: Key,
    comparison: Comparison,
    starts: Floats,
    ends: Floats,
    earlier: int,
) -> Periods:
    now, reference = timeline.now, timeline.reference
    silence = measure_silence(timeline, "predictions", np.array([now]))
    return Periods(
        monitor.name, now, cut, comparison, reference, starts, ends, earlier, silence, monitor.problems
    )


def _why_too_few(monitor: Monitor, rows: Rows, cut: Steps | Batches) -> str:
    found = count_sheet(monitor.source, rows, Layout({"rows": Everything()}))["rows"].rows.sum()
    size = f"{cut.rows:,} rows" if isinstance(cut, Batches) else format_duration(cut.seconds)
    return (
        f"too few rows for two windows of {size}: there are {found:,.0f} from "
        f"{format_instant(rows.start)} to {format_instant(rows.end)}; give --windows a smaller size"
    )


def _compare(timeline: Timeline, rows: Rows, cut: Key, seen: Activity) -> Comparison:
    plan, source, each = timeline.plan, timeline.source, Windows.each_of(seen.key)
    counted = count_sheet(source, rows, Layout({**plan.predictions.named, **plan.service.named}), cut, each)

    # Seasons and embeddings are known by the step.
    first, last = ((times // plan.step).astype(np.int64) for times in (seen.first, seen.last))
    steps = Windows(first, last + 1)
    expected = timeline.expected(steps)
    embeddings = [
        compare_embedding(plan, one, summarize_windows(timeline, one, steps), expected, counted)
        for one in plan.embedded
    ]
    drift, quality = Drift(plan, expected, counted, embeddings), None

    reviews: dict[str, Counts] = {}
    if plan.settings.labels:
        reviewed = replace(rows, kind="reviewed")
        positive = {key: part for key, part in plan.outcomes.named.items() if key == "positive"}
        reviews = count_sheet(source, reviewed, Layout({**plan.quality.named, **positive}), cut, each)
        current = Reviews(plan, reviews, count_slices(source, reviewed, plan, cut, each))
        quality = Quality(plan, reference_reviews(timeline), current)
    return Comparison(drift, quality, _objectives(plan, counted | reviews))


def _objectives(plan: Plan, sheet: dict[str, Counts]) -> dict[str, Interval]:
    found = {}
    for name, (_, key, groups) in EVENTS.items():
        if name in plan.settings.slo.objectives or (name == "agreement" and plan.settings.labels):
            cells = Counts(sheet[key].sums.reshape(*sheet[key].sums.shape[:2], -1))
            found[name] = wilson(cells.merged(groups), plan.thresholds.confidence)
    return found
