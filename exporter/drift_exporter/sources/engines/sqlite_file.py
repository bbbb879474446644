"""A SQLite file is opened so that its owner can go on writing it.

SQLite's readers create a missing -wal and -shm file, as their own user, which locks the owner out. So a file
that has none is read as unchanging, and the read counts only if it did not change.
"""

import os
import sqlite3
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import BinaryIO
from weakref import WeakValueDictionary

from drift_exporter.errors import DriftError, InputError
from drift_exporter.sources.engines.engine import LockedError

# Closing a file drops all of a process's locks on it, and readers that overlap never let a writer in.
# So each file has one reader at a time, by whichever path it is reached.
_TURNS: "WeakValueDictionary[tuple[int, int], threading.Lock]" = WeakValueDictionary()
_TURNS_LOCK = threading.Lock()
# SQLite's readers lock so many bytes, from this one on.
_SHARED_LOCK = 510, 0x4000_0002


def _identity(path: Path) -> tuple[int, int]:
    if not path.is_file():
        raise InputError(f"the SQLite file {path} does not exist")
    status = path.stat()
    return status.st_dev, status.st_ino


@contextmanager
def _turn_at(path: Path) -> Iterator[None]:
    """Wait until no other thread reads the file, and keep them out."""
    while True:
        identity = _identity(path)
        with _TURNS_LOCK:
            turn = _TURNS.setdefault(identity, threading.Lock())
        with turn:
            # Another file may have taken its place during the wait.
            if _identity(path) == identity:
                yield
                return


@contextmanager
def _opened(path: Path) -> Iterator[tuple[BinaryIO, bool]]:
    """The flag says whether the database has a write-ahead log."""
    with _turn_at(path), path.open("rb") as file:
        yield file, file.read(19)[18:] == b"\2"


def blocks_writers(path: Path) -> bool:
    with _opened(path) as (_, has_log):
        return not has_log


@contextmanager
def reading(path: Path, patience: float) -> Iterator[sqlite3.Connection]:
    with _opened(path) as (file, has_log):
        is_idle = has_log and _is_idle(file, path.resolve())
        before = _stamp(file)
        address = f"{path.as_uri()}?mode=ro{'&immutable=1' * is_idle}"
        with closing(sqlite3.connect(address, patience, isolation_level=None, uri=True)) as connection:
            try:
                yield connection
            finally:
                if is_idle and _stamp(file) != before:
                    raise LockedError("the file changed while it was read")


def _stamp(file: BinaryIO) -> object:
    status = os.fstat(file.fileno())
    return status.st_mtime_ns, status.st_size


def _is_idle(file: BinaryIO, path: Path) -> bool:
    log, index = (Path(f"{path}-{suffix}") for suffix in ("wal", "shm"))
    is_owner = True
    if sys.platform != "win32":
        import fcntl

        try:
            # While a reader's lock is held, the owner does not delete the two files.
            fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB, *_SHARED_LOCK)
        except (BlockingIOError, PermissionError):
            raise LockedError("the file is locked") from None
        is_owner = os.geteuid() in (0, path.stat().st_uid)
    is_empty = not log.exists() or not (index.exists() or log.stat().st_size)
    if not (is_empty or index.exists() or is_owner):
        raise DriftError(
            f"cannot read {path}: it has a -wal file but no -shm, which only its owner may create"
        )
    for one in () if is_empty else (log, index):
        if one.exists() and not os.access(one, os.R_OK):
            raise DriftError(f"cannot read {one}: permission denied")
    return is_empty
