"""This engine serves any other SQLAlchemy dialect. What the standard leaves open, it asks the database."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import cache, cached_property
from itertools import product
from time import monotonic
from typing import Any, NamedTuple
from uuid import UUID

import sqlalchemy as sa

from drift_exporter.config.data import Database
from drift_exporter.errors import DriftError, InputError
from drift_exporter.sources.engines.dialect import BARE_UUID, Expression, Kind
from drift_exporter.sources.engines.engine import BAD_VALUE, DisconnectedError, RefusedError, Row
from drift_exporter.sources.engines.pooled import Pooled
from drift_exporter.sources.engines.standard import Standard

_KINDS: dict[object, Kind] = {
    bool: "boolean", int: "integer", float: "double", Decimal: "decimal", str: "text", date: "date",
    datetime: "naive", list: "array",
}  # fmt: skip
_SAMPLED_ROWS = 100
# Looking for a value in a column that has none scans all of it.
_SECONDS_LEFT_EMPTY = 6 * 3600
_BYTES_IN_A_SINGLE = 4
_READ_ONLY = "SET TRANSACTION READ ONLY"
_REMEDY = "use a query that gives the time as seconds since 1970"


class _Place(NamedTuple):
    """A column of a relation, for as long as the driver gives it the same type code."""

    source: str
    sql: str
    code: str


class _FailedError(DriftError):
    """The driver's message is kept apart, since nothing is known about what it may quote."""

    details = ""


