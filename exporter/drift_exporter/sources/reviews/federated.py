"""Predictions and their labels may be on different engines, such as a database and a file.

Ids cross over as literal lists. The database's rows that they select come here, to be stacked by DuckDB.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from drift_exporter.sources.copies import read_lines
from drift_exporter.sources.engines.engine import Row
from drift_exporter.sources.query import Query
from drift_exporter.sources.reviews.joins import JoinedReviews
from drift_exporter.sources.selection import Selection, has_one_of
from drift_exporter.sources.table import Reading

IDS_PER_STATEMENT = 5000
_MOST_TIME_PARTS = 24


class FederatedReviews(JoinedReviews):
    folder: Path
    """The fetched rows wait here while the statement runs."""

    def stack(self) -> str:
        self.readings = {self._typed(reading): name for reading, name in self.readings.items()}
        selects, fetched = [], self.folder / "rows.jsonl"
        with fetched.open("w") as file:
            for selection in self.selections():
                columns = self.columns(selection)
                if selection.table.engine is self.query.engine:
                    selects += [part.select(self.query, columns) for part in self._on_one_engine(selection)]
                    continue
                for part in self._on_one_engine(selection) if selection.drivers else self._by_time(selection):
                    query = Query(selection.table.engine)
                    query.engine.stream(
                        query.ending(part.select(query, columns)),
                        lambda rows: file.writelines(self._line(row) for row in rows),
                    )
        return self.stage(" UNION ALL ".join([*selects, self._read(fetched)]))

    def _typed(self, reading: Reading) -> Reading:
        """As SQLite stores it, a column may hold any type, which would not fit the stack."""
        if reading.form in ("raw", "stored") and self.predictions.kind(reading.field) == "dynamic":
            return Reading("number" if reading.form == "raw" else "text", reading.field)
        return reading

    @staticmethod
    def _line(row: Row) -> str:
        return json.dumps({f"c{index}": value for index, value in enumerate(row)}, default=float) + "\n"

    def _read(self, fetched: Path) -> str:
        types = {"t": "DOUBLE", "side": "INTEGER"}
        types |= {
            key: "VARCHAR" if textual else "HUGEINT"
            for key, textual in zip(self.keys, self.textual, strict=True)
        }
        types |= {name: reading.sql_type(self.dialect) for reading, name in self.readings.items()}
        declared = {f"c{index}": kind for index, kind in enumerate(types.values())}
        named = ", ".join(f"fetched.c{index} AS {name}" for index, name in enumerate(types))
        return f"SELECT {named} FROM {read_lines(self.dialect, fetched, declared)} fetched"

    def _by_time(self, selection: Selection) -> list[Selection]:
        """Rows are fetched in parts, since drivers hold a whole result in memory."""
        hours = (selection.end - selection.start) // 3600
        parts = 1 if Reading("batch") in self.readings else np.clip(hours, 1, _MOST_TIME_PARTS)
        bounds = np.linspace(selection.start, selection.end, parts + 1).astype(int).tolist()
        return [replace(selection, start=start, end=end) for start, end in pairwise(bounds)]

    def _on_one_engine(self, selection: Selection) -> list[Selection]:
        """Together the selections hold at least this one's rows, and none has a driver on another engine."""
        if not selection.drivers:
            return [selection]
        parts = list(self._parts(selection))
        if selection.table.engine is self.query.engine and len(parts) > len(selection.drivers):
            # A file has no index, so one pass over it is better than one for each list.
            return [replace(selection, drivers=())]
        return parts or [replace(selection, drivers=(), conditions=("1 = 0",))]

    def _parts(self, selection: Selection) -> Iterator[Selection]:
        for driver in (part for whole in selection.drivers for part in self._on_one_engine(whole)):
            engine = driver.table.engine
            if engine is selection.table.engine:
                yield replace(selection, drivers=(driver,))
                continue
            query = Query(engine)
            ids = query.stage(driver.select(query, driver.table.id_texts()))
            sql = query.ending(f"SELECT DISTINCT * FROM {ids}")
            for test in engine.stream(sql, lambda rows: has_one_of(selection.table, rows), IDS_PER_STATEMENT):
                yield replace(selection, drivers=(), conditions=(*selection.conditions, test))
