"""DuckDB reads files and its own databases. It needs neither SQLAlchemy nor a driver."""

import itertools
import os
import re
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from drift_exporter.config.data import Database, Relation
from drift_exporter.errors import DriftError, InputError
from drift_exporter.sources.batch import Coded, Column
from drift_exporter.sources.engines.dialect import NUMBER_PATTERN, TEMPORAL, Expression, Kind, thresholds
from drift_exporter.sources.engines.engine import BAD_VALUE, Engine, RefusedError, Row, T, Wanted, first_line
from drift_exporter.sources.engines.grid import grid_lookup
from drift_exporter.sources.files.folder import Folder
from drift_exporter.sources.files.library import Library
from drift_exporter.sources.files.survey import Fetch
from drift_exporter.sources.reach import Reader
from drift_exporter.sources.sqltext import table_parts
from drift_exporter.stats.counts import Edge, Floats

_KINDS: dict[str, Kind] = {
    r".*\]": "array", "BOOLEAN": "boolean", "U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER": "integer",
    "FLOAT": "single", "DOUBLE": "double", "DECIMAL.*": "decimal", "VARCHAR": "text", "JSON": "json",
    "DATE": "date", "TIMESTAMP.*ZONE|TIMESTAMPTZ.*": "instant", "TIMESTAMP.*": "naive",
}  # fmt: skip
_REFUSALS = (
    duckdb.BinderException, duckdb.CatalogException, duckdb.ParserException, duckdb.PermissionException,
    duckdb.NotImplementedException,
)  # fmt: skip
# Each thread has buffers of its own, so memory is granted by the thread.
_THREADS = min(os.cpu_count() or 1, 4)
_MEMORY = f"{100 * max(2, _THREADS)}MB"
_MOST_MEMORY = "4GB"
_SECONDS = "INTERVAL|TIME(_NS| WITH TIME ZONE)?"


def _floats(array: NDArray[Any]) -> Floats:
    return np.asarray(np.ma.filled(array.astype(float, copy=False), np.nan))


