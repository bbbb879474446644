"""Traffic that comes in bursts, as from a nightly load or an office's day, is counted by the burst."""

import numpy as np

from drift_exporter.stats.counts import Floats, Integers


def latest_load(rows: Floats, window: int, pause: int) -> tuple[Floats, Integers]:
    """Each step gets the rows and the first step of the latest load that `pause` empty steps have ended.

    Traffic that goes on for `window` steps or more is counted in the latest so many that end with a row.

    >>> latest_load(np.array([5.0, 4, 0, 0, 1, 2, 0, 0]), window=4, pause=2)[0].tolist()
    [nan, nan, nan, 9.0, 9.0, 9.0, 9.0, 3.0]
    """
    steps = np.arange(len(rows))
    newest = np.maximum.accumulate(np.where(rows > 0, steps, -1))
    earlier = np.append(-1, newest[:-1])
    began = np.maximum.accumulate(
        np.where((rows > 0) & ((steps - earlier > pause) | (earlier < 0)), steps, 0)
    )
    is_under_way = (steps - newest < pause) & (newest - began + 1 < window)
    last = np.where(is_under_way, earlier[began], newest)
    first, before = np.maximum(began[last], last - window + 1), np.append(0, rows.cumsum())
    return np.where(last >= 0, before[last + 1] - before[first], np.nan), first
