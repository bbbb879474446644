"""When an objective is breached, from three windows at consecutive step ends (the last axis)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from drift_exporter.stats.counts import Flags
from drift_exporter.stats.persistence import held, persisted
from drift_exporter.stats.wilson import Interval

FAST_BURN = 2
ROUNDING = 1e-6


def fast_breached(fast: Interval, objective: float, min_events: int) -> Flags:
    """Whether the fast window surely has over twice the allowed error rate.

    >>> from drift_exporter.stats.counts import Counts
    >>> from drift_exporter.stats.wilson import wilson
    >>> fast_breached(wilson(Counts.of([[30, 30], [12, 48], [1, 0]]), 0.95), 0.9, 30).tolist()
    [True, False, False]
    """
    return _surely_under(fast, 1 - FAST_BURN * (1 - objective), min_events)


def breached(
    fast: Interval, main: Interval, slow: Interval, objective: float, min_events: int, steps_per_window: int
) -> Flags:
    """Where some window is surely under the objective, and no shorter one shows that this is over.

    A breach of the main window stands for up to a window, unless its share gets back to the objective.
    It always counts at the step end where it begins, so that a lucky hour never delays a page.
    Several windows at several burn rates follow Google's Site Reliability Workbook (2018).
    """
    main_under = _surely_under(main, objective, min_events)
    main_meets = _meets(main, objective, min_events)
    fast_recovered = _recovered(fast, main, objective, min_events, steps_per_window)
    main_recovered = main_meets | _recovered(main, slow, objective, min_events, steps_per_window)
    begins = main_under & ~persisted(main_under, 2)
    lasts = held(main_under, steps_per_window, ended=main_meets)
    slow_counts = _surely_under(slow, objective, min_events) & ~main_recovered
    return fast_breached(fast, objective, min_events) | begins | ((lasts | slow_counts) & ~fast_recovered)


def _surely_under(window: Interval, limit: float, min_events: int) -> Flags:
    return (window.rows >= min_events) & (window.upper < limit)


def _meets(window: Interval, objective: float, min_events: int) -> Flags:
    return (window.rows >= min_events) & (window.share >= objective)


def _recovered(shorter: Interval, longer: Interval, objective: float, min_events: int, steps: int) -> Flags:
    """Where the shorter window turned good in the last `steps` step ends, and has on average stayed so.

    To turn good is to meet the objective with an interval wholly above the longer window's. So a lucky
    hour does not end a lasting breach, and an unlucky one after a repair does not page again.
    """
    turned = _meets(shorter, objective, min_events) & (shorter.lower > longer.upper)
    surplus = np.where(shorter.rows > 0, (shorter.share - objective) * shorter.rows, 0)
    balance = surplus.cumsum(axis=-1)
    at_turn = np.where(turned, balance - surplus, np.inf)
    padded = np.concatenate([np.full((*at_turn.shape[:-1], steps), np.inf), at_turn], axis=-1)
    lowest = sliding_window_view(padded, steps, axis=-1)[..., 1:, :].min(axis=-1)
    recovered: Flags = balance >= lowest - ROUNDING
    return recovered
