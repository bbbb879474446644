"""A monitor's past is cut into windows or in two."""

from dataclasses import dataclass, replace

import numpy as np

from drift_exporter.config.data import ReferenceSettings
from drift_exporter.config.values import format_duration, format_instant
from drift_exporter.errors import InputError
from drift_exporter.monitor.cuts import Partition
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.monitor import Monitor
from drift_exporter.monitor.reference.learning import count_rows
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.sources.requests import Activity, Batches, Key, Rows, Steps
from drift_exporter.stats.counts import Floats

MOST_WINDOWS = 400
_MOST_CELLS = 4_000_000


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

    most = int(np.clip(_MOST_CELLS // timeline.plan.cells_per_window, 10, MOST_WINDOWS))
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
    timeline = monitor.altered(reference=period, seasons={}).timeline_at(now)
    frame = _frame(timeline, Rows("predictions", split, now, now), None, after)
    return Past(frame, None, np.array([float(split)]), after.last)


def _frame(timeline: Timeline, rows: Rows, key: Key, seen: Activity) -> Frame:
    partition = Partition(timeline.plan, timeline.source, rows, key, seen, timeline)
    return Frame(timeline.plan, timeline.reference, partition)
