"""In SQLite any column may hold any type, so each value is asked for its own."""

import hashlib
import marshal
import sqlite3
from collections.abc import Sequence
from operator import methodcaller
from pathlib import Path
from typing import Any

from sqlalchemy.engine import URL

from drift_exporter.config.data import Relation
from drift_exporter.config.values import spell
from drift_exporter.errors import DriftError, InputError
from drift_exporter.sources.engines.dialect import Expression
from drift_exporter.sources.engines.engine import BAD_VALUE, RefusedError, Row
from drift_exporter.sources.engines.pooled import Pooled
from drift_exporter.sources.sqltext import is_json_path

_ISO_DAY = "'[0-9][0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]*'"
# Lock waits cannot be interrupted, so they are kept short.
_LONGEST_LOCK_WAIT = 5
_MOST_ARGUMENTS = 100


def _digest(text: object) -> int | None:
    return None if text is None else int(hashlib.sha256(str(text).encode()).hexdigest()[:7], 16)


def _hash(*values: float | bytes | None) -> int:
    # Python's own hash takes -1 for -2, and later formats of marshal depend on reference counts.
    return hash(marshal.dumps(values, 2)) & 0x7FFF_FFFF


class SQLite(Pooled):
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
    _identity: object = None

    @property
    def path(self) -> Path:
        name = (self.url.database or "").removeprefix("file:")
        if name in ("", ":memory:"):
            raise InputError("database.url must name a SQLite file, as in sqlite:///tickets.db")
        return (self.database.folder / Path(name).expanduser()).absolute()

    def pool_url(self) -> URL:
        return URL.create("sqlite")

    def open(self, arguments: list[Any], options: dict[str, Any], password: str | None) -> Any:
        self._require_file()
        connection = sqlite3.connect(
            f"{self.path.as_uri()}?mode=ro",
            uri=True,
            timeout=min(self.database.timeout, _LONGEST_LOCK_WAIT),
            isolation_level=None,
            check_same_thread=False,
            cached_statements=0,
        )
        connection.text_factory = methodcaller("decode", "utf-8", "replace")
        connection.create_function("drift_spell", 1, spell, deterministic=True)
        connection.create_function("drift_digest", 1, _digest, deterministic=True)
        connection.create_function("drift_hash", -1, _hash, deterministic=True)
        connection.execute("PRAGMA query_only = ON")
        return connection

    def _require_file(self) -> object:
        if not self.path.is_file():
            raise InputError(f"the SQLite file {self.path} does not exist")
        return self.path.stat().st_ino

    def relation(self, relation: Relation) -> tuple[str, object]:
        # An open connection would go on reading a file that has been replaced.
        identity = self._require_file()
        if identity != self._identity:
            self._identity = identity
            self._generation += 1
        return super().relation(relation)[0], identity

    def abort(self, connection: Any) -> None:
        connection.interrupt()

    def explain(self, error: Exception) -> DriftError:
        message = self.scrubbed(error)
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
        fraction = f"CASE substr({iso}, 20, 1) WHEN '.' THEN CAST(substr({iso}, 20) AS REAL) ELSE 0.0 END"
        return f"({whole} + {fraction})"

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
