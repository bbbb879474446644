"""When a rise in a rate began."""

from typing import NamedTuple

import numpy as np

from drift_exporter.stats.counts import Floats

# A start is ruled out where it is this much less likely than the best, as a natural logarithm: 150 to 1.
_RULED_OUT = 5
# No rate is taken for 0 or 1, where a single event would outweigh all others.
_LEAST_RATE = 0.001


class Onset(NamedTuple):
    """The steps in which a rise can have begun."""

    earliest: int | None
    """It is None if the steps do not reach back to before the rise."""
    latest: int


def onset(bad: Floats, events: Floats, usual_rate: float, raised_rate: float) -> Onset | None:
    """Find the start of the newest rise in the share of bad events, if any is sure.

    This is Page's CUSUM (1954), summed from the newest step back. The sum peaks at the likeliest start.

    >>> events = np.full(8, 100.0)
    >>> onset(np.array([5.0, 60, 5, 4, 6, 50, 55, 45]), events, 0.05, 0.5)
    Onset(earliest=4, latest=5)
    >>> onset(np.full(8, 50.0), events, 0.05, 0.5)
    Onset(earliest=None, latest=0)
    >>> onset(np.full(8, 5.0), events, 0.05, 0.5) is None
    True
    """
    usual, raised = np.clip([usual_rate, raised_rate], _LEAST_RATE, 1 - _LEAST_RATE)
    if not raised > usual:
        return None
    evidence = bad * np.log(raised / usual) + (events - bad) * np.log((1 - raised) / (1 - usual))
    # Index i holds the evidence of the newest i steps.
    summed = np.append(0, evidence[::-1].cumsum())
    is_sure = summed - np.minimum.accumulate(summed) >= _RULED_OUT
    if not is_sure.any():
        return None
    # Any steps after a repair come first, and are left out.
    repaired = int(summed[: is_sure.argmax()].argmin())
    summed = summed[repaired:]
    is_before_it = np.maximum.accumulate(summed) - summed >= _RULED_OUT
    if is_before_it.any():
        summed = summed[: is_before_it.argmax()]
    starts = len(bad) - repaired - np.flatnonzero(summed.max() - summed < _RULED_OUT)
    # A step that is bad only towards its end may count as a good one.
    earliest = int(starts.min()) - 1 if is_before_it.any() else None
    return Onset(earliest, int(starts.max()))