class Duck(Engine):
    double = "DOUBLE"
    infinity = "'inf'::DOUBLE"
    instant = "TIMESTAMPTZ '{}+00'"
    from_hex = "decode(unhex('{}'))"
    dimensions_per_statement = 50
    hashes_rows = True
    # Its results come as arrays, not as Python objects.
    entries_per_statement = 1_000_000

    def __init__(self, database: Database, path: Path | None = None) -> None:
        super().__init__(database)
        self._path = path
        self._spill = tempfile.TemporaryDirectory(prefix="drift-exporter-")
        self._memory = None if path else self._open(":memory:")
        self._fetched = tempfile.TemporaryDirectory(prefix="drift-exporter-")
        self._library = Library(self._new_table, Path(self._fetched.name))
        self._orphans: list[str] = []
        self._numbers = itertools.count()

    @property
    def counts_in_place(self) -> bool:  # type: ignore[override]
        """Short files are counted by numpy, since planning their bins would take longer than that."""
        folders = self._library.in_use
        return bool(self._path) or not (folders and all(folder.is_short for folder in folders))

    def _open(self, name: str) -> duckdb.DuckDBPyConnection:
        connection = duckdb.connect(name, read_only=self._path is not None, config={
            "autoinstall_known_extensions": False,
            "python_enable_replacements": False,
            "preserve_insertion_order": False,
            "enable_external_file_cache": False,
            "threads": _THREADS,
            "memory_limit": _MEMORY,
            "temp_directory": self._spill.name,
        })  # fmt: skip
        connection.execute("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL perfect_ht_threshold = 17")
        return connection

    @contextmanager
    def connection(self) -> Iterator[Any]:
        if self._path is not None and not self._path.is_file():
            raise InputError(f"the DuckDB file {self._path} does not exist")
        # A database file is held only for one statement, since a reader locks its writer out.
        with closing(self._memory.cursor() if self._memory else self._open(str(self._path))) as connection:
            yield connection

    @contextmanager
    def cursor(self, connection: Any, sql: str) -> Iterator[Any]:
        statements = connection.extract_statements(sql)
        if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
            raise RefusedError("only a single SELECT is allowed")
        yield connection.execute(statements[0])

    def abort(self, connection: Any) -> None:
        connection.interrupt()

    def explain(self, error: Exception) -> DriftError:
        message = re.sub(r"^[\w ]+ Error: ", "", first_line(error))
        if isinstance(error, duckdb.OutOfMemoryException | MemoryError) or "bad_alloc" in message:
            return DriftError(
                "too little memory to read the data; give the exporter more, or watch fewer columns"
            )
        if isinstance(error, _REFUSALS):
            return RefusedError(message)
        if isinstance(error, duckdb.DataError | duckdb.InvalidInputException):
            return RefusedError(f"a value in the data could not be read ({type(error).__name__})")
        return DriftError(
            f"cannot read the data: {message if isinstance(error, duckdb.Error) else BAD_VALUE}"
        )

    def relation(self, relation: Relation) -> tuple[str, object]:
        if relation.file is None:
            return super().relation(relation)
        folder = self._library.folder_of(relation)
        return folder.all_rows, folder

    def look(self, relation: Relation, reader: Reader) -> None:
        if relation.file:
            self._library.look(relation.file, reader)

    def finds_more(self, relation: Relation, reader: Reader) -> bool:
        return relation.file is not None and self._library.finds_more(relation.file, reader)

    def _new_table(self) -> tuple[str, Fetch]:
        name = self.table(f"drift_file_{next(self._numbers)}")
        with self._lock:
            self._relations |= {name}
        return name, partial(self._load, tables=frozenset([name]))

    def definition(self, relation: Relation, sql: str) -> object:
        """A database file is written in short spells, so any write may as well have changed its schema."""
        if self._path is None:
            return None
        files = self._path, self._path.with_name(f"{self._path.name}.wal")
        return tuple(file.stat().st_ctime_ns for file in files if file.exists())

    def describe(self, source: str, expressions: Sequence[str]) -> list[Expression]:
        folder = self._folder_of(source)
        if folder is None:
            return super().describe(source, expressions)
        if reason := folder.why_unreadable(" , ".join(expressions)):
            raise RefusedError(reason)
        numbers = {self.quote(name).lower(): one.as_number for name, one in folder.typed.items()}
        return super().describe(folder.rows([]), [numbers.get(sql.lower()) or sql for sql in expressions])

    def column_names(self, source: str) -> list[str]:
        folder = self._folder_of(source)
        if folder is None:
            return super().column_names(source)
        return [
            entry[0]
            for entry in self.description(folder.rows([]), "*")
            if folder.is_listed(entry[0], is_time=self.column("", entry).kind in TEMPORAL)
        ]

    def _folder_of(self, source: str) -> Folder | None:
        return next((folder for folder in self._library.in_use if folder.all_rows == source), None)

    def scratch_table(self, owner: object, columns: str) -> str:
        """The table is in memory, and is dropped some time after its owner."""
        while self._orphans:
            self.write(f"DROP TABLE {self._orphans.pop()}")
        name = f"drift_scratch_{next(self._numbers)}"
        self.write(f"CREATE TABLE {name} ({columns})")
        weakref.finalize(owner, self._orphans.append, name)
        return name

    def _load(self, sql: str, tables: frozenset[str]) -> list[Any]:
        """Each statement has the timeout to itself. The reader gets DuckDB's own errors, to word them."""

        def work(connection: duckdb.DuckDBPyConnection) -> list[Any] | duckdb.Error:
            try:
                return connection.execute(sql).fetchall()
            except (duckdb.InterruptException, duckdb.OutOfMemoryException):
                raise
            except duckdb.Error as error:
                return error

        with self.slots.taken(tables):
            result: list[Any] | duckdb.Error = self.attempt(work)
        if isinstance(result, duckdb.Error):
            raise result
        return result

    def write(self, sql: str) -> None:
        with self.slots.taken():
            self.attempt(lambda connection: connection.execute(sql))

    def attempt(self, work: Callable[[Any], Any]) -> Any:
        def with_room(connection: duckdb.DuckDBPyConnection) -> Any:
            with suppress(duckdb.OutOfMemoryException):
                return work(connection)
            # Sorts spill to disk, but a Parquet page must fit whole, and those of vectors can be huge.
            connection.execute(f"SET memory_limit = '{_MOST_MEMORY}'")
            try:
                return work(connection)
            finally:
                with suppress(duckdb.Error):
                    connection.execute(f"SET memory_limit = '{_MEMORY}'")

        return super().attempt(with_room)

    def matrix(self, sql: str, width: int) -> Floats:
        return np.stack(list(map(_floats, self._arrays(sql)))).T

    def columns(
        self,
        stages: str,
        source: str,
        columns: Wanted,
        use: Callable[[Iterable[list[Column]]], T],
        *,
        likely_few: bool,
    ) -> T:
        """Give a short folder's rows as one batch, since arrays come several times as fast as rows do."""
        if self.counts_in_place:
            return super().columns(stages, source, columns, use, likely_few=likely_few)
        names, holding = zip(*columns, strict=True)
        arrays = self._arrays(f"{stages} SELECT {', '.join(names)} FROM {source}")
        batch: list[Column] = [
            Coded.of(array.tolist()) if holds == "text" else _floats(array)
            for array, holds in zip(arrays, holding, strict=True)
        ]
        return use([batch] if len(arrays[0]) else [])

    def _arrays(self, sql: str) -> list[NDArray[Any]]:
        return list(self.run(sql, lambda cursor: cursor.fetchnumpy()).values())

    def column(self, sql: str, description: Row) -> Expression:
        name = str(description[1])
        if re.fullmatch(_SECONDS, name):
            return Expression(f"epoch({sql})", "double", name)
        return Expression(
            sql, next((kind for key, kind in _KINDS.items() if re.fullmatch(key, name)), "other"), name
        )

    def table_names(self) -> list[str]:
        return sorted(row[0] for row in self.fetch("SELECT table_name FROM information_schema.tables"))

    def foreign_keys(self, table: str) -> list[tuple[str, dict[str, str]]]:
        found = self.fetch(
            "SELECT referenced_table, constraint_column_names, referenced_column_names "
            "FROM duckdb_constraints() WHERE constraint_type = 'FOREIGN KEY' "
            f"AND table_name = {self.literal(table_parts(table)[-1])}"
        )
        return [(target, dict(zip(own, theirs, strict=True))) for target, own, theirs in found]

    def close(self) -> None:
        super().close()
        if self._memory and not self._running:
            self._memory.close()
        self._spill.cleanup()
        self._library.delete_copies()
        self._fetched.cleanup()

    def text(self, column: Expression) -> str:
        """As a category, a time of day is spelled as on a clock."""
        is_clock = column.kind == "double" and column.type_name.startswith("TIME")
        return self.to_text(column.sql.removeprefix("epoch")) if is_clock else super().text(column)

    def exact(self, text: str) -> str:
        return f'({text} COLLATE "binary")' if self._path else text

    def matches(self, text: str, pattern: str) -> str:
        return f"regexp_matches({text}, '{pattern}')"

    def digest(self, text: str) -> str:
        return f"CAST('0x' || substr(sha256({text}), 1, 7) AS BIGINT)"

    def row_hash(self, columns: Sequence[Expression]) -> str:
        # A hash of several values only joins their hashes, so it is mixed once more.
        return self.to_integer(f"hash(hash({', '.join(column.sql for column in columns)})) >> 33")

    def vector_digest(self, vector: str) -> str:
        return f"hash({vector})"

    def epoch(self, column: Expression) -> str:
        # epoch_us does not take this type, and a cast would round some times up into the next second.
        if column.type_name == "TIMESTAMPTZ_NS":
            return f"(epoch_ns({column.sql}) // 1000 / 1e6)"
        return f"(epoch_us({column.sql}) / 1e6)"

    def wall_clock(self, iso: str) -> str:
        return f"(epoch_us(TRY_CAST({self.without_zone(iso)} AS TIMESTAMP)) / 1e6)"

    def parse_double(self, text: str) -> str:
        return f"CASE WHEN {self.matches(text, NUMBER_PATTERN)} THEN TRY_CAST({text} AS DOUBLE) END"

    def from_json(self, sql: str) -> tuple[str, str]:
        return f"json_extract_string({sql}, '$')", f"json_type({sql}) = 'DOUBLE'"

    def bin(self, x: str, edges: Sequence[Edge], first: int, missing: str) -> str:
        if lookup := grid_lookup(self, x, thresholds(edges)):
            # Inside a CASE, the lookup would work out its square twice.
            return f"{lookup} + CASE WHEN {x} IS NULL THEN {missing} ELSE {first} END"
        return super().bin(x, edges, first, missing)

    def bounded(self, integer: str, limit: int) -> str:
        """Two bytes are grouped by their place in an array, with no hash."""
        return f"CAST({integer} AS USMALLINT)" if limit <= 2**16 else integer

    def unpivot(self, source: str, kept: Sequence[str], spread: dict[str, list[str]]) -> str:
        unnested = [f"unnest([{', '.join(options)}]) AS {name}" for name, options in spread.items()]
        return f"SELECT {', '.join([*kept, *unnested])} FROM {source}"
