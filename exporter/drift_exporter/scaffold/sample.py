"""A sample has a relation's columns, each with the values of some rows."""

import json
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from drift_exporter.config.data import Relation
from drift_exporter.config.values import spell
from drift_exporter.sources.catalog import NeutralKind
from drift_exporter.sources.connect import Connections

SAMPLE_ROWS = 2000
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")


def words_in(name: str) -> tuple[str, ...]:
    """`createdAt`, `Created At` and `created_at` are all (created, at)."""
    return tuple(word.lower() for word in _WORD.findall(name)) or (name,)


@dataclass(frozen=True, eq=False)
class Sampled:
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
