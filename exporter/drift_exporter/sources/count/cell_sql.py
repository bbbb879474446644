"""A dimension's SQL gives the cell that a row falls in, and the value that it adds."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from drift_exporter.sources import dimensions as d
from drift_exporter.sources.engines.dialect import HUGE, NUMERIC, TEMPORAL, Dialect, Kind, thresholds
from drift_exporter.sources.query import Query
from drift_exporter.sources.requests import Batches, Key, Named, Steps
from drift_exporter.sources.spelling import as_class_sql
from drift_exporter.sources.table import LEAD, Form, Reading
from drift_exporter.stats.counts import Edge

# 1.1 is within 0.1 of 1, though not in binary.
ROUNDING = 1 + 1e-9


class CellExpression(NamedTuple):
    number: str
    value: str | None = None


def edges_for_singles(edges: Sequence[Edge]) -> list[Edge]:
    """These edges sort four-byte floats as their shortest spellings would be sorted."""
    least = np.clip(thresholds(edges), -3.4e38, 3.4e38)
    nearest = least.astype(np.float32)
    falls_short = nearest.astype(str).astype(float) < least
    return [Edge(float(value), bool(above)) for value, above in zip(nearest, falls_short, strict=True)]


class CellSql:
    """It collects the readings that its expressions need, as the row set's columns c0, c1, …"""

    def __init__(
        self, dialect: Dialect, kind_of: Callable[[d.Field], Kind | None], key: Key, step: int
    ) -> None:
        self.dialect = dialect
        self.readings: dict[Reading, str] = {}
        self.derived: dict[str, str] = {}
        """Long expressions that many dimensions share are worked out once, as the columns d0, d1, …"""
        self._kind_of = kind_of
        self._key = key
        self._step = key.seconds if isinstance(key, Steps) else step

    def column(self, form: Form, field: d.Field | None = None) -> str:
        if field and field.spelling and form == "text":
            return self._respelled(field.stored, field.spelling)
        reading = Reading(form, field.stored) if field else Reading(form)
        return self.readings.setdefault(reading, f"c{len(self.readings)}")

    def _respelled(self, field: d.Field, spelling: d.Spelling) -> str:
        text = self.column("text", field)
        classes = ", ".join(map(self.dialect.literal, spelling.classes))
        is_unusual = f"{self.column('text', spelling.label)} NOT IN ({classes})"
        as_class = as_class_sql(self.dialect, text, spelling.classes, folds_others=spelling.folds_others)
        return self.derived.setdefault(
            f"CASE WHEN {is_unusual} THEN {as_class} ELSE {text} END", f"d{len(self.derived)}"
        )

    def with_derived(self, query: Query, source: str) -> str:
        """Return a stage of the row set that also has the columns which are worked out from its readings."""
        columns = "".join(f", {sql} AS {name}" for sql, name in self.derived.items())
        return query.stage(f"SELECT r.*{columns} FROM {source} r") if columns else source

    def step_of(self, time: str) -> str:
        return self.dialect.floor(f"{time} / {self._step}")

    def key(self, time: str) -> str:
        if isinstance(self._key, Batches):
            return self.dialect.floor(f"({self.column('batch')} - 1) / {self.dialect.real(self._key.rows)}")
        if isinstance(self._key, Named):
            return self._categories(d.Categories(self._key.field, self._key.values), 0)
        return self.dialect.floor(f"{time} / {self._key.length}") if self._key else "0"

    def quantity(self, quantity: d.Quantity) -> str:
        match quantity:
            case d.Delay():
                return "CASE WHEN rt < pt THEN 0 ELSE rt - pt END"
            case d.Residual(pair):
                return f"({self.quantity(pair.actual)} - {self.quantity(pair.predicted)})"
            case d.Squared(of):
                root = self.quantity(of)
                return f"CASE WHEN ABS({root}) < 1e-100 THEN 0 ELSE {root} * {root} END"
            case d.LogSize(field):
                return f"LN(NULLIF(ABS({self.quantity(field)}), 0))"
            case d.Largest(fields):
                least = self.dialect.real(-2 * HUGE)
                filled = (f"COALESCE({self.quantity(field)}, {least})" for field in fields)
                return f"NULLIF(GREATEST({', '.join(filled)}), {least})"
            case d.Length(field):
                return self.column("length", field)
        return self.column("number", quantity)

    def cell(self, dimension: d.Dimension, first: int = 0) -> CellExpression:
        """The cells are numbered from `first`."""
        sql = self.dialect
        match dimension:
            case d.Everything():
                return CellExpression(str(first))
            case d.Numbers():
                return self._numbers(dimension, first)
            case d.Categories():
                return CellExpression(self._categories(dimension, first))
            case d.Buckets(field, buckets, skipped):
                x = self.column("text", field)
                short, literal = sql.abridged(x, skipped)
                apart = f" OR {short} IN ({', '.join(map(literal, skipped))})" * bool(skipped)
                bucket = sql.modulo(sql.digest(x), buckets)
                number = f"CASE WHEN {x} IS NULL{apart} THEN {buckets} ELSE {bucket} END"
            case d.Condition(field):
                number = f"COALESCE({self.column('flag', field)}, 2)"
            case d.Agreement(pairs):
                number = self._agreement(pairs)
            case d.ReviewedWithin(seconds):
                number = f"CASE WHEN ft - pt < {seconds} THEN 1 ELSE 0 END"
            case d.Lag(size, early, from_latest):
                predicted = f"(pt + {self.column(*LEAD)})" if from_latest else "pt"
                number = sql.clamp(f"{self.step_of('rt')} - {self.step_of(predicted)} + {early}", 0, size - 1)
            case d.Arrival(size):
                into_step = f"(rt - {self.step_of('rt')} * {self._step})"
                number = sql.clamp(sql.floor(f"{into_step} * {size} / {self._step}"), 0, size - 1)
            case d.Cross(outer, inner):
                outside = self.cell(outer)
                wide = (
                    sql.to_integer(outside.number)
                    if first + dimension.size >= 2**31
                    else f"({outside.number})"
                )
                return CellExpression(
                    f"{wide} * {inner.size} + ({self.cell(inner, first).number})", outside.value
                )
        return CellExpression(f"{number} + {first}")

    def _numbers(self, numbers: d.Numbers, first: int) -> CellExpression:
        sql, quantity, edges = self.dialect, numbers.quantity, list(numbers.edges)
        missing = str(first + len(edges) + 1)
        kind = self._kind_of(quantity) if isinstance(quantity, d.Field) else None
        if isinstance(quantity, d.Field) and kind == "single":
            x, edges = sql.finite(self.column("raw", quantity)), edges_for_singles(edges)
        else:
            x = self.quantity(quantity)
        if isinstance(quantity, d.Field) and kind not in (None, "boolean", *NUMERIC, *TEMPORAL):
            missing += f" + {self.column('has_text', quantity)}"
        return CellExpression(sql.bin(x, edges, first, missing), x if numbers.summed else None)

    def _categories(self, categories: d.Categories, first: int) -> str:
        field = categories.field
        if not categories.values and categories.known is None and self._kind_of(field) in ("array", "other"):
            # Only NULL is asked about, and spelling out a vector is slow.
            return f"CASE {self.column('present', field)} WHEN 1 THEN {first} ELSE {first + 2} END"
        # Looking for both spellings of a flag is cheaper than respelling every row.
        as_stored = field.side == "prediction" and self._kind_of(field) == "text"
        x = self.column("stored" if as_stored else "text", field)
        aliases = {"1": "true", "0": "false"} if as_stored else {}
        x, literal = self.dialect.abridged(x, [*categories.values, *(categories.known or ())])

        def spellings(value: str) -> list[str]:
            return [literal(text) for text in (value, aliases.get(value)) if text is not None]

        known = first + len(categories.values)
        if categories.known is None:
            rest = f"ELSE {known}"
        else:
            listed = ", ".join(text for value in categories.known for text in spellings(value))
            rest = (f"WHEN {x} IN ({listed}) THEN {known} " if listed else "") + f"ELSE {known + 1}"
        rest = f"CASE WHEN {x} IS NULL THEN {known + 2} {rest} END"
        named = [
            f"WHEN {text} THEN {cell}"
            for cell, value in enumerate(categories.values, first)
            for text in spellings(value)
        ]
        return f"CASE {x} {' '.join(named)} ELSE {rest} END" if named else rest

    def _agreement(self, pairs: Sequence[d.Pair]) -> str:
        blank, settled = [], []
        for pair in pairs:
            form: Form = "text" if pair.within is None else "number"
            predicted = self.column(form, pair.predicted.to_compare)
            actual = self.column(form, pair.actual.to_compare)
            equal = f"{predicted} = {actual}"
            if pair.within is not None:
                equal = f"ABS({predicted} - {actual}) <= {self.dialect.real(pair.within * ROUNDING)}"
            blank.append(f"{actual} IS NULL")
            settled.append(f"({actual} IS NULL OR {equal})")
        return f"CASE WHEN {' AND '.join(blank)} THEN 2 WHEN {' AND '.join(settled)} THEN 1 ELSE 0 END"
