"""Agreement within each slice and version, and which of them are surely weak."""

from dataclasses import dataclass

import numpy as np

from drift_exporter.monitor.names import FEWEST_ROWS_NAMED, OTHER, slice_names
from drift_exporter.monitor.objectives import Objective
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.quality import count_slices
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.monitor.windows import Grouped
from drift_exporter.stats.counts import Counts, Flags, Floats, Integers, ratio
from drift_exporter.stats.holm import holm
from drift_exporter.stats.wilson import Interval, p_under, wilson

NEWEST_VERSIONS = 5


@dataclass(frozen=True)
class Slice:
    """Arrays are [time, value], by window. The last value is `(other)`; one not shown has 0 rows."""

    name: str
    values: list[str]
    windows: dict[str, Interval]
    reference: Interval
    weak: Flags


def _top(size: Floats, most: int) -> Flags:
    top: Flags = np.argsort(np.argsort(-size, kind="stable"), kind="stable") < most
    return top


def worth_showing(counts: Counts, plan: Plan, *, newest_too: bool) -> Flags:
    """[window, value] of the largest values, from `Grouped.counts`."""
    summed = counts.sum(-1)
    nameable = summed.rows >= FEWEST_ROWS_NAMED
    shown = _top(summed.rows, plan.settings.max_slice_values)
    if newest_too:
        shown |= _top(np.where(nameable, ratio(summed.total, summed.weight), -np.inf), NEWEST_VERSIONS)
    return shown & nameable


def _with_other(counts: Counts, shown: Flags, whole: Counts) -> Counts:
    kept = counts.sums * shown[..., None]
    other = np.maximum(whole.sums - kept.sum(axis=-2), 0)
    return Counts(np.concatenate([kept, (other * (other[0] > 0))[:, :, None]], axis=-2))


def _surely_under(counts: list[Counts], objective: float, plan: Plan) -> list[Flags]:
    """Holm's correction runs across all values of all slices."""
    limits = plan.thresholds
    tests = [
        np.where(c.rows.sum(axis=-1) >= limits.min_reviews, p_under(c, objective), np.nan) for c in counts
    ]
    under = holm(np.concatenate(tests, axis=-1)) < limits.p_value
    return np.split(under, np.cumsum([test.shape[-1] for test in tests[:-1]], dtype=np.int64), axis=-1)


def _newly_weak(now: Counts, whole: Counts, before: Interval, objective: float, plan: Plan) -> Flags:
    """Whether a value is worse than it was and than the rest, so that group_by it tells something."""
    upper = wilson(now, plan.thresholds.confidence).upper
    rest = Counts(whole.sums[:, :, None] - now.sums)
    was_weak = (before.rows >= FEWEST_ROWS_NAMED) & (before.share < objective) & (upper >= before.lower)
    like_the_rest = (rest.rows.sum(axis=-1) > 0) & (upper >= rest.shares[..., 1])
    weak: Flags = ~was_weak & ~like_the_rest
    return weak


def measure_slices(timeline: Timeline, times: Integers, agreement: Objective) -> list[Slice]:
    plan, limits = timeline.plan, timeline.plan.thresholds
    lengths = plan.settings.slo_windows
    slow, main = (count_slices(timeline, timeline.windows(times, lengths[w])) for w in ("slow", "main"))
    if not slow:
        return []
    counts = {
        "main": [main[name].aligned(named.names)[..., :2] for name, named in slow.items()],
        "slow": [named.counts[..., :2] for named in slow.values()],
    }
    objective = agreement.target
    under = {window: _surely_under(parts, objective, plan) for window, parts in counts.items() if objective}

    slices = []
    for index, (name, named) in enumerate(slow.items()):
        here = {window: parts[index] for window, parts in counts.items()}
        known = timeline.reference.slices.get(name, Grouped((), Counts.of(np.zeros((1, 0, 3)))))
        before = wilson(known.aligned((*named.names, None))[..., :2], limits.confidence)
        weak = np.zeros((len(times), len(named.names)), dtype=bool)
        if objective:
            was = Interval(*(part[:, :-1] for part in before))
            in_main, in_slow = (
                under[w][index] & _newly_weak(here[w], agreement.events[w], was, objective, plan)
                for w in here
            )
            recent = wilson(here["main"], limits.confidence)
            weak = in_main | (in_slow & ~((recent.rows >= limits.min_reviews) & (recent.share >= objective)))
        windows = {}
        for window, part in here.items():
            shown = weak | worth_showing(part, plan, newest_too=name == "version")
            windows[window] = wilson(_with_other(part, shown, agreement.events[window]), limits.confidence)
        for part_of_other in before:
            part_of_other[:, -1] = np.nan
        slices.append(
            Slice(
                name,
                [*slice_names(name, named.names), OTHER],
                windows,
                before,
                np.pad(weak, [(0, 0), (0, 1)]),
            )
        )
    return slices
