"""Text files are read by lines of a bounded length."""

import gzip
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from drift_exporter.sources.files.quoting import compression

# DuckDB's own limit for a row of CSV. Its buffers grow with the limit, so only files that need more get it.
USUAL_ROW_BYTES = 2_000_000
# Reading a row takes about ten times its size in memory.
MOST_ROW_BYTES = 64_000_000
ROW_LIMIT = f"the limit of {MOST_ROW_BYTES // 1_000_000} MB"


def open_text(path: str, newline: str | None = None) -> TextIO:
    """Open a file of UTF-8, gzipped or not."""
    if compression(path) == "gzip":
        return gzip.open(path, "rt", encoding="utf-8-sig", newline=newline)
    return Path(path).open(encoding="utf-8-sig", newline=newline)


def lines_of(text: TextIO) -> Iterator[str]:
    """Yield the lines. One that is over the limit comes in pieces, the first of which is over it too."""
    while line := text.readline(MOST_ROW_BYTES + 1):
        yield line


def last_line_of(path: str, size: int) -> bytes:
    """Return what follows the last line end in the first `size` bytes of a plain file."""
    with Path(path).open("rb") as data:
        for reach in (1, USUAL_ROW_BYTES, MOST_ROW_BYTES):
            start = data.seek(max(0, size - reach))
            tail = data.read(size - start)
            line_end = max(tail.rfind(b"\n"), tail.rfind(b"\r"))
            if line_end >= 0:
                break
    return tail[line_end + 1 :]


def ends_with_a_long_line(path: str) -> bool:
    """Return whether the last line of a plain file is longer than usual."""
    size = Path(path).stat().st_size
    if size <= USUAL_ROW_BYTES or compression(path) == "gzip":
        return False
    with Path(path).open("rb") as data:
        data.seek(size - USUAL_ROW_BYTES)
        tail = data.read().rstrip(b"\r\n")
    return b"\n" not in tail and b"\r" not in tail
