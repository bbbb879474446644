"""A sample stands for all of a relation's rows, and has a column for each key inside its objects."""

import json
import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from drift_exporter.config.values import spell
from drift_exporter.errors import InputError
from drift_exporter.sources.catalog import Catalog, NeutralKind
from drift_exporter.sources.nested import spell_key
from drift_exporter.sources.surrogates import mended
from drift_exporter.tools.init.personal import personal_values

NEARLY_ALL = 0.99
"""What holds for this share of the rows is taken to hold, and the others for strays."""

_SAMPLE_ROWS = 3000
_FEWEST_VALUES = 30
_MOST_KEYS = 1000
_DEEPEST = 12
# A longer list of numbers is more likely an embedding than a row of features.
_MOST_POSITIONS = 128
_SCALAR = (str, int, float)
_STRUCTURE = (dict, list)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
# Inside any other object, such as `store`, an id or a name is that thing's and not the row's.
_ENVELOPE = re.compile(r"(?i)(.*\.)?(meta(data)?|request|inputs?|features|payload|data|event|body)\.[^.]*")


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
    key: str | None = None
    """A value inside an object has this key there."""
    catalog: Catalog | None = None
    rare: Sequence[Any] = ()
    """A column that few rows fill has a sample of its own."""
    unopened: str | None = None
    """This says why a column cannot be read, or why its objects were not taken apart."""

    @cached_property
    def words(self) -> tuple[str, ...]:
        return words_in(self.name)

    @cached_property
    def own_words(self) -> tuple[str, ...]:
        """A key's words leave out the objects round it."""
        own = words_in(self.key) if self.key else self.words
        return self.words if own in (("id",), ("name",)) and not _ENVELOPE.fullmatch(self.name) else own

    def is_named(self, pattern: str) -> bool:
        """The name is matched in lower case, with underscores."""
        return any(re.fullmatch(pattern, "_".join(words)) for words in {self.words, self.own_words})

    def mentions(self, pattern: str) -> bool:
        return self.is_named(f"(.*_)?({pattern})(_.*)?")

    @cached_property
    def filled(self) -> list[Any]:
        return [value for value in self.rare or self.values if value is not None and value != ""]

    @property
    def filled_share(self) -> float:
        return 0 if self.rare else len(self.filled) / len(self.values)

    @cached_property
    def spelled_scalars(self) -> list[str]:
        """The different texts and numbers as categories, in the order in which they first come."""
        scalars = dict.fromkeys(value for value in self.filled if isinstance(value, _SCALAR))
        return list(dict.fromkeys(map(spell, scalars)))

    @cached_property
    def distinct(self) -> set[str]:
        others = (str(value) for value in self.filled if not isinstance(value, _SCALAR))
        return {*self.spelled_scalars, *others}

    @cached_property
    def spellings(self) -> set[str]:
        """The distinct values as they are written, where a text file's 1.10 was read as the number 1.1."""
        if self.catalog and self.kind == "number" and not self.key:
            return self.catalog.spellings.get(self.name, set())
        return self.distinct

    def require_readable(self) -> None:
        if self.unopened and not self.filled:
            raise InputError(self.unopened)

    @property
    def rows(self) -> int:
        """The sample was drawn from so many."""
        return self.catalog.rows if self.catalog else len(self.values)

    @property
    def sees_all(self) -> bool:
        return self.catalog is None or self.catalog.sees_all

    @cached_property
    def distinct_share(self) -> float:
        """Values that repeat in a million rows seldom do in a sample, so then all rows are asked."""
        filled, distinct = len(self.filled), len(self.distinct)
        if self.catalog and self.rows > len(self.values) and 2 * distinct > filled:
            filled, distinct = self.catalog.count_distinct(self.name)
        return distinct / max(1, filled)

    @property
    def is_constant(self) -> bool:
        """Whether every row has the same value. A rare one may escape a sample, so all are asked."""
        if len(self.distinct) != 1 or self.filled_share < 1:
            return False
        is_all = self.catalog is None or self.rows <= len(self.values) or self.structures
        return bool(is_all or (self.catalog and self.catalog.count_distinct(self.name)[1] == 1))

    @property
    def varies(self) -> bool:
        """Whether more than a few stray rows differ from the commonest value, or from NULL."""
        ((_, rows),) = Counter(map(str, self.values)).most_common(1)
        return rows < NEARLY_ALL * len(self.values)

    @cached_property
    def numbers(self) -> list[float]:
        """Only finite values count, and they may be written as text."""
        return list(filter(math.isfinite, map(_as_float, self.filled)))

    @cached_property
    def structures(self) -> list[Any]:
        """Objects and lists count, even if they are written as JSON text."""
        if self.kind in ("number", "integer", "boolean"):
            return []
        return [value for value in map(_parsed, self.filled) if isinstance(value, _STRUCTURE)]

    @property
    def is_flag(self) -> bool:
        return self.kind == "boolean" or self.distinct == {"0", "1"}


