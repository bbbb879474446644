"""A query's rows are worked out once for each bundle of files, and kept as Parquet."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import duckdb

from drift_exporter.errors import InputError
from drift_exporter.sources.files.folder import Folder
from drift_exporter.sources.files.quoting import identifier, literal
from drift_exporter.sources.files.reader import culprit_among
from drift_exporter.sources.files.row_query import TABLE, check_query
from drift_exporter.sources.files.survey import FILE, Copy, Fetch, File, Found, batches
from drift_exporter.sources.sqltext import enclosed, names_in

# A change to one file has its whole bundle worked out again.
_BUNDLE_BYTES = 16_000_000
_MISTAKES = duckdb.BinderException, duckdb.CatalogException, duckdb.ParserException
# A query may name these columns, which tell of each row's file.
_FACTS: dict[str, Callable[[File], str]] = {
    "filename": lambda file: literal(file.path),
    "last_modified": lambda file: f"make_timestamptz({file.signature[1] // 1000})",
}


class Reshaping:
    def __init__(self, query: str, version: str | None, folder: Path) -> None:
        """`version` is a column that stays text, so that 1.10 is not 1.1."""
        check_query(query)
        self._query = query
        self._version = version
        self._folder = folder
        self._bundles: dict[Sequence[File], Copy] = {}
        self._source: Folder | None = None
        self._found = Found({})

    def files(self, fetch: Fetch, source: Folder) -> Found:
        """Return the files of the query's rows."""
        if source is self._source:
            return self._found
        if reason := source.why_unreadable(self._query):
            raise InputError(reason)
        present = set(source.files)
        self._bundles = {files: copy for files, copy in self._bundles.items() if present.issuperset(files)}
        done = {file for files in self._bundles for file in files}
        for files in _bundled([file for file in source.files if file not in done]):
            self._bundles[files] = self._rows_of(fetch, source, files)
        copies = {copy.path: copy for copy in self._bundles.values()}
        known = self._found.signatures
        signatures = {path: known.get(path) or (Path(path).stat().st_size, 0) for path in copies}
        self._found = Found(signatures, copies)
        self._source = source
        return self._found

    def _rows_of(self, fetch: Fetch, source: Folder, files: Sequence[File]) -> Copy:
        copy = Copy(folder=self._folder)

        def failure(some: list[File]) -> duckdb.Error | None:
            rows = f"WITH {TABLE} AS {self._table(source, some)} FROM {enclosed(self._query)}"
            try:
                fetch(f"COPY ({rows}) TO {literal(copy.path)} (FORMAT parquet, USE_TMP_FILE false)")
            except duckdb.Error as error:
                return error
            return None

        if (error := failure(list(files))) is None:
            return copy
        if isinstance(error, _MISTAKES):
            message = re.sub(r"^[\w ]+ Error: ", "", str(error).partition("\n")[0])
            raise InputError(f"{source.path}: its query is refused: {message}")
        # DuckDB's own message quotes the value.
        culprit, _ = culprit_among(list(files), failure, error)
        raise InputError(
            f"{culprit or source.path}: its query fails on a value there ({type(error).__name__}); "
            "TRY_CAST or TRY gives NULL for such a value"
        )

    def _table(self, source: Folder, files: Sequence[File]) -> str:
        columns = []
        for name in source.columns:
            value = identifier(name)
            if name == self._version and name in source.typed and source.typed[name].written:
                value = f"coalesce({source.written(name)}, CAST({value} AS VARCHAR))"
            columns.append(f"{value} AS {identifier(name)}")
        own_names = {name.lower() for name in source.columns}
        for name in sorted((_FACTS.keys() & names_in(self._query)) - own_names):
            facts = ", ".join(f"{file.number}: {_FACTS[name](file)}" for file in files)
            columns.append(f"(MAP {{{facts}}})[{FILE}] AS {name}")
        rows = f"(SELECT {', '.join(columns)} FROM {source.rows(files, numbered=True)})"
        return source.without_nan(rows, self._query)


def _bundled(files: Sequence[File]) -> Iterator[Sequence[File]]:
    for batch in batches(files):
        bundle: list[File] = []
        size = 0
        for file in batch:
            bundle.append(file)
            size += file.signature[0]
            if size >= _BUNDLE_BYTES or file is batch[-1]:
                yield tuple(bundle)
                bundle = []
                size = 0
