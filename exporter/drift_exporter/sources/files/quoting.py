"""These functions spell names and text for DuckDB."""

import glob
from collections.abc import Iterable
from pathlib import Path


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def literals(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(literal, texts))}]"


def paths(files: Iterable[Path]) -> str:
    """The list matches exactly these files, though DuckDB takes each name for a glob."""
    return literals(glob.escape(str(file.absolute())) for file in files)


def matches(value: str, pattern: str) -> str:
    return f"regexp_full_match({value}, {literal(pattern)})"


def compression(file: Path) -> str:
    return "gzip" if file.suffix.lower() == ".gz" else "none"
