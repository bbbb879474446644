"""The cache keeps each span's tally without what repeats in it, which is two thirds of its memory."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from drift_exporter.sources.requests import Tally
from drift_exporter.sources.tallies import EMPTY, changes, compact, is_unweighted
from drift_exporter.stats.counts import CHANNELS, ROWS_AND_TOTAL, Floats, Integers

_FROM_ROWS_AND_TOTAL = [0] * (CHANNELS - 1) + [1]


class Kept(NamedTuple):
    """The entries of a compact tally that are under one key."""

    cell: NDArray[np.integer]
    sums: Floats
    """Where every row weighs 1, it has only the channels of the rows and of the total."""
    origin: Integers | None = None
    """None where no entry cancels an earlier one."""
    name: NDArray[np.object_] | None = None


NOTHING = Kept(EMPTY.cell, EMPTY.sums)


def kept_by_key(tally: Tally) -> dict[int, Kept]:
    """Return copies of the entries under each key, so that each part can be freed alone."""
    tally = compact(tally)
    cell = tally.cell.astype(np.min_scalar_type(tally.cell.max(initial=0)))
    sums = tally.sums[ROWS_AND_TOTAL] if is_unweighted(tally) else tally.sums
    with_cancellations = set(tally.key[tally.origin != tally.key].tolist())
    found = {}
    for start, stop in pairwise([*np.flatnonzero(changes(tally.key)).tolist(), len(cell)]):
        key = int(tally.key[start])
        origin = tally.origin[start:stop].copy() if key in with_cancellations else None
        name = None if tally.name is None else tally.name[start:stop].copy()
        found[key] = Kept(cell[start:stop].copy(), sums[:, start:stop].copy(), origin, name)
    return found


def restored(keys: Sequence[int], parts: Sequence[Kept]) -> Tally:
    """Return one tally of these parts, each under its key."""
    sizes = [len(part.cell) for part in parts]
    filled = [part for part in parts if len(part.cell)]
    if not filled:
        return EMPTY
    key = np.repeat(keys, sizes)
    origin = key.copy()
    start = 0
    for part in filled:
        stop = start + len(part.cell)
        if part.origin is not None:
            origin[start:stop] = part.origin
        start = stop
    cell = np.concatenate([part.cell for part in filled], dtype=np.int64)
    names = [part.name for part in filled if part.name is not None]
    return Tally(key, origin, cell, _all_sums(filled), np.concatenate(names) if names else None)


def _all_sums(parts: Sequence[Kept]) -> Floats:
    sums = [part.sums for part in parts]
    if len(set(map(len, sums))) > 1:
        sums = list(map(_with_every_channel, sums))
    return _with_every_channel(np.concatenate(sums, axis=1))


def _with_every_channel(sums: Floats) -> Floats:
    return sums if len(sums) == CHANNELS else sums[_FROM_ROWS_AND_TOTAL]
