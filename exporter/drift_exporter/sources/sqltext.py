"""Little is read of the operator's own SQL, and all of it here."""

import re
from collections.abc import Sequence
from typing import Any

_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|--[^\n]*|/\*.*?\*/|\S""", re.DOTALL)
_TABLE_PART = re.compile(r'"((?:[^"]|"")+)"|`([^`]+)`|([^.]+)')
_NAME = re.compile(r'"((?:[^"]|"")+)"|`([^`]+)`|([^\W\d][\w$]*)')
_JSON_PATH = re.compile(r"[^()]*->\s*'[^']*'\s*|\s*json_extract\s*\([^()]*\)\s*", re.IGNORECASE)
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_COLUMN = r"(?:(?:\w+|`[^`]*`)\.)*(?:\w+|`[^`]*`)"
_FLAT = rf"""{_QUOTED}|[^()'"]"""
_MYSQL_TOKEN = re.compile(
    rf"(?P<column>{_COLUMN})\s*->>\s*(?P<path>{_QUOTED})"
    rf"|json_unquote\s*\((?P<json>\s*{_COLUMN}\s*->\s*(?:{_QUOTED})"
    rf"|\s*json_extract\s*\((?:{_FLAT}|\((?:{_FLAT})*\))*\))\s*\)"
    rf"|{_QUOTED}|{_COLUMN}|(?:--\s|#)[^\n]*|/\*.*?\*/|[()]",
    re.IGNORECASE | re.DOTALL,
)


def enclosed(sql: str) -> str:
    """The SQL goes in parentheses, safe from a closing semicolon or comment."""
    tokens = [token for token in _TOKEN.finditer(sql) if not token[0].startswith((";", "--", "/*"))]
    return f"({sql[: tokens[-1].end()] if tokens else ''}\n)"


def table_parts(name: str) -> list[str]:
    """The parts are catalog, schema and table. One with a dot in it goes in quotes."""
    parts = _TABLE_PART.findall(name)
    return [quoted.replace('""', '"') or ticked or bare for quoted, ticked, bare in parts] or [name]


def names_in(sql: str) -> set[str]:
    """Return all that could be the name of a table or a schema, as written and in lower case."""
    names = {quoted.replace('""', '"') or ticked or bare for quoted, ticked, bare in _NAME.findall(sql)}
    return names | set(map(str.lower, names))


def reached_from(sql: str, catalog: Sequence[Sequence[Any]]) -> set[tuple[Any, ...]]:
    """Return the entries that the SQL names, and those that they name. Each begins with a name and SQL."""
    reached: set[tuple[Any, ...]] = set()
    names = names_in(sql)
    while more := {tuple(entry) for entry in catalog if entry[0].lower() in names} - reached:
        reached |= more
        names = names_in(" ".join(entry[1] or "" for entry in more))
    return reached


def is_json_path(sql: str) -> bool:
    """Some engines report JSON as plain text, so the enclosed expression itself must tell."""
    return sql.startswith("(") and _JSON_PATH.fullmatch(sql[1:-1]) is not None


def with_json_null_missing(sql: str) -> str:
    """MySQL unquotes JSON null as the word null. In the values that the SQL selects, it becomes NULL.

    What follows FROM is kept, since an index may serve it. So is SQL that names the word, or that groups.
    """
    if re.search(r"""['"]null['"]|\bgroup\s+by\b""", sql, re.IGNORECASE):
        return sql
    selecting = [True]

    def respelled(token: re.Match[str]) -> str:
        word = token[0].lower()
        if word == "(":
            selecting.append(selecting[-1])
        elif word == ")" and len(selecting) > 1:
            selecting.pop()
        elif word in ("select", "from"):
            selecting[-1] = word == "select"
        elif selecting[-1] and (token["json"] or token["path"]):
            json = token["json"] or f"JSON_EXTRACT({token['column']}, {token['path']})"
            return f"IF(JSON_TYPE({json}) = 'NULL', NULL, JSON_UNQUOTE({json}))"
        return token[0]

    return _MYSQL_TOKEN.sub(respelled, sql)
