"""DuckDB reads files as tables: Parquet, CSV and JSON Lines, gzipped or not, one or many."""

import csv
import glob
import json
import os
import re
import stat
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import duckdb

from drift_exporter.errors import DriftError, InputError
from drift_exporter.sources.files.csv_layout import csv_rows, examine_csv
from drift_exporter.sources.files.quoting import compression, identifier, literal, literals
from drift_exporter.sources.files.survey import (
    FILE,
    Copy,
    Fetch,
    File,
    Signature,
    Survey,
    UnaskedError,
    batches,
    number_of,
    patterns,
)
from drift_exporter.sources.files.types import typed_columns

MAX_FILES = 100_000
_FORMATS = {
    **dict.fromkeys((".parquet", ".pq", ".parq"), "Parquet"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "JSON Lines"),
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt"), "CSV"),
}
_NOT_UTF8 = "it is not text in UTF-8; save it as CSV UTF-8, JSON Lines or Parquet"
_MOST_SCHEMAS = 20
# Whether such an integer is signed, or fits at all, does not show in DuckDB's structure of a JSON value.
_HUGE_INTEGER = r"[:,\[]\s*-?(9\d{18}|\d{20})"


class Folder:
    """A folder is the files that a path matched at one time, as a table. A single file is one too."""

    kind: str
    survey: Survey

    def __init__(self, name: str, path: Path, files: list[File]) -> None:
        self.name, self.path, self.files = name, path, files
        self.columns: dict[str, str] = {}
        self.typed: dict[str, str] = {}
        """Text columns are read by these expressions."""

    def examine(self, fetch: Fetch, files: Sequence[File]) -> None:
        """Each file gets its form."""
        raise NotImplementedError

    def find_columns(self) -> dict[str, str]:
        raise NotImplementedError

    def selects(self, files: Sequence[File]) -> list[str]:
        """Together they have these files' rows as they are written, with the column `FILE`."""
        raise NotImplementedError

    def rows(self, files: Sequence[File], *, numbered: bool = False) -> str:
        """The SQL can follow FROM. Its columns are the same whichever files it reads."""
        rows = self._stored(files, numbered)
        # The name tells the engine which table a statement reads.
        excluded = "" if numbered else f" EXCLUDE ({FILE})"
        return f"(WITH {self.name} AS (FROM {rows}) SELECT *{excluded} FROM {self.name})"

    @cached_property
    def all_rows(self) -> str:
        return self.rows(self.files)

    def _stored(self, files: Sequence[File], numbered: bool) -> str:
        copies = dict.fromkeys(glob.escape(file.copy.path) for file in files if file.copy)
        if not copies:
            return self._with_types([])
        numbers = ", ".join(str(file.number) for file in files)
        return f"read_parquet({literals(copies)}, hive_partitioning = false) WHERE {FILE} IN ({numbers})"

    def _united(self, selects: list[str]) -> str:
        return f"({' UNION ALL BY NAME '.join([_no_rows(self.columns | {FILE: 'INTEGER'}), *selects])})"

    def _with_types(self, selects: list[str]) -> str:
        replaced = ", ".join(f"{sql} AS {identifier(name)}" for name, sql in self.typed.items())
        rows = self._united(selects)
        return f"(SELECT * REPLACE ({replaced}) FROM {rows})" if replaced else rows

    def _described(self, relation: str, files: Sequence[File]) -> dict[str, str]:
        found = self.survey.recall(f"DESCRIBE FROM {relation} -- {[file.number for file in files]}")
        return {name: kind for name, kind, *_ in found}

    def _examples(self, traits: Callable[[File], Iterable[object]]) -> list[File]:
        """These are the first files with each trait."""
        first = {trait: file for file in reversed(self.files) for trait in traits(file)}
        return sorted(set(first.values()), key=lambda file: file.path)

    def read(
        self,
        fetch: Fetch,
        before: "Folder | None",
        date_format: str | None,
        decimal: str | None,
    ) -> None:
        """Only new files are read, unless they change how the others are to be read."""
        fresh = [file for file in self.files if file.form is None]
        for batch in batches(fresh):
            self.examine(fetch, batch)
        if before and len(fresh) < len(self.files):
            with suppress(UnaskedError):
                self._find_types(Survey(fetch, self.files, fresh, before.survey), date_format, decimal)
                if [*self.columns.items(), self.typed] == [*before.columns.items(), before.typed]:
                    return self._store(fetch, fresh)
            self.files = [File(file.path, file.signature, file.form) for file in self.files]
        self._find_types(Survey(fetch, self.files, self.files, None), date_format, decimal)
        return self._store(fetch, self.files)

    def _find_types(self, survey: Survey, date_format: str | None, decimal: str | None) -> None:
        self.survey, self.typed = survey, {}
        self.columns = self.find_columns()
        texts = [name for name, kind in self.columns.items() if kind == "VARCHAR"]
        if texts and (self.kind != "Parquet" or date_format or decimal):
            semicolons = self.kind == "CSV" and any(file.form.delimiter == ";" for file in self.files)
            survey.rows = lambda files: self._united(self.selects(files))
            try:
                self.typed = typed_columns(survey, texts, date_format, decimal, semicolons=semicolons)
            except InputError as error:
                raise InputError(f"{self.path}: {error}") from None
            finally:
                del survey.rows  # A cycle would keep old copies on the disk until it is collected.

    def _store(self, fetch: Fetch, files: Sequence[File]) -> None:
        """Text is parsed once, into temporary Parquet files."""
        for batch in batches(files):
            copy = Copy()
            fetch(
                f"COPY (FROM {self._with_types(self.selects(batch))}) TO {literal(copy.path)} "
                "(FORMAT parquet, USE_TMP_FILE false, ROW_GROUP_SIZE 16384, DICTIONARY_SIZE_LIMIT 256)"
            )
            for file in batch:
                file.copy = copy


