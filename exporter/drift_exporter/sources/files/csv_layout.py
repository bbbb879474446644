"""This module finds the table in a CSV file, for DuckDB to read as text.

DuckDB's own sniffer takes a padded title for the header, and one ragged line for a sign that the file
has a single column.
"""

import csv
import gzip
import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import mode
from typing import TextIO

import duckdb

from drift_exporter.errors import InputError
from drift_exporter.sources.files.quoting import compression, identifier, literal, matches, paths

HEAD_LINES = 100
MAX_LINE_BYTES = 2_000_000
# On a tie the earlier wins: a file of semicolons has commas in its numbers, but not the other way round.
DELIMITERS = "\t;|,"
_NEVER_A_NAME = re.compile(r"-?\d+[.,]\d+|\d{4}-\d\d-\d\d[T ]\d.*")
_UNIT = re.compile(r"|[-$€£¥%]|[(\[][^\d()\[\]]{1,12}[)\]]")
_TOTAL = "(?i)(grand )?totals?:?|sum|summe|gesamt"

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))


@dataclass(frozen=True)
class CsvLayout:
    delimiter: str
    skip: int
    """This many rows come before the data, counting the header and its units."""
    names: tuple[str, ...]
    compression: str


def read_csv(connection: duckdb.DuckDBPyConnection, files: list[Path]) -> tuple[str, bool]:
    """The relation has trimmed text, NULL where blank. The flag says whether semicolons separate cells."""
    alike = defaultdict(list)
    for file in files:
        alike[_layout(file)].append(file)
    selects = (_select(connection, layout, group) for layout, group in alike.items())
    return f"({' UNION ALL BY NAME '.join(selects)})", any(layout.delimiter == ";" for layout in alike)


def _open(file: Path) -> TextIO:
    if compression(file) == "gzip":
        return gzip.open(file, "rt", encoding="utf-8-sig")
    return file.open(encoding="utf-8-sig")


def _layout(file: Path) -> CsvLayout:
    with _open(file) as text:
        head = list(islice(iter(lambda: text.readline(MAX_LINE_BYTES), ""), HEAD_LINES))
    split = {
        delimiter: [
            [cell.strip() for cell in row]
            for row in csv.reader(head, delimiter=delimiter, skipinitialspace=True)
        ]
        for delimiter in DELIMITERS
    }
    delimiter = max(DELIMITERS, key=lambda delimiter: _regularity(split[delimiter]))
    header = _find_header(split[delimiter]) if _regularity(split[delimiter]) else None
    if header is None:
        # One column, whose values may hold decimal commas.
        delimiter = "\t"
        header = next((at for at, row in enumerate(split[delimiter]) if any(row)), None)
        if header is None:
            raise InputError(f"{file}: the file is empty")
        if _is_data(split[delimiter][header]) or any(mark in head[header] for mark in DELIMITERS):
            raise InputError(f"{file}: no header found; the first row must name the columns")
    names = split[delimiter][header]
    folded = [name.lower() for name in names if name]
    if len(set(folded)) < len(folded):
        raise InputError(f"{file}: two columns are called {mode(folded)!r}; rename one")
    has_units = any(_is_units(row) for row in split[delimiter][header + 1 : header + 2])
    return CsvLayout(delimiter, header + 1 + has_units, tuple(names), compression(file))


def _is_units(row: list[str]) -> bool:
    """A row of units, such as `,,$,%,[kg]`, may stand under the header."""
    return len(row) > 1 and bool(set(row) - {"", "-"}) and all(map(_UNIT.fullmatch, row))


def _regularity(rows: list[list[str]]) -> int:
    """This counts the rows with the usual number of cells, if that is more than one."""
    widths = [len(row) for row in rows if any(row)]
    usual = mode(widths) if widths else 0
    split = [width for width in widths if width > 1]
    return widths.count(mode(split)) if usual > 1 or 2 * len(split) >= len(widths) > 0 else 0


