"""Three windows decide whether an objective is breached, at consecutive step ends (the last axis)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from drift_exporter.stats.counts import Flags, Floats
from drift_exporter.stats.persistence import held, persisted, steps_since
from drift_exporter.stats.wilson import Interval

FAST_BURN = 2
ROUNDING = 1e-6


def fast_breached(fast: Interval, objective: float, min_events: int) -> Flags:
    """The fast window must surely have over twice the allowed error rate.

    >>> from drift_exporter.stats.counts import Counts
    >>> from drift_exporter.stats.wilson import wilson
    >>> fast_breached(wilson(Counts.of([[30, 30], [12, 48], [1, 0]]), 0.95), 0.9, 30).tolist()
    [True, False, False]
    """
    return surely_under(fast, 1 - FAST_BURN * (1 - objective), min_events)


def breached(
    fast: Interval, main: Interval, slow: Interval, objective: float, min_events: int, steps_per_window: int
) -> Flags:
    """A breach stands where some window is surely under the objective, and no shorter one shows it is over.

    A breach of the main window stands for up to a window, unless its share gets back to the objective.
    It always counts at the step end where it begins, so that a lucky hour never delays a page.
    Several windows at several burn rates follow Google's Site Reliability Workbook (2018).
    """
    fast_under = fast_breached(fast, objective, min_events)
    main_under, slow_under = (surely_under(window, objective, min_events) for window in (main, slow))
    fast_meets, main_meets = ((each.rows >= min_events) & (each.share >= objective) for each in (fast, main))
    fast_recovered = _recovered(fast, main, fast_under, fast_meets, objective, steps_per_window)
    main_recovered = main_meets | _recovered(main, slow, main_under, main_meets, objective, steps_per_window)
    begins = main_under & ~persisted(main_under, 2)
    lasts = held(main_under, steps_per_window, ended=main_meets)
    return fast_under | begins | ((lasts | (slow_under & ~main_recovered)) & ~fast_recovered)


def surely_under(window: Interval, limit: float, min_events: int) -> Flags:
    return (window.rows >= min_events) & (window.upper < limit)


def _recovered(
    shorter: Interval, longer: Interval, under: Flags, meets: Flags, objective: float, steps: int
) -> Flags:
    """The shorter window must have turned good, and on average stayed so, looking back `steps`.

    To turn good is to meet the objective, either after being `under` or with an interval wholly above the
    longer window's. So a lucky hour does not end a lasting breach, and an unlucky one after a repair does
    not page again.
    """
    surplus = np.where(shorter.rows > 0, (shorter.share - objective) * shorter.rows, 0)
    balance = surplus.cumsum(axis=-1)
    evidence_age = np.where(shorter.lower > longer.upper, 0, steps_since(under))
    turns = _recent(np.where(meets, evidence_age, np.inf), steps) <= np.arange(steps + 1)
    lowest = _recent(balance - surplus, steps).min(axis=-1, where=turns, initial=np.inf)
    recovered: Flags = balance >= lowest - ROUNDING
    return recovered


def _recent(values: Floats, steps: int) -> Floats:
    """A new last axis holds the `steps` values before each, then itself. Any before the first is infinite."""
    padded = np.concatenate([np.full((*values.shape[:-1], steps), np.inf), values], axis=-1)
    return sliding_window_view(padded, steps + 1, axis=-1)
