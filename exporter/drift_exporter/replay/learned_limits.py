"""How far each measure strays in a healthy period, beyond what chance explains."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from drift_exporter.monitor.drift import Drift, measure_drift
from drift_exporter.monitor.limits import limit_key
from drift_exporter.monitor.quality import Quality, measure_quality, reference_reviews
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.replay.chunks import chunks
from drift_exporter.stats.counts import Floats
from drift_exporter.stats.roc_auc import LOOKS_PER_WINDOW, fell
from drift_exporter.stats.wilson import p_under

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

Strays = Iterator[tuple[str, str, Floats]]
"""A subject, a threshold, and in each window the size that the threshold is held against."""


def learn_limits(timeline: Timeline, start: int, end: int) -> dict[str, float]:
    """From the windows that lie wholly in the period. A period under two windows teaches nothing."""
    window = timeline.plan.settings.window
    if end - start < FEWEST_WINDOWS * window:
        return {}
    seen = defaultdict(list)
    for subject, threshold, sizes in _strays(timeline, start + window, end):
        seen[subject, threshold].append(sizes[np.isfinite(sizes)])
    limits = {}
    for (subject, threshold), parts in seen.items():
        if len(sizes := np.concatenate(parts)):
            usual = float(np.percentile(sizes, PERCENTILE))
            limit = usual**MARGIN if threshold == "share_factor" else usual * MARGIN
            if limit > (threshold == "share_factor"):
                limits[limit_key(subject, threshold)] = float(
                    f"{min(limit, _CEILINGS.get(threshold, np.inf)):.3g}"
                )
    return limits


def _strays(timeline: Timeline, start: int, end: int) -> Strays:
    for ends in chunks(timeline, start, end):
        yield from _of_predictions(measure_drift(timeline, timeline.extended("predictions", ends)))
    if timeline.plan.settings.labels:
        # Reviews count by their arrival, so the period's own come this much later.
        delay = int(np.nan_to_num(reference_reviews(timeline).delay(0.5)[0]))
        for ends in chunks(timeline, start + delay, min(end + delay, timeline.now)):
            quality = measure_quality(timeline, timeline.extended("reviews", ends))
            healthy = quality.enough & ~(
                quality.current.interval.upper < (quality.plan.settings.slo.agreement or 0)
            )
            for subject, threshold, sizes in _of_reviews(quality):
                yield subject, threshold, sizes[healthy]


def _of_predictions(drift: Drift) -> Strays:
    for column in drift.columns:
        yield column.column.key, "psi_large", column.psi
    for one in drift.everything:
        worst = np.fmax.reduce([kind.sure_rise for kind in one.bad_values.values()])
        yield one.column.key, "bad_values", worst[drift.enough]
    for share in drift.shares:
        yield f"share:{share.name}", "share_shift", share.sure_shift
        yield f"share:{share.name}", "share_factor", share.sure_factor


def _of_reviews(quality: Quality) -> Strays:
    """A move that chance explains counts as 0: the findings have their tests against chance already."""
    before, now, alpha = quality.reference, quality.current, quality.plan.thresholds.p_value
    surely = p_under(now.agreement, before.interval.lower) < alpha / LOOKS_PER_WINDOW
    yield "reviews", "agreement_drop", (before.interval.share - now.interval.share) * surely
    if before.roc_auc and now.roc_auc:
        surely = fell(before.roc_auc, now.roc_auc, 0, alpha)
        yield "reviews", "roc_auc_drop", (before.roc_auc.area - now.roc_auc.area) * surely
