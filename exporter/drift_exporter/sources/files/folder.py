"""A folder keeps what was found out about its files, and gives their rows as SQL."""

import glob
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property

from drift_exporter.config.places import Place
from drift_exporter.sources.files.quoting import identifier, literal, literals
from drift_exporter.sources.files.survey import (
    FILE,
    Copy,
    Fetch,
    File,
    Survey,
    UnaskedError,
    batches,
)
from drift_exporter.sources.files.types import Typed, typed_columns

FEW_FILES = 32
"""So few are opened sooner than they are indexed, and DuckDB skips what it can by their statistics."""
FEW_VALUES = 10_000_000
"""So few fit in memory at once."""

_NAME_IN_SQL = re.compile(r"""'(?:[^']|'')*'|"((?:[^"]|"")*)"|(?<![.\w])(\w+)\b(?!\s*\()""")
_WRITTEN = "drift_written:"
_PANDAS_INDEX = re.compile(r"__index_level_\d+__|Unnamed: 0(\.\d+)*")


class Folder:
    """A folder is the files that a path matched at one time, as a table. A single file is one too."""

    kind: str
    survey: Survey

    def __init__(self, name: str, path: Place, files: list[File]) -> None:
        self.name, self.path, self.files = name, path, files
        self.columns: dict[str, str] = {}
        self.typed: dict[str, Typed] = {}
        """Text columns are read in these ways."""
        self.unreadable: dict[str, str] = {}
        """Each of these columns has the reason why it cannot be read, which names the file."""
        self.unfinished: list[File] = []
        """These files are empty or cut short."""
        self.is_short = False
        """Whether it has few files and few values."""

    def examine(self, fetch: Fetch, files: Sequence[File]) -> None:
        """Each file gets its form."""
        raise NotImplementedError

    @staticmethod
    def mend(file: File) -> None:
        """Do what the format can for a file that DuckDB may have refused."""

    def find_columns(self) -> dict[str, str]:
        raise NotImplementedError

    def selects(self, files: Sequence[File]) -> list[str]:
        """Together they have these files' rows as they are written, with the column `FILE`."""
        raise NotImplementedError

    def rows(self, files: Sequence[File], *, numbered: bool = False) -> str:
        """The SQL can follow FROM. Its columns are the same whichever files it reads."""
        excluded = "" if numbered else f" EXCLUDE ({FILE})"
        # The comment tells the engine which table is read. A stage of that name would bind each column again.
        return f"(/* FROM {self.name} */ SELECT *{excluded} FROM {self._stored(files, numbered)})"

    def without_nan(self, rows: str, own_sql: str) -> str:
        """In a config's own SQL, NaN would exceed any number. Replacing it in all columns would be slow."""
        names = [name for name, kind in self.columns.items() if kind in ("FLOAT", "DOUBLE")]
        names += [name for name, one in self.typed.items() if one.is_numbers]
        cases = [
            f"CASE WHEN isnan(TRY_CAST({x} AS DOUBLE)) THEN NULL ELSE {x} END AS {x}"
            for x in map(identifier, names)
            if x[1:-1].lower() in own_sql.lower()
        ]
        return f"(SELECT * REPLACE ({', '.join(cases)}) FROM {rows})" if cases else rows

    def why_unreadable(self, sql: str) -> str | None:
        """Return the reason, if the SQL names a column that cannot be read."""
        reasons = {name.lower(): reason for name, reason in self.unreadable.items()}
        for quoted, bare in _NAME_IN_SQL.findall(sql) if reasons else ():
            if reason := reasons.get((quoted.replace('""', '"') or bare).lower()):
                return reason
        return None

    def written(self, name: str) -> str:
        """The SQL gives a column's text as it is written, wherever its `Typed` keeps that."""
        return identifier(_WRITTEN + name if self.typed[name].written else name)

    def is_listed(self, column: str, *, is_time: bool) -> bool:
        """pandas' unnamed index is no data, unless it holds the time."""
        return not column.startswith(_WRITTEN) and (is_time or not _PANDAS_INDEX.fullmatch(column))

    @cached_property
    def all_rows(self) -> str:
        return self.rows(self.files)

    def _stored(self, files: Sequence[File], numbered: bool) -> str:
        # Any copy has all of the columns, so the first stands in where no rows are wanted.
        copies = dict.fromkeys(glob.escape(file.copy.path) for file in files or self.files[:1] if file.copy)
        numbers = ", ".join(str(file.number) for file in files) or "NULL"
        return f"read_parquet({literals(copies)}, hive_partitioning = false) WHERE {FILE} IN ({numbers})"

    def _united(self, selects: list[str]) -> str:
        return f"({' UNION ALL BY NAME '.join([no_rows(self.columns | {FILE: 'INTEGER'}), *selects])})"

    def _with_types(self, selects: list[str]) -> str:
        rows = self._united(selects)
        if not self.typed:
            return rows
        # Every column is listed, since DuckDB's time for `* REPLACE` grows with the square of their number.
        columns = [
            f"{self.typed[name].sql} AS {identifier(name)}" if name in self.typed else identifier(name)
            for name in dict.fromkeys([*self.columns, FILE])
        ]
        kept = [
            f"{typed.written} AS {self.written(name)}" for name, typed in self.typed.items() if typed.written
        ]
        return f"(SELECT {', '.join([*columns, *kept])} FROM {rows})"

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
        """Find the columns, their types and whether the rows are few, and make any copies."""
        self._read_changes(fetch, before, date_format, decimal)
        if len(self.files) <= FEW_FILES:
            few = FEW_VALUES // max(len(self.columns), 1)
            ((rows,),) = fetch(f"SELECT count(*) FROM (SELECT 1 FROM {self.all_rows} LIMIT {few + 1})")
            self.is_short = rows <= few

    def _read_changes(
        self, fetch: Fetch, before: "Folder | None", date_format: str | None, decimal: str | None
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
            self.files = [file.anew() for file in self.files]
        self._find_types(Survey(fetch, self.files, self.files, None), date_format, decimal)
        return self._store(fetch, self.files)

    def _find_types(self, survey: Survey, date_format: str | None, decimal: str | None) -> None:
        self.survey, self.typed, self.unreadable = survey, {}, {}
        self.columns = self.find_columns()
        unread = set(map(str.lower, self.unreadable))
        texts = [
            name for name, kind in self.columns.items() if kind == "VARCHAR" and name.lower() not in unread
        ]
        if texts and (self.kind != "Parquet" or date_format or decimal):
            semicolons = self.kind == "CSV" and any(file.form.delimiter == ";" for file in self.files)
            survey.rows = lambda files: self._united(self.selects(files))
            try:
                self.typed = typed_columns(survey, texts, date_format, decimal, semicolons=semicolons)
            finally:
                del survey.rows  # A cycle would keep old copies on the disk until it is collected.
        self.unreadable |= {
            name: f"{self.path}: {one.doubt}" for name, one in self.typed.items() if one.doubt
        }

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


def no_rows(columns: dict[str, str]) -> str:
    nulls = ", ".join(f"CAST(NULL AS {kind}) AS {identifier(name)}" for name, kind in columns.items())
    return f"SELECT {nulls} WHERE false"
