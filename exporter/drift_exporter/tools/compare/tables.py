"""A table in memory is copied to Parquet. Its library is never imported here, and pyarrow is not needed."""

import sys
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import duckdb

from drift_exporter.errors import DriftError, InputError
from drift_exporter.sources.engines.engine import first_line
from drift_exporter.sources.files.quoting import literal

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "python_enable_replacements": False,
    # By default a column of objects is typed by a thousand of them, and the others are forced to fit.
    "pandas_analyze_sample": 2**62,
}


def copy_table(table: Any, copy: Path) -> str:
    """Write the table's columns to a file, and return what kind of table it is."""
    if _is_a(table, "pandas", "DataFrame"):
        kind, write = "A pandas table", _write_pandas
    elif _is_a(table, "polars", "DataFrame") or _is_a(table, "polars", "LazyFrame"):
        kind, write = "A Polars table", _write_polars
    elif hasattr(table, "__arrow_c_stream__") and not _is_one_column(table):
        kind, write = "An Arrow table", _write_arrow
    else:
        raise InputError(f"it must be a path, or a pandas, Polars or Arrow table, not {type(table).__name__}")
    try:
        write(table, copy)
    except (DriftError, OSError, MemoryError):
        raise
    except duckdb.IOException as error:
        raise OSError(first_line(error)) from error
    except Exception as error:  # Each library has its own classes, and a lazy table runs the user's code.
        raise InputError(f"the table cannot be read: {first_line(error)}") from error
    return kind


def _is_a(table: object, library: str, name: str) -> bool:
    """Whoever has a library's table has imported that library."""
    return isinstance(table, getattr(sys.modules.get(library), name, ()))


def _is_one_column(table: object) -> bool:
    kinds = ("pandas", "Series"), ("polars", "Series"), ("pyarrow", "ChunkedArray")
    return any(_is_a(table, library, name) for library, name in kinds)


def _require_clear_names(names: Iterable[str]) -> None:
    """DuckDB would number the repeats, and the wrong one might then be compared."""
    counts = Counter(name.lower() for name in names)
    if not counts:
        raise InputError("the table has no columns")
    for name, count in counts.items():
        if count > 1:
            raise InputError(f"{count} columns are named {name}, in some letter case; rename or drop some")


def _connect(copy: Path) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config=_SETTINGS | {"temp_directory": str(copy.parent)})
    connection.execute("SET enable_progress_bar = false")
    return connection


def _write(connection: duckdb.DuckDBPyConnection, table: object, copy: Path) -> None:
    connection.register("given", table)
    connection.execute(f"COPY given TO {literal(str(copy))} (FORMAT parquet, COMPRESSION uncompressed)")


def _write_pandas(table: Any, copy: Path) -> None:
    names = [str(name) for name in table.columns]
    _require_clear_names(names)
    table = table.set_axis(names, axis="columns").reset_index(drop=True)
    with closing(_connect(copy)) as connection:
        # Intervals, periods and sparse columns are among those that DuckDB reads only as objects.
        examples = {dtype: name for name, dtype in table.dtypes.items()}
        unknown = {dtype for dtype, name in examples.items() if not _can_read(connection, table[[name]])}
        as_objects = {name: object for name, dtype in table.dtypes.items() if dtype in unknown}
        _write(connection, table.astype(as_objects), copy)


def _can_read(connection: duckdb.DuckDBPyConnection, table: Any) -> bool:
    try:
        connection.register("given", table.head(1))
    except duckdb.NotImplementedException:
        return False
    return True


def _write_polars(table: Any, copy: Path) -> None:
    lazy = table.lazy()
    _require_clear_names(lazy.collect_schema().names())
    lazy.sink_parquet(copy, compression="uncompressed")


def _write_arrow(table: Any, copy: Path) -> None:
    if (names := getattr(getattr(table, "schema", None), "names", None)) is not None:
        _require_clear_names(names)
    with closing(_connect(copy)) as connection:
        _write(connection, table, copy)
