"""A dotted name reaches a key inside a struct, a map, JSON or JSON text."""

import json
import re
from collections.abc import Sequence
from typing import ClassVar

from drift_exporter.sources.engines.dialect import Expression
from drift_exporter.sources.engines.engine import Engine
from drift_exporter.sources.surrogates import mended_sql

_PART = re.compile(r'(?:^|\.)(?:"((?:[^"]|"")*)"(?=\.|\Z)|([^.]*))')


def spell_key(key: str, *, quoted: bool = False) -> str:
    """This is a key as a part of a name. Double quotes keep it in one piece."""
    return '"' + key.replace('"', '""') + '"' if quoted or not key or key[0] in '".' else key


def _keys_in(path: str) -> list[str]:
    return [quoted.replace('""', '"') or bare for quoted, bare in _PART.findall(path)]


def _first_of(ways: Sequence[str]) -> str:
    return f"COALESCE({', '.join(ways)})" if len(ways) > 1 else ways[0]


class Nesting:
    """It spells standard SQL. An engine's subclass overrides what that engine spells otherwise."""

    # Whether a key's value is JSON, whatever type the driver reports.
    gives_json: ClassVar[bool] = False

    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    def key(self, source: str, column: str, path: str) -> tuple[str, bool] | None:
        """The result is the key's SQL and whether that is JSON. A column that can hold no key gives None."""
        keys = _keys_in(path)
        while keys and (member := self.member(source, column, keys)):
            column, keys = member
        if not keys:
            return column, False
        document = self.document(self.engine.describe(source, [column])[0])
        if document is None:
            return None
        # The last key may have dots of its own, as `http.method` has.
        cuts = range(len(keys) - 1, -1, -1) if '"' not in path else [len(keys) - 1]
        ways = [self.extract(document, [*keys[:cut], ".".join(keys[cut:])]) for cut in cuts]
        return _first_of(ways), self.gives_json

    def member(self, source: str, column: str, keys: list[str]) -> tuple[str, list[str]] | None:
        """A typed structure gives its member, with the keys that remain."""
        return None

    def is_structure(self, column: Expression) -> bool:
        return False

    def document(self, column: Expression) -> str | None:
        """The column is read as JSON, and text that is not JSON as NULL."""
        return column.sql if column.kind in ("text", "json") else None

    def extract(self, document: str, keys: Sequence[str]) -> str:
        return f"JSON_VALUE({document}, {self._path(keys)})"

    def keys(self, document: str) -> str | None:
        """An object's keys come as a JSON list, if the engine can list them."""
        return None

    def _path(self, keys: Sequence[str], form: str = ".{}", *, escaped: bool = False) -> str:
        steps = (form.format(json.dumps(key, ensure_ascii=escaped)) for key in keys)
        return self.engine.literal("$" + "".join(steps))


class _Duck(Nesting):
    gives_json = True

    def member(self, source: str, column: str, keys: list[str]) -> tuple[str, list[str]] | None:
        (described,) = self.engine.describe(source, [column])
        if not self.is_structure(described):
            return None
        taken, whole = 1, ".".join(keys)
        if re.match(r"MAP\(\w+, (?!STRUCT|MAP|JSON)", described.type_name) or (
            f"{spell_key(whole, quoted=True)} " in described.type_name
        ):
            taken = len(keys)
        return f"({column})[{self.engine.literal('.'.join(keys[:taken]))}]", keys[taken:]

    def is_structure(self, column: Expression) -> bool:
        return column.kind != "array" and column.type_name.startswith(("STRUCT", "MAP"))

    def document(self, column: Expression) -> str | None:
        if self.is_structure(column) or column.type_name == "VARIANT":
            return f"CAST({column.sql} AS JSON)"
        if column.kind != "text":
            return super().document(column)
        # Only text that fails as it stands is mended.
        mended = mended_sql(column.sql, self.engine.literal)
        return f"COALESCE(TRY_CAST({column.sql} AS JSON), TRY_CAST({mended} AS JSON))"

    def extract(self, document: str, keys: Sequence[str]) -> str:
        pointer = "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)
        return f"json_extract({document}, {self.engine.literal(pointer)})"

    def keys(self, document: str) -> str:
        return f"to_json(json_keys({document}))"


