"""Standard SQL reads values on any other database, in the spelling of SQLAlchemy or of the database."""

import re
from collections.abc import Callable, Sequence
from functools import cache, reduce
from typing import Any

import sqlalchemy as sa

from drift_exporter.sources.engines.dialect import NO_VALUE_WORDS, NUMERIC, TEMPORAL, Dialect, Expression
from drift_exporter.sources.engines.spellings import Spellings, compiled, places

_DIGESTED_LETTERS = 5
_TO_THE_MINUTE = "____-__-_____:__"
# Oracle takes no more.
_VALUES_PER_LIST = 1000
_NAMED = re.compile(r"(?P<sql>.*) AS (?P<name>\w+)", re.DOTALL)
_OWN_PREFIX = "drift_"


class Standard(Dialect):
    """No condition compares text with '', which is NULL on Oracle."""

    only_plain_questions = True

    def __init__(self, dialect: sa.Dialect, evaluate: Callable[[str], Any]) -> None:
        self._dialect = dialect
        self._spellings = Spellings(dialect, evaluate)
        self._template = cache(self._compile)
        self.is_true = " = " + self._compile(sa.true)
        self.no_table = self._compile(lambda: sa.select(sa.text("drift"))).partition("drift")[2]

    def _compile(self, build: Any, *arguments: object) -> str:
        """Return a template, whose braces are places for SQL."""
        return compiled(self._dialect, build(*arguments))

    @property
    def double(self) -> str:  # type: ignore[override]
        return self._spellings.double

    @property
    def bigint(self) -> str:  # type: ignore[override]
        return self._spellings.bigint

    @property
    def varchar(self) -> str:  # type: ignore[override]
        return self._spellings.varchar

    def literal(self, text: str) -> str:
        if "%" in text and self._spellings.halves_percent_signs:
            text = text.replace("%", "%%")
        if "\0" in text or not set(text) & set("'\\\n\r") or not self._spellings.backslash_escapes:
            return super().literal(text)
        escapes = {ord("\\"): r"\\", ord("'"): r"\'", ord("\n"): r"\n", ord("\r"): r"\r"}
        return f"'{text.translate(escapes)}'"

    def select(self, columns: Sequence[str], rows: str) -> str:
        """Name the columns in a second step, since on ClickHouse a name would hide the user's column."""
        named = [found for column in columns if (found := _NAMED.fullmatch(column))]
        if len(named) < len(columns) or all(column["name"].startswith(_OWN_PREFIX) for column in named):
            return super().select(columns, rows)
        inner = [f"{column['sql']} AS {_OWN_PREFIX}{column['name']}" for column in named]
        outer = [f"{_OWN_PREFIX}{column['name']} AS {column['name']}" for column in named]
        return super().select(outer, f"({super().select(inner, rows)}) drift_named")

    def is_listed(self, sql: str, values: Sequence[str]) -> str:
        starts = range(0, len(values), _VALUES_PER_LIST)
        tests = [f"{sql} IN ({', '.join(values[start : start + _VALUES_PER_LIST])})" for start in starts]
        return f"({' OR '.join(tests) or '1 = 0'})"

    def quote(self, name: str) -> str:
        quoted: str = self._dialect.identifier_preparer.quote_identifier(name)
        return quoted.replace("%%", "%") if quoted.count("%") > name.count("%") else quoted

    def limited(self, select: str, most: int) -> str:
        before, _, after = self._template(_limited, most).partition("drift_columns")
        return before + select.removeprefix("SELECT ") + after.partition("drift_rows")[2]

    def modulo(self, sql: str, by: int) -> str:
        return f"({self._template(_modulo).format(f'({sql})', by)})"

    def substring(self, text: str, start: object, length: int) -> str:
        return self._spellings.substring.format(text, start, length)

    def length(self, text: str) -> str:
        return self._spellings.length.format(text)

    def is_not_empty(self, text: str) -> str:
        return f"{self.length(text)} > 0"

    def _after(self, start: str, text: str) -> str:
        return self._template(_joined).format(f"'{start}'", text)

    def extract(self, field: str, sql: str) -> str:
        return self._template(_extract, field).format(sql)

    def clamp(self, sql: str, low: object, high: object) -> str:
        return f"CASE WHEN {sql} < {low} THEN {low} WHEN {sql} > {high} THEN {high} ELSE {sql} END"

    def ascending(self, sql: str) -> str:
        return f"CASE WHEN {sql} IS NULL THEN 0 ELSE 1 END, {sql}"

    def digest(self, text: str) -> str:
        """Standard SQL has no hash, so this reads the last letters, where ids differ most."""
        padded = self._after("0" * _DIGESTED_LETTERS, text)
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
        marked = self._after("x", text)
        rest = reduce(lambda sql, digit: f"REPLACE({sql}, '{digit}', '')", range(10), marked)
        listed = ", ".join(f"'x{mark}'" for mark in marks)
        return f"{rest} IN ({listed}) AND {marked} NOT IN ({listed}) AND {text} NOT LIKE '_%-%'"

    def has_text(self, column: Expression) -> str:
        word = f"LOWER(TRIM({self.plain(column)}))"
        no_values = tuple(filter(None, NO_VALUE_WORDS))
        return f"CASE WHEN {self.is_not_empty(word)} AND {word} NOT IN {no_values} THEN 1 ELSE 0 END"

    def text(self, column: Expression) -> str:
        x = column.sql
        if column.kind == "integer" or column.kind not in NUMERIC:
            return super().text(column)
        whole = self.to_text(self.to_integer(x))
        fraction = self._spellings.without_last_zeros.format(self.to_text(x))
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
            f"WHEN COALESCE({self.substring(iso, 21 + n, 1)}, 'x') NOT BETWEEN '0' AND '9' THEN "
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


def _limited(most: int) -> Any:
    return sa.select(sa.text("drift_columns")).select_from(sa.text("drift_rows")).limit(most)


def _modulo() -> Any:
    number, by = places(2)
    return number % by


def _joined() -> Any:
    first, second = places(2, sa.String)
    return first + second


def _extract(field: str) -> Any:
    return sa.extract(field, *places(1, sa.DateTime))
