"""A sample of a relation's rows suggests which columns can be watched, and as what."""

import json
import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from statistics import fmean
from typing import Any, Literal

from drift_exporter.config.data import Relation
from drift_exporter.config.values import spell
from drift_exporter.config.watched import Column
from drift_exporter.sources.catalog import NeutralKind
from drift_exporter.sources.connect import Connections
from drift_exporter.sources.times import ticks_per_second

SAMPLE_ROWS = 2000
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")

ID_NAME = r"(.*_)?(id|uuid|guid|pk)"
_PERSON = "user|customer|client|account|member|patient|person|employee|agent|session|device|visitor"
_PERSONAL_NAME = (
    r"(.*_)?(e_?mail|phone|address|ip|ssn|iban|password|secret|token|api_key|surname|username)"
    rf"(_number|_hash)?|(.*_)?({_PERSON})_(id|uuid|name|number|key)|((first|last|full)_)?name"
)
_TIME_NAME = r".*_(at|on|ts)|ts|(.*_)?(time|timestamp|datetime|date|epoch|created|updated)(_.*)?"
_CODE_NAME = r"(.*_)?(id|code|type|class|category|label|target|status|zip|cluster|segment|version|prediction)"
_WITH_UNIT = re.compile(r"-?[$€£¥] ?-?[\d.,]+|-?[\d.,]+ ?([$€£¥%]|[A-Za-z]{1,3})")
_MOST_CODES = 100
_SHORTEST_EMBEDDING = 4


def words_in(name: str) -> tuple[str, ...]:
    """`createdAt`, `Created At` and `created_at` are all (created, at)."""
    return tuple(word.lower() for word in _WORD.findall(name)) or (name,)


@dataclass(frozen=True, eq=False)
class Sampled:
    """This is one column of a sample."""

    name: str
    kind: NeutralKind
    values: Sequence[Any]
    """Each row has one, which is None for NULL."""
    sql: str | None = None
    """A value inside a JSON column is read by this expression."""

    @cached_property
    def words(self) -> tuple[str, ...]:
        return words_in(self.name)

    def is_named(self, pattern: str) -> bool:
        """The name is matched in lower case, with underscores."""
        return re.fullmatch(pattern, "_".join(self.words)) is not None

    def mentions(self, pattern: str) -> bool:
        return self.is_named(f"(.*_)?({pattern})(_.*)?")

    @cached_property
    def filled(self) -> list[Any]:
        return [value for value in self.values if value is not None and value != ""]

    @cached_property
    def distinct(self) -> set[str]:
        return {spell(value if isinstance(value, int | float) else str(value)) for value in self.filled}

    @cached_property
    def numbers(self) -> list[float]:
        """Only finite values count, and they may be written as text."""
        found = []
        for value in self.filled:
            with suppress(TypeError, ValueError, OverflowError):
                found.append(float(value))
        return [number for number in found if math.isfinite(number)]

    @cached_property
    def structures(self) -> list[Any]:
        """Objects and lists count, even if they are written as JSON text."""
        found = []
        for value in self.filled:
            with suppress(ValueError):
                found.append(json.loads(value) if isinstance(value, str) and value[0] in "[{" else value)
        return [value for value in found if isinstance(value, dict | list)]

    @property
    def is_flag(self) -> bool:
        return self.kind == "boolean" or self.distinct == {"0", "1"}


def take_sample(connections: Connections, relation: Relation, newest_by: str | None = None) -> list[Sampled]:
    """A sample has the first rows and, given a time column, the newest too."""
    catalog = connections.catalog(relation)
    kinds, rows = catalog.columns(), catalog.sample(SAMPLE_ROWS)
    if newest_by and len(rows) == SAMPLE_ROWS:
        seen = set(map(repr, rows))
        rows += [row for row in catalog.sample(SAMPLE_ROWS, newest_by) if repr(row) not in seen]
    return [Sampled(name, kind, [row[at] for row in rows]) for at, (name, kind) in enumerate(kinds.items())]


