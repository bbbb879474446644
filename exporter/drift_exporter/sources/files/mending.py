"""A text file that DuckDB refuses is gone through line by line, to see what it needs to be read.

Ordinary files never come here, so they pay for neither the pass nor the larger buffers.
"""

import csv
from collections.abc import Iterator
from pathlib import Path

from drift_exporter.errors import InputError
from drift_exporter.sources.files.csv_layout import layout_of, with_doubled_quotes
from drift_exporter.sources.files.lines import MOST_ROW_BYTES, ROW_LIMIT, lines_of, open_text
from drift_exporter.sources.files.survey import Copy, File
from drift_exporter.sources.surrogates import mended


def mend_json(file: File) -> None:
    """Measure the file's longest line, and give it a stand-in if it has lone surrogates."""
    copy = Copy("")
    has_changed = False
    with (
        open_text(file.location, newline="") as text,
        Path(copy.path).open("w", encoding="utf-8", newline="") as written,
    ):
        for number, line in enumerate(lines_of(text), 1):
            size = len(line.encode())
            # A list of small rows may all be on one line.
            if size > MOST_ROW_BYTES and line.startswith("{"):
                raise InputError(f"{file.path}: the row on line {number} is longer than {ROW_LIMIT}")
            file.longest_row = max(file.longest_row, min(size, MOST_ROW_BYTES))
            sound = mended(line)
            has_changed |= sound != line
            written.write(sound)
    if has_changed:
        file.stand_in = copy


def measure_csv(file: File) -> None:
    """Measure the file's longest row, which may span lines."""
    layout = layout_of(file.location, file.path)
    first_line = 1
    size = 0

    def measured(lines: Iterator[str]) -> Iterator[str]:
        nonlocal size
        for number, line in enumerate(lines, 1):
            size += len(line.encode())
            if size > MOST_ROW_BYTES:
                doubt = "" if number == first_line else ", or has a quote that is never closed"
                raise InputError(
                    f"{file.path}: the row on line {first_line} is longer than {ROW_LIMIT}{doubt}"
                )
            yield with_doubled_quotes(line, layout.escape)

    with open_text(file.location, newline="") as text:
        rows = csv.reader(measured(lines_of(text)), delimiter=layout.delimiter, skipinitialspace=True)
        for _ in rows:
            file.longest_row = max(file.longest_row, size)
            first_line = rows.line_num + 1
            size = 0