def _find_header(rows: list[list[str]]) -> int | None:
    """The header is the first row that names most of the columns in use. Titles and notes name few."""
    used = mode(max(at for at, cell in enumerate(row, 1) if cell) for row in reversed(rows) if any(row))
    for at, row in enumerate(rows):
        # An index column has no name.
        named = sum(map(bool, row[1:])) + 1
        if len(row) >= used and named >= max(2, 0.7 * used) and not _is_note(row, used):
            return None if _is_data(row) else at
    return None


def _is_note(row: list[str], used: int) -> bool:
    return row[0].startswith("sep=") or (row[0].startswith("# ") and len(row) != used)


def _is_data(row: list[str]) -> bool:
    if all(cell.isdecimal() for cell in row):
        return [int(cell) - int(row[0]) for cell in row] != list(range(len(row)))
    return any(_NEVER_A_NAME.fullmatch(cell) for cell in row)


def _select(connection: duckdb.DuckDBPyConnection, layout: CsvLayout, files: list[Path]) -> str:
    # One column more than the header has, to notice rows that are too long.
    cells = [f"c{at}" for at in range(len(layout.names) + 1)]
    trimmed = ", ".join(f"nullif(trim({cell}), '') AS {cell}" for cell in cells)
    named = {cell: name for cell, name in zip(cells, layout.names, strict=False) if name}
    is_header = " AND ".join(f"{cell} = {literal(name)}" for cell, name in list(named.items())[:3])
    rows = f"""(
        SELECT {trimmed}, filename FROM read_csv(
            {paths(files)}, columns = {{{", ".join(f"{cell}: 'VARCHAR'" for cell in cells)}}},
            delim = {literal(layout.delimiter)}, quote = '"', escape = '"', skip = {layout.skip},
            header = false, auto_detect = false, strict_mode = false, null_padding = true, parallel = false,
            hive_partitioning = false, filename = true, compression = '{layout.compression}')
    ) WHERE coalesce({", ".join(cells)}) IS NOT NULL"""
    rows += " AND (c0 = '```' AND c1 IS NULL) IS NOT TRUE"  # The end of a table pasted from Markdown.
    if len(named) > 1:
        rows += f" AND ({is_header}) IS NOT TRUE"  # Files that were concatenated repeat it.
    _refuse_damage(connection, rows, cells, layout.delimiter)
    return f"SELECT {', '.join(f'{cell} AS {identifier(name)}' for cell, name in named.items())} FROM {rows}"


def _refuse_damage(
    connection: duckdb.DuckDBPyConnection, rows: str, cells: list[str], delimiter: str
) -> None:
    is_total = matches("c0", _TOTAL)
    found = connection.execute(f"""
        SELECT filename, min(row) FILTER ({cells[-1]} IS NOT NULL) - min(row) + 1,
            bool_or(contains(concat({", ".join(cells)}), chr(10))),
            count(*) FILTER ({is_total}) = 1 AND max(row) FILTER ({is_total}) = max(row)
        FROM (SELECT *, row_number() OVER () AS row FROM {rows}) GROUP BY filename ORDER BY filename
    """).fetchall()
    for file, too_long, spans_lines, ends_with_total in found:
        if spans_lines:
            _refuse_open_quote(Path(file), delimiter)
        if too_long:
            raise InputError(
                f"{file}: data row {too_long} has more cells than the header; "
                f"put quotes around values that hold {delimiter!r}"
            )
        if ends_with_total:
            raise InputError(f"{file}: the last row holds totals, not data; remove it")


def _refuse_open_quote(file: Path, delimiter: str) -> None:
    """Told to forgive ragged rows, DuckDB also lets an open quote swallow the rows after it."""
    with _open(file) as text:
        reader, line = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True), 1
        try:
            for _ in reader:
                line = reader.line_num + 1
        except csv.Error:
            raise InputError(f"{file}: a quote on line {line} is never closed") from None
