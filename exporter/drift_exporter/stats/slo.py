"""Three windows decide whether an objective is breached, at consecutive step ends (the last axis)."""

from collections.abc import Callable, Sequence

import numpy as np

from drift_exporter.stats.counts import Flags, Floats, ratio
from drift_exporter.stats.means import STANDARD_ERRORS
from drift_exporter.stats.persistence import held, steps_since
from drift_exporter.stats.wilson import Interval

FAST_BURN = 2
LEAST_BURN = 1.5
_LENGTHS_TRIED = 30


def fast_breached(fast: Interval, objective: float, min_events: int) -> Flags:
    """The fast window must surely have over twice the allowed error rate.

    >>> from drift_exporter.stats.counts import Counts
    >>> from drift_exporter.stats.wilson import wilson
    >>> fast_breached(wilson(Counts.of([[30, 30], [12, 48], [1, 0]]), 0.95), 0.9, 30).tolist()
    [True, False, False]
    """
    return surely_under(fast, 1 - FAST_BURN * (1 - objective), min_events)


def surely_under(window: Interval, limit: float, min_events: int) -> Flags:
    return (window.rows >= min_events) & (window.upper < limit)


def share_deviation(share: Floats) -> Floats:
    """One event's outcome varies this much. Under a half, it is taken to vary as at a half."""
    share = np.maximum(share, 0.5)
    return np.sqrt(share * (1 - share))


def breached(
    windows: Sequence[Interval],
    steps: Sequence[int],
    objective: float,
    min_events: int,
    deviation: Callable[[Floats], Floats] = share_deviation,
    *,
    fearing_the_worst: bool = False,
    ends_at_a_load: Flags | bool = False,
) -> Flags:
    """A breach begins where a window is surely under the objective, and stands until a recovery is sure.

    The `windows` are of one step, then the fast, main and slow ones, which are so many `steps` long. A
    recovery that began within a window answers for all of it, though a lucky hour never delays a new breach
    of the main window. Two slow windows of history decide the result. With less, `fearing_the_worst` finds
    every breach that more might show. A load has no steps to recover in, so its newest window answers for it.
    Several windows at several burn rates follow Google's Site Reliability Workbook (2018).
    """
    _, fast, main, slow = windows
    recovery = _shortest_recovery(windows, steps, objective, min_events, deviation)
    is_past_the_worst = (main.lower > slow.value) | (slow.value >= objective)
    recovery[ends_at_a_load & (main.value >= objective) & is_past_the_worst] = 1
    main_under = surely_under(main, objective, min_events)
    is_new = np.diff(held(main_under, -(-steps[1] // 4)).astype(int), prepend=0) > 0
    raised = (
        fast_breached(fast, objective, min_events),
        main_under & (is_new | (recovery > steps[1])),
        surely_under(slow, objective, min_events) & (recovery > steps[2]),
    )
    is_silent = main.rows == 0, main.rows == 0, slow.rows < min_events
    stands = np.zeros(recovery.shape, dtype=bool)
    for under, length, silent in zip(raised, steps, is_silent, strict=True):
        under[..., 0] |= fearing_the_worst
        stands |= held(under, steps[2], ~under & (silent | (recovery <= steps_since(under) + length)))
    return stands


def _shortest_recovery(
    windows: Sequence[Interval],
    steps: Sequence[int],
    objective: float,
    min_events: int,
    deviation: Callable[[Floats], Floats],
) -> Floats:
    """So few of the latest steps meet the objective, and are surely better than a breach before them was.

    That breach was at the lowest upper bound of the windows. If that is hardly under the objective, it is
    taken to be at the slow window's share, if that is surely under, or else to have 1.5 times the errors.
    """
    single, *longer = windows
    mild = 1 - LEAST_BURN * (1 - objective)
    level = np.where(surely_under(longer[-1], objective, min_events), np.fmax(longer[-1].value, mild), mild)
    level = np.fmin.reduce([level, *(np.where(one.rows >= min_events, one.upper, np.nan) for one in longer)])
    events, good = (
        single.rows.cumsum(axis=-1),
        np.nan_to_num(single.value * single.rows).clip(-1e9).cumsum(axis=-1),
    )
    shortest, spread = np.full(events.shape, np.inf), deviation(level)
    for length in np.unique([*np.geomspace(1, steps[2], _LENGTHS_TRIED).round(), *steps]).astype(int)[::-1]:
        count, before = events[..., length:] - events[..., :-length], level[..., :-length]
        share = ratio(good[..., length:] - good[..., :-length], count).round(9)
        is_better = (share - before) * np.sqrt(abs(count)) >= STANDARD_ERRORS * spread[..., :-length]
        shortest[..., length:][(count >= min_events) & (share >= objective) & is_better] = length
    return shortest
