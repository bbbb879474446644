"""Each format knows how to find its files' columns, and how to read their rows."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence

from drift_exporter.errors import InputError
from drift_exporter.sources.files.csv_layout import csv_rows, examine_csv
from drift_exporter.sources.files.folder import Folder, no_rows
from drift_exporter.sources.files.quoting import compression, literal
from drift_exporter.sources.files.survey import (
    FILE,
    Fetch,
    File,
    number_of,
    patterns,
)

_MOST_SCHEMAS = 20
# Whether such an integer is signed, or fits at all, does not show in DuckDB's structure of a JSON value.
_HUGE_INTEGER = r"[:,\[]\s*-?(9\d{18}|\d{20})"


class Csv(Folder):
    kind = "CSV"

    def examine(self, fetch: Fetch, files: Sequence[File]) -> None:
        examine_csv(fetch, files)

    def find_columns(self) -> dict[str, str]:
        headers = dict.fromkeys(file.form.names for file in self.files)
        blanks = (no_rows(dict.fromkeys(filter(None, names), "VARCHAR")) for names in headers)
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


def _json_type(detected: str) -> str:
    """Dates and mixed values are read as text, since DuckDB would guess at 01-02-2024."""
    if re.fullmatch(r"BOOLEAN|(U?BIGINT|DOUBLE)(\[\])?", detected):
        return detected
    return "JSON" if detected.endswith(("]", ")")) else "VARCHAR"
