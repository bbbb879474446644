"""DuckDB reads files as tables: Parquet, CSV and JSON Lines, gzipped or not, one or many."""

import csv
import re
import zlib
from collections.abc import Callable

import duckdb

from drift_exporter.config.places import Place
from drift_exporter.errors import InputError
from drift_exporter.sources.files.finding import format_of
from drift_exporter.sources.files.folder import Folder
from drift_exporter.sources.files.formats import Csv, JsonLines
from drift_exporter.sources.files.lines import ROW_LIMIT
from drift_exporter.sources.files.parquet import Parquet
from drift_exporter.sources.files.quoting import literal
from drift_exporter.sources.files.survey import Fetch, File, Found
from drift_exporter.sources.files.unfinished import check_end, refuse_unfinished

_READ_ERRORS = (duckdb.Error, OSError, EOFError, UnicodeError, csv.Error, zlib.error)
_REFUSALS = (duckdb.InvalidInputException, duckdb.NotImplementedException)
_NOT_UTF8 = "it is not text in UTF-8; save it as CSV UTF-8, JSON Lines or Parquet"


def open_folder(
    fetch: Fetch,
    name: str,
    path: Place,
    found: Found,
    before: Folder | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
) -> Folder:
    """Return the files as a folder. Those that are as they were `before` are not read again."""
    known = {(file.path, file.signature): file for file in before.unfinished + before.files} if before else {}
    files = [
        known.get((file, signature)) or File(file, signature, found.copies.get(file))
        for file, signature in found.signatures.items()
    ]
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
        culprit, cause = culprit_among(readable, failure, error)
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


def culprit_among(
    files: list[File], failure: Callable[[list[File]], Exception | None], error: Exception
) -> tuple[str | None, Exception]:
    """DuckDB's errors do not always name their file, so halves are tried. Files may fail only together."""
    if len(files) == 1:
        return files[0].path, error
    for half in (files[: len(files) // 2], files[len(files) // 2 :]):
        if found := failure(half):
            return culprit_among(half, failure, found)
    return None, error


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
