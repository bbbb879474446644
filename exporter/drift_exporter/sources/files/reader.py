"""DuckDB reads files as tables: Parquet, CSV and JSON Lines, gzipped or not, one or many."""

import csv
import glob
import os
import re
import stat
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import duckdb

from drift_exporter.errors import DriftError, InputError
from drift_exporter.sources.files.folder import Folder
from drift_exporter.sources.files.formats import Csv, JsonLines
from drift_exporter.sources.files.lines import ROW_LIMIT
from drift_exporter.sources.files.parquet import Parquet
from drift_exporter.sources.files.quoting import literal
from drift_exporter.sources.files.survey import (
    Fetch,
    File,
    Signature,
)
from drift_exporter.sources.files.unfinished import check_end, refuse_unfinished

MAX_FILES = 100_000
_FORMATS = {
    **dict.fromkeys((".parquet", ".pq", ".parq"), "Parquet"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "JSON Lines"),
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt"), "CSV"),
}
# These formats keep replaced rows in their folders, and only their own records say which.
_TABLE_FORMATS = {"Delta Lake": "_delta_log", "Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json*"}
# Spark keeps its bookkeeping under names that start with an underscore, and writers rename what is finished.
_NO_DATA = re.compile(r"(^|/)_[^=/]*(/|$)|\.(tmp|part|inprogress|crc|_COPYING_)$")
_READ_ERRORS = (duckdb.Error, OSError, EOFError, UnicodeError, csv.Error, zlib.error)
_REFUSALS = (duckdb.InvalidInputException, duckdb.NotImplementedException)
_NOT_UTF8 = "it is not text in UTF-8; save it as CSV UTF-8, JSON Lines or Parquet"


def open_folder(
    fetch: Fetch,
    name: str,
    path: Path,
    found: dict[str, Signature],
    before: Folder | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
) -> Folder:
    """The files were `found` by `find_files`. Those that are as they were `before` are not read again."""
    known = {(file.path, file.signature): file for file in before.unfinished + before.files} if before else {}
    files = [known.get(entry) or File(*entry) for entry in found.items()]
    filled = [file for file in files if file.signature[0]]
    formats = {format_of(file.path) or "CSV" for file in filled or files[:1]}
    if len(formats) > 1:
        raise InputError(f"{path}: matches {' and '.join(sorted(formats))} files; narrow it to one format")
    kind = next(one for one in (Parquet, Csv, JsonLines) if one.kind in formats)
    check_date_format(fetch, date_format)
    fresh = [file for file in filled if (file.path, file.signature) not in known]
    for file in fresh:
        try:
            check_end(file, kind.kind)
        except _READ_ERRORS as error:
            raise InputError(f"{file.path}: cannot be read as {kind.kind}: {_cause(error)}") from None
    readable = [file for file in filled if file.stand_in or not file.is_cut]
    if not readable:
        refuse_unfinished(files)
        raise InputError(f"{path}: the file is empty")

    def failure(some: list[File]) -> Exception | None:
        try:
            kind(name, path, [file.anew() for file in some]).read(fetch, None, date_format, decimal)
        except _READ_ERRORS as error:
            return error
        return None

    unread = {file for file in readable if file.form is None}
    folder = kind(name, path, readable)
    try:
        try:
            folder.read(fetch, before, date_format, decimal)
        except _REFUSALS:
            readable = [_mended(file, kind) if file in unread else file for file in readable]
            folder = kind(name, path, readable)
            folder.read(fetch, before, date_format, decimal)
    except _READ_ERRORS as error:
        culprit, cause = _culprit(readable, failure, error)
        raise InputError(f"{culprit or path}: cannot be read as {kind.kind}: {_cause(cause)}") from None
    # A mended file takes the place of the one that was found.
    latest = {file.path: file for file in [*files, *readable]}
    folder.unfinished = [file for file in latest.values() if file.is_cut or not file.signature[0]]
    return folder


def _mended(file: File, kind: type[Folder]) -> File:
    """Return the file as one that is yet to be examined, with what its format can do for it."""
    mended = file.anew()
    mended.form = None
    try:
        kind.mend(mended)
    except _READ_ERRORS as error:
        raise InputError(f"{file.path}: cannot be read as {kind.kind}: {_cause(error)}") from None
    return mended


def _culprit(
    files: list[File], failure: Callable[[list[File]], Exception | None], error: Exception
) -> tuple[str | None, Exception]:
    """DuckDB's errors do not always name their file, so halves are tried. Files may fail only together."""
    if len(files) == 1:
        return files[0].path, error
    for half in (files[: len(files) // 2], files[len(files) // 2 :]):
        if found := failure(half):
            return _culprit(half, failure, found)
    return None, error


def format_of(file: Path | str) -> str | None:
    _, dot, ending = str(file).lower().removesuffix(".gz").rpartition(".")
    return _FORMATS.get(dot + ending)


def find_files(path: Path) -> dict[str, Signature]:
    """A path names a file, a folder's data files, or a glob's matches."""
    found: dict[str, Signature] = {}
    try:
        # Whatever exists is meant literally, even if it is called `export [1]`.
        root = next(folder for folder in (path, *path.parents) if folder.exists())
        if root == path and not path.is_dir():
            files = [str(path.absolute())]
        else:
            pattern = "**/*" if root == path else str(path.relative_to(root))
            names = sorted(glob.glob(pattern, root_dir=root, recursive=True))  # noqa: PTH207 Skips hidden files.
            names = [name for name in names if pattern[0] == "_" or not _NO_DATA.search(name)]
            inside = str(root.absolute()).rstrip("/")
            files = [f"{inside}/{name}" for name in (filter(format_of, names) if root == path else names)]
            _refuse_table_formats(path, files)
        if len(files) > MAX_FILES:
            raise InputError(f"{path}: matches more than the limit of {MAX_FILES:,} files")
        for file in files:
            with suppress(FileNotFoundError, NotADirectoryError):
                if stat.S_ISREG((seen := os.stat(file)).st_mode):  # noqa: PTH116
                    found[file] = seen.st_size, seen.st_mtime_ns, seen.st_ctime_ns, seen.st_ino
    except OSError as error:
        raise DriftError(f"{path}: cannot be read: {error.strerror}") from None
    if not found:
        raise InputError(f"{path}: no such file")
    return found


def _refuse_table_formats(path: Path, files: list[str]) -> None:
    folders = {file.rpartition("/")[0] for file in files}
    while above := {folder.rpartition("/")[0] for folder in folders} - folders:
        folders |= above
    for name, mark in _TABLE_FORMATS.items():
        for folder in sorted(folders):
            if os.access(f"{folder}/{mark.partition('/')[0]}", os.F_OK) and any(
                Path(f"{folder}/").glob(mark)
            ):
                raise InputError(
                    f"{path}: {folder} is a table in the {name} format, whose files also hold replaced and "
                    "deleted rows; export its rows to plain Parquet, or read it through Trino"
                )


def check_date_format(fetch: Fetch, date_format: str | None) -> None:
    """Raise an `InputError` if DuckDB could read no date with this format."""
    if date_format is None:
        return
    try:
        fetch(f"SELECT try_strptime('', {literal(date_format)})")
        usable = "%" in date_format
    except duckdb.Error:
        usable = False
    if not usable:
        raise InputError(f'date_format {date_format!r} is not a strptime format, such as "%d/%m/%Y %H:%M"')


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
        return f"a row is longer than {ROW_LIMIT}, or a quote is never closed"
    line = re.search(r"(?i)\b(?:line|record/value):? (\d+)", text)
    return f"it is damaged, cut short or in another format{f', near line {line[1]}' if line else ''}"
