"""A relation's columns and their types are found without reading its rows."""

from collections.abc import Sequence
from contextlib import suppress
from difflib import get_close_matches

from drift_exporter.config.data import Relation
from drift_exporter.errors import InputError
from drift_exporter.sources.dimensions import Field
from drift_exporter.sources.engines.dialect import Expression
from drift_exporter.sources.engines.engine import Engine, RefusedError
from drift_exporter.sources.nested import nesting_of
from drift_exporter.sources.sqltext import enclosed

_COLUMNS_PER_STATEMENT = 500


def title(relation: Relation) -> str:
    if relation.file is not None:
        return f"file {relation.file}"
    return "the query" if relation.table is None else f"table {relation.table}"


def _suggestion(name: str, names: Sequence[str]) -> str:
    spelled = {other.lower(): other for other in names}
    nearest = get_close_matches(name.lower(), spelled, n=1)
    return f"; did you mean {spelled[nearest[0]]}?" if nearest else ""


def _in_any_case(name: str, names: Sequence[str]) -> str | None:
    if name in names:
        return name
    alike = [other for other in names if other.lower() == name.lower()]
    return alike[0] if len(alike) == 1 else None


class Finder:
    """A finder remembers the spellings that worked, so that an unchanged relation costs one statement."""

    def __init__(self, engine: Engine, relation: Relation, *, prefer_columns: bool = False) -> None:
        self.engine = engine
        self.relation = relation
        self.source = ""
        self.version: object = None
        self.names: dict[str, str] = {}
        self.keys: dict[str, tuple[str, bool]] = {}
        """Each name of a key inside a column has its SQL, and whether that gives JSON."""
        self._prefer_columns = prefer_columns

    def find(self, fields: Sequence[Field]) -> dict[Field, Expression | str]:
        """Each field gets its column, or the reason why it has none."""
        self.source, self.version = self.engine.relation(self.relation)
        found = self._find(fields)
        for field, column in found.items():
            is_json = field.sql is None and field.name in self.keys and self.keys[field.name][1]
            if is_json and isinstance(column, Expression):
                found[field] = column._replace(kind="json", collation="")
        return found

    def _find(self, fields: Sequence[Field]) -> dict[Field, Expression | str]:
        if not self._prefer_columns:
            try:
                return dict(zip(fields, self._describe([self._sql(field) for field in fields]), strict=True))
            except RefusedError:
                pass
        listed = self.column_names()
        spelled = {field.name: _in_any_case(field.name, listed or [field.name]) for field in fields}
        self.names = {name: actual for name, actual in spelled.items() if actual}
        unlisted = [f.name for f in fields if f.sql is None and not (listed and spelled[f.name])]
        self.keys = {name: key for name in unlisted if (key := self._key(name, listed))}
        place = title(self.relation)
        found: dict[Field, Expression | str] = {
            field: f"there is no column {field.name} in {place}{_suggestion(field.name, listed)}"
            for field in fields
            if field.sql is None and field.name not in self.names and field.name not in self.keys
        }
        rest = [field for field in fields if field not in found]
        expressions = [
            self._sql(Field(f.name) if self._prefer_columns and spelled[f.name] and listed else f)
            for f in rest
        ]
        return found | dict(zip(rest, self._narrow_down(expressions), strict=True))

    def _key(self, name: str, listed: Sequence[str]) -> tuple[str, bool] | None:
        """The longest start of a dotted name that is a column holds the rest."""
        dots = [at for at, letter in enumerate(name) if letter == "."]
        # Where columns cannot be listed, only trying the whole name tells whether it is one.
        if dots and not listed and isinstance(self._narrow_down([self.engine.quote(name)])[0], Expression):
            return None
        for at in reversed(dots):
            if column := _in_any_case(name[:at], listed or [name[:at]]):
                with suppress(RefusedError):
                    return nesting_of(self.engine).key(self.source, self.engine.quote(column), name[at + 1 :])
        return None

    def _sql(self, field: Field) -> str:
        if field.sql:
            return enclosed(field.sql)
        if field.name in self.keys:
            return self.keys[field.name][0]
        return self.engine.quote(self.names.get(field.name, field.name))

    def _describe(self, expressions: Sequence[str]) -> list[Expression]:
        return [
            column
            for first in range(0, len(expressions), _COLUMNS_PER_STATEMENT)
            for column in self.engine.describe(
                self.source, expressions[first : first + _COLUMNS_PER_STATEMENT]
            )
        ]

    def _narrow_down(self, expressions: Sequence[str]) -> list[Expression | str]:
        try:
            return list(self._describe(expressions))
        except RefusedError as refusal:
            if len(expressions) == 1:
                return [str(refusal)]
        half = len(expressions) // 2
        return self._narrow_down(expressions[:half]) + self._narrow_down(expressions[half:])

    def column_names(self) -> list[str]:
        """The result is empty where only some columns are granted."""
        self.source, self.version = self.engine.relation(self.relation)
        try:
            return self.engine.column_names(self.source)
        except RefusedError:
            pass
        try:
            self.engine.describe(self.source, ["1"])
        except RefusedError as refusal:
            return self._in_another_case(refusal)
        return []

    def _in_another_case(self, refusal: RefusedError) -> list[str]:
        table = self.relation.table
        tables = self.engine.table_names() if table else []
        actual = _in_any_case(table or "", tables)
        if table and table != table.upper() and self.engine.folds_to_upper and (actual or "." in table):
            actual = table.upper()
        if actual is None or actual == table:
            hint = _suggestion(table, tables) if table and actual is None else ""
            raise InputError(f"cannot read {title(self.relation)}: {refusal}{hint}")
        self.relation = self.relation.model_copy(update={"table": actual})
        return self.column_names()
