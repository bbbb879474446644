"""PostgreSQL sends a batch as one row of long strings, which costs both sides far less than many rows."""

import secrets
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drift_exporter.errors import DriftError
from drift_exporter.sources.batch import Coded, Column, Holds

_SEPARATOR = b"\x1f"
# No value can be made to equal it, since it is drawn anew by each process.
_NULL = b"\x1e" + secrets.token_urlsafe(6)[:7].encode()
# Most of a number's cost is the call that sends it, so shapes carry several at once.
_SENDERS = {
    1: "float8send({})",
    2: "point_send(point({}, {}))",
    3: "lseg_send(lseg(point({}, {}), point({}, 0)))",
    4: "lseg_send(lseg(point({}, {}), point({}, {})))",
}
_CUT_AT = 80
_LONGEST_HASHED = 40
_FIRST_BYTES = np.array([256**count - 1 for count in range(9)], np.uint64)
_ODD = np.uint64(0x9E3779B97F4A7C15)


class AwkwardTextError(DriftError):
    """A value is long, holds the character that separates values, or is not text in the server's encoding."""


class Packing:
    def __init__(self, columns: Sequence[tuple[str, Holds]], *, cuts: bool = False, codec: str = "") -> None:
        """Text is cut short if it `cuts`, which bounds a batch. With a `codec`, it goes as bytes in hex."""
        self._columns, self._cuts, self._codec = columns, cuts, codec
        self._addends, self._numbers, self._texts = (
            [name for name, holds in columns if holds == kind] for kind in ("addends", "numbers", "text")
        )

    @property
    def bytes_in_a_row(self) -> str:
        texts = (f"COALESCE(octet_length({name}), 0)" for name in self._texts)
        return " + ".join([str(8 * len(self._columns)), *texts])

    @property
    def aggregates(self) -> str:
        numbers, packed = [f"COALESCE({name}::float8, 'NaN')" for name in self._numbers], []
        for first in range(0, len(numbers), 4):
            some = numbers[first : first + 4]
            packed.append(f"string_agg({_SENDERS[len(some)].format(*some)}, NULL)")
        for name in self._texts:
            text = f"{name}::varchar({_CUT_AT})" if self._cuts else name
            if self._codec:
                text = f"encode(convert_to({name}, current_setting('server_encoding')), 'hex')"
            packed.append(f"string_agg(COALESCE({text}, '{_NULL.decode()}'), chr({ord(_SEPARATOR)}))")
        return ", ".join(["count(*)", *(f"sum({name})::float8" for name in self._addends), *packed])

    def unpacked(self, row: Sequence[Any]) -> list[Column]:
        rows, texts = row[0], len(row) - len(self._texts)
        numbers = (
            column.astype(np.float64)
            for packed in row[1 + len(self._addends) : texts]
            for column in np.frombuffer(packed, ">f8").reshape(rows, -1).T
        )
        found: dict[str, Column] = dict(zip(self._numbers, numbers, strict=False))
        for name, total in zip(self._addends, row[1:], strict=False):
            found[name] = np.append(total, np.zeros(rows - 1))
        for name, text in zip(self._texts, row[texts:], strict=True):
            codes, values = _split(text.encode())
            decoded = [None if value == _NULL else value.decode() for value in values]
            if len(codes) != rows or (
                self._cuts and max(map(len, filter(None, decoded)), default=0) >= _CUT_AT
            ):
                raise AwkwardTextError
            if self._codec:
                decoded = [one and bytes.fromhex(one).decode(self._codec, "replace") for one in decoded]
            found[name] = Coded(codes, decoded)
        return [found[name] for name, _ in self._columns]


def _split(text: bytes) -> Coded:
    """Short values are told apart by a 64-bit hash, so that only the distinct ones become Python objects."""
    padded = np.frombuffer(text + _SEPARATOR + bytes(_LONGEST_HASHED), np.uint8)
    ends = np.flatnonzero(padded == ord(_SEPARATOR))
    starts = np.append(0, ends[:-1] + 1)
    lengths = ends - starts
    if (longest := lengths.max()) > _LONGEST_HASHED:
        return Coded.of(text.split(_SEPARATOR))
    words = np.ndarray(len(padded) - 7, "<u8", padded, strides=1)
    hashes = words[starts] & _FIRST_BYTES.take(lengths, mode="clip")
    for offset in range(8, longest, 8):
        hashes *= _ODD
        hashes = (hashes ^ (hashes >> 32)) * _ODD
        hashes ^= words[starts + offset] & _FIRST_BYTES.take(lengths - offset, mode="clip")
    examples, codes = _distinct(hashes)
    bounds = zip(starts[examples].tolist(), ends[examples].tolist(), strict=True)
    return Coded(codes.astype(np.int32, copy=False), [text[start:end] for start, end in bounds])


def _distinct(hashes: NDArray[np.uint64]) -> tuple[NDArray[Any], NDArray[Any]]:
    """This is `np.unique`'s index and inverse. A hash table is quicker, unless values share a slot."""
    rows, slots = np.arange(len(hashes), dtype=np.int32), ((hashes * _ODD) >> 48).view(np.int64)
    table = np.empty(1 << 16, np.int32)
    table[slots] = rows
    alike = table.take(slots)
    if (hashes.take(alike) != hashes).any():
        return np.unique(hashes, return_index=True, return_inverse=True)[1:]
    examples = np.flatnonzero(alike == rows)
    rows[examples] = np.arange(len(examples))
    return examples, rows.take(alike)
