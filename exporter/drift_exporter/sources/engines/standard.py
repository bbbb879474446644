"""Standard SQL reads values on any other database. Where products differ, SQLAlchemy has the spelling."""

from collections.abc import Sequence
from functools import cache, reduce
from typing import Any

import sqlalchemy as sa

from drift_exporter.sources.engines.dialect import NUMERIC, TEMPORAL, Dialect, Expression

_LONGEST_ID = 255
_DIGESTED_LETTERS = 5
_TO_THE_MINUTE = "____-__-_____:__"


class Standard(Dialect):
    has_window_clause = False

    def __init__(self, dialect: sa.Dialect) -> None:
        self._dialect, self._template = dialect, cache(self._compile)
        self.bigint, self.varchar = (
            one.compile(dialect) for one in (sa.BigInteger(), sa.String(_LONGEST_ID))
        )
        self.is_true = " = " + self._compile(sa.true)
        self.no_table = self._compile(lambda: sa.select(sa.text("drift"))).partition("drift")[2]

    def _compile(self, build: Any, *arguments: object) -> str:
        """Braces in the result are places for SQL. A % is not doubled, since no statement has parameters."""
        compiled = build(*arguments).compile(dialect=self._dialect, compile_kwargs={"literal_binds": True})
        return str(compiled).replace("%%", "%")

    def quote(self, name: str) -> str:
        quoted: str = self._dialect.identifier_preparer.quote_identifier(name)
        return quoted.replace("%%", "%") if quoted.count("%") > name.count("%") else quoted

    def limited(self, select: str, most: int) -> str:
        before, _, after = self._template(_limited, most).partition("drift_columns")
        return before + select.removeprefix("SELECT ") + after.partition("drift_rows")[2]

    def modulo(self, sql: str, by: int) -> str:
        return f"({self._template(_modulo).format(f'({sql})', by)})"

    def substring(self, text: str, start: object, length: int) -> str:
        return self._template(_substring).format(text, start, length)

    def length(self, text: str) -> str:
        return self._template(_length).format(text)

    def extract(self, field: str, sql: str) -> str:
        return self._template(_extract, field).format(sql)

    def clamp(self, sql: str, low: object, high: object) -> str:
        return f"CASE WHEN {sql} < {low} THEN {low} WHEN {sql} > {high} THEN {high} ELSE {sql} END"

    def ascending(self, sql: str) -> str:
        return f"CASE WHEN {sql} IS NULL THEN 0 ELSE 1 END, {sql}"

    def nulls_last(self, sql: str) -> str:
        return f"CASE WHEN {sql} IS NULL THEN 1 ELSE 0 END, {sql}"

    def among(
        self, table: str, columns: Sequence[str], values: Sequence[str], source: str
    ) -> tuple[str, str]:
        # Some planners would run a subquery once for each row.
        equal = " AND ".join(
            f"{ours} = drift_ids.{theirs}" for ours, theirs in zip(columns, values, strict=True)
        )
        return (
            f"(SELECT DISTINCT {', '.join(values)} FROM {source}) drift_ids JOIN {table} ON {equal}",
            "1 = 1",
        )

    def digest(self, text: str) -> str:
        """Standard SQL has no hash, so this reads the last letters, where ids differ most."""
        padded = self._template(_joined).format(f"'{'0' * _DIGESTED_LETTERS}'", text)
        digits = " ".join(f"WHEN '{digit:x}' THEN {digit}" for digit in range(16))
        letters = (
            self.substring(padded, f"{self.length(padded)} - {n}", 1) for n in range(_DIGESTED_LETTERS)
        )
        return (
            f"({' + '.join(f'CASE {one} {digits} ELSE 16 END * {17**n}' for n, one in enumerate(letters))})"
        )

    def is_integer(self, text: str) -> str:
        return f"{self._is_digits_and(text, ['', '-'])} AND {self.length(text)} < 19"

    def parse_double(self, text: str) -> str:
        text = f"TRIM({text})"
        return f"CASE WHEN {self._is_digits_and(text, ['', '-', '.', '-.'])} THEN {self.to_double(text)} END"

    def parse_finite(self, text: str) -> str:
        return self.parse_double(text)

    def _is_digits_and(self, text: str, marks: Sequence[str]) -> str:
        rest = reduce(lambda sql, digit: f"REPLACE({sql}, '{digit}', '')", range(10), text)
        listed = ", ".join(f"'{mark}'" for mark in marks)
        return f"{rest} IN ({listed}) AND {text} NOT IN ({listed}) AND {text} NOT LIKE '_%-%'"

    def text(self, column: Expression) -> str:
        x = column.sql
        if column.kind == "integer" or column.kind not in NUMERIC:
            return super().text(column)
        whole, fraction = self.to_text(self.to_integer(x)), f"TRIM(TRAILING '0' FROM {self.to_text(x)})"
        small = f"CASE WHEN {x} = FLOOR({x}) THEN {whole} ELSE {fraction} END"
        return f"CASE WHEN ABS({x}) < 1e18 THEN {small} WHEN ABS({x}) < 1e308 THEN {self.to_text(x)} END"

    def civil_epoch(self, column: Expression) -> str:
        """The time is read as its clock shows it."""
        assert column.kind in TEMPORAL
        fields = ("year", "month", "day", "hour", "minute", "second")[: 3 if column.kind == "date" else 6]
        return self._seconds(*(self.extract(field, column.sql) for field in fields))

    def _seconds(self, year: str, month: str, day: str, *clock: str) -> str:
        """Every fourth year is a leap year, which holds from 1901 to 2099."""
        days = (
            f"367 * {year} - FLOOR(7 * ({year} + FLOOR(({month} + 9) / 12)) / 4) "
            f"+ FLOOR(275 * {month} / 9) + {day} - 719574"
        )
        parts = zip([self.to_double(days), *clock], (86400, 3600, 60, 1), strict=False)
        return f"({' + '.join(f'{sql} * {seconds}' for sql, seconds in parts)})"

    def _digits(self, text: str, start: object, length: int = 2) -> str:
        return self.to_integer(self.substring(text, start, length))

    def wall_clock(self, iso: str) -> str:
        fields = [self._digits(iso, 1, 4), *(self._digits(iso, start) for start in (6, 9, 12, 15, 18))]
        shapes = {f"{_TO_THE_MINUTE}:__%": 6, f"{_TO_THE_MINUTE}%": 5, "____-__-__": 3}
        cases = (f"WHEN {iso} LIKE '{like}' THEN {self._seconds(*fields[:n])}" for like, n in shapes.items())
        exists = (
            f"{self.substring(iso, at, 2)} BETWEEN '01' AND '{most}'" for at, most in ((6, 12), (9, 31))
        )
        return (
            f"(CASE WHEN {' AND '.join(exists)} THEN CASE {' '.join(cases)} END END + {self._fraction(iso)})"
        )

    def _fraction(self, iso: str) -> str:
        """A second has up to six decimals."""
        cases = [
            f"WHEN {self.substring(iso, 21 + n, 1)} NOT BETWEEN '0' AND '9' THEN "
            + (f"{self._digits(iso, 21, n)} / 1e{n}" if n else "0")
            for n in range(6)
        ]
        has_none = f"{iso} NOT LIKE '{_TO_THE_MINUTE}:__.%'"
        return f"CASE WHEN {has_none} THEN 0 {' '.join(cases)} ELSE {self._digits(iso, 21, 6)} / 1e6 END"

    def stated_offset(self, iso: str, otherwise: str) -> str:
        cases, length = [f"WHEN {iso} LIKE '%Z' OR {iso} LIKE '%UTC' THEN 0"], self.length(iso)
        for shape in ("__:__", "____", "__"):
            hours = self._digits(iso, f"{length} - {len(shape) - 1}")
            minutes = self._digits(iso, f"{length} - 1") if len(shape) > 2 else 0
            size = f"({hours} * 3600 + {minutes} * 60)"
            cases += [f"WHEN {iso} LIKE '{_TO_THE_MINUTE}%{sign}{shape}' THEN {sign}{size}" for sign in "+-"]
        return f"CASE {' '.join(cases)} ELSE {otherwise} END"


def _places(count: int, kind: Any = sa.Integer) -> list[Any]:
    return [sa.literal_column(f"{{{index}}}", kind) for index in range(count)]


def _limited(most: int) -> Any:
    return sa.select(sa.text("drift_columns")).select_from(sa.text("drift_rows")).limit(most)


def _modulo() -> Any:
    number, by = _places(2)
    return number % by


def _substring() -> Any:
    return sa.func.substring(*_places(3))


def _length() -> Any:
    return sa.func.char_length(*_places(1, sa.String))


def _joined() -> Any:
    first, second = _places(2, sa.String)
    return first + second


def _extract(field: str) -> Any:
    return sa.extract(field, *_places(1, sa.DateTime))
