"""This module finds the table in a CSV file, for DuckDB to read as text.

DuckDB's own sniffer takes a padded title for the header, and one ragged line for a sign that the file
has a single column.
"""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, tee
from statistics import mode
from typing import TextIO

import duckdb

from drift_exporter.errors import InputError
from drift_exporter.sources.files.headers import has_row_names, is_data, kind_of
from drift_exporter.sources.files.lines import MOST_ROW_BYTES, USUAL_ROW_BYTES, lines_of, open_text
from drift_exporter.sources.files.quoting import compression, identifier, literal, matches
from drift_exporter.sources.files.survey import FILE, Fetch, File, number_of, patterns

HEAD_LINES = 100
# On a tie the earlier wins: a file of semicolons has commas in its numbers, but not the other way round.
DELIMITERS = "\t;|,"
_QUOTED_WORDS = re.compile(r'"[^"]*"( "[^"]*")+\s*')
# R's write.table puts a backslash before a quote in a value. Elsewhere, such a quote would end its cell.
_ESCAPED_QUOTE = re.compile(r'"[^"]*\\"[^"\t;|,\r\n]')
_UNIT = re.compile(r"|[-$€£¥%]|[(\[][^\d()\[\]]{1,12}[)\]]")
_TOTAL = "(?i)(grand )?totals?:?|sum|summe|gesamt"
_FENCE = "```"  # The end of a table pasted from Markdown.


@dataclass(frozen=True)
class CsvLayout:
    delimiter: str
    skip: int
    """This many rows come before the data, counting the header and its units."""
    names: tuple[str, ...]
    """A column that is not read has an empty name."""
    repeated: tuple[str, ...]
    """More than one column has each of these names."""
    compression: str
    starts_plainly: bool
    """Only a simple header comes before the data. A strict reading may skip rows along with anything else."""
    escape: str = '"'
    is_regular: bool = False
    """Each row is one line with the header's cells, so that all cores can read the file."""
    is_tidy: bool = False
    """Besides, no cell has spaces to trim, and each row is data."""


def examine_csv(fetch: Fetch, files: Sequence[File]) -> None:
    """Each file gets its layout as its form, or is refused."""
    for file in files:
        file.form = layout_of(file.location, file.path)
    for layout, alike in _by_layout(files):
        checked = _as_regular(fetch, layout, alike) if layout.starts_plainly else layout
        if not checked.is_regular:
            _refuse_damage(fetch, layout, alike)
        for file in alike:
            file.form = checked


def csv_rows(files: Sequence[File]) -> list[str]:
    """The rows have trimmed text, NULL where blank."""
    selects = []
    for layout, alike in _by_layout(files):
        named = "".join(f"c{at} AS {identifier(name)}, " for at, name in enumerate(layout.names) if name)
        selects.append(f"SELECT {named}{number_of(alike)} AS {FILE} FROM {_data_rows(layout, alike)}")
    return selects


def ends_in_mid_row(file: str, last_line: str) -> bool:
    """The last line, which has no line end, lacks cells that the first rows all have."""
    layout = layout_of(file, file)
    with open_text(file) as text:
        head = _split(_head(text), layout.delimiter, layout.escape)
    before = head[layout.skip : -1]
    usual = min((len(row) for row in before if any(row)), default=len(layout.names))
    cells = _split([last_line], layout.delimiter, layout.escape)[0]
    is_open = last_line.count('"') % 2 and re.search(f'(^|{re.escape(layout.delimiter)})"[^"]*$', last_line)
    is_short = any(cells) and len(cells) < usual and last_line.count('"') % 2 == 0
    return len(head) > layout.skip and last_line != _FENCE and bool(is_open or is_short)


def _by_layout(files: Sequence[File]) -> Iterable[tuple[CsvLayout, list[File]]]:
    alike = defaultdict(list)
    for file in files:
        alike[file.form].append(file)
    return alike.items()


def with_doubled_quotes(line: str, escape: str) -> str:
    """Return the line with its escaped quotes spelled as the csv module expects."""
    return line.replace(escape + '"', '""')


def _head(text: TextIO) -> Iterator[str]:
    """Yield the lines from which the first rows may be taken. A quote that stays open would take them all."""
    size = 0
    for line in lines_of(text):
        yield line[: MOST_ROW_BYTES - size]
        size += len(line)
        if size >= MOST_ROW_BYTES:
            return