def take_sample(catalog: Catalog, closed: Collection[str] = ()) -> list[Sampled]:
    """Each object gives way to its keys, unless its name is among the closed ones."""
    names = catalog.names()
    if not (kinds := catalog.find(names)):
        raise InputError(catalog.unreadable[names[0]])
    rows = catalog.sample(list(kinds), _SAMPLE_ROWS)
    values = {name: [row[at] for row in rows] for at, name in enumerate(kinds)}
    columns = [
        Sampled(name, kinds[name], values[name], catalog=catalog)
        if name in kinds
        else Sampled(name, "other", [None] * len(rows), unopened=catalog.unreadable[name])
        for name in names
    ]
    return list(_opened(catalog, columns, set(kinds), set(map(str.lower, closed)), 0))


def _opened(
    catalog: Catalog, columns: list[Sampled], taken: set[str], closed: set[str], depth: int
) -> Iterator[Sampled]:
    for column in _with_rare_values(catalog, columns):
        can_hold = column.kind in ("json", "text", "other") and column.name.lower() not in closed
        if can_hold and catalog.is_a_file and _is_a_row_without_names(column):
            column = replace(column, values=list(map(_by_position, column.values)))
        objects = [value for value in column.structures if isinstance(value, dict)] if can_hold else []
        if 2 * len(objects) <= len(column.filled) or depth == _DEEPEST:
            yield replace(column, kind=_kind_of(column.filled)) if column.kind == "json" else column
            continue
        keys = dict.fromkeys(key for each in objects for key in each)
        if catalog.rows > len(column.values):
            keys |= dict.fromkeys(sorted(catalog.keys(column.name, _MOST_KEYS)))
        if personal_values("", list(keys)):  # They would be published as the names of columns.
            yield replace(column, unopened="objects whose keys are personal")
            continue
        inside = _members(catalog, column, list(keys), taken) if 0 < len(keys) <= _MOST_KEYS else []
        if inside:
            yield from _opened(catalog, inside, taken, closed, depth + 1)
        elif len(keys) > _MOST_KEYS:
            yield replace(column, unopened=f"objects with more than {_MOST_KEYS:,} different keys")
        else:
            yield replace(column, unopened="JSON that the database cannot read" if keys else "empty objects")


def _is_a_row_without_names(column: Sampled) -> bool:
    """Return whether a model's input or output is a list of values, as a line of CSV is."""
    lists = [value for value in column.structures if isinstance(value, list)]
    if column.words[0] not in ("input", "output") or not lists:
        return False
    ((length, rows),) = Counter(map(len, lists)).most_common(1)
    kinds = {type(value) for values in lists for value in values}
    is_flat = not kinds.intersection(_STRUCTURE)
    return is_flat and 2 * rows > len(column.filled) and (length <= _MOST_POSITIONS or str in kinds)


def _by_position(value: Any) -> Any:
    parsed = _parsed(value)
    return {str(at): part for at, part in enumerate(parsed)} if isinstance(parsed, list) else value


def _members(catalog: Catalog, column: Sampled, keys: list[str], taken: set[str]) -> list[Sampled]:
    objects = [value if isinstance(value, dict) else {} for value in map(_parsed, column.values)]
    members, lowered = [], set(map(str.lower, taken))
    for key in keys:
        values = [each.get(key) for each in objects]
        # Without quotes, the name could be another column's, or seem to have more keys than it has.
        is_unclear = f"{column.name}.{key}".lower() in lowered or (
            "." in key
            and ('"' in column.name + key or key.partition(".")[0] in keys or dict in map(type, values))
        )
        name = f"{column.name}.{spell_key(key, quoted=is_unclear)}"
        members.append(Sampled(name, "json", values, key, catalog))
    taken |= {member.name for member in members}
    readable = catalog.find([member.name for member in members])
    return [
        member if member.name in readable else replace(member, unopened="a key that cannot be read")
        for member in members
        if readable
    ]


def _with_rare_values(catalog: Catalog, columns: list[Sampled]) -> list[Sampled]:
    thin = [
        column.name
        for column in columns
        if len(column.filled) < _FEWEST_VALUES and catalog.rows > len(column.values) and not column.unopened
    ]
    counts = catalog.count_filled(thin)
    return [
        replace(column, rare=catalog.sample_filled(column.name, _SAMPLE_ROWS / counts[column.name]))
        if counts.get(column.name)
        else column
        for column in columns
    ]


def _kind_of(values: Sequence[Any]) -> NeutralKind:
    types = set(map(type, values))
    if types and types <= {int, float}:
        return "number" if float in types else "integer"
    return "boolean" if types == {bool} else "other" if bytes in types else "text"


def _as_float(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def _parsed(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
        with suppress(ValueError, RecursionError):
            return json.loads(mended(value))
    return value
