"""Whether rows and reviews keep coming, and which predictions the reviews are about."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from drift_exporter.monitor.evidence import labelled_until
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.monitor.windows import Windows, sum_over
from drift_exporter.sources.dimensions import ReviewedWithin
from drift_exporter.stats.counts import Counts, Flags, Floats, Integers
from drift_exporter.stats.wilson import Interval, wilson

_GAP_MARGIN = 1.5


@dataclass(frozen=True)
class Silence:
    newest: Floats
    expect_every: float
    too_long: Flags


def measure_silence(timeline: Timeline, kind: Literal["predictions", "labels"], times: Integers) -> Silence:
    settings = timeline.plan.settings
    stream = settings.labels if kind == "labels" and settings.labels else settings.predictions
    gap = timeline.reference.longest_gaps.get(kind)
    learned = settings.window if gap is None else max(_GAP_MARGIN * gap, 2 * timeline.plan.step)
    newest, limit = timeline.last_seen(kind, times), stream.expect_every or learned
    latest = labelled_until(timeline, times) if kind == "labels" and settings.labels_are_untimed else newest
    too_long = ~(times - latest <= limit)
    if kind == "labels" and settings.labels and np.isnan(latest[0]):
        # The first label is overdue only once some prediction has waited for it.
        absent, horizon = settings.labels.absent, settings.labels.horizon or 0
        waiting_since = times - int(limit) - max(horizon, absent.after if absent else 0)
        too_long &= ~np.isnan(latest) | timeline.began_before("predictions", waiting_since)
    return Silence(newest, limit, too_long)


@dataclass(frozen=True)
class MaturedCoverage:
    reference: Interval
    current: Interval

    @property
    def halved(self) -> Flags:
        return self.current.upper < self.reference.lower / 2


def measure_matured_coverage(timeline: Timeline, times: Integers) -> MaturedCoverage | None:
    """Of the latest window of predictions that is old enough to have nearly all its reviews."""
    plan, maturity = timeline.plan, timeline.reference.maturity
    if maturity is None:
        return None
    windows = timeline.windows(times // plan.step * plan.step - maturity)
    counts = sum_over(windows, timeline.tally("predictions", (ReviewedWithin(maturity),), windows.steps), 2)
    sides = timeline.reference.reviews["matured"], counts
    return MaturedCoverage(*(wilson(side, plan.thresholds.confidence) for side in sides))


def reviews_of(timeline: Timeline, predicted: Windows) -> Counts:
    """[window, (disagree, agree)] of the reviews, so far, of each window's predictions."""
    return sum_over(predicted, timeline.reviews_by_prediction(predicted.steps), 3)[:, :2]


def disagreement_dates(timeline: Timeline, arrived: Windows) -> tuple[Floats, Floats]:
    """The span, in whole steps, of the predictions that each window's reviews disagree with."""
    tally, steps = timeline.reviews_by_prediction(arrived.steps), np.array(arrived.steps)
    disagrees = (tally.cell == 0) & (tally.sums[0] > 0)
    inside, bounds = arrived.holding(steps, steps), []
    for extreme, offset in ((np.fmin, 0), (np.fmax, 1)):
        per_step = np.full(len(steps), np.nan)
        extreme.at(per_step, tally.key[disagrees] - steps[0], tally.origin[disagrees] + offset)
        bounds.append(extreme.reduce(np.where(inside, per_step, np.nan), axis=-1) * timeline.plan.step)
    return bounds[0], bounds[1]
