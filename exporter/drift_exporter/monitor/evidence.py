"""Labels without a time count by their prediction's, so windows of reviews end where the labels do."""

import numpy as np

from drift_exporter.monitor.timeline import Timeline
from drift_exporter.monitor.windows import Windows
from drift_exporter.sources.dimensions import Everything
from drift_exporter.stats.counts import Counts, Flags, Floats, Integers, ratio
from drift_exporter.stats.wilson import wilson
from drift_exporter.streams import LABELS, PREDICTIONS


def evidence_times(timeline: Timeline, times: Integers) -> Integers:
    """The times stay as they are, unless labels without a time lag behind them by a step or more."""
    if not timeline.plan.settings.labels_are_untimed:
        return times
    labelled, step = labelled_until(timeline, times), timeline.plan.step
    return np.where(labelled < times // step * step, labelled, times).astype(np.int64)


def labelled_until(timeline: Timeline, times: Integers) -> Floats:
    """Labels reach to the end of the newest step that has them, within `max_delay`; else this is NaN."""
    plan, labels = timeline.plan, timeline.plan.settings.labels
    assert labels is not None
    newest = timeline.last_seen(LABELS, times)[-1]
    if not newest >= times[0] - labels.longest_delay:
        return np.full(len(times), np.nan)
    stops, stop = -(-times // plan.step), int(newest // plan.step) + 1
    oldest, back = (times[0] - labels.longest_delay) // plan.step, plan.steps_per_window
    while True:
        steps = range(max(oldest, min(stop, stops[0]) - back), stop)
        ends = np.array(steps)[_have_their_labels(timeline, steps)] + 1
        if steps.start == oldest or (ends <= stops[0]).any():
            break
        back *= 2
    found = np.minimum(np.append(np.nan, ends)[np.searchsorted(ends, stops, side="right")] * plan.step, times)
    return np.where(times - found <= labels.longest_delay, found, np.nan)


def _have_their_labels(timeline: Timeline, steps: range) -> Flags:
    """A step has its labels once it has half the reference's label coverage."""
    plan, reference = timeline.plan, timeline.reference
    coverage = np.nan_to_num(
        ratio(reference.reviews["agreement"].rows.sum(), reference.predictions["rows"].rows.sum())
    )
    read = range(steps.start - plan.steps_per_window, steps.stop)
    predicted = timeline.tally(PREDICTIONS, (Everything(),), read)
    reviewed = timeline.tally_of(LABELS.totals, "agreement", read)
    due, reviews, wrong = (
        np.bincount(tally.key - read.start, weights, len(read)).astype(np.float64)
        for tally, weights in (
            (predicted, predicted.sums[0] * coverage),
            (reviewed, reviewed.sums[0]),
            (reviewed, reviewed.sums[0] * (reviewed.cell == 0)),
        )
    )

    def summed(values: Floats, windows: Windows) -> Floats:
        before = np.append(0, values.cumsum())
        return np.asarray(before[windows.stop - read.start] - before[windows.first - read.start])

    own = Windows.each_of(np.array(steps))
    whole = Windows(own.stop - plan.steps_per_window - 1, own.stop)
    # In a thin step one early label would pass for coverage, so the steps before it must bear it out.
    pooled = own.reaching(plan.thresholds.min_reviews, due, whole)
    covered = np.all([2 * summed(reviews, each) >= summed(due, each) for each in (own, pooled)], axis=0)
    if objective := plan.settings.slo.agreement:
        # There is no need to wait if the objective would be breached even if every label to come agreed.
        errors, expected = summed(wrong, whole), np.maximum(summed(due, whole), summed(reviews, whole))
        best = wilson(Counts.of(np.column_stack([errors, expected - errors])), plan.thresholds.confidence)
        covered |= (summed(reviews, whole) >= plan.thresholds.min_reviews) & (best.upper < objective)
    found: Flags = covered & (summed(reviews, own) > 0)
    return found
