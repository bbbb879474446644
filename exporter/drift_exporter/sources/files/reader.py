"""DuckDB reads files as tables: Parquet, CSV and JSON Lines, gzipped or not, one or many."""

import csv
import glob
import re
import zlib
from pathlib import Path

import duckdb

from drift_exporter.errors import DriftError, InputError
from drift_exporter.sources.files.csv_layout import read_csv
from drift_exporter.sources.files.quoting import compression, identifier, literal, paths
from drift_exporter.sources.files.types import typed_columns

MAX_FILES = 100_000
_FORMATS = {
    **dict.fromkeys((".parquet", ".pq", ".parq"), "Parquet"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "JSON Lines"),
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt"), "CSV"),
}
_NOT_UTF8 = "it is not text in UTF-8; save it as CSV UTF-8, JSON Lines or Parquet"


def open_file(
    connection: duckdb.DuckDBPyConnection,
    path: Path,
    date_format: str | None = None,
    decimal: str | None = None,
) -> str:
    """The SQL can follow FROM. It holds for as long as `file_signature` stays the same."""
    # A file that is still empty may be one that is about to be written.
    files = [file for file, (size, *_) in _find(path).items() if size]
    if not files:
        raise InputError(f"{path}: the file is empty")
    formats = {format_of(file) or "CSV" for file in files}
    if len(formats) > 1:
        raise InputError(f"{path}: matches {' and '.join(sorted(formats))} files; narrow it to one format")
    (kind,) = formats
    _check_date_format(connection, date_format)
    try:
        semicolons = False
        if kind == "CSV":
            relation, semicolons = read_csv(connection, files)
        elif kind == "JSON Lines":
            relation = _read_json(connection, files)
        else:
            relation = (
                f"read_parquet({paths(files)}, union_by_name = true, hive_partitioning = {files != [path]})"
            )
        texts = [name for name, held in _describe(connection, relation).items() if held == "VARCHAR"]
        if not texts or (kind == "Parquet" and not (date_format or decimal)):
            return relation
        try:
            typed = typed_columns(connection, relation, texts, date_format, decimal, semicolons=semicolons)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    except (duckdb.InterruptException, duckdb.OutOfMemoryException):
        raise
    except (duckdb.Error, OSError, EOFError, UnicodeError, csv.Error, zlib.error) as error:
        raise InputError(f"{path}: cannot be read as {kind}: {_cause(error)}") from None
    replaced = ", ".join(f"{expression} AS {identifier(name)}" for name, expression in typed.items())
    return f"(SELECT * REPLACE ({replaced}) FROM {relation})"


def file_signature(path: Path) -> object:
    """The signature changes when a matching file is added, removed, replaced or written to."""
    return tuple(_find(path).items())


def format_of(file: Path) -> str | None:
    return _FORMATS.get(Path(file.name.lower().removesuffix(".gz")).suffix)


def _find(path: Path) -> dict[Path, tuple[int, ...]]:
    """A path names a file, a folder's data files, or a glob's matches. Each comes with its size first."""
    try:
        # Whatever exists is meant literally, even if it is called `export [1]`.
        root = next(folder for folder in (path, *path.parents) if folder.exists())
        if root == path and not path.is_dir():
            files = [path]
        else:
            pattern = "**/*" if root == path else str(path.relative_to(root))
            names = sorted(glob.glob(pattern, root_dir=root, recursive=True))  # noqa: PTH207 Skips hidden files.
            # Spark and Delta keep their bookkeeping under names that start with an underscore.
            names = [name for name in names if pattern[0] == "_" or not re.search(r"(^|[/\\])_", name)]
            files = [root / name for name in names if root != path or format_of(Path(name))]
        if len(files) > MAX_FILES:
            raise InputError(f"{path}: matches more than the limit of {MAX_FILES:,} files")
        stats = {file: file.stat() for file in files if file.is_file()}
    except OSError as error:
        raise DriftError(f"{path}: cannot be read: {error.strerror}") from None
    if not stats:
        raise InputError(f"{path}: no such file")
    return {
        file: (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino) for file, stat in stats.items()
    }


def _describe(connection: duckdb.DuckDBPyConnection, relation: str) -> dict[str, str]:
    return {name: kind for name, kind, *_ in connection.execute(f"DESCRIBE FROM {relation}").fetchall()}


def _check_date_format(connection: duckdb.DuckDBPyConnection, date_format: str | None) -> None:
    if date_format is None:
        return
    try:
        connection.execute(f"SELECT try_strptime('', {literal(date_format)})")
        usable = "%" in date_format
    except duckdb.Error:
        usable = False
    if not usable:
        raise InputError(f'date_format {date_format!r} is not a strptime format, such as "%d/%m/%Y %H:%M"')


def _read_json(connection: duckdb.DuckDBPyConnection, files: list[Path]) -> str:
    packed = {compression(file) for file in files}
    options = f"hive_partitioning = false, compression = '{'gzip' if packed == {'gzip'} else 'auto_detect'}'"
    found = _describe(
        connection,
        f"read_json({paths(files)}, {options}, records = true, union_by_name = true, sample_size = -1, "
        "maximum_depth = 3, map_inference_threshold = -1, field_appearance_threshold = 0)",
    )
    for name in found:
        stem = name.removesuffix("_1")
        if stem != name and stem not in found and stem.lower() in map(str.lower, found):
            raise InputError(f"{files[0]}: the key {stem!r} is written in two letter cases; use one")
    columns = ", ".join(f"{literal(name)}: '{_json_type(kind)}'" for name, kind in found.items())
    return f"read_json({paths(files)}, {options}, records = true, columns = {{{columns}}})"


def _json_type(detected: str) -> str:
    """Dates and mixed values are read as text, since DuckDB would guess at 01-02-2024."""
    if re.fullmatch(r"BOOLEAN|(U?BIGINT|DOUBLE)(\[\])?", detected):
        return detected
    return "JSON" if detected.endswith(("]", ")")) else "VARCHAR"


def _cause(error: Exception) -> str:
    """DuckDB's own message quotes rows, so only its gist and its line are passed on."""
    text = str(error)
    if isinstance(error, UnicodeError) or re.search("Invalid unicode|UTF-8", text):
        return _NOT_UTF8
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    if "Permission denied" in text:
        return "Permission denied"
    if re.search("(?i)maximum.(line|object).size|field limit", text):
        return "a row is too long, or a quote is never closed"
    line = re.search(r"(?i)\b(?:line|record/value):? (\d+)", text)
    return f"it is damaged, cut short or in another format{f', near line {line[1]}' if line else ''}"
