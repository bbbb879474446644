"""A stamp tells when the rows or the file behind a reference have changed."""

from collections.abc import Sequence
from functools import partial

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.monitor.cache.schedule import MAIN_PERIOD, OLDER_PERIOD
from drift_exporter.monitor.cache.store import Cache
from drift_exporter.monitor.reference.learning import inspect_training_set
from drift_exporter.monitor.signal import Need
from drift_exporter.sources.requests import RowKind, Rows, Source

_SMALL_REFERENCE_ROWS = 20_000


def reference_stamp(settings: MonitorSettings, needs: Sequence[Need], cache: Cache, rows: int) -> object:
    """The stamp changes when the reference would. `rows` is how many it had when it was last learned."""
    if profile := settings.reference.profile:
        return profile.exists() and (profile.stat().st_mtime_ns, profile.stat().st_ino)
    has_ended = (settings.reference.end or 0) <= cache.now
    # A new review may be about the reference, and to learn a small one again costs little.
    is_small = has_ended and settings.labels and rows <= _SMALL_REFERENCE_ROWS
    key = "reference", has_ended, settings.labels is None, repr(settings.seasons)
    ask = partial(_fingerprint, settings, needs, cache.source)
    return has_ended, cache.remember(key, ask, MAIN_PERIOD if is_small else OLDER_PERIOD)


def _fingerprint(settings: MonitorSettings, needs: Sequence[Need], source: Source, now: int) -> list[object]:
    chosen = settings.reference
    found: list[object] = []
    if chosen.places:
        found.append(inspect_training_set(source, needs))
        if not chosen.file:
            found.append(source.fingerprints(Rows("training")))
    if chosen.period:
        kinds: list[RowKind] = ["predictions", "labels", "reviewed"] if settings.labels else ["predictions"]
        seasons = [season.reference for season in settings.seasons.values() if season.reference]
        found += [source.fingerprints(Rows(kind, *chosen.period, now)) for kind in kinds]
        found += [source.fingerprints(Rows("predictions", own.start, own.end, now)) for own in seasons]
    return found
