"""Little is read of the operator's own SQL, and all of it here."""

import re

_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|--[^\n]*|/\*.*?\*/|\S""", re.DOTALL)
_TABLE_PART = re.compile(r'"((?:[^"]|"")+)"|`([^`]+)`|([^.]+)')
_JSON_PATH = re.compile(r"[^()]*->\s*'[^']*'\s*|\s*json_extract\s*\([^()]*\)\s*", re.IGNORECASE)


def enclosed(sql: str) -> str:
    """The SQL goes in parentheses, safe from a closing semicolon or comment."""
    tokens = [token for token in _TOKEN.finditer(sql) if not token[0].startswith((";", "--", "/*"))]
    return f"({sql[: tokens[-1].end()] if tokens else ''}\n)"


def table_parts(name: str) -> list[str]:
    """The parts are catalog, schema and table. One with a dot in it goes in quotes."""
    parts = _TABLE_PART.findall(name)
    return [quoted.replace('""', '"') or ticked or bare for quoted, ticked, bare in parts] or [name]


def is_json_path(sql: str) -> bool:
    """Some engines report JSON as plain text, so the enclosed expression itself must tell."""
    return sql.startswith("(") and _JSON_PATH.fullmatch(sql[1:-1]) is not None
