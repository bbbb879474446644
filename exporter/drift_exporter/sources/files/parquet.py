"""Parquet is read in place. Each column gets one type, however its files store it."""

import re
import struct
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import duckdb

from drift_exporter.sources.files.durations import arrow_ticks
from drift_exporter.sources.files.folder import Folder
from drift_exporter.sources.files.quoting import identifier, literal
from drift_exporter.sources.files.survey import FILE, Fetch, File, number_of, patterns

_MOST_SCHEMAS = 20
_PROBED_ROWS = 2048
_WHOLE = r"BOOLEAN|U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|DECIMAL\(\d+,0\)"
# The first pattern that fits all of a column's types gives its type. With None, DuckDB's choice is right.
_UNITED = {
    _WHOLE: None,
    r".*\]|(STRUCT|MAP)\(.*": None,
    rf"{_WHOLE}|FLOAT|DOUBLE|DECIMAL.*\)|INTERVAL": "DOUBLE",
    "DATE|TIMESTAMP(_.*)?": "TIMESTAMP",
    "TIMESTAMP WITH TIME ZONE|TIMESTAMPTZ.*": "TIMESTAMPTZ",
    "TIME(_NS)?": "TIME",
    ".*": "VARCHAR",
}


class Form(NamedTuple):
    schema: int
    """It is a hash of the columns' names and types."""
    ticks: tuple[tuple[str, int], ...]
    """Each duration column has its ticks in a second."""
    rare: tuple[str, ...]
    """These columns have an encoding that DuckDB reads for only some types."""


