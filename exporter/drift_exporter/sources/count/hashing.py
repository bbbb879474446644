"""Rows are hashed here where that is quicker than in the database."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from drift_exporter.sources.batch import Coded, Column
from drift_exporter.sources.dimensions import Field
from drift_exporter.sources.table import Reading, Table
from drift_exporter.stats.counts import Floats

_ODD = np.uint64(0x9E3779B97F4A7C15)
# Hashes are summed in doubles, which is exact for four million of this length.
_BITS = 31


def hash_rows(table: Table, batch: Callable[[Reading | str], Column]) -> Floats:
    """Return a hash of each row's time and inspected values. It holds only within this process."""
    hashes = _bits(batch("t"), is_text=False)
    for reading in _readings(table):
        hashes = _mixed(hashes) ^ _bits(batch(reading), is_text=reading.is_text)
    return (_mixed(_mixed(hashes)) >> np.uint64(64 - _BITS)).astype(np.float64)


def _readings(table: Table) -> list[Reading]:
    """Read each column as it is stored, and where it can be, as counting reads it anyway."""
    sent = [table.sent_as(field, use) for field, use in table.uses if field in table.columns]
    whole = {reading.field: reading for reading in sent if reading.form == "raw"}
    whole |= {reading.field: reading for reading in sent if reading.form == "stored"}
    time = Field(table.time_name or "")
    others = [field for field in table.columns if field not in whole and field != time]
    return [*whole.values(), *(Reading("raw", field) for field in others)]


def _mixed(hashes: NDArray[np.uint64]) -> NDArray[np.uint64]:
    product = hashes * _ODD
    mixed: NDArray[np.uint64] = product ^ (product >> np.uint64(32))
    return mixed


def _bits(column: Column, *, is_text: bool) -> NDArray[np.uint64]:
    """A number gives the same bits whether or not its batch also has text."""
    if isinstance(column, Coded):
        column = column.mapped(partial(_as_double, is_text=is_text), float)
    # Adding 0 turns -0 into 0, which coding takes for the same value.
    return (column + 0.0).view(np.uint64)


def _as_double(value: object, *, is_text: bool) -> float:
    if value is None:
        return math.nan
    is_exact = not (is_text and isinstance(value, int) and abs(value) > 2**53)
    if isinstance(value, int | float) and is_exact:
        return float(value)
    return float(hash(repr(value)))
