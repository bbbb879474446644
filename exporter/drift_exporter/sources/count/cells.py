"""A dimension sorts a batch's rows into cells, as `cell_sql` has a database do."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from drift_exporter.sources import dimensions as d
from drift_exporter.sources.batch import Coded, Column, as_number, as_number_or_day, as_text, finite, has_text
from drift_exporter.sources.count.cell_sql import ROUNDING, edges_for_singles
from drift_exporter.sources.count.hashing import hash_rows
from drift_exporter.sources.engines.dialect import thresholds
from drift_exporter.sources.requests import Batches, Key, Named, Steps, Use
from drift_exporter.sources.spelling import as_class
from drift_exporter.sources.table import JOINED_HASHES, LEAD, Form, Reading, Table
from drift_exporter.stats.categorical_bins import digest
from drift_exporter.stats.counts import Floats, Integers

Batch = Callable[[Reading | str], Column]
"""It gives the column of a reading, or one of the row set's own: t, pt, rt, ft and sgn."""

_FEW_EDGES = 32


@lru_cache(maxsize=4096)
def _thresholds(numbers: d.Numbers, is_single: bool) -> Floats:
    return np.array(thresholds(edges_for_singles(numbers.edges) if is_single else numbers.edges))


def _bins_of(values: Floats, least: Floats) -> Integers:
    """Return each value's bin. With few bins, comparing with every edge is quicker than a search."""
    if len(least) > _FEW_EDGES:
        return least.searchsorted(values, "right")
    bins: Integers = (values >= least[:, None]).sum(axis=0, dtype=np.uint8).astype(np.int64)
    return bins


def hash_reading(checksum: d.Checksum) -> Reading:
    form: Form = "value_hash" if checksum.of_values else "hash"
    return Reading(JOINED_HASHES[form] if checksum.joined else form)


