"""This engine serves MySQL and MariaDB."""

import re
import socket
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any

from drift_exporter.config.data import Relation
from drift_exporter.errors import DriftError
from drift_exporter.sources.engines.dialect import Expression, Kind
from drift_exporter.sources.engines.engine import BAD_VALUE, DisconnectedError, LockedError, RefusedError, Row
from drift_exporter.sources.engines.pooled import Pooled
from drift_exporter.sources.sqltext import is_json_path, names_in, table_parts, with_json_null_missing

# By the protocol's type codes.
_KINDS: dict[int, Kind] = {
    0: "decimal", 1: "integer", 2: "integer", 3: "integer", 4: "single", 5: "double", 7: "instant",
    8: "integer", 9: "integer", 10: "date", 12: "naive", 13: "integer", 14: "date", 242: "array", 245: "json",
    246: "decimal",
}  # fmt: skip
_TIME, _BIT, _BINARY_CHARSET = 11, 16, 63
_LONGEST_KEY = 191
_TIMED_OUT = {1969, 3024}
_LOST = {0, 1053, 1927, 2006, 2013, 2055, 4031}
_SYNTAX, _LOCKED = 1064, 1205
_NOT_SUPPORTED = 1235
# Unknown or forbidden names, wrong use of functions, and writes. Their messages hold no row values.
_REFUSED = {
    1044, 1046, 1049, 1052, 1054, 1059, 1060, 1109, 1111, 1140, 1142, 1143, 1146, 1166, 1241, 1267, 1305,
    1356, 1370, 1582, 1630, 1792, 1932, 4078,
}  # fmt: skip
_BAD_VALUES = {1242, 1292, 1300, 1366, 1367, 1411, 1644, 1690, 3141, 3854}
_DEFINITIONS = """
SELECT 'table', table_name, CAST(create_time AS CHAR) FROM information_schema.tables WHERE {0}
UNION ALL SELECT 'view', table_name, view_definition FROM information_schema.views WHERE {0}
UNION ALL SELECT 'column', table_name, CONCAT_WS(' ', ordinal_position, column_name, column_type)
FROM information_schema.columns WHERE {0}"""


