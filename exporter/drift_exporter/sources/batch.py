"""A batch holds some rows as columns, and reads their values as the SQL of `Dialect` does."""

import math
import re
import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from drift_exporter.config.values import spell
from drift_exporter.sources.engines.dialect import HUGE, NO_VALUE_WORDS, NUMBER_PATTERN
from drift_exporter.stats.counts import Floats

_NUMBER = re.compile(NUMBER_PATTERN)
_PLAIN_TYPES = {float, int, type(None)}


class Coded(NamedTuple):
    """Each distinct value is held, and read, once. A row's code is the place of its value."""

    codes: NDArray[np.int32]
    values: Sequence[Any]

    @classmethod
    def of(cls, values: Sequence[object]) -> "Coded":
        places: defaultdict[object, int] = defaultdict(count().__next__)
        return cls(np.fromiter(map(places.__getitem__, values), np.int32, len(values)), list(places))

    @classmethod
    def of_numbers(cls, numbers: Floats) -> "Coded":
        values, codes = np.unique(numbers, return_inverse=True)
        return cls(codes.astype(np.int32), values.tolist())

    def mapped(self, read: Callable[[Any], object], kind: type) -> NDArray[Any]:
        return np.array(list(map(read, self.values)), kind).take(self.codes)


Column = Floats | Coded
"""Numbers have NaN for NULL."""
Holds = Literal["text", "numbers", "addends"]
"""Addends are numbers of which only the sum matters, so one row may bring all of it."""


def columns_of(rows: Sequence[Sequence[object]], holding: Iterable[Holds]) -> list[Column]:
    """A column of numbers may hold anything on SQLite, and is then coded like text."""
    return [
        _coded(values) if holds == "text" else _numbers(values)
        for values, holds in zip(zip(*rows, strict=True), holding, strict=True)
    ]


def _numbers(values: Sequence[Any]) -> Column:
    # Packing is the quickest way to learn that there is no NULL and no text.
    with suppress(struct.error):
        return np.frombuffer(struct.pack(f"{len(values)}d", *values))
    return _coded(values) if set(map(type, values)) - _PLAIN_TYPES else np.array(values, float)


def _coded(values: Sequence[Any]) -> Coded:
    """Some drivers give a large value as something to read."""
    codes, distinct = Coded.of(values)
    return Coded(codes, [value.read() if hasattr(value, "read") else value for value in distinct])


def taken(column: Column, which: NDArray[Any]) -> Column:
    return column._replace(codes=column.codes[which]) if isinstance(column, Coded) else column[which]


def finite(numbers: Floats) -> Floats:
    if np.fmax.reduce(numbers, initial=0) > HUGE or np.fmin.reduce(numbers, initial=0) < -HUGE:
        return np.where(np.isinf(numbers), np.nan, np.clip(numbers, -HUGE, HUGE))
    return numbers


def as_text(value: Any) -> str | None:
    if type(value) is str and value not in ("true", "false"):
        return value
    if isinstance(value, float) and not abs(value) < 1e38:
        return repr(value) if math.isfinite(value) else None
    return None if value is None else value.hex() if isinstance(value, bytes) else spell(value)


def as_number(value: Any) -> float:
    if isinstance(value, str):
        value = spell(value)
        return float(value) if _NUMBER.fullmatch(value) else math.nan
    return math.nan if value is None or isinstance(value, bytes) else float(value)


def as_number_or_day(value: Any) -> float:
    """SQLite has no type for times, so their text is read as other engines read the type."""
    if isinstance(value, str) and re.match(r"\d{4}-\d\d-\d\d", value):
        with suppress(ValueError):
            moment = datetime.fromisoformat(value)
            return moment.replace(tzinfo=moment.tzinfo or UTC, microsecond=0).timestamp() / 86400
    return as_number(value)


def has_digit(value: object) -> bool:
    return isinstance(value, str) and any(map(str.isdigit, value))


def has_text(value: object) -> bool:
    return isinstance(value, bytes) or (
        isinstance(value, str) and value.strip(" ").lower() not in NO_VALUE_WORDS
    )