@dataclass
class Guesses:
    columns: dict[str, Column] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    """Each name has its reason, such as `an identifier`."""


def sort_columns(sample: Iterable[Sampled]) -> Guesses:
    guesses = Guesses()
    for column in sample:
        if reason := why_not(column):
            guesses.left_out[column.name] = reason
        else:
            guesses.columns[column.name] = Column(type=type_of(column), sql=column.sql)
    return guesses


def is_time(column: Sampled) -> bool:
    if column.kind in ("time", "date"):
        return True
    units = [ticks_per_second(value) for value in column.filled[:100]]
    # ISO text speaks for itself; a large number is a time only if its name says so.
    readable = [unit for unit in units if unit == 0 or (unit and column.is_named(_TIME_NAME))]
    return len(readable) > 0.8 * len(units)


def why_not(column: Sampled) -> str | None:
    """A column is left out if its drift would mean nothing, or its values should not be published."""
    if not column.filled:
        return "empty in the sample"
    if is_time(column):
        return "a time"
    if column.is_named(_PERSONAL_NAME) and not column.is_flag and not _is_measurement(column):
        return "personal or secret"
    if 2 * len(column.structures) > len(column.filled):
        return None if _is_embedding(column) else "JSON or a list"
    rows, distinct = len(column.filled), len(column.distinct)
    if (column.is_named(ID_NAME) and distinct > min(_MOST_CODES, rows / 2)) or _is_row_number(column):
        return "an identifier"
    if _is_numeric(column):
        return None
    texts = [str(value) for value in column.filled]
    if any(re.fullmatch(r"\S+@\S+\.\w+", text) for text in texts):
        return "personal or secret"
    if distinct > 20 and 2 * sum(map(bool, map(_WITH_UNIT.fullmatch, texts))) > rows:
        return "numbers with a unit such as % or kg, which must be removed first"
    mostly_unique = (rows >= 10 and distinct > 0.9 * rows) or distinct > max(_MOST_CODES, rows / 2)
    if fmean(map(len, texts)) > 60 or (mostly_unique and fmean(text.count(" ") for text in texts) >= 1):
        return "free text"
    return "an identifier" if mostly_unique else None


def type_of(column: Sampled) -> Literal["numeric", "categorical", "embedding"]:
    if _is_embedding(column):
        return "embedding"
    is_code = column.is_named(_CODE_NAME) and len(column.distinct) <= min(_MOST_CODES, len(column.filled) / 2)
    if column.is_flag or not _is_numeric(column) or (is_code and not _is_measurement(column)):
        return "categorical"
    return "numeric"


def _is_numeric(column: Sampled) -> bool:
    """Text counts too, if it is numbers but for a few markers such as N/A."""
    if column.kind in ("number", "integer"):
        return True
    if column.kind == "boolean" or any(re.match(r"0\d", text) for text in column.distinct):
        return False
    numbers = len(set(column.numbers))
    return numbers >= 2 * (len(column.distinct) - numbers) or numbers > max(10, len(column.distinct) / 2)


def _is_measurement(column: Sampled) -> bool:
    return _is_numeric(column) and not all(number.is_integer() for number in column.numbers)


def _is_row_number(column: Sampled) -> bool:
    numbers = sorted(column.numbers)
    if len(numbers) < 20 or len(numbers) > len(column.distinct) or _is_measurement(column):
        return False
    return sum(later - earlier == 1 for earlier, later in pairwise(numbers)) > 0.9 * len(numbers)


def _is_embedding(column: Sampled) -> bool:
    vectors = column.structures[:50]
    return (
        len({len(vector) for vector in vectors}) == 1
        and len(vectors[0]) >= _SHORTEST_EMBEDDING
        and all(type(number) in (int, float) for vector in vectors for number in vector)
    )
