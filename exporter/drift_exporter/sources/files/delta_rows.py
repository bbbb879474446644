"""A Delta table's file lacks its partition's values, may have deleted rows, and may use other names."""

import glob
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import duckdb

from drift_exporter.sources.files.quoting import identifier, literal
from drift_exporter.sources.files.survey import Fetch

Json = dict[str, Any]

# DuckDB knows Delta's other types by the same names.
_TYPES = {"byte": "TINYINT", "timestamp": "TIMESTAMPTZ", "timestamp_ntz": "TIMESTAMP"}


def select_rows(
    fetch: Fetch, path: Path, schema: Json, partition: Mapping[str, object], deleted: Sequence[int]
) -> str | None:
    """Return a SELECT of the file's rows as the table has them, or None if the file has them so."""
    file = f"{literal(glob.escape(str(path)))}, hive_partitioning = false, can_have_nan = true"
    stored = [(name, duckdb.sqltype(kind)) for name, kind, *_ in fetch(f"DESCRIBE FROM read_parquet({file})")]
    columns = dict(_fields("drift_stored", stored, schema))
    for field in schema["fields"]:
        if field["name"] in partition:
            value = partition[field["name"]]
            text = "NULL" if value is None else literal(str(value))
            columns[field["name"]] = f"CAST({text} AS {_TYPES.get(field['type'], field['type'])})"
    if not deleted and columns == {name: f"drift_stored.{identifier(name)}" for name, _ in stored}:
        return None
    selected = ", ".join(f"{sql} AS {identifier(name)}" for name, sql in columns.items())
    if not deleted:
        return f"SELECT {selected} FROM read_parquet({file}) drift_stored"
    is_kept = f"file_row_number NOT IN (SELECT unnest('{list(deleted)}'::BIGINT[]))"
    return f"SELECT {selected} FROM read_parquet({file}, file_row_number = true) drift_stored WHERE {is_kept}"


def _fields(owner: str, stored: Sequence[tuple[str, Any]], declared: Json) -> Iterator[tuple[str, str]]:
    """Yield the name and the SQL of each stored field that has not been dropped."""
    by_stored_name = {
        field["metadata"].get("delta.columnMapping.physicalName", field["name"]).lower(): field
        for field in declared["fields"]
    }
    for name, kind in stored:
        if field := by_stored_name.get(name.lower()):
            yield field["name"], _value(f"{owner}.{identifier(name)}", kind, field["type"])


def _value(sql: str, stored: Any, declared: Json | str) -> str:
    if isinstance(declared, str):
        # Spark stores an instant without saying that it is one.
        is_unmarked = declared == "timestamp" and stored.id != "timestamp with time zone"
        return f"CAST({sql} AS TIMESTAMPTZ)" if is_unmarked else sql
    if stored.id == "list":
        item = _value("drift_item", stored.child, declared["elementType"])
        return f"list_transform({sql}, lambda drift_item: {item})"
    if stored.id == "struct":
        fields = (f"{literal(name)}: {value}" for name, value in _fields(sql, stored.children, declared))
        return f"CASE WHEN {sql} IS NOT NULL THEN {{{', '.join(fields)}}} END"
    return sql
