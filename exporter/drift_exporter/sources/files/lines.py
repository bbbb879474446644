"""Text files are read by lines of a bounded length."""

import gzip
from collections import deque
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


def tail_of(path: str, size: int, most: int) -> bytes:
    """Return the last `most` bytes of the text in a file of this size. Cut gzip raises `EOFError`."""
    if compression(path) == "gzip":
        with gzip.open(path) as packed:
            last_pieces = deque(iter(lambda: packed.read(most), b""), maxlen=2)
        return b"".join(last_pieces)[-most:]
    with Path(path).open("rb") as data:
        start = data.seek(max(0, size - most))
        return data.read(size - start)


def last_line_in(text: bytes) -> bytes:
    """Return what follows the last line end."""
    return text[max(text.rfind(b"\n"), text.rfind(b"\r")) + 1 :]