class Parquet(Folder):
    kind = "Parquet"
    _partitions = "hive_partitioning = false"

    def examine(self, fetch: Fetch, files: Sequence[File]) -> None:
        def by_file(selected: str, function: str, condition: str = "true") -> list[tuple[int, Any]]:
            return fetch(
                f"SELECT {number_of(files, 'file_name')}, {selected} FROM {function}({patterns(files)}) "
                f"WHERE {condition} GROUP BY file_name"
            )

        schema = "name, type, type_length, repetition_type, num_children, converted_type, scale, precision"
        schemas = dict(by_file(f"hash(list(({schema}, logical_type)))", "parquet_schema"))
        arrow = dict(by_file("first(value)", "parquet_kv_metadata", "key = 'ARROW:schema'"))
        rare = dict(
            by_file(
                "list_sort(list(DISTINCT split_part(path_in_schema, ', ', 1)))",
                "parquet_metadata",
                "encodings LIKE '%BYTE_STREAM_SPLIT%' AND type NOT IN ('FLOAT', 'DOUBLE')",
            )
        )
        ticks = cache(_ticks)
        for file in files:
            number = file.number
            file.form = Form(schemas[number], ticks(arrow.get(number)), tuple(rare.get(number, ())))

    def find_columns(self) -> dict[str, str]:
        self._find_partitions()
        examples = self._examples(lambda file: [file.form])
        stored = {file.form: self._described(self._reading([file]), [file]) for file in examples}
        kinds = defaultdict(set)
        for file in examples:
            durations = dict(file.form.ticks)
            for name, kind in stored[file.form].items():
                kinds[name.lower()].add("DOUBLE" if name in durations and kind == "BIGINT" else kind)
            self._find_unreadable(file, stored[file.form])
        united = {name: _united(some - {'"NULL"'}) for name, some in kinds.items()}
        self._conversions = {form: _conversions(form, columns, united) for form, columns in stored.items()}
        return self._described(f"({' UNION ALL BY NAME '.join(self._selects(examples))})", examples)

    def _find_partitions(self) -> None:
        each = self._examples(lambda file: [file.location.rpartition("/")[0]])
        keys = {key.lower() for file in each for key in re.findall(r"/([^/=]+)=(?=[^/]*/)", file.location)}
        if keys and self.files[0].path != str(self.path.absolute()):
            # Each partition's name bears on its column's type, so that is not left to some of the files.
            found = self._described(f"read_parquet({patterns(each)}, hive_partitioning = true)", each[:1])
            types = [f"{literal(name)}: '{kind}'" for name, kind in found.items() if name.lower() in keys]
            if types:
                self._partitions = f"hive_partitioning = true, hive_types = {{{', '.join(types)}}}"

    def _find_unreadable(self, file: File, columns: dict[str, str]) -> None:
        """The first rows are tried, of the columns that DuckDB may fail to decode."""

        def reads(names: list[str]) -> bool:
            selected = ", ".join(map(identifier, names))
            head = f"SELECT {selected} FROM {self._reading([file])} LIMIT {_PROBED_ROWS}"
            with suppress(duckdb.Error):
                return bool(
                    self.survey.recall(f"SELECT max(hash(COLUMNS(*))) FROM ({head}) -- {file.number}")
                )
            return False

        suspects = [name for name, kind in columns.items() if kind == "VARCHAR" or name in file.form.rare]
        for name in [] if not suspects or reads(suspects) else suspects:
            if not reads([name]):
                cause = (
                    "is in the encoding BYTE_STREAM_SPLIT, which DuckDB cannot read for its type"
                    if name in file.form.rare
                    else "is damaged, or holds text that is not in UTF-8"
                )
                self.unreadable.setdefault(name, f"{file.path}: the column {name!r} {cause}")

    def _reading(self, files: Sequence[File], options: str = "") -> str:
        # Statistics leave NaN out, and DuckDB would otherwise conclude from them that there is none.
        return f"read_parquet({patterns(files)}, can_have_nan = true, {options}{self._partitions})"

    def _selects(self, files: Sequence[File], number: bool | None = None) -> list[str]:
        # To unite files by name, DuckDB opens them all at once. Files of one schema are opened in turn.
        unites = len({file.form for file in files}) > _MOST_SCHEMAS
        alike = defaultdict(list)
        for file in files:
            alike[self._conversions[file.form], unites or file.form].append(file)
        selects = []
        for (conversions, _), some in alike.items():
            options, replaced = f"union_by_name = {unites}, ", list(conversions)
            if number is not None:
                options += f"filename = '{FILE}', "
                replaced.append(f"{number_of(some) if number else 0} AS {FILE}")
            replacing = f"REPLACE ({', '.join(replaced)})" if replaced else ""
            selects.append(f"SELECT * {replacing} FROM {self._reading(some, options)}")
        return selects

    def selects(self, files: Sequence[File]) -> list[str]:
        return self._selects(files, True)

    def _stored(self, files: Sequence[File], numbered: bool) -> str:
        return self._with_types(self._selects(files, numbered))

    def _store(self, fetch: Fetch, files: Sequence[File]) -> None:
        """Parquet needs no copy."""


def _ticks(arrow_schema: bytes | None) -> tuple[tuple[str, int], ...]:
    try:
        return tuple(arrow_ticks(arrow_schema).items()) if arrow_schema else ()
    except (ValueError, IndexError, struct.error):
        raise duckdb.InvalidInputException("its Arrow schema is damaged") from None


def _united(kinds: Collection[str]) -> str | None:
    fitting = (to for pattern, to in _UNITED.items() if all(re.fullmatch(pattern, k, re.S) for k in kinds))
    return next(fitting) if len(kinds) > 1 else None


def _conversions(form: Form, columns: dict[str, str], united: dict[str, str | None]) -> tuple[str, ...]:
    """Each is an item for REPLACE."""
    conversions, ticks = [], dict(form.ticks)
    for name, kind in columns.items():
        value, to = identifier(name), united[name.lower()]
        if name in ticks and kind == "BIGINT":
            value = f"{value} / {ticks[name]}"
        elif to and kind == "INTERVAL":
            value = f"epoch({value})"
        elif to and kind == "FLOAT":
            # By way of its shortest spelling, 0.7 in four bytes is 0.7 in eight.
            value = f"CAST({value} AS VARCHAR)"
        elif not to:
            continue
        conversions.append(f"CAST({value} AS {to or 'DOUBLE'}) AS {identifier(name)}")
    return tuple(conversions)
