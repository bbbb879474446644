"""Whether the rows behind a reference have changed, or have been deleted by retention."""

from dataclasses import replace
from functools import partial

import numpy as np

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.config.values import SECONDS_IN, format_instant
from drift_exporter.monitor.cache import Cache
from drift_exporter.monitor.fields import Fields
from drift_exporter.monitor.schedule import MAIN_PERIOD, OLDER_PERIOD
from drift_exporter.sources.dimensions import Field, Numbers
from drift_exporter.sources.requests import RowKind, Rows, Source, Steps
from drift_exporter.stats.counts import Edge

_SMALL_REFERENCE_ROWS = 20_000


def reference_stamp(settings: MonitorSettings, cache: Cache, rows: int) -> object:
    """Changes when the reference would. `rows` is how many it had when it was last learned."""
    if profile := settings.reference.profile:
        return profile.exists() and (profile.stat().st_mtime_ns, profile.stat().st_ino)
    has_ended = (settings.reference.end or 0) <= cache.now
    # A new review may be about the reference, and to learn a small one again costs little.
    is_small = has_ended and settings.labels and rows <= _SMALL_REFERENCE_ROWS
    key = "reference", has_ended, settings.labels is None, repr(settings.seasons)
    ask = partial(_fingerprint, settings, cache.source)
    return has_ended, cache.remember(key, ask, MAIN_PERIOD if is_small else OLDER_PERIOD)


def _fingerprint(settings: MonitorSettings, source: Source, now: int) -> list[object]:
    chosen = settings.reference
    found: list[object] = []
    if chosen.places:
        uses = [(need.field, need.use) for need in Fields(settings).describing_rows()]
        found.append(source.inspect(uses, training=True))
        if not chosen.file:
            found.append(source.fingerprints(Rows("training")))
    if chosen.period:
        kinds: list[RowKind] = ["predictions", "labels", "reviewed"] if settings.labels else ["predictions"]
        seasons = [season.reference for season in settings.seasons.values() if season.reference]
        found += [source.fingerprints(Rows(kind, *chosen.period, now)) for kind in kinds]
        found += [source.fingerprints(Rows("predictions", own.start, own.end, now)) for own in seasons]
    return found


def find_deleted_start(settings: MonitorSettings, source: Source, now: int) -> str | None:
    """Says so if the oldest row is far into the reference period. It needs no memory of what was there."""
    period, step = settings.reference.period, settings.step_seconds
    if period is None or period[1] > now:
        return None
    (start, end), length = period, period[1] - period[0]
    # A period often starts at the midnight before the first row.
    allowed = int(min(0.75 * length, max(SECONDS_IN["d"], length / 4)))
    if source.newest("predictions", start + allowed) is not None:
        return None
    rows = Rows("predictions", start, end, now)
    oldest = source.activity(rows, None).first
    if not len(oldest) or _has_the_first_id(settings, source, rows):
        return None
    # A batch job is silent for that long all the time.
    lacking = int(oldest[0]) - start
    after = source.activity(replace(rows, end=start + 3 * lacking), Steps(step))
    gaps = np.append(after.first[1:], min(now, start + 3 * lacking)) - after.last
    if gaps.max() > lacking / 2:
        return None
    return (
        f"the reference starts at {format_instant(start)}, but the oldest prediction is from "
        f"{format_instant(oldest[0])}. If retention is deleting rows, run freeze while the rest last, or "
        "move the reference; if there never were any, set reference.start to that time"
    )


def _has_the_first_id(settings: MonitorSettings, source: Source, rows: Rows) -> bool:
    """A table that still has row 0 or 1 began late, and has lost nothing."""
    if len(ids := settings.predictions.id) != 1:
        return False
    return 1 in source.count(rows, [Numbers(Field(ids[0]), (Edge(0), Edge(2)))]).cell