class MySQL(Pooled):
    single = "FLOAT"
    double = "DOUBLE"
    bigint = "SIGNED"
    varchar = "CHAR"
    quote_mark = "`"
    fence = " LIMIT 18446744073709551615"
    grace = 2.0
    extra = "mysql"
    hashes_rows = True
    _collation = "utf8mb4_nopad_bin"

    def open(self, arguments: list[Any], options: dict[str, Any], password: str | None) -> Any:
        # The driver reads the server's greeting, too, under its read timeout.
        patience = self.database.timeout + 2 * self.grace
        options = {"connect_timeout": self.connect_timeout} | options
        options |= {
            "read_timeout": patience,
            "write_timeout": patience,
            "charset": "utf8mb4",
            "autocommit": True,
            # The usual cursor holds a whole result in memory.
            "cursorclass": self.pool.dialect.loaded_dbapi.cursors.SSCursor,
        }
        connection = super().open(arguments, options, password)
        hasty = options | dict.fromkeys(("connect_timeout", "read_timeout", "write_timeout"), 1)
        self._open_another = partial(super().open, arguments, hasty, password)
        limit = f"max_statement_time = {self.database.timeout}"
        if "MariaDB" not in connection.get_server_info():
            self._collation = "utf8mb4_0900_bin"
            limit = f"max_execution_time = {max(1, round(self.database.timeout * 1000))}"
        with connection.cursor() as cursor:
            _forbid_writes(cursor)
            cursor.execute(f"SET time_zone = '+00:00', lock_wait_timeout = 1, {limit}")
        return connection

    @contextmanager
    def cursor(self, connection: Any, sql: str) -> Iterator[Any]:
        with super().cursor(connection, sql) as cursor:
            try:
                yield cursor
            finally:
                # The driver would try to read the rest of the result from a lost connection, and fail.
                if not connection.open:
                    cursor._result.unbuffered_active = False

    def abort(self, connection: Any) -> None:
        link = connection._sock
        with suppress(Exception), closing(self._open_another()) as other:
            other.cursor().execute(f"KILL {connection.thread_id()}")
        link.shutdown(socket.SHUT_RDWR)

    def is_broken(self, connection: Any, error: Exception) -> bool:
        return not connection.open or _code(error) in _LOST

    def explain(self, error: Exception) -> DriftError:
        code, message = _code(error), self.scrubbed(error.args[-1] if error.args else error)
        if code in _TIMED_OUT:
            return self.timed_out()
        if code == _LOCKED:
            return LockedError(message)
        if code in _LOST:
            return DisconnectedError(f"lost the connection to the database: {message}")
        if code == _SYNTAX:
            word = re.search(r"near '(\w*)", message)
            return RefusedError(f"syntax error near {word[1]}" if word and word[1] else "syntax error")
        if code in _BAD_VALUES:
            return RefusedError(f"{BAD_VALUE} (error {code})")
        return RefusedError(message) if code in _REFUSED else DriftError(f"the database failed: {message}")

    def read_description(self, cursor: Any) -> list[Row]:
        # The public description does not tell bytes from text.
        return [(field.name, field.type_code, field.charsetnr) for field in cursor._result.fields]

    def column(self, sql: str, description: Row) -> Expression:
        _, code, charset = description
        if code == _BIT:
            return Expression(f"({sql} + 0)", "integer")
        if code == _TIME:
            # MySQL's TIME_TO_SEC drops the fraction.
            size = f"HOUR({sql}) * 3600 + MINUTE({sql}) * 60 + SECOND({sql}) + MICROSECOND({sql}) * 0.000001"
            return Expression(f"(SIGN({sql} + 0) * ({size}))", "decimal")
        if code in _KINDS:
            return Expression(sql, _KINDS[code])
        if charset == _BINARY_CHARSET:
            return Expression(sql, "other", "bytes")
        return Expression(sql, "json" if is_json_path(sql) else "text")

    def describe(self, source: str, expressions: Sequence[str]) -> list[Expression]:
        columns = super().describe(source, list(map(with_json_null_missing, expressions)))
        texts = [column.sql for column in columns if column.kind == "text"]
        asked = ", ".join(f"COLLATION(MAX({sql}))" for sql in texts)
        found = self.fetch(f"SELECT {asked} FROM {source} WHERE 1 = 0")[0] if texts else ()
        collations = dict(zip(texts, found, strict=True))
        return [column._replace(collation=collations.get(column.sql, "")) for column in columns]

    def relation(self, relation: Relation) -> tuple[str, object]:
        query = relation.query and with_json_null_missing(relation.query)
        return super().relation(relation.model_copy(update={"query": query}))

    def _listed(self, what: str, view: str, table: str, condition: str) -> list[Row]:
        """SQLAlchemy is not asked, since it fails on a table that has a type which it does not know."""
        *schema, name = map(self.literal, table_parts(table))
        place = f"table_schema = {schema[-1] if schema else 'DATABASE()'} AND table_name = {name}"
        return self.fetch(f"SELECT {what} FROM information_schema.{view} WHERE {place} AND {condition}")

    def definition(self, relation: Relation, sql: str) -> object:
        found: set[tuple[Any, ...]] = set()
        asked: set[str] = set()
        names = names_in(sql)
        while not names <= asked:
            asked |= names
            listed = ", ".join(map(self.literal, sorted(asked)))
            named = f"table_name IN ({listed}) AND (table_schema = DATABASE() OR table_schema IN ({listed}))"
            found = set(map(tuple, self.fetch(_DEFINITIONS.format(named))))
            names = names_in(" ".join(text or "" for kind, _, text in found if kind == "view"))
        return found

    def leading_index_columns(self, table: str) -> set[str] | None:
        if not self._listed("1", "tables", table, "table_type <> 'VIEW'"):
            return None
        serving = "seq_in_index = 1 AND column_name IS NOT NULL AND index_type <> 'FULLTEXT'"
        return {name for (name,) in self._listed("column_name", "statistics", table, serving)}

    def declared_flags(self, table: str) -> set[str]:
        is_flag = "column_type IN ('tinyint(1)', 'bit(1)')"
        return {name for (name,) in self._listed("column_name", "columns", table, is_flag)}

    def index_part(self, table: str, column: str) -> str:
        """Long text can be indexed only by its beginning."""
        is_long = f"column_name = {self.literal(column)} AND character_maximum_length > {_LONGEST_KEY}"
        return self.quote(column) + f"({_LONGEST_KEY})" * bool(self._listed("1", "columns", table, is_long))

    def as_id_of(self, column: Expression, target: Expression) -> str | None:
        if not target.collation:
            return super().as_id_of(column, target)
        charset = target.collation.partition("_")[0]
        return f"(CONVERT({self.text(column)} USING {charset}) COLLATE {target.collation})"

    def literal(self, text: str) -> str:
        # What a backslash means depends on the server's sql_mode.
        return f"_utf8mb4 X'{text.encode().hex()}'" if re.search(r"[\\\0]", text) else super().literal(text)

    def among(
        self, table: str, columns: Sequence[str], values: Sequence[str], source: str
    ) -> tuple[str, str]:
        # As a table of its own the list gets a key, without which a missing index would be quadratic.
        return super().among(table, columns, values, f"(SELECT DISTINCT * FROM {source}) ids")

    def ascending(self, sql: str) -> str:
        return sql

    def nulls_last(self, sql: str) -> str:
        return f"{sql} IS NULL, {sql}"

    def exact(self, text: str) -> str:
        return f"(CONVERT({text} USING utf8mb4) COLLATE {self._collation})"

    def plain(self, column: Expression) -> str:
        if column.kind == "array":
            return self.to_text(f"VECTOR_TO_STRING({column.sql})")
        return f"LOWER(HEX({column.sql}))" if column.type_name == "bytes" else super().plain(column)

    def vector(self, column: Expression) -> str:
        return self.plain(column)

    def number(self, column: Expression) -> str:
        # A cast to text keeps only six digits of a four-byte float.
        return self.shortest(column.sql) if column.kind == "single" else super().number(column)

    def fraction_text(self, column: Expression) -> str:
        return self.to_text(self.number(column)) if column.kind == "single" else super().fraction_text(column)

    def matches(self, text: str, pattern: str) -> str:
        return f"{text} REGEXP '{pattern}'"

    def length(self, text: str) -> str:
        return f"CHAR_LENGTH({text})"

    def digest(self, text: str) -> str:
        return self.to_integer(f"CONV(LEFT(SHA2({text}, 256), 7), 16, 10)")

    def row_hash(self, columns: Sequence[Expression]) -> str:
        # Each value goes alone, since text of two collations cannot be joined.
        each = ", ".join(f"COALESCE(CRC32({column.sql}), -1)" for column in columns)
        return self.to_integer(f"CRC32(CONCAT_WS(',', {each}))")

    def epoch(self, column: Expression) -> str:
        return f"(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {column.sql}) / 1e6)"

    def wall_clock(self, iso: str) -> str:
        # The cast alone would read a date and drop whatever follows it.
        seconds = self.epoch(Expression(f"CAST({self.without_zone(iso)} AS DATETIME(6))", "naive"))
        return f"CASE WHEN {self.matches(iso, '^.{10}($|[T ][0-9]{2}:[0-9]{2})')} THEN {seconds} END"

    def zone_of(self, iso: str) -> str:
        return f"REGEXP_REPLACE(SUBSTR({iso}, 17), '^[:.0-9 ]+', '')"

    def from_json(self, sql: str) -> tuple[str, str]:
        return (
            f"CASE WHEN JSON_TYPE({sql}) <> 'NULL' THEN JSON_UNQUOTE({sql}) END",
            f"JSON_TYPE({sql}) IN ('DOUBLE', 'DECIMAL', 'INTEGER')",
        )


def _forbid_writes(cursor: Any) -> None:
    try:
        cursor.execute("SET SESSION TRANSACTION READ ONLY")
    except Exception as error:
        # TiDB has no read-only sessions, but neither has it stored functions, by which a SELECT could write.
        if _code(error) != _NOT_SUPPORTED:
            raise


def _code(error: Exception) -> int | None:
    return error.args[0] if error.args and isinstance(error.args[0], int) else None
