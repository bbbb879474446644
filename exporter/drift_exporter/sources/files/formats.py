"""Each text format knows how to find its files' columns, and how to read their rows."""

import json
import re
from collections.abc import Sequence

from drift_exporter.sources.files.csv_layout import csv_rows, examine_csv
from drift_exporter.sources.files.folder import Folder, no_rows
from drift_exporter.sources.files.mending import measure_csv, mend_json
from drift_exporter.sources.files.quoting import compression, literal
from drift_exporter.sources.files.survey import (
    FILE,
    Fetch,
    File,
    number_of,
    patterns,
)

# Whether such an integer is signed, or fits at all, does not show in DuckDB's structure of a JSON value.
_HUGE_INTEGER = r"[:,\[]\s*-?(9\d{18}|\d{20})"
_USUAL_OBJECT_BYTES = 2**24  # DuckDB's own limit.


class Csv(Folder):
    kind = "CSV"
    mend = staticmethod(measure_csv)

    def examine(self, fetch: Fetch, files: Sequence[File]) -> None:
        for file in files:
            # Reading in parallel, DuckDB drops a last row that outgrows its buffer, and raises nothing.
            if file.ends_in_long_line:
                measure_csv(file)
        examine_csv(fetch, files)

    def find_columns(self) -> dict[str, str]:
        for file in self._examples(lambda file: file.form.repeated):
            for name in file.form.repeated:
                self.unreadable.setdefault(name, f"{file.path}: two columns are called {name!r}; rename one")
        headers = dict.fromkeys(file.form.names for file in self.files)
        blanks = (no_rows(dict.fromkeys(filter(None, names), "VARCHAR")) for names in headers)
        return self._described(f"({' UNION ALL BY NAME '.join(blanks)})", [])

    def selects(self, files: Sequence[File]) -> list[str]:
        return csv_rows(files)


class JsonLines(Folder):
    kind = "JSON Lines"
    mend = staticmethod(mend_json)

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
        for name in list(found):
            stem = name.removesuffix("_1")
            if stem != name and stem not in found and stem.lower() in map(str.lower, found):
                del found[name]
                self.unreadable[stem] = (
                    f"{self.path}: the key {stem!r} is written in two letter cases; use one"
                )
        # DuckDB takes an integer of more than 64 bits for a double, and as text it keeps its digits.
        as_text = {"DOUBLE": "VARCHAR"} if any(file.path in file.form for file in examples) else {}
        return {name: as_text.get(kind) or _json_type(kind) for name, kind in found.items()}

    def selects(self, files: Sequence[File]) -> list[str]:
        columns = ", ".join(f"{literal(name)}: '{kind}'" for name, kind in self.columns.items())
        options = f"records = true, filename = '{FILE}', columns = {{{columns}}}"
        rows = f"read_json({self._arguments(files)}, {options})"
        return [f"SELECT * REPLACE ({number_of(files)} AS {FILE}) FROM {rows}"]

    @staticmethod
    def _arguments(files: Sequence[File]) -> str:
        packed = "gzip" if all(compression(file.location) == "gzip" for file in files) else "auto_detect"
        room = max(_USUAL_OBJECT_BYTES, *(file.longest_row for file in files))
        options = f"hive_partitioning = false, compression = '{packed}', maximum_object_size = {room}"
        return f"{patterns(files)}, {options}"


def _json_type(detected: str) -> str:
    """Dates and mixed values are read as text, since DuckDB would guess at 01-02-2024."""
    if re.fullmatch(r"BOOLEAN|(U?BIGINT|DOUBLE)(\[\])?", detected):
        return detected
    return "JSON" if detected.endswith(("]", ")")) else "VARCHAR"
