"""Values from the data get names that are short and printable, and never one name for two values."""

import hashlib
import re
from collections.abc import Collection
from functools import lru_cache
from itertools import pairwise

from drift_exporter.monitor.reference.content import Bins
from drift_exporter.monitor.wording.formats import printable
from drift_exporter.sources.batch import has_digit
from drift_exporter.sources.spelling import FLAG_WORDS
from drift_exporter.stats.categorical_bins import CategoricalBins
from drift_exporter.stats.counts import Edge

OTHER, MISSING, EMPTY = "(other)", "(missing)", "(empty)"
AVERAGES = ("median", "mean")
LONGEST_NAME = 100
_ESCAPE = re.compile(r"\\(x\w{2}|u\w{4}|U\w{8}|.)")


def value_names(values: Collection[str | None], *, in_digits: bool) -> list[str]:
    """Name each value. A flag is counted as 1 and 0, but not every 1 and 0 is a flag."""
    is_flag = not in_digits and not any(has_digit(value) for value in values if value not in FLAG_WORDS)
    flags = FLAG_WORDS if is_flag else {}
    return [MISSING if value is None else flags.get(value) or _printable(value) for value in values]


def run_name(value: str) -> str:
    return _printable(value)


def _printable(value: str) -> str:
    if not value:
        return EMPTY
    is_bare = value == value.strip() and value[0].isprintable() and value[0] not in "('\""
    if is_bare and printable(value) == value and value not in AVERAGES:
        name = value
    else:
        name = _ESCAPE.sub(lambda found: _as_written(found[0]), repr(value))
    if len(name) < LONGEST_NAME:
        return name
    digest = hashlib.sha256(value.encode(errors="backslashreplace")).hexdigest()[:8]
    return f"{name[: LONGEST_NAME - 9]}…{digest}"


def _as_written(escape: str) -> str:
    return escape if len(escape) == 2 else printable(escape.encode().decode("unicode_escape"))


@lru_cache(maxsize=4096)
def range_names(edges: tuple[Edge, ...]) -> tuple[str, ...]:
    """Each of the len(edges) + 1 bins is named with as few digits as tell the edges apart."""
    values = {edge.value for edge in edges}
    digits = next(
        (n for n in range(3, 17) if len({_number(value, n) for value in values}) == len(values)), 17
    )
    names = []
    for low, high in pairwise([None, *edges, None]):
        start, end = (_number(edge.value, digits) if edge else "" for edge in (low, high))
        if low and high:
            names.append(start if start == end else f"{start} to {end}")
        elif high:
            names.append(f"{end} or less" if high.above else f"under {end}")
        elif low:
            names.append(f"over {start}" if low.above else f"{start} or more")
        else:
            names.append("any number")
    return tuple(names)


def _number(value: float, digits: int) -> str:
    return f"{value:.0f}" if 10**digits <= abs(value) < 1e15 else f"{value:.{digits}g}"


def bin_names(bins: Bins, *, in_digits: bool) -> list[str]:
    """Only the coarse bins have names."""
    if isinstance(bins, CategoricalBins):
        return [*value_names(bins.values, in_digits=in_digits), OTHER, MISSING]
    return [*range_names(bins.coarse), MISSING]
