"""Queries are built from these pieces of common SQL. An engine overrides what it spells otherwise."""

import math
from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from drift_exporter.stats.counts import Edge

Kind = Literal[
    "boolean", "integer", "single", "double", "decimal", "text", "json", "date", "naive", "instant", "array",
    "other", "dynamic",
]  # fmt: skip
NUMERIC: tuple[Kind, ...] = ("integer", "single", "double", "decimal")
TEMPORAL: tuple[Kind, ...] = ("date", "naive", "instant")

# Numbers are clamped to this, so that no sum of weighted squares overflows.
HUGE = 1e100
NUMBER_PATTERN = "^[ \t\r\n]*[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]{1,3})?[ \t\r\n]*$"
BARE_UUID = "bare uuid"
"""The `type_name` of a column of UUIDs that can be compared with their text, with no cast."""
NO_VALUE_WORDS = ("", "nan", "-nan", "inf", "+inf", "-inf", "infinity", "+infinity", "-infinity")


class Expression(NamedTuple):
    """An expression's SQL comes with its type."""

    sql: str
    kind: Kind
    type_name: str = ""
    collation: str = ""
    """It is set where the engine refuses to compare text of two collations."""


def bisection(edges: Sequence[Edge], reached: Callable[[Edge], str], results: Sequence[str]) -> str:
    """Nested CASEs give `results[n]`, where n edges are reached."""
    if not edges:
        return results[0]
    half = len(edges) // 2
    upper = bisection(edges[half + 1 :], reached, results[half + 1 :])
    lower = bisection(edges[:half], reached, results[: half + 1])
    return f"CASE WHEN {reached(edges[half])} THEN {upper} ELSE {lower} END"