class Cells:
    def __init__(self, batch: Batch, table_of: Callable[[d.Field], Table], key: Key, step: int) -> None:
        self.batch, self._table_of, self._key = batch, table_of, key
        self._step = key.seconds if isinstance(key, Steps) else step
        self._cells: dict[d.Dimension, Integers] = {}
        self._last_binned: tuple[d.Quantity | None, Floats] = None, np.empty(0)

    def floats(self, name: Reading | str) -> Floats:
        column = self.batch(name)
        return column.mapped(as_number, float) if isinstance(column, Coded) else column

    def coded(self, name: Reading) -> Coded:
        column = self.batch(name)
        return column if isinstance(column, Coded) else Coded.of_numbers(column)

    def ids(self, column: str) -> Coded:
        return self.coded(Reading("id", d.Field(column)))

    def _sent(self, field: d.Field, use: Use) -> Reading:
        return self._table_of(field).sent_as(field, use)

    def key(self, time: str) -> Integers:
        if isinstance(self._key, Batches):
            return (self.floats(Reading("batch")).astype(np.int64) - 1) // self._key.rows
        if isinstance(self._key, Named):
            return self.cell(d.Categories(self._key.field, self._key.values))
        times = self.floats(time)
        return np.floor(times / self._key.length if self._key else 0 * times).astype(np.int64)

    def texts(self, field: d.Field) -> Coded:
        """Two codes may spell one text."""
        if field.spelling:
            return self._respelled(self.texts(field.stored), field.spelling)
        column = self.coded(self._sent(field, "text"))
        texts = map(as_text, column.values)
        if field.side == "label":
            return Coded(column.codes, [text if text and text.strip(" ") else None for text in texts])
        return Coded(column.codes, list(texts))

    def _respelled(self, texts: Coded, spelling: d.Spelling) -> Coded:
        usual = {None, *spelling.classes}
        is_unusual = self.texts(spelling.label).mapped(lambda label: label not in usual, bool)
        if not is_unusual.any():
            return texts
        classes = [
            as_class(text, spelling.classes, folds_others=spelling.folds_others) for text in texts.values
        ]
        codes = np.where(is_unusual, texts.codes + len(classes), texts.codes)
        return Coded(codes, [*texts.values, *classes])

    def numbers(self, quantity: d.Quantity, *, widened: bool = False) -> Floats:
        """They are finite, or NaN. Only SQL knows the shortest spelling of a four-byte float."""
        match quantity:
            case d.Delay():
                return np.maximum(0, self.floats("rt") - self.floats("pt"))
            case d.Residual(pair):
                return self.numbers(pair.actual) - self.numbers(pair.predicted)
            case d.Squared(of):
                return np.where(abs(root := self.numbers(of)) < 1e-100, 0, root * root)
            case d.LogSize(field):
                sizes = abs(self.numbers(field))
                return np.log(np.where(sizes > 0, sizes, np.nan))
            case d.Largest(fields):
                return np.asarray(np.fmax.reduce(list(map(self.numbers, fields))))
            case d.Length(field):
                return self.floats(self._sent(field, "prose"))
        kind = self._table_of(quantity).kind(quantity)
        if kind == "single" and not widened:
            return self.floats(Reading("number", quantity))
        column, read = (
            self.batch(self._sent(quantity, "number")),
            as_number_or_day if kind == "dynamic" else as_number,
        )
        return finite(column.mapped(read, float) if isinstance(column, Coded) else column)

    def binned(self, numbers: d.Numbers) -> tuple[Floats, Floats]:
        """The values come with the least value of each bin but the first."""
        quantity = numbers.quantity
        if quantity != self._last_binned[0]:  # A dimension's cells and its sums need the same values.
            self._last_binned = quantity, self.numbers(quantity, widened=True)
        is_single = isinstance(quantity, d.Field) and self._table_of(quantity).kind(quantity) == "single"
        return self._last_binned[1], _thresholds(numbers, is_single)

    def stored_text(self, quantity: d.Quantity) -> Coded | None:
        """Only a number that came as text can be unreadable."""
        column = self.batch(self._sent(quantity, "number")) if isinstance(quantity, d.Field) else None
        return column if isinstance(column, Coded) else None

    def value(self, dimension: d.Dimension) -> Floats | None:
        """Each row adds this to its cell's total."""
        match d.axes_of(dimension)[0]:
            case d.Checksum() as checksum:
                table = self._table_of(d.Field(""))
                if table.engine.is_hashed_here and not checksum.joined:
                    return hash_rows(table, self.batch)
                return self.floats(hash_reading(checksum))
            case d.Numbers(summed=True) as numbers:
                values = self.binned(numbers)[0]
                return np.where(np.isnan(values), 0, values)
        return None

    def cell(self, dimension: d.Dimension) -> Integers:
        match dimension:
            case d.Numbers(quantity, edges):
                values, least = self.binned(dimension)
                text = self.stored_text(quantity)
                missing = len(edges) + 1 + (text.mapped(has_text, int) if text else 0)
                cells = np.where(np.isnan(values), missing, _bins_of(values, least))
            case d.Categories():
                cells = self._categories(dimension)
            case d.Buckets(field, buckets, skipped):
                apart = {None, *skipped}
                cells = self.texts(field).mapped(
                    lambda x: buckets if x in apart else digest(x) % buckets, int
                )
            case d.Condition(field):
                cells = np.nan_to_num(self.floats(self._sent(field, "condition")), nan=2)
            case d.Agreement(pairs):
                cells = self._agreement(pairs)
            case d.ReviewedWithin(seconds):
                cells = self.floats("ft") - self.floats("pt") < seconds
            case d.Lag(size, early, from_latest):
                predicted = self.floats("pt") + self.floats(LEAD) if from_latest else self.floats("pt")
                steps = np.floor(self.floats("rt") / self._step) - np.floor(predicted / self._step)
                cells = np.clip(steps + early, 0, size - 1)
            case d.Arrival(size):
                into_step = self.floats("rt") - np.floor(self.floats("rt") / self._step) * self._step
                cells = np.clip(np.floor(into_step * size / self._step), 0, size - 1)
            case d.Cross(outer, inner):
                for side in {outer, inner} - self._cells.keys():  # Each may be crossed with several others.
                    self._cells[side] = self.cell(side)
                cells = self._cells[outer] * inner.size + self._cells[inner]
            case _:
                cells = np.zeros(len(self.floats("t")), np.int64)
        return cells.astype(np.int64, copy=False)

    def _categories(self, categories: d.Categories) -> Integers:
        field, rest = categories.field, len(categories.values)
        if not rest and categories.known is None and (field, "vector") in self._table_of(field).uses:
            return np.where(self.floats(self._sent(field, "vector")) == 1, 0, 2)
        cells: dict[str | None, int] = dict.fromkeys(categories.known or (), rest)
        cells |= {value: cell for cell, value in enumerate(categories.values)} | {None: rest + 2}
        otherwise = rest + (categories.known is not None)
        return self.texts(field).mapped(lambda text: cells.get(text, otherwise), np.int64)

    def _agreement(self, pairs: Sequence[d.Pair]) -> Integers:
        blank, equal = [], []
        for pair in pairs:
            if pair.within is None:
                sides = self.texts(pair.predicted.to_compare), self.texts(pair.actual.to_compare)
                texts = {text for side in sides for text in side.values if text is not None}
                places = {text: place for place, text in enumerate(texts)}
                predicted, actual = (side.mapped(places.get, float) for side in sides)
            else:
                predicted, actual = self.numbers(pair.predicted), self.numbers(pair.actual)
            blank.append(np.isnan(actual))
            equal.append(abs(predicted - actual) <= (pair.within or 0) * ROUNDING)
        return np.where(np.all(blank, axis=0), 2, np.logical_or(blank, equal).all(axis=0))
