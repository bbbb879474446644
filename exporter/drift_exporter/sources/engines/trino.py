"""Trino serves data that has outgrown one database."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

from drift_exporter.config.data import Database
from drift_exporter.errors import DriftError
from drift_exporter.sources.engines.dialect import Expression, Kind, thresholds
from drift_exporter.sources.engines.engine import BAD_VALUE, RefusedError, Row
from drift_exporter.sources.engines.pooled import Pooled
from drift_exporter.stats.counts import Edge

_KINDS: dict[str, Kind] = {
    "boolean": "boolean", "tinyint": "integer", "smallint": "integer", "integer": "integer",
    "bigint": "integer", "real": "single", "double": "double", "decimal": "decimal", "varchar": "text",
    "json": "json", "date": "date", "timestamp": "naive", "timestamp with time zone": "instant",
    "array": "array",
}  # fmt: skip
# Errors found before any row is read, whose messages therefore hold no values.
_ABOUT_THE_STATEMENT = re.compile(
    "NOT_FOUND|^MISSING|^AMBIGUOUS|SYNTAX|TYPE_MISMATCH|PERMISSION|NOT_SUPPORTED"
)


class Trino(Pooled):
    double = "DOUBLE"
    infinity = "infinity()"
    instant = "TIMESTAMP '{} UTC'"
    from_hex = "from_utf8(X'{}')"
    grace = 2.0
    extra = "trino"
    counts_in_place = True
    # Each projection is compiled to one JVM method, whose size is limited.
    dimensions_per_statement = 25

    def __init__(self, database: Database, address: str) -> None:
        super().__init__(database, address)
        self._cursors: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()

    def open(self, arguments: list[Any], options: dict[str, Any], password: str | None) -> Any:
        from trino.auth import BasicAuthentication

        limit = {"query_max_run_time": f"{max(1, round(self.database.timeout * 1000))}ms"}
        options |= {
            "session_properties": options.get("session_properties", {}) | limit,
            "request_timeout": (self.connect_timeout, self.database.timeout + self.grace),
            "max_attempts": 1,
            "timezone": "UTC",
            "source": "drift-exporter",
        }
        if password:
            options |= {"auth": BasicAuthentication(options["user"], password), "http_scheme": "https"}
        return super().open(arguments, options, None)

    @contextmanager
    def cursor(self, connection: Any, sql: str) -> Iterator[Any]:
        cursor = self._cursors[connection] = connection.cursor()
        try:
            yield cursor.execute(sql)
        finally:
            del self._cursors[connection]

    def abort(self, connection: Any) -> None:
        self._cursors[connection].cancel()

    def explain(self, error: Exception) -> DriftError:
        name = getattr(error, "error_name", None)
        if name is None:
            cause = re.search(r"\[Errno -?\d+\] ([\w ]+)|timed out|error \d+", str(error))
            return DriftError(
                f"cannot connect to the database: {cause[1] or cause[0] if cause else self.scrubbed(error)}"
            )
        if name == "EXCEEDED_TIME_LIMIT":
            return self.timed_out()
        if _ABOUT_THE_STATEMENT.search(name):
            message = self.scrubbed(getattr(error, "message", name))
            return RefusedError(re.sub(r"^line \d+:\d+: |\. Expecting: .*", "", message))
        if getattr(error, "error_type", None) == "USER_ERROR" and "CANCEL" not in name and "KILL" not in name:
            return RefusedError(f"{BAD_VALUE} ({name})")
        return DriftError(f"the database failed: {name}")

    def column(self, sql: str, description: Row) -> Expression:
        name = re.sub(r"\(.*\)", "", description[1])
        if name in ("row", "map"):
            return Expression(f"CAST({sql} AS JSON)", "json")
        return Expression(sql, _KINDS.get(name, "other"), name)

    def leading_index_columns(self, table: str) -> None:
        return None

    def digest(self, text: str) -> str:
        return f"from_base(substr(to_hex(sha256(to_utf8({text}))), 1, 7), 16)"

    def epoch(self, column: Expression) -> str:
        stamp = column.sql if column.kind == "instant" else f"CAST({column.sql} AS TIMESTAMP(6))"
        return f"to_unixtime({stamp})"

    def wall_clock(self, iso: str) -> str:
        return f"to_unixtime(TRY_CAST(replace({self.without_zone(iso)}, 'T', ' ') AS TIMESTAMP(6)))"

    def from_json(self, sql: str) -> tuple[str, str]:
        text = f"COALESCE(json_extract_scalar({sql}, '$'), NULLIF(json_format({sql}), 'null'))"
        return text, self.matches(f"json_format({sql})", "^-?[0-9]")

    def plain(self, column: Expression) -> str:
        if column.kind == "array":
            return f"('[' || array_join({column.sql}, ',', 'null') || ']')"
        return f"lower(to_hex({column.sql}))" if column.type_name == "varbinary" else super().plain(column)

    def vector(self, column: Expression) -> str:
        return self.plain(column)

    def fraction_text(self, column: Expression) -> str:
        if column.kind == "decimal":
            return super().fraction_text(column)
        # A cast would spell 0.5 as 5.0E-1.
        x = self.number(column)
        plain = super().fraction_text(Expression(f"CAST({x} AS DECIMAL(38, 21))", "decimal"))
        tiny = rf"regexp_replace(regexp_replace(format('%s', {x}), '([.]0)?E', 'e'), 'e-(\d)$', 'e-0$1')"
        return f"CASE WHEN ABS({x}) < 1e-4 THEN {tiny} ELSE {plain} END"

    def bin(self, x: str, edges: Sequence[Edge], first: int) -> str:
        # ARRAY[] takes at most 254 elements.
        listed = ",".join(map(self.real, thresholds(edges)))
        return f"width_bucket({x}, CAST(JSON '[{listed}]' AS ARRAY(DOUBLE))) + {first}"

    def unpivot(self, source: str, kept: Sequence[str], spread: dict[str, list[str]]) -> str:
        arrays = ", ".join(f"ARRAY[{', '.join(options)}]" for options in spread.values())
        unnested = f"UNNEST({arrays}) AS spread ({', '.join(spread)})"
        return f"SELECT {', '.join([*kept, *spread])} FROM {source} CROSS JOIN {unnested}"