class Dialect:
    single = "REAL"
    double = "DOUBLE PRECISION"
    bigint = "BIGINT"
    varchar = "VARCHAR"
    infinity = "1.7976931348623157e308"
    quote_mark = '"'
    # Spells an instant, given its time in UTC.
    instant = "TIMESTAMP '{}'"
    # Spells text that holds a NUL, given its bytes in hex, where text can hold one.
    from_hex: str | None = None
    # Ends a subquery whose expressions the planner must not copy into each place that uses them.
    fence = ""
    # Precedes a stage whose cost must not sway how the rest is planned.
    planned_apart = ""
    # Tells the planner that a test rarely holds, where text is in byte order and many ranges can be sought.
    rarely: str | None = None
    # False where a scan may be billed, so that looking for changes only counts rows.
    hashes_rows = False
    # True where the database gets only columns of a range of time, the same for listed ids, and counts.
    only_plain_questions = False
    # Follows a flag, to make a condition of it.
    is_true = ""
    # Ends a SELECT of constants.
    no_table = ""

    def quote(self, name: str) -> str:
        mark = self.quote_mark
        return mark + name.replace(mark, 2 * mark) + mark

    def literal(self, text: str) -> str:
        """This is the only way by which a value from the data enters SQL."""
        if "\0" in text:
            return self.from_hex.format(text.encode().hex()) if self.from_hex else "NULL"
        return "'" + text.replace("'", "''") + "'"

    def abridged(self, text: str, values: Collection[str]) -> tuple[str, Callable[[str], str]]:
        """To look for values, the first part is compared with what the second makes of each."""
        return text, self.literal

    def real(self, number: float) -> str:
        spelled = repr(max(-2 * HUGE * HUGE, min(float(number), 2 * HUGE * HUGE)))
        return spelled if "e" in spelled else spelled + "e0"

    def moment(self, wall: datetime, kind: Kind) -> str:
        if kind == "date":
            return f"DATE '{wall:%Y-%m-%d}'"
        spelled = f"{wall:%Y-%m-%d %H:%M:%S}"
        return self.instant.format(spelled) if kind == "instant" else f"TIMESTAMP '{spelled}'"

    def select(self, columns: Sequence[str], rows: str) -> str:
        """Select from one of the user's relations. `rows` is all that follows FROM."""
        return f"SELECT {', '.join(columns)} FROM {rows}"

    def sample_among(self, source: str, test: str) -> None:
        """Note which rows of a relation are recent, for an engine that tells types by some values."""

    def limited(self, select: str, most: int) -> str:
        return f"{select} LIMIT {most}"

    def to_double(self, sql: str) -> str:
        return f"CAST({sql} AS {self.double})"

    def to_integer(self, sql: str) -> str:
        return f"CAST({sql} AS {self.bigint})"

    def to_text(self, sql: str) -> str:
        return f"CAST({sql} AS {self.varchar})"

    def shortest(self, single: str) -> str:
        """A four-byte float becomes the double of its shortest spelling, where a cast would not give that."""
        x = self.to_double(single)
        rounded = (f"ROUND({x}, {digits} - FLOOR(LOG10(ABS({x}))))" for digits in range(5, 9))
        cases = " ".join(f"WHEN CAST({one} AS {self.single}) = {single} THEN {one}" for one in rounded)
        return f"CASE WHEN {x} = 0 OR ABS({x}) > 3.4e38 THEN {x} {cases} ELSE {x} END"

    def null(self, type_name: str) -> str:
        return f"CAST(NULL AS {type_name})"

    def floor(self, sql: str) -> str:
        return self.to_integer(f"FLOOR({sql})")

    def modulo(self, sql: str, by: int) -> str:
        return f"(({sql}) % {by})"

    def clamp(self, sql: str, low: object, high: object) -> str:
        """The value must not be NULL."""
        return f"LEAST(GREATEST({sql}, {low}), {high})"

    def ascending(self, sql: str) -> str:
        return f"{sql} NULLS FIRST"

    def nulls_last(self, sql: str) -> str:
        return f"{sql} NULLS LAST"

    def exact(self, text: str) -> str:
        """The result compares and sorts by code point."""
        return text

    def is_not_empty(self, text: str) -> str:
        return f"{text} <> ''"

    def is_listed(self, sql: str, values: Sequence[str]) -> str:
        return f"{sql} IN ({', '.join(values) or 'NULL'})"

    def length(self, text: str) -> str:
        """It counts characters, not bytes."""
        return f"LENGTH({text})"

    def substring(self, text: str, start: object, length: int) -> str:
        return f"SUBSTR({text}, {start}, {length})"

    def matches(self, text: str, pattern: str) -> str:
        return f"REGEXP_LIKE({text}, '{pattern}')"

    def digest(self, text: str) -> str:
        """A digest is the 28 leading bits of SHA-256."""
        raise NotImplementedError

    def row_hash(self, columns: Sequence[Expression]) -> str:
        """The hash has at most 32 bits. It need not be the same on another server, or after a restart."""
        return "1"

    def among(
        self, table: str, columns: Sequence[str], values: Sequence[str], source: str
    ) -> tuple[str, str]:
        """What follows FROM, and a condition, choose the table's rows whose columns are among the values."""
        return table, f"({', '.join(columns)}) IN (SELECT {', '.join(values)} FROM {source})"

    def epoch(self, column: Expression) -> str:
        """A date or timestamp becomes seconds since 1970. One without a zone is taken as UTC."""
        raise NotImplementedError

    def wall_clock(self, iso: str) -> str:
        """ISO 8601 text becomes seconds since 1970, with its zone ignored. Other text becomes NULL."""
        raise NotImplementedError

    def near_the_ends(self, exact: str, iso: str, start: int, end: int) -> str:
        """Return the exact test of a range, or one that needs it only for times near the range's ends."""
        return exact

    def utc_seconds(self, iso: str) -> str:
        """ISO 8601 text becomes seconds since 1970. Without a zone, it is in UTC."""
        return f"({self.wall_clock(iso)} - ({self.stated_offset(iso, '0')}))"

    def stated_offset(self, iso: str, otherwise: str) -> str:
        """The zone of ISO 8601 text becomes seconds east of UTC. A malformed one becomes NULL."""
        zone = self.zone_of(iso)
        hours = self.to_integer(f"SUBSTR({zone}, 2, 2)")
        minutes = self.to_integer(f"COALESCE(NULLIF(SUBSTR(REPLACE({zone}, ':', ''), 4, 2), ''), '0')")
        size = f"({hours} * 3600 + {minutes} * 60)"
        signed = f"CASE SUBSTR({zone}, 1, 1) WHEN '+' THEN {size} WHEN '-' THEN -{size} END"
        stated = f"CASE WHEN {self.is_offset(zone)} THEN {signed} END"
        universal = " ".join(f"WHEN '{name}' THEN 0" for name in ("Z", "+00:00", "UTC"))
        return f"CASE {zone} WHEN '' THEN {otherwise} {universal} ELSE {stated} END"

    def zone_of(self, iso: str) -> str:
        return f"LTRIM(SUBSTR({iso}, 17), ':.0123456789 ')"

    def is_offset(self, zone: str) -> str:
        return self.matches(zone, "^[-+][0-9]{2}(:?[0-9]{2})?$")

    def without_zone(self, iso: str) -> str:
        return f"SUBSTR({iso}, 1, LENGTH({iso}) - LENGTH({self.zone_of(iso)}))"

    def is_integer(self, text: str) -> str:
        return self.matches(text, "^-?[0-9]{1,18}$")

    def parse_double(self, text: str) -> str:
        return f"CASE WHEN {self.matches(text, NUMBER_PATTERN)} THEN {self.to_double(f'TRIM({text})')} END"

    def from_json(self, sql: str) -> tuple[str, str]:
        """A JSON value gives its unquoted text (NULL for null), and whether it is a number."""
        raise NotImplementedError

    def plain(self, column: Expression) -> str:
        """The value is spelled as the database spells it."""
        if column.kind == "json":
            return self.from_json(column.sql)[0]
        return column.sql if column.kind == "text" else self.to_text(column.sql)

    def fraction_text(self, column: Expression) -> str:
        """A number that is not whole gets its shortest spelling."""
        spelled = self.to_text(column.sql)
        return f"TRIM(TRAILING '0' FROM {spelled})" if column.kind == "decimal" else spelled

    def text(self, column: Expression) -> str:
        """The value gets the one spelling of `config.values.spell`."""
        x = column.sql
        if column.kind == "boolean":
            spelled = f"CASE WHEN {x}{self.is_true} THEN '1' WHEN NOT {x}{self.is_true} THEN '0' END"
        elif column.kind in ("single", "double", "decimal"):
            whole = self.to_text(f"CAST({x} AS DECIMAL(38, 0))")
            finite = f"ABS({x}) < {self.infinity}"
            small = f"CASE WHEN {x} = FLOOR({x}) THEN {whole} ELSE {self.fraction_text(column)} END"
            whole_small = f"WHEN ABS({x}) < 1e18 AND {x} = FLOOR({x}) THEN {self.to_text(self.to_integer(x))}"
            spelled = (
                f"CASE {whole_small} WHEN ABS({x}) < 1e38 THEN {small} "
                f"WHEN {finite} THEN {self.to_text(x)} END"
            )
        elif column.kind == "integer" or column.kind in TEMPORAL:
            spelled = self.to_text(x)
        else:
            plain = self.exact(self.plain(column))
            spelled = f"CASE {plain} WHEN 'true' THEN '1' WHEN 'false' THEN '0' ELSE {plain} END"
            if column.kind == "json":
                fraction = f"{self.from_json(x)[1]} AND {self.matches(self.plain(column), '[.eE]')}"
                number = self.text(Expression(self.parse_double(self.plain(column)), "double"))
                spelled = f"CASE WHEN {fraction} THEN {number} ELSE {spelled} END"
        return self.exact(spelled)

    def finite(self, x: str) -> str:
        large = f"CASE WHEN {x} > 0 THEN {self.real(HUGE)} ELSE {self.real(-HUGE)} END"
        usual = f"WHEN ABS({x}) < {self.real(HUGE)} THEN {x}"
        return f"CASE {usual} WHEN ABS({x}) < {self.infinity} THEN {large} END"

    def number(self, column: Expression) -> str:
        """The result is a finite double, or NULL."""
        if column.kind == "boolean":
            return self.to_double(self.flag(column))
        if column.kind in TEMPORAL:
            return f"({self.epoch(column)} / 86400)"
        if column.kind == "integer":
            return self.to_double(column.sql)
        if column.kind == "single":
            # By way of its shortest spelling, 0.7 in four bytes is 0.7 in eight.
            return self.finite(self.to_double(self.to_text(column.sql)))
        if column.kind in NUMERIC:
            return self.finite(column.sql if column.kind == "double" else self.to_double(column.sql))
        plain = self.plain(column)
        parsed = self.parse_finite(plain)
        return f"CASE {self.exact(plain)} WHEN 'true' THEN 1 WHEN 'false' THEN 0 ELSE {parsed} END"

    def parse_finite(self, text: str) -> str:
        return self.finite(self.parse_double(text))

    def has_text(self, column: Expression) -> str:
        """The result is 1 for text that says something, as a blank or NaN does not."""
        return f"CASE WHEN LOWER(TRIM({self.plain(column)})) NOT IN {NO_VALUE_WORDS} THEN 1 ELSE 0 END"

    def flag(self, column: Expression) -> str:
        """A flag is 1, 0 or NULL."""
        if column.kind == "boolean":
            return (
                f"CASE WHEN {column.sql}{self.is_true} THEN 1 WHEN NOT {column.sql}{self.is_true} THEN 0 END"
            )
        by_number = f"WHEN {self.number(column)} = 0 THEN 0 WHEN {self.number(column)} <> 0 THEN 1"
        if column.kind in NUMERIC:
            return f"CASE {by_number} END"
        word = f"LOWER(TRIM({self.plain(column)}))"
        return (
            f"CASE WHEN {word} IN ('1', 'true', 't', 'yes', 'y') THEN 1 "
            f"WHEN {word} IN ('0', 'false', 'f', 'no', 'n') THEN 0 {by_number} END"
        )

    def stored(self, column: Expression) -> str:
        """The value is sent as text, with as little work as can be."""
        return self.exact(self.plain(column))

    def raw(self, column: Expression) -> str:
        """A number is sent with as little work as can be, so it may be NaN or infinite."""
        return column.sql if column.kind == "double" else self.to_double(column.sql)

    def vector(self, column: Expression) -> str:
        """A vector is an array, or JSON text."""
        return column.sql if column.kind == "array" else self.plain(column)

    def vector_digest(self, vector: str) -> str:
        return self.digest(self.to_text(vector))

    def as_id_of(self, column: Expression, target: Expression) -> str | None:
        """The value takes the type of another table's id, so that its index serves; None means it cannot."""
        text = self.to_text(self.text(column))
        if target.kind == "integer":
            return f"CASE WHEN {self.is_integer(text)} THEN {self.to_integer(text)} END"
        return text if target.kind == "text" else None

    def bin(self, x: str, edges: Sequence[Edge], first: int, missing: str) -> str:
        """The bin is `first` plus the number of edges that x has reached, or `missing` for NULL."""
        found = bisection(
            edges,
            lambda edge: f"{x} {'>' if edge.above else '>='} {self.real(edge.value)}",
            [str(first + index) for index in range(len(edges) + 1)],
        )
        return f"CASE WHEN {x} IS NULL THEN {missing} ELSE {found} END"

    def bounded(self, integer: str, limit: int) -> str:
        """The integer lies in [0, limit), which may make it quicker to group by."""
        return integer

    def unpivot(self, source: str, kept: Sequence[str], spread: dict[str, list[str]]) -> str:
        """Each row becomes a row for each position in the lists of `spread`."""
        raise NotImplementedError


def thresholds(edges: Sequence[Edge]) -> list[float]:
    """An edge's threshold is the least value that reaches it."""
    return [math.nextafter(edge.value, math.inf) if edge.above else float(edge.value) for edge in edges]