def _split(lines: Iterable[str], delimiter: str, escape: str) -> list[list[str]]:
    """Return the first rows, however many lines their cells span."""
    plain = (with_doubled_quotes(line, escape) for line in lines)
    rows = csv.reader(plain, delimiter=delimiter, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in islice(rows, HEAD_LINES)]


def layout_of(location: str, file: str) -> CsvLayout:
    """Return the layout that the first rows at `location` show. Messages name it as `file`."""
    with open_text(location) as text:
        lines, *copies = tee(_head(text), len(DELIMITERS) + 1)
        head = list(islice(lines, HEAD_LINES))
        if any("\0" in line for line in head[:1]):
            raise UnicodeError
        escape = "\\" if any(map(_ESCAPED_QUOTE.search, head)) else '"'
        split = {mark: _split(copy, mark, escape) for mark, copy in zip(DELIMITERS, copies, strict=True)}
        mixes_line_ends = isinstance(text.newlines, tuple)
    # Spaces would split a long text into millions of cells.
    head = [with_doubled_quotes(line[:USUAL_ROW_BYTES], escape) for line in head]
    split[" "] = _split(head, " ", '"')
    delimiter, rows, header = _find_table(head, split, file)
    names, below = rows[header], rows[header + 1 :]
    if not names[0] and below and below[0] and kind_of(below[0][0]) == "time":
        names[0] = "Unnamed: 0"  # pandas gives this name to an index, which here holds the time.
    folded = [name.lower() for name in names]
    repeated = tuple(name for at, name in enumerate(folded) if name and name in folded[:at])
    names = ["" if name.lower() in folded[:at] else name for at, name in enumerate(names)]
    skip = header + 1 + any(map(_is_units, below[:1]))
    is_simple = all(re.fullmatch('[^"]*|"[^"]+"\n?', cell) for cell in head[0].split(delimiter))
    starts_plainly = skip == 1 and is_simple and not mixes_line_ends
    return CsvLayout(delimiter, skip, tuple(names), repeated, compression(file), starts_plainly, escape)


def _find_table(
    head: list[str], split: dict[str, list[list[str]]], file: str
) -> tuple[str, list[list[str]], int]:
    """The result has the delimiter, the first rows, and which of them is the header."""
    if not any(map(any, split["\t"])):
        raise InputError(f"{file}: the file is empty")
    delimiter = max(DELIMITERS, key=lambda delimiter: _regularity(split[delimiter]))
    # R's write.table parts cells by spaces unless it is told otherwise.
    is_spaced = _QUOTED_WORDS.fullmatch(head[0])
    for tried in " " if is_spaced else delimiter + " " * (not set(DELIMITERS) & set(head[0])):
        if has_row_names(split[tried], head, tried):
            return tried, [["", *split[tried][0]], *split[tried][1:]], 0
    delimiter = " " if is_spaced else delimiter
    header = _find_header(split[delimiter]) if _regularity(split[delimiter]) else None
    if header is not None:
        return delimiter, split[delimiter], header
    # One column, whose values may hold decimal commas.
    rows = split["\t"]
    header = next(at for at, row in enumerate(rows) if any(row))
    if is_data(rows[header], rows[header + 1 :]) or any(mark in head[header] for mark in DELIMITERS):
        raise InputError(f"{file}: no header found; the first row must name the columns")
    return "\t", rows, header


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
            return None if is_data(row, rows[at + 1 :]) else at
    return None


def _is_note(row: list[str], used: int) -> bool:
    return row[0].startswith("sep=") or (row[0].startswith("# ") and len(row) != used)


def _cells(layout: CsvLayout) -> list[str]:
    """Unless rows are regular, there is one more than the header has, to notice those that are too long."""
    return [f"c{at}" for at in range(len(layout.names) + (not layout.is_regular))]


def _lines(layout: CsvLayout, files: list[File]) -> str:
    regular = layout.is_regular
    return f"""read_csv(
        {patterns(files)}, columns = {{{", ".join(f"{cell}: 'VARCHAR'" for cell in _cells(layout))}}},
        delim = {literal(layout.delimiter)}, quote = '"', escape = '{layout.escape}', skip = {layout.skip},
        header = false, auto_detect = false, strict_mode = {regular}, null_padding = {not regular},
        parallel = {regular}, hive_partitioning = false, filename = '{FILE}',
        compression = '{layout.compression}'{_room(files)})"""


