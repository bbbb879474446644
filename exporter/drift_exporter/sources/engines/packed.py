"""PostgreSQL sends a batch as one row of long strings, which costs both sides far less than many rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from drift_exporter.errors import DriftError
from drift_exporter.sources.batch import Coded, Column
from drift_exporter.sources.tallies import changes

_SEPARATOR, _NULL = b"\x1f", b"\x1e"
_LONGEST_HASHED = 40
_FIRST_BYTES = np.array([256**count - 1 for count in range(9)], np.uint64)
_ODD = np.uint64(0x9E3779B97F4A7C15)


class SeparatorInTextError(DriftError):
    """A value holds one of the two control characters that packing uses."""


class Packing:
    def __init__(self, columns: Sequence[tuple[str, bool]], *, in_hex: bool) -> None:
        self._columns, self._in_hex = columns, in_hex
        self._numbers = [name for name, is_number in columns if is_number]
        self._texts = [name for name, is_number in columns if not is_number]

    @property
    def aggregates(self) -> str:
        # Most of the cost is in the calls to a send function, and a point halves those.
        numbers = [f"COALESCE({name}::float8, 'NaN')" for name in self._numbers] + ["0"]
        packed = [
            f"string_agg(point_send(point({x}, {y})), NULL)"
            for x, y in zip(numbers[::2], numbers[1::2], strict=False)
        ]
        for name in self._texts:
            text = f"encode(convert_to({name}, 'UTF8'), 'hex')" if self._in_hex else name
            joined = f"string_agg(COALESCE({text}, chr({ord(_NULL)})), chr({ord(_SEPARATOR)}))"
            packed += [f"convert_to({joined}, 'UTF8')", f"count({name})"]
        return ", ".join(["count(*)", *packed])

    def unpacked(self, row: Sequence[Any]) -> list[Column]:
        rows, points = row[0], (len(self._numbers) + 1) // 2
        found: dict[str, Column] = {
            name: np.frombuffer(row[1 + index // 2], ">f8")[index % 2 :: 2].astype(np.float64)
            for index, name in enumerate(self._numbers)
        }
        for name, text, filled in zip(self._texts, row[1 + points :: 2], row[2 + points :: 2], strict=True):
            codes, values = _split(text)
            if len(codes) != rows or (_NULL in values and np.sum(codes != values.index(_NULL)) != filled):
                raise SeparatorInTextError
            found[name] = Coded(codes, list(map(self._decoded, values)))
        return [found[name] for name, _ in self._columns]

    def _decoded(self, value: Any) -> str | None:
        if value == _NULL:
            return None
        return (bytes.fromhex(value.decode()) if self._in_hex else value).decode()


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
    ordered = np.sort(hashes)
    codes = ordered[changes(ordered)].searchsorted(hashes)
    examples = np.empty(codes.max() + 1, np.int64)
    examples[codes] = np.arange(len(codes))
    bounds = zip(starts[examples].tolist(), ends[examples].tolist(), strict=True)
    return Coded(codes.astype(np.int32), [text[start:end] for start, end in bounds])
