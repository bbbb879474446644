"""A learned limit is how far each measure strays in a healthy period, beyond what chance explains."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.reference.limits import limit_key
from drift_exporter.monitor.signal import Size
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.replay.chunks import chunks
from drift_exporter.signals.coverage import reference_delay

PERCENTILE = 99
MARGIN = 2
FEWEST_WINDOWS = 2
# However wild the period was, a gross failure must still show.
_CEILINGS = {
    "bad_values": 0.3,
    "share_shift": 0.3,
    "share_factor": 10,
    "agreement_drop": 0.2,
    "roc_auc_drop": 0.2,
}


def learn_limits(timeline: Timeline, start: int, end: int) -> dict[str, float]:
    """Only windows that lie wholly in the period count. A period under two windows teaches nothing."""
    window = timeline.plan.settings.window
    if end - start < FEWEST_WINDOWS * window:
        return {}
    seen = defaultdict(list)
    for subject, threshold, sizes in _sizes(timeline, start + window, end):
        seen[subject, threshold].append(sizes[np.isfinite(sizes)])
    limits = {}
    for (subject, threshold), parts in seen.items():
        if len(sizes := np.concatenate(parts)):
            usual = float(np.percentile(sizes, PERCENTILE))
            limit = usual**MARGIN if threshold == "share_factor" else usual * MARGIN
            if limit > (threshold == "share_factor"):
                limit = min(limit, _CEILINGS.get(threshold, np.inf))
                limits[limit_key(subject, threshold)] = float(f"{limit:.3g}")
    return limits


def _sizes(timeline: Timeline, start: int, end: int) -> Iterator[Size]:
    for ends in chunks(timeline, start, end):
        yield from (size for signal in Frame.along(timeline, ends).signals for size in signal.sizes())
    if timeline.plan.settings.labels:
        # Reviews count by their arrival, so the period's own come this much later.
        delay = int(np.nan_to_num(reference_delay(timeline.reference, 0.5)))
        for ends in chunks(timeline, start + delay, min(end + delay, timeline.now)):
            yield from (
                size for signal in Frame.along(timeline, ends).signals for size in signal.review_sizes()
            )
