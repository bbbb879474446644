"""A catalog takes a first look at a relation: at all of a file, and at a bounded part of a large table."""

import json
import random
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, Literal

from drift_exporter.config.data import Relation
from drift_exporter.errors import InputError
from drift_exporter.sources.columns import Finder, title
from drift_exporter.sources.dimensions import Field
from drift_exporter.sources.engines.dialect import NUMERIC, TEMPORAL, Expression, Kind
from drift_exporter.sources.engines.engine import Engine, RefusedError, Row
from drift_exporter.sources.files.folder import Folder
from drift_exporter.sources.nested import nesting_of
from drift_exporter.sources.selection import PRIME, scrambled
from drift_exporter.sources.surrogates import mended
from drift_exporter.sources.table import Reading, Table

NeutralKind = Literal["number", "integer", "boolean", "text", "time", "date", "json", "array", "other"]

MOST_TABLE_ROWS = 250_000
_MOST_TOLD_APART = 2_000_000
_COUNTS_PER_STATEMENT = 100
_SPELLED_ROWS = 3000
_NEUTRAL: dict[Kind, NeutralKind] = {
    "boolean": "boolean", "integer": "integer", "single": "number", "double": "number", "decimal": "number",
    "text": "text", "json": "json", "date": "date", "naive": "time", "instant": "time", "array": "array",
    "dynamic": "json",
}  # fmt: skip


