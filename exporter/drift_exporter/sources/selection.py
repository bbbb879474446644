"""A selection chooses rows of one relation, by time and by the ids of other chosen rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from drift_exporter.sources.engines.dialect import Dialect, Expression
from drift_exporter.sources.engines.engine import Row
from drift_exporter.sources.query import Query
from drift_exporter.sources.table import Reading, Table

# Below 2³¹, so that a product of two residues fits in 64 bits on every engine.
PRIME = 2_147_483_647


def scrambled(dialect: Dialect, number: str) -> str:
    """An integer maps to a pseudo-random number in [0, PRIME), the same on every engine."""
    residue = dialect.modulo(f"{dialect.modulo(number, PRIME)} * 1103515245 + 12345", PRIME)
    return dialect.modulo(f"{dialect.modulo(f'{residue} * {residue}', PRIME)} * 950706376", PRIME)


def comparable_id(table: Table, column: Expression, *, as_text: bool = False) -> str:
    return column.sql if column.kind == "integer" and not as_text else table.engine.text(column)


def has_one_of(table: Table, ids: list[Row]) -> str:
    """The ids are given as text. If they have several columns, the test may let other rows through too."""
    engine, tests = table.engine, []
    for own, texts in zip(table.ids, zip(*ids, strict=True), strict=True):
        values = dict.fromkeys(text for text in texts if text is not None)
        if own.kind == "integer":
            column, listed = own.sql, [text for text in values if re.fullmatch(r"-?[0-9]{1,20}", text)]
        else:
            indexed = own.kind == "text" or engine.as_id_of(Expression("''", "text"), own) is not None
            column, listed = own.sql if indexed else engine.text(own), list(map(engine.literal, values))
            if indexed and own.kind != "text":
                listed = [
                    str(engine.as_id_of(Expression(engine.to_text(text), "text"), own)) for text in listed
                ]
        tests.append(f"{column} IN ({', '.join(listed) or 'NULL'})")
    return " AND ".join(tests)


@dataclass(frozen=True)
class Selection:
    """Its rows lie in [start, end), meet the conditions, and share an id with a row of any driver."""

    table: Table
    start: int
    end: int
    conditions: tuple[str, ...] = ()
    drivers: tuple["Selection", ...] = ()

    @property
    def time(self) -> str:
        return self.table.time_column.seconds(self.start, self.end)

    def drawn(self, last_lot: int | None) -> "Selection":
        if last_lot is None:
            return self
        return replace(self, conditions=(f"{self.read(Reading('lot'))} <= {last_lot}",))

    @property
    def tests(self) -> list[str]:
        return [self.table.time_column.between(self.start, self.end), *self.conditions]

    def select(self, query: Query, columns: Sequence[str]) -> str:
        source, *driven = self._driven(query) if self.drivers else [self.table.source_of(self)]
        return f"SELECT {', '.join(columns)} FROM {source} WHERE {' AND '.join([*self.tests, *driven])}"

    def _driven(self, query: Query) -> tuple[str, str]:
        engine = self.table.engine
        ours, theirs = [], []
        for own, other in zip(self.table.ids, self.drivers[0].table.ids, strict=True):
            same_type = own.kind == other.kind and (own.kind != "other" or own.type_name == other.type_name)
            alike = same_type and own.collation == other.collation
            converted = other.sql if alike else engine.as_id_of(other, own)
            ours.append(own.sql if converted else engine.text(own))
            theirs.append(converted or engine.text(other))
        names = [f"drift_id{index}" for index in range(len(ours))]
        columns = [f"{sql} AS {name}" for sql, name in zip(theirs, names, strict=True)]
        ids = query.stage(" UNION ALL ".join(driver.select(query, columns) for driver in self.drivers))
        return engine.among(self.table.source_of(self), ours, names, ids)

    def read(self, reading: Reading) -> str:
        table, engine = self.table, self.table.engine
        if reading.form == "batch":
            order = [self.time, *(engine.ascending(comparable_id(table, column)) for column in table.ids)]
            return engine.to_integer(f"ROW_NUMBER() OVER (ORDER BY {', '.join(order)})")
        if reading.form == "lot":
            return scrambled(engine, self.read(Reading("seed")))
        if reading.form != "seed":
            return table.read(reading)
        seed = engine.modulo(engine.floor(f"{self.time} * 1000 + 0.5"), PRIME)
        for column in table.ids:
            number = (
                engine.modulo(column.sql, PRIME)
                if column.kind == "integer"
                else engine.digest(engine.text(column))
            )
            seed = engine.modulo(f"{seed} * 48271 + COALESCE({engine.to_integer(number)}, 0)", PRIME)
        return seed
