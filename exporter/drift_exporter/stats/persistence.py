"""Conditions are followed over consecutive step ends, which are the last axis."""

import numpy as np

from drift_exporter.stats.counts import Flags, Floats

LOOKS_PER_WINDOW = 24
"""A test is repeated at every step of a window, so its p-value must be this many times smaller."""


def persisted(condition: Flags, steps: int) -> Flags:
    """A condition persists where it has held at `steps` step ends in a row.

    >>> persisted(np.array([1, 1, 0, 1, 1, 1], dtype=bool), 2).astype(int).tolist()
    [0, 1, 0, 0, 1, 1]
    """
    return np.minimum(steps_since(~condition), np.arange(condition.shape[-1]) + 1) >= steps


def held(raised: Flags, steps: int, ended: Flags | None = None) -> Flags:
    """A flag is held if raised at this step end or the `steps − 1` before, and not ended then or since.

    >>> held(np.array([1, 0, 0, 0], dtype=bool), 3).astype(int).tolist()
    [1, 1, 1, 0]
    """
    age = steps_since(raised)
    return age < (steps if ended is None else np.minimum(steps, steps_since(ended)))


def longest_runs(flags: Flags, weights: Floats) -> Floats:
    """A run is of steps in a row whose flag is set, and its length is the sum of their weights.

    >>> longest_runs(np.array([1, 1, 0, 1], dtype=bool), np.array([2.0, 3, 9, 4])).item()
    5.0
    """
    running = np.cumsum(flags * weights, axis=-1)
    longest: Floats = (running - np.maximum.accumulate(running * ~flags, axis=-1)).max(axis=-1, initial=0)
    return longest


def steps_since(flags: Flags) -> Floats:
    """The count is 0 where the flag is set, and infinite if it never was."""
    index = np.arange(flags.shape[-1], dtype=np.float64)
    return index - np.maximum.accumulate(np.where(flags, index, -np.inf), axis=-1)
