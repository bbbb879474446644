"""A selection chooses rows of one relation, by time and by the ids of other chosen rows."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from drift_exporter.sources.engines.dialect import BARE_UUID, Dialect, Expression
from drift_exporter.sources.engines.engine import Row
from drift_exporter.sources.query import Query
from drift_exporter.sources.requests import Rows
from drift_exporter.sources.table import Reading, Table

# Below 2³¹, so that a product of two residues fits in 64 bits on every engine.
PRIME = 2_147_483_647
# A row that is joined takes about this many times as long as one that is only read.
_JOIN_COSTS = 4
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


def scrambled(dialect: Dialect, number: str) -> str:
    """An integer maps to a pseudo-random number in [0, PRIME), the same on every engine."""
    residue = dialect.modulo(f"{dialect.modulo(number, PRIME)} * 1103515245 + 12345", PRIME)
    return dialect.modulo(f"{dialect.modulo(f'{residue} * {residue}', PRIME)} * 950706376", PRIME)


def has_one_of(table: Table, ids: Sequence[Row]) -> str:
    """The ids are given as text. If they have several columns, the test may let other rows through too."""
    engine, tests = table.engine, []
    for own, texts in zip(table.ids, zip(*ids, strict=True), strict=True):
        values = dict.fromkeys(text for text in texts if text is not None)
        if own.kind == "integer":
            column, listed = own.sql, [text for text in values if re.fullmatch(r"-?[0-9]{1,20}", text)]
        elif own.type_name == BARE_UUID:
            column, listed = own.sql, [engine.literal(text) for text in values if _UUID.fullmatch(text)]
        else:
            indexed = own.kind == "text" or engine.as_id_of(Expression("''", "text"), own) is not None
            column, listed = own.sql if indexed else engine.text(own), list(map(engine.literal, values))
            if indexed and own.kind != "text":
                listed = [
                    str(engine.as_id_of(Expression(engine.to_text(text), "text"), own)) for text in listed
                ]
        tests.append(engine.is_listed(column, listed))
    return " AND ".join(tests)


def _id_names(parts: Sequence[str]) -> list[str]:
    return [f"drift_id{index}" for index in range(len(parts))]


def _has_window(expressions: Sequence[str]) -> bool:
    """A window function needs all of its rows at once."""
    return any(re.search(r"\bOVER\s*[(\w]", sql, re.IGNORECASE) for sql in expressions)


def in_pages(query: Query, table: Table, select: str, pages: Callable[[], list[str]]) -> str:
    """Return the select, which ends in a condition, as one for each page where the engine needs that."""
    if not table.engine.reads_in_pages or _has_window([select]):
        return select
    return query.union([f"{select} AND {page}" for page in pages()])


@dataclass(frozen=True)
class Selection:
    """Its rows lie in [start, end), meet the conditions, and share an id with a row of any driver."""

    table: Table
    start: int
    end: int
    conditions: tuple[str, ...] = ()
    drivers: tuple["Selection", ...] = ()
    staged_drivers: str = ""
    """This stage has the drivers' rows already, with the `ids_of_drivers`."""

    @property
    def time(self) -> str:
        return self.table.time_column.seconds(self.start, self.end)

    def drawn(self, rows: Rows) -> "Selection":
        """Leave out the rows whose lot is higher than the request's last."""
        if rows.last_lot is None:
            return self
        seed = self._moment if rows.lots_go_by_time else self.read(Reading("seed"))
        return replace(self, conditions=(f"{scrambled(self.table.engine, seed)} <= {rows.last_lot}",))

    @property
    def _moment(self) -> str:
        engine = self.table.engine
        return engine.modulo(engine.floor(f"{self.time} * 1000 + 0.5"), PRIME)

    @property
    def tests(self) -> list[str]:
        return [
            self.table.time_column.between(self.start, self.end),
            *self.table.restriction,
            *self.conditions,
        ]

    def select(self, query: Query, columns: Sequence[str]) -> str:
        return self._select(columns, *self._ids(query))

    def scan(self, query: Query, columns: Sequence[str]) -> str:
        """It selects the same rows, but in pages where a long read would keep writers waiting."""
        table, engine = self.table, self.table.engine
        if not engine.reads_in_pages or _has_window(columns):
            return self.select(query, columns)
        ours, ids = self._ids(query)
        if not ids:
            return in_pages(query, table, self._select(columns, ours, ids), lambda: self.pages(len(columns)))
        if (pages := self._pages_of_ids(_JOIN_COSTS * len(columns))) == 1 and self._has_index_on_id():
            return self._select(columns, ours, ids)
        ids = query.copy([f"SELECT DISTINCT * FROM {ids}"])
        if self._has_index_on_id():
            size = f"((SELECT MAX(_rowid_) FROM {ids}) / {pages} + 1)"
            ranges = (f"_rowid_ >= {n} * {size} AND _rowid_ < {n + 1} * {size}" for n in range(pages))
            selects = [self._select(columns, ours, f"(SELECT * FROM {ids} WHERE {one})") for one in ranges]
        else:
            selects = [f"{self._select(columns, ours, ids)} AND {page}" for page in self.pages(1)]
        return f"SELECT * FROM {query.copy(selects)}"

    def pages(self, width: int) -> list[str]:
        table, time = self.table, self.table.time_column
        rough = time.roughly_between(self.start, self.end)
        exact = time.exactly_between(self.start, self.end)
        return table.engine.pages(table.source, time.column.sql, rough, exact, width)

    def _pages_of_ids(self, width: int) -> int:
        return sum(one._pages_of_ids(width) if one.drivers else len(one.pages(width)) for one in self.drivers)

    def _has_index_on_id(self) -> bool:
        name = self.table.finder.relation.table
        leading = self.table.engine.leading_index_columns(name) if name else None
        return not set(map(str.lower, leading or ())).isdisjoint(map(str.lower, self.table.id_names))

    def _select(self, columns: Sequence[str], ours: Sequence[str], ids: str) -> str:
        source, tests = self.table.source_of(self), self.tests
        if ids:
            source, among = self.table.engine.among(source, ours, _id_names(ours), ids)
            tests.append(among)
        return self.table.engine.select(columns, f"{source} WHERE {' AND '.join(tests)}")

    def _ids(self, query: Query) -> tuple[list[str], str]:
        """Return the id's parts and the stage that has their values, if there are drivers."""
        if not self.drivers:
            return [], ""
        ours = [own for own, _ in self._comparable_ids]
        if self.staged_drivers:
            return ours, query.stage(f"SELECT {', '.join(_id_names(ours))} FROM {self.staged_drivers}")
        selects = [driver.scan(query, self.ids_of_drivers) for driver in self.drivers]
        return ours, query.stage(" UNION ALL ".join(selects))

    @property
    def ids_of_drivers(self) -> list[str]:
        """The drivers' columns that these rows' ids are sought among."""
        theirs = [other for _, other in self._comparable_ids]
        return [f"{sql} AS {name}" for sql, name in zip(theirs, _id_names(theirs), strict=True)]

    @property
    def _comparable_ids(self) -> list[tuple[str, str]]:
        """Each part of the id with that of the drivers, in a form that an index of ours can serve."""
        engine = self.table.engine
        pairs = []
        for own, other in zip(self.table.ids, self.drivers[0].table.ids, strict=True):
            same_type = own.kind == other.kind and (own.kind != "other" or own.type_name == other.type_name)
            alike = same_type and own.collation == other.collation
            converted = other.sql if alike else engine.as_id_of(other, own)
            pairs.append((own.sql, converted) if converted else (engine.text(own), engine.text(other)))
        return pairs

    def read(self, reading: Reading) -> str:
        table, engine = self.table, self.table.engine
        if reading.form == "batch":
            ids = [column.sql if column.kind == "integer" else engine.text(column) for column in table.ids]
            order = [self.time, *map(engine.ascending, ids)]
            return engine.to_integer(f"ROW_NUMBER() OVER (ORDER BY {', '.join(order)})")
        if reading.form == "lot":
            return scrambled(engine, self.read(Reading("seed")))
        if reading.form != "seed":
            return table.read(reading)
        seed = self._moment
        for column in table.ids:
            number = (
                engine.modulo(column.sql, PRIME)
                if column.kind == "integer"
                else engine.digest(engine.text(column))
            )
            seed = engine.modulo(f"{seed} * 48271 + COALESCE({engine.to_integer(number)}, 0)", PRIME)
        return seed