class Catalog:
    """It reads only the rows in view: all of them, or at most `MOST_TABLE_ROWS` of a table."""

    def __init__(self, engine: Engine, relation: Relation) -> None:
        self._engine, self._finder, self._nesting = engine, Finder(engine, relation), nesting_of(engine)
        self._columns: dict[str, Expression] = {}
        self._where = ""
        self.unreadable: dict[str, str] = {}
        """Each name that `find` could not read has the reason."""

    def tables(self) -> list[str]:
        """Views are listed too. The relation may be empty for this."""
        return [] if self.is_a_file else self._engine.table_names()

    def names(self) -> list[str]:
        if names := self._finder.column_names():
            return names
        raise InputError(f"cannot list the columns of {title(self._finder.relation)}")

    def find(self, names: Sequence[str]) -> dict[str, NeutralKind]:
        """Each column or key that can be read gets its kind. That is `json` where each value has its own."""
        found = self._finder.find([Field(name) for name in names])
        readable = {field.name: column for field, column in found.items() if isinstance(column, Expression)}
        self._columns |= readable
        self.unreadable |= {field.name: why for field, why in found.items() if isinstance(why, str)}
        return {name: _NEUTRAL.get(column.kind, "other") for name, column in readable.items()}

    def foreign_keys(self, target: str) -> list[dict[str, str]]:
        """Return the keys that it declares to a table, as its own columns with the target's."""
        table = self._finder.relation.table
        declared = self._engine.foreign_keys(table) if table else []
        return [columns for other, columns in declared if other.lower() == target.lower()]

    def count_known(self, sql: str) -> int:
        """Return in how many rows an expression is not NULL. One that is refused is so in none."""
        (found,) = self._finder.find([Field("known", sql)]).values()
        with suppress(RefusedError):
            if isinstance(found, Expression):
                return int(self._engine.fetch(f"SELECT COUNT(c0) FROM {self._in_view([found.sql])}")[0][0])
        return 0

    @property
    def is_a_file(self) -> bool:
        return self._finder.relation.file is not None

    def narrow(self, time: str, spans: Sequence[tuple[int, int]]) -> None:
        """Only the rows in these spans of time stay in view."""
        table = Table(self._finder, time)
        table.inspect(())
        self._where = " WHERE " + " OR ".join(f"({table.time_column.between(*span)})" for span in spans)
        self.__dict__.pop("rows", None)

    @cached_property
    def rows(self) -> int:
        return int(self._engine.fetch(f"SELECT COUNT(*) FROM {self._in_view(['1'])}")[0][0])

    @property
    def sees_all(self) -> bool:
        return self.is_a_file or (not self._where and self.rows < MOST_TABLE_ROWS)

    def sample(self, names: Sequence[str], most: int) -> list[Row]:
        """About so many rows come, from all over and shuffled. Times are epoch seconds."""
        return self._sample(names, self._in_view(self._sql(names)), most / max(1, self.rows))

    def sample_as_watched(self, uses: Mapping[str, Literal["number", "text"]], most: int) -> list[Row]:
        """Return about so many rows, with each column read as a monitor reads a number or a category."""
        table = Table(self._finder)
        table.inspect([(Field(name), use) for name, use in uses.items()])
        rows = self._in_view([table.read(Reading(use, Field(name))) for name, use in uses.items()])
        return self._fetch_thinned("*", rows, len(uses), most / max(1, self.rows))

    def count_filled(self, names: Sequence[str]) -> dict[str, int]:
        counts: list[Any] = []
        for first in range(0, len(names), _COUNTS_PER_STATEMENT):
            some = names[first : first + _COUNTS_PER_STATEMENT]
            tests = ", ".join(
                f"COUNT(CASE WHEN {self._is_filled(one)} THEN 1 END)" for one in self._seen(some)
            )
            counts += self._engine.fetch(f"SELECT {tests} FROM {self._in_view(self._sql(some))}")[0]
        return dict(zip(names, counts, strict=True))

    def sample_filled(self, name: str, share: float) -> list[Any]:
        """This share of a column's values comes, without its blanks."""
        return [value for (value,) in self._sample([name], self._filled(name), share)]

    def count_distinct(self, name: str) -> tuple[int, int]:
        """The result is the number of values, then of different ones."""
        text = self._engine.text(self._seen([name])[0])
        rows = self._thinned(self._filled(name), 1, _MOST_TOLD_APART / self.rows)
        filled, distinct = self._engine.fetch(f"SELECT COUNT(*), COUNT(DISTINCT {text}) FROM {rows}")[0]
        return filled, distinct

    def count_revised(self, ids: Sequence[str], name: str) -> tuple[int, int]:
        """Return how many ids have several rows, and how many have several values in the named column."""
        *parts, value = map(self._engine.text, self._seen([*ids, name]))
        texts = ", ".join(f"{part} AS k{at}" for at, part in enumerate(parts))
        rows = f"(SELECT {texts}, {value} AS x FROM {self._in_view(self._sql([*ids, name]))}) spelled"
        key = ", ".join(f"k{at}" for at in range(len(parts)))
        by_id = f"SELECT COUNT(DISTINCT x) AS n FROM {rows} GROUP BY {key} HAVING COUNT(*) > 1"
        counts = f"SELECT COUNT(*), COUNT(CASE WHEN n > 1 THEN 1 END) FROM ({by_id}) repeated"
        repeated, revised = self._engine.fetch(counts)[0]
        return repeated, revised

    @cached_property
    def spellings(self) -> dict[str, set[str]]:
        """Each column of a text file's numbers, as a sample of rows writes it. Other sources have none."""
        folder = self._finder.version
        if not isinstance(folder, Folder):
            return {}
        texts = {
            name: f"coalesce({folder.written(name)}, {self._engine.plain(self._columns[name])})"
            for name, typed in folder.typed.items()
            if typed.is_numbers and typed.written and name in self._columns
        }
        if not texts:
            return {}
        rows = self._thinned(
            self._in_view(list(texts.values())), len(texts), _SPELLED_ROWS / max(1, self.rows)
        )
        found = self._engine.fetch(f"SELECT * FROM {rows}")
        return {name: {row[at] for row in found if row[at]} for at, name in enumerate(texts)}

    def keys(self, name: str, most: int) -> set[str]:
        """These are the keys of all the objects in a column. The search ends once there are too many."""
        document = self._nesting.document(self._seen([name])[0])
        found, listed = set[str](), document and self._nesting.keys(document)

        def gather(cursor: Any) -> None:
            while len(found) <= most and (rows := cursor.fetchmany(1000)):
                found.update(key for (keys,) in rows for key in json.loads(keys or "[]"))

        if listed:
            self._engine.run(f"SELECT DISTINCT {listed} FROM {self._in_view(self._sql([name]))}", gather)
        return found

    def sql_of(self, name: str) -> str:
        """A condition in a config reads a key by this SQL, as text."""
        return self._engine.plain(self._columns[name])

    def _sql(self, names: Sequence[str]) -> list[str]:
        return [self._columns[name].sql for name in names]

    def _seen(self, names: Sequence[str]) -> list[Expression]:
        """These are the columns as `_in_view` names them."""
        return [self._columns[name]._replace(sql=f"c{at}") for at, name in enumerate(names)]

    def _in_view(self, columns: Sequence[str]) -> str:
        named = [f"{sql} AS c{at}" for at, sql in enumerate(columns)]
        select = self._engine.select(named, f"{self._finder.source}{self._where}")
        return f"({select if self.is_a_file else self._engine.limited(select, MOST_TABLE_ROWS)}) v"

    def _filled(self, name: str) -> str:
        test = self._is_filled(self._seen([name])[0])
        return f"(SELECT c0 FROM {self._in_view(self._sql([name]))} WHERE {test}) f"

    def _is_filled(self, column: Expression) -> str:
        if column.kind in ("text", "json", "dynamic"):
            return f"NULLIF({self._engine.plain(column)}, '') IS NOT NULL"
        return f"{column.sql} IS NOT NULL"

    def _thinned(self, rows: str, width: int, share: float) -> str:
        """Rows are drawn by a hash of their position, so no order and no rhythm in them matters."""
        if share >= 1:
            return rows
        engine, columns = self._engine, ", ".join(f"c{at}" for at in range(width))
        numbered = f"(SELECT {columns}, ROW_NUMBER() OVER () AS n FROM {rows}) numbered"
        return f"(SELECT {columns} FROM {numbered} WHERE {scrambled(engine, 'n')} < {int(share * PRIME)}) t"

    def _fetch_thinned(self, selected: str, rows: str, width: int, share: float) -> list[Row]:
        """A database that gets only plain questions sends all the rows, and they are drawn here."""
        engine = self._engine
        if not engine.only_plain_questions:
            return engine.fetch(f"SELECT {selected} FROM {self._thinned(rows, width, share)}")
        chance = random.Random(0)
        batches = engine.stream(
            f"SELECT {selected} FROM {rows}", lambda batch: [row for row in batch if chance.random() < share]
        )
        return [row for batch in batches for row in batch]

    def _sample(self, names: Sequence[str], rows: str, share: float) -> list[Row]:
        columns = [self._portable(column) for column in self._seen(names)]
        selected = ", ".join(column.sql for column in columns)
        found = self._fetch_thinned(selected, rows, len(names), share)
        random.Random(0).shuffle(found)
        values = zip(*found, strict=True)
        return list(zip(*map(_decoded, columns, values), strict=True))

    def _portable(self, column: Expression) -> Expression:
        engine = self._engine
        if self._nesting.is_structure(column):
            column = Expression(self._nesting.document(column) or "", "json")
        if column.kind in TEMPORAL:
            return column._replace(sql=f"({engine.epoch(column)})")
        if column.kind == "decimal":
            return column._replace(sql=f"({engine.number(column)})")
        is_plain = column.kind in (*NUMERIC, "boolean", "dynamic")
        return column if is_plain else column._replace(sql=engine.vector(column))


def _decoded(column: Expression, values: Iterable[Any]) -> Iterable[Any]:
    return map(_from_json, values) if column.kind in ("json", "array") else values


def _from_json(value: Any) -> Any:
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return json.loads(mended(value))
    return value
