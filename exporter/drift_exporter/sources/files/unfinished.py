"""A file that is cut short is either still being written, or broken. Only its age tells which."""

import csv
import json
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from drift_exporter.config.values import format_duration
from drift_exporter.errors import InputError
from drift_exporter.sources.files.csv_layout import ends_in_mid_row
from drift_exporter.sources.files.lines import MOST_ROW_BYTES, USUAL_ROW_BYTES, last_line_in, tail_of
from drift_exporter.sources.files.quoting import compression
from drift_exporter.sources.files.survey import Copy, File

PATIENCE = 600
"""A writer may leave a file unfinished for so many seconds."""
_PARQUET_MARKS = (b"PAR1", b"PARE")


def check_end(file: File, kind: str) -> None:
    """A file that is cut short is marked. If it is plain text, its whole lines are kept for reading."""
    if kind == "Parquet":
        with Path(file.location).open("rb") as data:
            is_parquet = any(mark.startswith(data.peek(4)[:4]) for mark in _PARQUET_MARKS)
            data.seek(max(4, file.signature[0] - 4))
            file.is_cut = is_parquet and data.read(4) not in _PARQUET_MARKS
        return
    try:
        tail = tail_of(file.location, file.signature[0], USUAL_ROW_BYTES)
    except EOFError:
        file.is_cut = True
        return
    before_line_ends = tail.rstrip(b"\r\n")
    file.ends_in_long_line = (
        len(tail) == USUAL_ROW_BYTES and last_line_in(before_line_ends) == before_line_ends
    )
    if compression(file.path) != "gzip":
        _check_last_line(file, kind, tail)


def _check_last_line(file: File, kind: str, tail: bytes) -> None:
    size = file.signature[0]
    last = last_line_in(tail_of(file.location, size, MOST_ROW_BYTES) if file.ends_in_long_line else tail)
    if not 0 < len(last) < MOST_ROW_BYTES:  # Reading the file will name a row that is too long.
        return
    text = last.decode("utf-8-sig", "replace")
    with suppress(InputError, UnicodeError, csv.Error):  # Reading the file will name these faults.
        file.is_cut = ends_in_mid_row(file.location, text) if kind == "CSV" else _is_open_object(text)
    if file.is_cut and size > len(last):
        whole_lines = Copy("")
        shutil.copyfile(file.location, whole_lines.path)
        os.truncate(whole_lines.path, size - len(last))
        file.stand_in = whole_lines


def _is_open_object(line: str) -> bool:
    try:
        json.JSONDecoder().raw_decode(line)
    except (ValueError, RecursionError):
        return line.startswith("{")
    return False


def refuse_unfinished(files: list[File], patience: float = 0) -> None:
    for file in files:
        if file.is_cut and abs(time.time() - file.signature[1] / 1e9) >= patience:
            since = f", and has not been written to for {format_duration(patience)}" if patience else ""
            raise InputError(f"{file.path}: the file is cut short{since}; finish it or remove it")
