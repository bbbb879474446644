"""Files as tables, read by DuckDB."""

import glob
from pathlib import Path

import duckdb

from drift_exporter.errors import InputError


def _matches(path: Path) -> list[Path]:
    found = [path] if path.is_file() else sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    if not found:
        raise InputError(f"{path}: no such file")
    return found


def file_signature(path: Path) -> object:
    """Changes when the matched files do."""
    return tuple((str(file), file.stat().st_mtime_ns, file.stat().st_size) for file in _matches(path))


def open_file(connection: duckdb.DuckDBPyConnection, path: Path, date_format: str | None = None) -> str:
    """SQL that can follow FROM."""
    files = _matches(path)
    suffix = Path(files[0].name.lower().removesuffix(".gz")).suffix
    reader = {".parquet": "parquet", ".jsonl": "json", ".ndjson": "json", ".json": "json"}.get(suffix, "csv")
    listed = ", ".join("'" + str(file).replace("'", "''") + "'" for file in files)
    return f"read_{reader}([{listed}], union_by_name = true)"
