"""`backfill` and `backtest` share these files and arguments."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from drift_exporter.config.values import parse_instant
from drift_exporter.errors import DriftError, InputError
from drift_exporter.replay.episodes import Incident
from drift_exporter.saving import replacing


@contextmanager
def destination(path: Path | None) -> Iterator[IO[bytes]]:
    """Output goes to standard output, or to a file that appears only once it is whole."""
    if path is None:
        yield sys.stdout.buffer
        return
    path = path.resolve()
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise InputError(f"cannot write {path}: --output must be a file in a folder that exists")
    try:
        with replacing(path) as file:
            yield file
    except OSError as error:
        raise DriftError(f"cannot write {path}: {error.strerror}") from None


def read_incident(text: str, window: int, start: int, end: int) -> Incident:
    first, _, last = text.partition("/")
    try:
        began = parse_instant(first)
        incident = Incident(began, parse_instant(last) if last else began + 2 * window)
    except ValueError as error:
        raise InputError(f"--incident: {error}") from None
    if incident.end <= incident.start:
        raise InputError(f"--incident {text} must end after it starts")
    if not start <= incident.start <= end:
        raise InputError(f"--incident {text} does not start between --start and --end")
    return incident
