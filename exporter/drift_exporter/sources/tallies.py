"""These functions join, sort and cut sparse counts."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from drift_exporter.sources.requests import Tally
from drift_exporter.stats.counts import CHANNELS, Flags, Integers

_NO_INTEGERS = np.zeros(0, dtype=np.int64)
EMPTY = Tally(_NO_INTEGERS, _NO_INTEGERS, _NO_INTEGERS, np.zeros((CHANNELS, 0)))


def select(tally: Tally, which: Flags | Integers | slice) -> Tally:
    if not isinstance(which, slice) and which.dtype == bool:
        which = np.flatnonzero(which)
    name = None if tally.name is None else tally.name[which]
    sums = tally.sums[:, which] if isinstance(which, slice) else tally.sums.take(which, axis=1)
    return Tally(tally.key[which], tally.origin[which], tally.cell[which], sums, name)


def within(tally: Tally, cells: range) -> Tally:
    """Only the entries of one dimension stay, and its cells are numbered from 0 again."""
    part = select(tally, (tally.cell >= cells.start) & (tally.cell < cells.stop))
    return replace(part, cell=part.cell - cells.start)


def join(tallies: Sequence[Tally]) -> Tally:
    parts = [tally for tally in tallies if len(tally.key)] or [EMPTY]
    names = [part.name for part in parts if part.name is not None]
    return Tally(
        np.concatenate([part.key for part in parts]),
        np.concatenate([part.origin for part in parts]),
        np.concatenate([part.cell for part in parts]),
        np.concatenate([part.sums for part in parts], axis=1),
        np.concatenate(names) if names else None,
    )


def is_unweighted(tally: Tally) -> bool:
    rows, weight, squares, _ = tally.sums
    return bool((weight == rows).all() and (squares == rows).all())


def changes(*columns: Integers) -> Flags:
    """A flag marks the start of each run of equal entries."""
    changed = np.zeros(len(columns[0]), dtype=bool)
    changed[:1] = True
    for column in columns:
        changed[1:] |= column[1:] != column[:-1]
    return changed


def sorted_by(columns: Sequence[Integers]) -> tuple[Integers, Flags]:
    """Return the stable order of the entries, and flags for those in that order that start a run."""
    if not len(columns[0]):
        return _NO_INTEGERS, np.zeros(0, bool)
    lows = [int(column.min()) for column in columns]
    spans = [int(column.max()) - low + 1 for column, low in zip(columns, lows, strict=True)]
    if math.prod(spans) >= 2**63:
        order = np.lexsort(columns[::-1])
        return order, changes(*(column[order] for column in columns))
    # One number sorts several times quicker than three, above all where it is partly in order.
    merged = columns[0] - lows[0]
    for column, low, span in zip(columns[1:], lows[1:], spans[1:], strict=True):
        merged = merged * span + (column - low)
    order = merged.argsort(kind="stable")
    return order, changes(merged[order])


def compact(tally: Tally) -> Tally:
    """A compact tally is sorted by key, origin and cell, and has no repeated entries."""
    if not len(tally.key):
        return EMPTY
    columns = [tally.key, tally.origin, tally.cell]
    if tally.name is not None:
        place = {name: index for index, name in enumerate(sorted(set(tally.name), key=repr))}
        columns.append(np.array([place[name] for name in tally.name], dtype=np.int64))
    order, is_first = sorted_by(columns)
    if is_first.all():
        return select(tally, order)
    starts = np.flatnonzero(is_first)
    sums = np.add.reduceat(tally.sums.take(order, axis=1), starts, axis=1)
    firsts = order[starts]
    name = None if tally.name is None else tally.name[firsts]
    return Tally(tally.key[firsts], tally.origin[firsts], tally.cell[firsts], sums, name)
