"""In SQLite any column may hold any type, so each value is asked for its own."""

import marshal
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from operator import methodcaller
from pathlib import Path
from typing import Any

from drift_exporter.config.data import Database, Relation
from drift_exporter.config.values import spell
from drift_exporter.errors import DriftError, InputError
from drift_exporter.sources.engines.dialect import Expression
from drift_exporter.sources.engines.engine import BAD_VALUE, THEN, Engine, RefusedError, Row, T, first_line
from drift_exporter.sources.engines.sqlite_file import blocks_writers, reading
from drift_exporter.sources.sqltext import is_json_path, reached_from, table_parts
from drift_exporter.sources.urls import parse_url
from drift_exporter.stats.categorical_bins import digest

_ISO_DAY = "'[0-9][0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]*'"
# Lock waits cannot be interrupted, so they are kept short.
_LONGEST_LOCK_WAIT = 5
_MOST_ARGUMENTS = 100
_JULIAN_EPOCH = 2440587.5
VALUES_PER_PAGE = 200_000
_MARKS_PER_PAGE = 16


def _digest(text: object) -> int | None:
    return None if text is None else digest(str(text))


def _hash(*values: float | bytes | None) -> int:
    # Python's own hash takes -1 for -2, and later formats of marshal depend on reference counts.
    return hash(marshal.dumps(values, 2)) & 0x7FFF_FFFF


def _fraction(iso: str) -> str:
    return f"CASE substr({iso}, 20, 1) WHEN '.' THEN CAST(substr({iso}, 20) AS REAL) ELSE 0.0 END"


class _BadTextError(DriftError):
    """A value is not UTF-8."""