class Portable(Pooled, Standard):
    def __init__(self, database: Database, address: str) -> None:
        Pooled.__init__(self, database, address)
        Standard.__init__(self, self.pool.dialect, self._evaluate)
        self.folds_to_upper = bool(getattr(self.pool.dialect, "requires_name_normalize", False))
        # Not every dialect's own way of ending a connection works with its driver.
        self.pool.dialect.do_terminate = self.pool.dialect.do_close  # type: ignore[method-assign]
        self._columns: dict[_Place, Expression] = {}
        self._empty_at: dict[_Place, float] = {}
        self._recent: dict[str, str] = {}
        self._conditions: dict[str, str] = {}
        self._cursors: dict[int, Any] = {}
        self._can_be_read_only: bool | None = None
        self._times = cache(self._find_spelling_of_times)

    @contextmanager
    def cursor(self, connection: Any, sql: str) -> Iterator[Any]:
        if self._can_be_read_only is None:
            works = False
            with suppress(Exception), super().cursor(connection, _READ_ONLY):
                works = True
            self._can_be_read_only = works
        try:
            with closing(connection.cursor()) as cursor:
                self._cursors[id(connection)] = cursor
                for statement in [_READ_ONLY] * self._can_be_read_only + [sql]:
                    cursor.execute(statement)
                yield cursor
        finally:
            self._cursors.pop(id(connection), None)
            with suppress(Exception):
                connection.rollback()

    def abort(self, connection: Any) -> None:
        (connection if hasattr(connection, "cancel") else self._cursors[id(connection)]).cancel()

    def is_broken(self, connection: Any, error: Any) -> bool:
        return super().is_broken(connection, error) or isinstance(self.explain(error), DisconnectedError)

    def explain(self, error: Exception) -> DriftError:
        names = {kind.__name__ for kind in type(error).__mro__}
        state, message = str(getattr(error, "sqlstate", "")), self.scrubbed(" ".join(str(error).split()))
        if state.startswith("08") or "InterfaceError" in names:
            return DisconnectedError(f"lost the connection to the database ({type(error).__name__})")
        if state.startswith("22") or "DataError" in names:
            return RefusedError(f"{BAD_VALUE} ({type(error).__name__})")
        failure = _FailedError(f"the database failed: {type(error).__name__} {state}".rstrip())
        failure.details = message
        return RefusedError(message) if state.startswith(("42", "25006")) else failure

    def description(self, source: str, selected: str) -> list[Row]:
        try:
            return self.run(f"SELECT {selected} FROM {source} WHERE 1 = 0", self.read_description)
        except _FailedError as failure:
            # No row was read, so this message quotes none.
            raise RefusedError(failure.details) from None

    def sample_among(self, source: str, test: str) -> None:
        self._recent[source] = test

    def describe(self, source: str, expressions: Sequence[str]) -> list[Expression]:
        """Drivers share no type codes, so the first values tell a type, for as long as its code stays."""
        expressions, described = self._as_values(source, expressions)
        places = [
            _Place(source, sql, str(entry[1])) for sql, entry in zip(expressions, described, strict=True)
        ]
        entries = dict(zip(places, described, strict=True))
        if unknown := [place for place in entries if self._is_worth_sampling(place)]:
            rows = self._sample(source, [place.sql for place in unknown])
            for index, place in enumerate(unknown):
                values = [row[index] for row in rows if row[index] is not None]
                if not values and len(rows) == _SAMPLED_ROWS:
                    values = [row[0] for row in self._sample(source, [place.sql], filled=True)]
                    self._empty_at[place] = monotonic()
                if values:
                    self._columns[place] = self._told_by(values[0], entries[place], source, place.sql)
        return [self._columns.get(place) or _told_by_code(place.sql, entries[place][1]) for place in places]

    def _as_values(self, source: str, expressions: Sequence[str]) -> tuple[list[str], list[Row]]:
        """Return the expressions and their description. Where a condition is no value, it becomes 1 or 0."""
        values = [self._conditions.get(sql, sql) for sql in expressions]
        try:
            return values, self.description(source, ", ".join(values))
        except RefusedError:
            # The caller narrows a refusal down to one expression. The user's own are in parentheses.
            if len(expressions) == 1 and (sql := expressions[0]).startswith("("):
                with suppress(RefusedError):
                    flag = f"CASE WHEN {sql} THEN 1 WHEN NOT {sql} THEN 0 END"
                    described = self.description(source, flag)
                    self._conditions[sql] = flag
                    return [flag], described
            raise

    def _is_worth_sampling(self, place: _Place) -> bool:
        was_empty_lately = monotonic() - self._empty_at.get(place, -math.inf) < _SECONDS_LEFT_EMPTY
        return place not in self._columns and not was_empty_lately

    def _sample(self, source: str, columns: Sequence[str], *, filled: bool = False) -> list[Row]:
        """Fetch a few rows, recent ones if there are any. If `filled`, their first column is not NULL."""
        select = f"SELECT {', '.join(columns)} FROM {source} WHERE "
        test = f"{columns[0]} IS NOT NULL" if filled else "1 = 1"
        if recent := self._recent.get(source):
            # The column of times may have been renamed since.
            with suppress(RefusedError, _FailedError):
                if rows := self.fetch(self.limited(f"{select}{recent} AND {test}", _SAMPLED_ROWS)):
                    return rows
        return self.fetch(self.limited(select + test, _SAMPLED_ROWS))

    def _told_by(self, value: object, entry: Row, source: str, sql: str) -> Expression:
        kind = _kind_of(value)
        # A driver may leave the zone off a time in UTC, and name it only in the type.
        if kind == "naive" and "UTC" in str(entry[1]):
            kind = "instant"
        if kind == "instant":
            self._require_right_instants(source, sql)
        if kind == "double" and entry[3] == _BYTES_IN_A_SINGLE and self._can_shorten:
            return Expression(f"({self.shortest(sql)})", "double")
        if isinstance(value, time | timedelta):
            return self._in_seconds(source, sql, has_days=isinstance(value, timedelta))
        if isinstance(value, UUID) and self._compares_with_text(source, sql):
            return Expression(sql, kind, BARE_UUID)
        return Expression(sql, kind)

    def _compares_with_text(self, source: str, uuids: str) -> bool:
        with suppress(RefusedError):
            self.description(source, f"CASE WHEN {uuids} IN ('{UUID(int=0)}') THEN 1 END")
            return True
        return False

    def _in_seconds(self, source: str, sql: str, *, has_days: bool) -> Expression:
        """The database's seconds are used if they agree with the driver's on the first rows."""
        units = {"hour": 3600, "minute": 60, "second": 1} | ({"day": 86400} if has_days else {})
        parts = (f"{self.to_double(self.extract(unit, sql))} * {size}" for unit, size in units.items())
        seconds = f"({' + '.join(parts)})"
        with suppress(RefusedError, _FailedError):
            rows = self._sample(source, [sql, seconds], filled=True)
            if all(found is not None and abs(_seconds_in(value) - found) < 1e-3 for value, found in rows):
                return Expression(seconds, "double")
        return Expression(sql, "other")

    @cached_property
    def _can_shorten(self) -> bool:
        return bool(self._evaluate(self.shortest(f"CAST(0.7 AS {self.single})")) == 0.7)

    def _require_right_instants(self, source: str, sql: str) -> None:
        """A column may have a zone of its own, which no test of a constant would show."""
        epoch = self.epoch(Expression(sql, "instant"))
        for moment, seconds in self._sample(source, [sql, epoch], filled=True):
            if abs(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - float(seconds)) >= 1:
                raise RefusedError(f"standard SQL cannot tell its time zone; {_REMEDY}")

    def _evaluate(self, sql: str) -> Any:
        with suppress(RefusedError, _FailedError):
            return self.fetch(f"SELECT {sql}{self.no_table}")[0][0]

    def _find_spelling_of_times(self, kind: Kind) -> tuple[str, str]:
        """A literal and its seconds since 1970 are spelled in the first way that gets a known time right."""
        clock = {"date": "", "naive": " 12:34:56.25"}.get(kind, " 12:34:56.25+05:30")
        moment = datetime.fromisoformat(known := f"2001-07-15{clock}")
        seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        name = (sa.Date() if kind == "date" else sa.DateTime(kind == "instant")).compile(self.pool.dialect)
        literals = [f"CAST('{{}}' AS {name})", "DATE '{}'" if kind == "date" else "TIMESTAMP '{}'"]
        civil = self.civil_epoch(Expression("{0}", kind))
        hours = self.extract("timezone_hour", "{0}")
        minutes = self.extract("timezone_minute", "{0}")
        offsets = [f" - {hours} * 3600 - {minutes} * 60", ""] if kind == "instant" else [""]
        for literal, offset in product(literals, offsets):
            found = self._evaluate((civil + offset).format(literal.format(known)))
            if found is not None and 0 <= seconds - float(found) < 1:
                fraction = "" if found == seconds else self._fraction_of_a_second(literal.format(known))
                return literal, f"({civil}{offset}{fraction})"
        raise InputError(f"this database does not read {known!r} as standard SQL does; {_REMEDY}")

    def _fraction_of_a_second(self, known: str) -> str:
        """Return what to add to whole seconds. The known time has 250 ms, unless its literal dropped them."""
        for thousandths in (self.extract("millisecond", "{0}"), "millisecond({0})"):
            if self._evaluate(thousandths.format(known)) in (0, 250):
                return f" + {thousandths} / 1e3"
        return ""

    def moment(self, wall: datetime, kind: Kind) -> str:
        spelled = f"{wall:%Y-%m-%d}" if kind == "date" else f"{wall:%Y-%m-%d %H:%M:%S}"
        return self._times(kind)[0].format(spelled + "+00:00" * (kind == "instant"))

    def epoch(self, column: Expression) -> str:
        return self._times(column.kind)[1].format(column.sql)


def _told_by_code(sql: str, code: object) -> Expression:
    return Expression(sql, _KINDS.get(code, "other") if isinstance(code, type) else "other")


def _kind_of(value: object) -> Kind:
    if hasattr(value, "read"):
        return "text"
    return "instant" if isinstance(value, datetime) and value.tzinfo else _KINDS.get(type(value), "other")


def _seconds_in(value: time | timedelta) -> float:
    if isinstance(value, time):
        value = datetime.combine(date.min, value, None) - datetime.min
    return value.total_seconds()
