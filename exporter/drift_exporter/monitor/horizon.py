"""Where ids recur, only a horizon can say which prediction a label is about."""

from collections.abc import Callable, Hashable

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.config.values import SECONDS_IN
from drift_exporter.monitor.cache.schedule import OLDER_PERIOD
from drift_exporter.monitor.cache.store import Answer, Cache

AMBIGUOUS = (
    "most labelled ids are predicted again after their label, so it is not known which prediction a label "
    "is about, and all that rests on labels is withheld. Set labels.horizon to how long after its "
    "prediction a label comes (0s for the latest prediction before it), or give predictions.id and "
    "labels.id a fuller id, such as [customer_id, run_id]"
)
_SHORTEST_LOOKBACK = 90 * int(SECONDS_IN["d"])
_ONLY_WHEN_FORCED = 2**62


def ask_about_ids(cache: Cache, key: Hashable, ask: Callable[[int], Answer]) -> Answer:
    """Return the answer to a question that reads far back, which is seldom asked where scans are billed."""
    return cache.remember(key, ask, OLDER_PERIOD if cache.sees_updates else _ONLY_WHEN_FORCED)


def labels_are_ambiguous(settings: MonitorSettings, cache: Cache) -> bool:
    labels = settings.labels
    if labels is None or labels.horizon is not None or settings.labels_are_inline:
        return False
    back = max(_SHORTEST_LOOKBACK, labels.max_delay, settings.slo_windows["slow"])
    return ask_about_ids(
        cache, ("recurrence", back), lambda now: cache.source.recurrence(max(0, now - back), now).is_usual
    )