class SQLite(Engine):
    double = "REAL"
    bigint = "INTEGER"
    varchar = "TEXT"
    infinity = "9e999"
    # An unknown name in double quotes would be read as a string.
    quote_mark = "`"
    from_hex = "CAST(X'{}' AS TEXT)"
    fence = " LIMIT -1 OFFSET 0"
    rarely = "likelihood({}, 0.001)"
    hashes_rows = True
    is_hashed_here = True

    def __init__(self, database: Database, address: str) -> None:
        super().__init__(database)
        if sqlite3.sqlite_version_info < (3, 32):  # Some earlier ones number rows wrongly, without an error.
            raise InputError(f"SQLite 3.32 or later is needed, and Python has {sqlite3.sqlite_version}")
        self._name = (parse_url(address).database or "").removeprefix("file:")
        self._has_bad_text = False

    @property
    def path(self) -> Path:
        if self._name in ("", ":memory:"):
            raise InputError("database.url must name a SQLite file, as in sqlite:///tickets.db")
        return (self.database.folder / Path(self._name).expanduser()).absolute()

    @contextmanager
    def connection(self) -> Iterator[Any]:
        with reading(self.path, min(self.database.timeout, _LONGEST_LOCK_WAIT)) as connection:
            if self._has_bad_text:
                connection.text_factory = methodcaller("decode", "utf-8", "replace")
            connection.create_function("drift_spell", 1, spell, deterministic=True)
            connection.create_function("drift_digest", 1, _digest, deterministic=True)
            connection.create_function("drift_hash", -1, _hash, deterministic=True)
            yield connection

    def attempt(self, work: Callable[[Any], T]) -> T:
        """The driver's own decoder is quicker, so it serves until it meets text that is not UTF-8."""
        try:
            return super().attempt(work)
        except _BadTextError:
            self._has_bad_text = True
            return super().attempt(work)

    @contextmanager
    def cursor(self, connection: Any, sql: str) -> Iterator[Any]:
        *copies, select = sql.split(THEN)
        for statement in copies:
            connection.execute(statement)
        connection.execute("PRAGMA query_only = ON")
        with closing(connection.execute(select)) as cursor:
            yield cursor

    def relation(self, relation: Relation) -> tuple[str, object]:
        with suppress(OSError):  # The first statement will say why.
            self.reads_in_pages = blocks_writers(self.path) and self.path.stat().st_size > 8 * VALUES_PER_PAGE
        return super().relation(relation)[0], self.path.stat().st_ino

    def pages(self, source: str, time: str | None, test: str, exact: str, width: int) -> list[str]:
        """Pages are ranges of the rows' own numbers or, in a view or a query, of their times."""
        chance = max(1, VALUES_PER_PAGE // max(width, 4) // _MARKS_PER_PAGE)
        for key in filter(None, ["_rowid_", time]):
            with suppress(RefusedError):
                sql = f"SELECT quote({key}), {exact} FROM {source} WHERE {test} AND random() % {chance} = 0"
                drawn = self.fetch(f"{sql} ORDER BY +{key}")
                marks = [mark for mark, _ in drawn]
                if sum(bool(is_wanted) for _, is_wanted in drawn) < 2 * _MARKS_PER_PAGE:
                    break
                if "NULL" not in marks:
                    (ends,) = self.fetch(
                        f"SELECT quote(MIN(+{key})), quote(MAX(+{key})) FROM {source} WHERE {test}"
                    )
                    starts = [ends[0], *marks[_MARKS_PER_PAGE::_MARKS_PER_PAGE]]
                    tops = [*(f"< {start}" for start in starts[1:]), f"<= {ends[1]}"]
                    rarely = self.rarely.format
                    return [
                        f"{rarely(f'{key} >= {start}')} AND {rarely(f'{key} {top}')}"
                        for start, top in zip(starts, tops, strict=True)
                    ]
        return ["1"]

    def definition(self, relation: Relation, sql: str) -> object:
        """A table's first page tells it from another that is declared alike."""
        listed = self.fetch("SELECT name, sql, rootpage FROM sqlite_master WHERE type IN ('table', 'view')")
        return reached_from(sql, listed)

    def table_names(self) -> list[str]:
        kinds = "type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
        return sorted(row[0] for row in self.fetch(f"SELECT name FROM sqlite_master WHERE {kinds}"))

    def foreign_keys(self, table: str) -> list[tuple[str, dict[str, str]]]:
        # A key that names no columns refers to the primary key.
        primary = 'SELECT name FROM pragma_table_info(part."table") WHERE pk = part.seq + 1'
        parts = self.fetch(
            f'SELECT id, "table", "from", coalesce("to", ({primary}), \'\') '
            f"FROM pragma_foreign_key_list({self.literal(table_parts(table)[-1])}) part ORDER BY id DESC, seq"
        )
        keys: dict[int, tuple[str, dict[str, str]]] = {}
        for number, target, own, theirs in parts:
            keys.setdefault(number, (target, {}))[1][own] = theirs
        return list(keys.values())

    def leading_index_columns(self, table: str) -> set[str] | None:
        name = self.literal(table_parts(table)[-1])
        if self.fetch(f"SELECT 1 FROM sqlite_master WHERE type = 'view' AND name = {name} COLLATE NOCASE"):
            return None
        indexes = f"pragma_index_list({name}) listed, pragma_index_info(listed.name) part"
        leading = self.fetch(
            f"SELECT name FROM pragma_table_info({name}) WHERE pk = 1 "
            f"UNION SELECT part.name FROM {indexes} WHERE seqno = 0 AND part.name IS NOT NULL"
        )
        return {row[0] for row in leading}

    def declared_flags(self, table: str) -> set[str]:
        columns = f"pragma_table_info({self.literal(table_parts(table)[-1])})"
        return {name for (name,) in self.fetch(f"SELECT name FROM {columns} WHERE type LIKE 'BOOL%'")}

    def abort(self, connection: Any) -> None:
        connection.interrupt()

    def explain(self, error: Exception) -> DriftError:
        if isinstance(error, OSError):
            return DriftError(f"cannot read {self.path}: {error.strerror}")
        message = first_line(error)
        if message.startswith("Could not decode to UTF-8"):
            return _BadTextError(f"cannot read {self.path}: some text is not UTF-8")
        if "JSON" in message or "integer overflow" in message:
            return RefusedError(f"{BAD_VALUE} ({'malformed JSON' if 'JSON' in message else 'overflow'})")
        name = getattr(error, "sqlite_errorname", "SQLITE_ERROR")
        if name in ("SQLITE_ERROR", "SQLITE_READONLY"):
            return RefusedError(message)
        return (InputError if name == "SQLITE_NOTADB" else DriftError)(f"cannot read {self.path}: {message}")

    def column(self, sql: str, description: Row) -> Expression:
        return Expression(
            f"json_extract({sql}, '$')" if "->" in sql and is_json_path(sql) else sql, "dynamic"
        )

    def floor(self, sql: str) -> str:
        # Only used on times since 1970, where truncating is flooring.
        return self.to_integer(sql)

    def clamp(self, sql: str, low: object, high: object) -> str:
        return f"MIN(MAX({sql}, {low}), {high})"

    def ascending(self, sql: str) -> str:
        return sql

    def among(
        self, table: str, columns: Sequence[str], values: Sequence[str], source: str
    ) -> tuple[str, str]:
        # A value that kept its column's declared type could not be sought in a column that has none.
        return super().among(table, columns, [f"+{value}" for value in values], source)

    def exact(self, text: str) -> str:
        return f"({text} COLLATE BINARY)"

    def digest(self, text: str) -> str:
        return f"drift_digest({text})"

    def row_hash(self, columns: Sequence[Expression]) -> str:
        # Text that is not UTF-8 could not be handed to a function. Every number sorts before ''.
        values = [f"CASE WHEN {x} >= '' THEN CAST({x} AS BLOB) ELSE {x} END" for x, *_ in columns]
        hashes = [
            f"drift_hash({', '.join(values[first : first + _MOST_ARGUMENTS])})"
            for first in range(0, len(values), _MOST_ARGUMENTS)
        ]
        return f"drift_hash({', '.join(hashes)})" if len(hashes) > 1 else hashes[0]

    def wall_clock(self, iso: str) -> str:
        whole = f"strftime('%s', substr({iso}, 1, CASE substr({iso}, 17, 1) WHEN ':' THEN 19 ELSE 16 END))"
        return f"({whole} + {_fraction(iso)})"

    def utc_seconds(self, iso: str) -> str:
        # SQLite reads most zones itself, far more quickly, but rounds to the millisecond.
        whole = f"round((julianday({iso}) - {_JULIAN_EPOCH}) * 86400 - {_fraction(iso)})"
        return f"COALESCE({whole} + {_fraction(iso)}, {super().utc_seconds(iso)})"

    def near_the_ends(self, exact: str, iso: str, start: int, end: int) -> str:
        from_the_middle = f"ABS((julianday({iso}) - {_JULIAN_EPOCH}) * 86400 - {(start + end) / 2})"
        seconds_outside = self.to_integer(f"{from_the_middle} - {(end - start) / 2}")
        return f"CASE {self.clamp(seconds_outside, -1, 1)} WHEN -1 THEN 1 WHEN 1 THEN 0 ELSE {exact} END"

    def is_offset(self, zone: str) -> str:
        return f"{zone} GLOB '[-+][0-9][0-9]*'"

    def text(self, column: Expression) -> str:
        x = column.sql
        word = f"CASE {self.exact(x)} WHEN 'true' THEN '1' WHEN 'false' THEN '0' ELSE {x} END"
        real = (
            f"CASE WHEN {x} = CAST({x} AS INTEGER) THEN CAST(CAST({x} AS INTEGER) AS TEXT) "
            f"WHEN ABS({x}) < 9e999 THEN drift_spell({x}) END"
        )
        return self.exact(
            f"CASE typeof({x}) WHEN 'text' THEN {word} WHEN 'real' THEN {real} "
            f"WHEN 'blob' THEN lower(hex({x})) ELSE CAST({x} AS TEXT) END"
        )

    def number(self, column: Expression) -> str:
        x, real = column.sql, self.to_double(column.sql)
        # The comparison turns its right side into a number only if all of it is one.
        parsed = (
            f"CASE WHEN CAST({x} AS NUMERIC) = trim({x}) THEN {self.finite(real)} "
            f"WHEN {self.exact(x)} = 'true' THEN 1.0 WHEN {self.exact(x)} = 'false' THEN 0.0 "
            f"WHEN {x} GLOB {_ISO_DAY} THEN strftime('%s', {x}) / 86400.0 END"
        )
        stored = f"WHEN 'real' THEN {self.finite(x)} WHEN 'integer' THEN {real}"
        return f"CASE typeof({x}) {stored} WHEN 'text' THEN {parsed} END"

    def stored(self, column: Expression) -> str:
        return column.sql

    raw = stored

    def flag(self, column: Expression) -> str:
        x = column.sql
        return f"CASE typeof({x}) WHEN 'integer' THEN +{x} <> 0 ELSE {super().flag(column)} END"

    def as_id_of(self, column: Expression, target: Expression) -> str | None:
        return f"+CAST({column.sql} AS NUMERIC)" if target.kind == "integer" else self.text(column)
