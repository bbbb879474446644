"""A comparison inside somebody else's program, which it must leave as it found it."""

import csv
import gc
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from drift_exporter.config.places import place_of
from drift_exporter.errors import DriftError, InputError
from drift_exporter.monitor.report import Report
from drift_exporter.monitor.wording.formats import printable
from drift_exporter.sources.files.lines import MOST_ROW_BYTES
from drift_exporter.tools.compare.files import compare_files
from drift_exporter.tools.compare.request import SIDES, ArgumentError, Options, Side, blaming
from drift_exporter.tools.compare.tables import copy_table

_CELL_LIMIT_LOCK = threading.Lock()


def compare_rows(reference: object, current: object, options: Options) -> Report:
    """Compare paths or tables. A table is read from a temporary copy, just as a file of it would be."""
    if options.decimal not in (None, ".", ","):
        raise InputError(f'decimal: it must be "." or ",", not {options.decimal!r}')
    try:
        with TemporaryDirectory(prefix="drift-exporter-") as folder:
            return _compare_in(Path(folder), reference, current, options)
    except OSError as error:
        raise DriftError(f"cannot keep a temporary copy of the rows: {error.strerror or error}") from error


def _compare_in(folder: Path, reference: object, current: object, options: Options) -> Report:
    copies = {argument: folder / f"{argument}.parquet" for argument in SIDES}
    try:
        before = _side("reference", reference, copies["reference"])
        now = _side("current", current, copies["current"])
        if before.table and now.table:
            return compare_files(before, now, options)
        with _allowing_long_cells():
            return compare_files(before, now, options)
    except DriftError as error:
        kind = InputError if isinstance(error, InputError) else DriftError
        failure = kind(_in_terms_of_arguments(error, copies))
    # A file that failed half-way may have a copy, which goes only once the first error has let go of it.
    gc.collect()
    raise failure


def _side(argument: str, rows: object, copy: Path) -> Side:
    if isinstance(rows, str | os.PathLike):
        try:
            return Side(place_of(os.fsdecode(rows)))
        except ValueError as error:
            raise ArgumentError(argument, f"it {error}") from None
    with blaming(argument):
        return Side(copy, copy_table(rows, copy))


@contextmanager
def _allowing_long_cells() -> Iterator[None]:
    """Raise the limit on a cell of CSV for a while. The whole process shares it."""
    with _CELL_LIMIT_LOCK:
        usual_limit = csv.field_size_limit(MOST_ROW_BYTES)
        try:
            yield
        finally:
            csv.field_size_limit(usual_limit)


def _in_terms_of_arguments(error: DriftError, copies: dict[str, Path]) -> str:
    message = str(error)
    if isinstance(error, ArgumentError):
        copy = copies.get(error.argument)
        message = f"{error.argument}: {message.removeprefix(f'{copy}: ')}"
    for argument, copy in copies.items():
        message = message.replace(str(copy), argument)
    return printable(message)