def _room(files: list[File]) -> str:
    """Return the options that let DuckDB read these files' longest row, if it needs any."""
    longest = max(file.longest_row for file in files)
    if not longest:
        return ""
    # DuckDB counts some of the bytes round a row as the row's, and its buffer must hold them all.
    room = longest + USUAL_ROW_BYTES
    return f", max_line_size = {room}, buffer_size = {2 * room}"


def _is_data_row(layout: CsvLayout) -> str:
    tests = [f"coalesce({', '.join(_cells(layout))}) IS NOT NULL"]
    if not layout.is_regular:
        tests.append(f"(c0 = '{_FENCE}' AND c1 IS NULL) IS NOT TRUE")
    named = [f"c{at} = {literal(name)}" for at, name in enumerate(layout.names) if name]
    if len(named) > 1:
        tests.append(f"({' AND '.join(named[:3])}) IS NOT TRUE")  # Files that were concatenated repeat it.
    return " AND ".join(tests)


def _data_rows(layout: CsvLayout, files: list[File]) -> str:
    if layout.is_tidy:
        return _lines(layout, files)
    trimmed = ", ".join(f"nullif(trim({cell}), '') AS {cell}" for cell in _cells(layout))
    return f"(SELECT {trimmed}, {FILE} FROM {_lines(layout, files)}) WHERE {_is_data_row(layout)}"


def _as_regular(fetch: Fetch, layout: CsvLayout, files: list[File]) -> CsvLayout:
    """The layout stays as it is, unless a strict reading finds nothing to forgive or to refuse."""
    regular = replace(layout, is_regular=True)
    is_note = matches("trim(c0)", f"{_FENCE}|{_TOTAL}")
    try:
        ((is_doubtful, is_untidy),) = fetch(rf"""
            SELECT bool_or(contains(line, chr(10)) OR contains(line, chr(13)) OR {is_note}), bool_or(
                NOT ({_is_data_row(regular)})
                OR contains(line, ' ' || chr(9)) OR contains(line, chr(9) || ' ')
                OR CASE WHEN strlen(line) > length(line) THEN regexp_matches(line, '\t\pZ|\pZ\t') END)
            FROM (SELECT *, concat_ws(chr(9), '', {", ".join(_cells(regular))}, '') AS line
                FROM {_lines(regular, files)})
        """)
    except (duckdb.InvalidInputException, duckdb.NotImplementedException):
        return layout
    return layout if is_doubtful else replace(regular, is_tidy=not is_untidy)


def _refuse_damage(fetch: Fetch, layout: CsvLayout, files: list[File]) -> None:
    rows, cells, delimiter = _data_rows(layout, files), _cells(layout), layout.delimiter
    is_total = matches("c0", _TOTAL)
    found = fetch(f"""
        SELECT {FILE}, min(row) FILTER ({cells[-1]} IS NOT NULL) - min(row) + 1,
            bool_or(contains(concat({", ".join(cells)}), chr(10))),
            count(*) FILTER ({is_total}) = 1 AND max(row) FILTER ({is_total}) = max(row)
        FROM (SELECT *, row_number() OVER () AS row FROM {rows}) GROUP BY 1 ORDER BY 1
    """)
    paths = {file.location: file.path for file in files}
    for location, too_long, spans_lines, ends_with_total in found:
        file = paths[location]
        if spans_lines and layout.escape == '"':
            _refuse_open_quote(location, file, delimiter)
        if too_long:
            raise InputError(
                f"{file}: data row {too_long} has more cells than the header; "
                f"put quotes around values that hold {delimiter!r}"
            )
        if ends_with_total:
            raise InputError(f"{file}: the last row holds totals, not data; remove it")


def _refuse_open_quote(location: str, file: str, delimiter: str) -> None:
    """Told to forgive ragged rows, DuckDB also lets an open quote swallow the rows after it."""
    with open_text(location) as text:
        reader, line = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True), 1
        try:
            for _ in reader:
                line = reader.line_num + 1
        except csv.Error:
            raise InputError(f"{file}: a quote on line {line} is never closed") from None
