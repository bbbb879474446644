"""A catalog takes a first look at a relation, for writing a config."""

import json
from contextlib import suppress
from typing import Any, Literal

from drift_exporter.config.data import Relation
from drift_exporter.errors import InputError
from drift_exporter.sources.columns import Finder, title
from drift_exporter.sources.dimensions import Field
from drift_exporter.sources.engines.dialect import NUMERIC, TEMPORAL, Expression, Kind
from drift_exporter.sources.engines.engine import Engine

NeutralKind = Literal["number", "integer", "boolean", "text", "time", "date", "json", "array", "other"]

_NEUTRAL: dict[Kind, NeutralKind] = {
    "boolean": "boolean", "integer": "integer", "single": "number", "double": "number", "decimal": "number",
    "text": "text", "json": "json", "date": "date", "naive": "time", "instant": "time", "array": "array",
}  # fmt: skip


class Catalog:
    def __init__(self, engine: Engine, relation: Relation) -> None:
        self._engine = engine
        self._finder = Finder(engine, relation)

    def tables(self) -> list[str]:
        """Views are listed too. The relation may be empty for this."""
        return [] if self._finder.relation.file else self._engine.table_names()

    def columns(self) -> dict[str, NeutralKind]:
        """Columns are in order. SQLite's kinds come from first values, so its times are text or numbers."""
        columns = self._columns()
        kinds = {name: _NEUTRAL.get(column.kind, "other") for name, column in columns.items()}
        if any(column.kind == "dynamic" for column in columns.values()):
            rows = self.sample(200)
            for index, name in enumerate(columns):
                types = {type(row[index]) for row in rows if row[index] is not None}
                numeric: NeutralKind = "number" if float in types else "integer"
                kinds[name] = (
                    numeric if types and types <= {int, float} else "other" if bytes in types else "text"
                )
        return kinds

    def sample(self, most: int, newest_by: str | None = None) -> list[tuple[Any, ...]]:
        """Any rows come, or the last by a column. Times are epoch seconds, those without a zone as UTC."""
        engine, columns = self._engine, list(self._columns().values())
        sql = f"SELECT {', '.join(map(self._portable, columns))} FROM {self._finder.source}"
        if newest_by:
            sql += f" WHERE {engine.quote(newest_by)} IS NOT NULL ORDER BY {engine.quote(newest_by)} DESC"
        return [tuple(map(_decoded, columns, row)) for row in engine.fetch(engine.limited(sql, most))]

    def _portable(self, column: Expression) -> str:
        engine = self._engine
        if column.kind in TEMPORAL:
            return f"({engine.epoch(column)})"
        if column.kind == "decimal":
            return f"({engine.number(column)})"
        if column.kind in (*NUMERIC, "boolean", "dynamic"):
            return column.sql
        return engine.vector(column)

    def _columns(self) -> dict[str, Expression]:
        names = self._finder.column_names()
        if not names:
            raise InputError(f"cannot list the columns of {title(self._finder.relation)}")
        found = self._finder.find([Field(name) for name in names])
        if all(isinstance(column, str) for column in found.values()):
            raise InputError(str(next(iter(found.values()))))
        return {field.name: column for field, column in found.items() if isinstance(column, Expression)}


def _decoded(column: Expression, value: Any) -> Any:
    if column.kind in ("json", "array") and isinstance(value, str):
        with suppress(ValueError):
            return json.loads(value)
    return value