class Csv(Folder):
    kind = "CSV"

    def examine(self, fetch: Fetch, files: Sequence[File]) -> None:
        examine_csv(fetch, files)

    def find_columns(self) -> dict[str, str]:
        headers = dict.fromkeys(file.form.names for file in self.files)
        blanks = (_no_rows(dict.fromkeys(filter(None, names), "VARCHAR")) for names in headers)
        return self._described(f"({' UNION ALL BY NAME '.join(blanks)})", [])

    def selects(self, files: Sequence[File]) -> list[str]:
        return csv_rows(files)


class JsonLines(Folder):
    kind = "JSON Lines"

    def examine(self, fetch: Fetch, files: Sequence[File]) -> None:
        found = fetch(f"""
            SELECT {number_of(files, "filename")}, json_group_structure(json),
                bool_or(regexp_matches(json, '{_HUGE_INTEGER}'))
            FROM read_json_objects({self._arguments(files)}, filename = true) GROUP BY filename
        """)
        structures = {number: text for number, text, is_huge in found if not is_huge}
        shared: dict[object, object] = {}
        for file in files:
            keys = json.loads(structures.get(file.number, "null"))
            traits = frozenset(map(str, keys.items()) if isinstance(keys, dict) else [file.path])
            file.form = shared.setdefault(traits, traits)

    def find_columns(self) -> dict[str, str]:
        examples = self._examples(lambda file: file.form)
        found = self._described(
            f"read_json({self._arguments(examples)}, records = true, union_by_name = true, sample_size = -1, "
            "maximum_depth = 3, map_inference_threshold = -1, field_appearance_threshold = 0)",
            examples,
        )
        for name in found:
            stem = name.removesuffix("_1")
            if stem != name and stem not in found and stem.lower() in map(str.lower, found):
                raise InputError(
                    f"{self.files[0].path}: the key {stem!r} is written in two letter cases; use one"
                )
        return {name: _json_type(kind) for name, kind in found.items()}

    def selects(self, files: Sequence[File]) -> list[str]:
        columns = ", ".join(f"{literal(name)}: '{kind}'" for name, kind in self.columns.items())
        options = f"records = true, filename = '{FILE}', columns = {{{columns}}}"
        rows = f"read_json({self._arguments(files)}, {options})"
        return [f"SELECT * REPLACE ({number_of(files)} AS {FILE}) FROM {rows}"]

    @staticmethod
    def _arguments(files: Sequence[File]) -> str:
        packed = "gzip" if all(compression(file.path) == "gzip" for file in files) else "auto_detect"
        return f"{patterns(files)}, hive_partitioning = false, compression = '{packed}'"


