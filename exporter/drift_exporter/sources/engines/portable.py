"""This engine serves any other SQLAlchemy dialect. With no shared type codes, a few values tell the types."""

import re
from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from drift_exporter.config.data import Database
from drift_exporter.errors import DriftError
from drift_exporter.sources.engines.dialect import Expression, Kind
from drift_exporter.sources.engines.engine import BAD_VALUE, DisconnectedError, RefusedError
from drift_exporter.sources.engines.pooled import Pooled

_KINDS: dict[type, Kind] = {
    bool: "boolean", int: "integer", float: "double", Decimal: "decimal", str: "text", date: "date",
    list: "array",
}  # fmt: skip
_SAMPLED_ROWS = 100


def _kind_of(value: object) -> Kind:
    if isinstance(value, datetime):
        return "instant" if value.tzinfo else "naive"
    return _KINDS.get(type(value), "other")


class Portable(Pooled):
    def __init__(self, database: Database, address: str) -> None:
        super().__init__(database, address)
        self._kinds: dict[tuple[str, str], Kind] = {}

    def describe(self, source: str, expressions: Sequence[str]) -> list[Expression]:
        rows = self.fetch(f"SELECT {', '.join(expressions)} FROM {source} LIMIT {_SAMPLED_ROWS}")
        for index, sql in enumerate(expressions):
            values = [row[index] for row in rows if row[index] is not None]
            if not values and len(rows) == _SAMPLED_ROWS and (source, sql) not in self._kinds:
                found = self.fetch(f"SELECT {sql} FROM {source} WHERE {sql} IS NOT NULL LIMIT 1")
                values = [row[0] for row in found]
            if values:
                self._kinds[source, sql] = _kind_of(values[0])
        return [Expression(sql, self._kinds.get((source, sql), "other")) for sql in expressions]

    def abort(self, connection: Any) -> None:
        getattr(connection, "cancel", connection.close)()

    def explain(self, error: Exception) -> DriftError:
        names = {kind.__name__ for kind in type(error).__mro__}
        if "ProgrammingError" in names:
            return RefusedError(self.scrubbed(error))
        if "DataError" in names:
            return RefusedError(f"{BAD_VALUE} ({type(error).__name__})")
        # Nothing is known about what this driver's other messages may quote.
        failure = DisconnectedError if "InterfaceError" in names else DriftError
        return failure(f"the database failed: {type(error).__name__}")

    def quote(self, name: str) -> str:
        preparer = self.pool.dialect.identifier_preparer
        quoted: str = preparer.quote_identifier(name)
        # SQLAlchemy doubles % for drivers that interpolate parameters, and there are none here.
        return quoted.replace("%%", "%") if quoted.count("%") > name.count("%") else quoted

    def literal(self, text: str) -> str:
        """Dialects disagree on how to escape, so nothing is escaped."""
        if "\0" in text:
            return "NULL"
        return "('" + re.sub(r"['\\\n\r]", lambda found: f"' || CHR({ord(found[0])}) || '", text) + "')"

    def modulo(self, sql: str, by: int) -> str:
        return f"MOD({sql}, {by})"