class _SQLite(Nesting):
    def document(self, column: Expression) -> str:
        return f"CASE WHEN json_valid({column.sql}) THEN {column.sql} END"

    def extract(self, document: str, keys: Sequence[str]) -> str:
        if all(re.fullmatch(r"[\w .-]+", key, re.ASCII) for key in keys):
            return f"json_extract({document}, {self._path(keys)})"
        # A path cannot hold a quote, and misses a key that was written with escapes.
        steps = [
            f"json_each(CASE k{at}.type WHEN 'object' THEN k{at}.value END) k{at + 1}"
            for at in range(len(keys) - 1)
        ]
        tests = " AND ".join(f"k{at}.key = {self.engine.literal(key)}" for at, key in enumerate(keys))
        return f"(SELECT k{len(steps)}.value FROM {', '.join([self._each(document), *steps])} WHERE {tests})"

    def keys(self, document: str) -> str:
        return f"(SELECT json_group_array(key) FROM {self._each(document)} WHERE typeof(key) = 'text')"

    def _each(self, document: str) -> str:
        # The column may be called `value` or `json`, as those of json_each are.
        return f"(SELECT {document} AS drift_json), json_each(drift_json) k0"


class _Postgres(Nesting):
    gives_json = True

    def is_structure(self, column: Expression) -> bool:
        """Composite types and hstore are among those that the driver knows only by number."""
        return column.kind == "other" and column.type_name.isdigit()

    def document(self, column: Expression) -> str | None:
        if column.kind == "text":
            is_object = self.engine.matches(column.sql, "^[[:space:]]*[{].*[}][[:space:]]*$")
            return f"CASE WHEN {is_object} THEN {self._parsed(column.sql)} END"
        if column.type_name == "jsonb":
            return column.sql
        if column.kind == "json":
            return self._parsed(f"CAST({column.sql} AS text)")
        return f"to_jsonb({column.sql})" if self.is_structure(column) else None

    def _parsed(self, text: str) -> str:
        """Return SQL for text as jsonb. Text without escapes is spared the mending, which is slow."""
        mended = mended_sql(text, self.engine.literal)
        return f"CAST(CASE WHEN strpos({text}, chr(92)) > 0 THEN {mended} ELSE {text} END AS jsonb)"

    def extract(self, document: str, keys: Sequence[str]) -> str:
        return f"({' -> '.join([document, *map(self.engine.literal, keys)])})"

    def keys(self, document: str) -> str:
        listed = f"to_json(ARRAY(SELECT jsonb_object_keys({document})))::text"
        return f"CASE jsonb_typeof({document}) WHEN 'object' THEN {listed} END"


class _MySQL(Nesting):
    gives_json = True

    def document(self, column: Expression) -> str | None:
        x = column.sql
        return (
            f"CASE WHEN JSON_VALID({x}) THEN {x} END" if column.kind == "text" else super().document(column)
        )

    def extract(self, document: str, keys: Sequence[str]) -> str:
        # MariaDB matches a key as it was written, which may be with escapes.
        paths = dict.fromkeys([self._path(keys), self._path(keys, escaped=True)])
        return _first_of([f"JSON_EXTRACT({document}, {path})" for path in paths])

    def keys(self, document: str) -> str:
        return self.engine.exact(f"JSON_KEYS({document})")


class _Trino(Nesting):
    def member(self, source: str, column: str, keys: list[str]) -> tuple[str, list[str]] | None:
        is_row = self.engine.description(source, column)[0][1].startswith("row")
        return (f"({column}).{self.engine.quote(keys[0])}", keys[1:]) if is_row else None

    def extract(self, document: str, keys: Sequence[str]) -> str:
        """The value comes as text, since spelling many JSON values overflows Trino's compiler."""
        written = f"json_format(json_extract({document}, {self._path(keys, '[{}]')}))"
        whole = f"regexp_replace({written}, '^(-?[0-9]+)[.]0+$', '$1')"
        return f"COALESCE(json_extract_scalar({whole}, '$'), NULLIF({written}, 'null'))"

    def keys(self, document: str) -> str:
        entries = f"TRY_CAST(json_extract({document}, '$') AS MAP(VARCHAR, JSON))"
        return f"json_format(CAST(map_keys({entries}) AS JSON))"


# Engines go by name, since only the one in use is imported.
_BY_ENGINE = {"Duck": _Duck, "SQLite": _SQLite, "Postgres": _Postgres, "MySQL": _MySQL, "Trino": _Trino}


def nesting_of(engine: Engine) -> Nesting:
    return _BY_ENGINE.get(type(engine).__name__, Nesting)(engine)
