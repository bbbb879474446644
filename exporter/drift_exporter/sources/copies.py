"""Rows are copied from a database to a file, so that DuckDB can do what the database is not asked to."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from drift_exporter.sources.batch import as_number, as_text, has_text
from drift_exporter.sources.engines.dialect import HUGE, Dialect
from drift_exporter.sources.engines.engine import ROWS_PER_FETCH, Row
from drift_exporter.sources.query import Query
from drift_exporter.sources.requests import Use
from drift_exporter.sources.selection import Selection
from drift_exporter.sources.table import Form, Reading, Table

Id = tuple[str, ...]
Keep = Callable[[float, Id], bool]
"""Given a row's time and id, it says whether the row is copied."""

_BATCH = Reading("batch")


def _finite_number(value: object) -> float | None:
    number = as_number(value)
    return max(-HUGE, min(number, HUGE)) if math.isfinite(number) else None


def _filled_text(value: object) -> str | None:
    text = as_text(value)
    return text if text and text.strip(" ") else None


def _as_it_is(value: object) -> object:
    return value


_READ_HERE: dict[Form, tuple[Use, Callable[[Any], object]]] = {
    "text": ("text", as_text),
    "number": ("number", _finite_number),
    "has_text": ("number", lambda value: int(has_text(value))),
}


def _fetched_as(table: Table, reading: Reading) -> tuple[Reading, Callable[[Any], object]]:
    """Return what to ask for and how to read it, so that a value means what it does in a streamed row."""
    if reading.form in _READ_HERE and table.engine.only_plain_questions:
        use, read = _READ_HERE[reading.form]
        sent = table.sent_as(reading.field, use)
        if sent.form in ("raw", "stored"):
            is_label_text = reading.form == "text" and reading.field.side == "label"
            return sent, _filled_text if is_label_text else read
    return reading, _as_it_is


class Copy:
    """A file of one table's rows. Each has its time `t`, its id as `k0`, `k1`, … and the named readings."""

    def __init__(
        self,
        path: Path,
        table: Table,
        readings: Mapping[Reading, str],
        *,
        with_ids: bool = False,
        labels: Table | None = None,
        numbers: Mapping[str, str] | None = None,
    ) -> None:
        """`labels` reads the labels that are in the same rows. `numbers` names the SQL of further columns."""
        self._path = path
        self._table = table
        self._labels = labels
        self._numbers = numbers or {}
        self._batch = readings.get(_BATCH)
        self._readings = {reading: name for reading, name in readings.items() if reading != _BATCH}
        self._ids = table.ids if with_ids or self._batch else []
        self._keys = [f"k{index}" for index in range(len(self._ids))]
        path.touch()

    def add(self, selection: Selection, keep: Keep | None = None) -> None:
        """Copy the selection's rows, with one statement."""
        readings = [self._sql(reading, selection.read) for reading in self._readings]
        ids = map(self._table.engine.text, self._ids)
        columns = [selection.time, *ids, *readings, *self._numbers.values()]
        self._write(selection.select(Query(self._table.engine), columns), keep)

    def add_undated(self) -> None:
        """Copy all of a training set."""
        readings = [self._sql(reading, self._table.read) for reading in self._readings]
        self._write(f"SELECT {', '.join(['0', *readings])} FROM {self._table.source}", None)

    def _table_of(self, reading: Reading) -> Table:
        return self._labels if self._labels and reading.field.side == "label" else self._table

    def _sql(self, reading: Reading, read: Callable[[Reading], str]) -> str:
        table = self._table_of(reading)
        sent, _ = _fetched_as(table, reading)
        return read(sent) if table is self._table else table.read(sent)

    def _write(self, sql: str, keep: Keep | None) -> None:
        names = ["t", *self._keys, *self._readings.values(), *self._numbers]
        readers = [
            (name, _fetched_as(self._table_of(reading), reading)[1])
            for reading, name in self._readings.items()
        ]
        size_before = self._path.stat().st_size

        def line(row: Row) -> str:
            values = dict(zip(names, row, strict=True))
            for name, read in readers:
                # Some drivers give a large value as something to read.
                values[name] = read(values[name].read() if hasattr(values[name], "read") else values[name])
            return json.dumps(values, default=float) + "\n"

        def is_kept(row: Row) -> bool:
            return keep is None or keep(float(row[0]), tuple(row[1 : 1 + len(self._keys)]))

        def write(cursor: Any) -> None:
            with self._path.open("a") as file:
                # A statement that lost its connection is run again.
                file.truncate(size_before)
                while rows := cursor.fetchmany(ROWS_PER_FETCH):
                    file.writelines(map(line, filter(is_kept, rows)))

        self._table.engine.run(sql, write)

    def select(self, duck: Dialect) -> str:
        """Return DuckDB's SQL for the rows that were copied."""
        types = {"t": duck.double} | dict.fromkeys(self._keys, duck.varchar)
        types |= {name: reading.sql_type(duck) for reading, name in self._readings.items()}
        types |= dict.fromkeys(self._numbers, duck.double)
        batch = f", ROW_NUMBER() OVER (ORDER BY {', '.join(self._order(duck))}) AS {self._batch}"
        return f"SELECT *{batch if self._batch else ''} FROM {read_lines(duck, self._path, types)}"

    def _order(self, duck: Dialect) -> Sequence[str]:
        ids = [
            f"CAST({key} AS HUGEINT)" if column.kind == "integer" else key
            for key, column in zip(self._keys, self._ids, strict=True)
        ]
        return ["t", *map(duck.ascending, ids)]


def read_lines(duck: Dialect, path: Path, types: Mapping[str, str]) -> str:
    """Return DuckDB's SQL for a file of JSON lines, whose keys have these types."""
    declared = ", ".join(f"{name}: '{kind}'" for name, kind in types.items())
    return f"read_json({duck.literal(str(path))}, format = 'newline_delimited', columns = {{{declared}}})"