class Parquet(Folder):
    kind = "Parquet"
    _partitions = "hive_partitioning = false"

    def examine(self, fetch: Fetch, files: Sequence[File]) -> None:
        found = fetch(f"""
            SELECT {number_of(files, "file_name")}, hash(list((
                name, type, type_length, repetition_type, num_children, converted_type, scale, precision,
                logical_type
            ))) FROM parquet_schema({patterns(files)}) GROUP BY file_name
        """)
        schemas = dict(found)
        for file in files:
            file.form = schemas[file.number]

    def find_columns(self) -> dict[str, str]:
        each = self._examples(lambda file: [file.path.rpartition("/")[0]])
        keys = {key.lower() for file in each for key in re.findall(r"/([^/=]+)=(?=[^/]*/)", file.path)}
        if keys and self.files[0].path != str(self.path.absolute()):
            # Each partition's name bears on its column's type, so that is not left to some of the files.
            found = self._described(f"read_parquet({patterns(each)}, hive_partitioning = true)", each[:1])
            types = [f"{literal(name)}: '{kind}'" for name, kind in found.items() if name.lower() in keys]
            if types:
                self._partitions = f"hive_partitioning = true, hive_types = {{{', '.join(types)}}}"
        examples = self._examples(lambda file: [file.form])
        return self._described(
            f"read_parquet({patterns(examples)}, union_by_name = true, {self._partitions})", examples
        )

    def selects(self, files: Sequence[File], numbered: bool = True) -> list[str]:
        # To unite files by name, DuckDB opens them all at once. Files of one schema are opened in turn.
        alike = defaultdict(list)
        for file in files:
            alike[file.form].append(file)
        unites = len(alike) > _MOST_SCHEMAS
        return [
            f"SELECT * REPLACE ({number_of(some) if numbered else 0} AS {FILE}) FROM read_parquet("
            f"{patterns(some)}, union_by_name = {unites}, filename = '{FILE}', {self._partitions})"
            for some in ([files] if unites else alike.values())
        ]

    def _stored(self, files: Sequence[File], numbered: bool) -> str:
        return self._with_types(self.selects(files, numbered))

    def _store(self, fetch: Fetch, files: Sequence[File]) -> None:
        """Parquet is read in place."""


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
    known = {(file.path, file.signature): file for file in before.files} if before else {}
    # A file that is still empty may be one that is about to be written.
    files = [known.get(entry) or File(*entry) for entry in found.items() if entry[1][0]]
    if not files:
        raise InputError(f"{path}: the file is empty")
    formats = {format_of(file.path) or "CSV" for file in files}
    if len(formats) > 1:
        raise InputError(f"{path}: matches {' and '.join(sorted(formats))} files; narrow it to one format")
    folder = next(one for one in (Parquet, Csv, JsonLines) if one.kind in formats)(name, path, files)
    _check_date_format(fetch, date_format)
    try:
        folder.read(fetch, before, date_format, decimal)
    except (duckdb.Error, OSError, EOFError, UnicodeError, csv.Error, zlib.error) as error:
        raise InputError(f"{path}: cannot be read as {folder.kind}: {_cause(error)}") from None
    return folder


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
            # Spark and Delta keep their bookkeeping under names that start with an underscore.
            names = [name for name in names if pattern[0] == "_" or "/_" not in f"/{name}"]
            inside = str(root.absolute()).rstrip("/")
            files = [f"{inside}/{name}" for name in (filter(format_of, names) if root == path else names)]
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


def _no_rows(columns: dict[str, str]) -> str:
    nulls = ", ".join(f"CAST(NULL AS {kind}) AS {identifier(name)}" for name, kind in columns.items())
    return f"SELECT {nulls} WHERE false"


def _check_date_format(fetch: Fetch, date_format: str | None) -> None:
    if date_format is None:
        return
    try:
        fetch(f"SELECT try_strptime('', {literal(date_format)})")
        usable = "%" in date_format
    except duckdb.Error:
        usable = False
    if not usable:
        raise InputError(f'date_format {date_format!r} is not a strptime format, such as "%d/%m/%Y %H:%M"')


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
