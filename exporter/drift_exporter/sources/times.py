"""A time column, however it is stored, is read as epoch seconds and by ranges that an index can serve."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from drift_exporter.sources.engines.dialect import NUMERIC, TEMPORAL, Dialect, Expression, Kind

DAY = 86400
LAST_TIME = 7_258_118_400  # 2200
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)? ?(Z|UTC|[-+]\d\d(:?\d\d)?)?)?")
_LARGEST_OFFSET = 14 * 3600
_OFFSETS_IN_USE = (*range(-12, 15), -9.5, -3.5, -2.5, 3.5, 4.5, 5.5, 5.75, 6.5, 8.75, 9.5, 10.5, 12.75, 13.75)
_SHORT_RANGE = 900
_TICKS = (1, 10**3, 10**6, 10**9)
# From 1973 on, an epoch time's size tells its unit.
_FIRST_EPOCH = 10**8
# These epoch times, of 2001 to 2033, begin with a 1. So even as text they sort apart from ISO times.
_TELLING_EPOCHS = 10**9, 2 * 10**9


def _wall(seconds: int) -> datetime:
    return datetime(1970, 1, 1) + timedelta(seconds=seconds)


def _offset(zone: str, seconds: int) -> int:
    return int((datetime.fromtimestamp(seconds, ZoneInfo(zone)).utcoffset() or timedelta()).total_seconds())


@cache
def _changes(zone: str, year: int) -> list[int]:
    """The zone's offset changes at these instants of the year."""
    first = int(datetime(year, 1, 1, tzinfo=UTC).timestamp())
    return [
        day + bisect_left(range(DAY + 1), True, key=lambda n: _offset(zone, day + n) != _offset(zone, day))
        for day in range(first, first + 366 * DAY, DAY)
        if _offset(zone, day) != _offset(zone, day + DAY)
    ]


def _offsets(zone: str, start: int, end: int) -> list[tuple[int, int]]:
    """Each offset in force around the range comes with the wall time from which it holds.

    A repeated hour is read as its first occurrence. Done here, it needs no zone tables in the database.
    """
    start, end = start - 2 * DAY, end + 2 * DAY
    years = () if zone == "UTC" else range(_wall(start).year, _wall(end).year + 1)
    changes = sorted({at for year in years for at in _changes(zone, year) if start < at < end})
    return [
        (start, _offset(zone, start)),
        *((at + max(_offset(zone, at - 1), _offset(zone, at)), _offset(zone, at)) for at in changes),
    ]


def _spellings(start: int, end: int) -> Iterator[tuple[str, str]]:
    """These ranges of ISO text hold a short range of time, in any zone's offset."""
    for offset in (int(hours * 3600) for hours in _OFFSETS_IN_USE):
        first, last = start + offset, end - 1 + offset
        for day in range(first // DAY * DAY, last + 1, DAY):
            low, high = _wall(max(first, day)), _wall(min(last, day + DAY - 1))
            # A date alone is its midnight, and a tilde sorts after whatever follows the minute.
            yield f"{low:%F %R}".removesuffix(" 00:00"), f"{high:%F %R}~"
            yield f"{low:%FT%R}", f"{high:%FT%R}~"


def ticks_per_second(value: object) -> int | None:
    """An epoch time's size tells its unit. ISO text gives 0, and what is no time gives None."""
    if isinstance(value, str) and _ISO.fullmatch(value):
        return 0
    if isinstance(value, int | float | Decimal) or (
        isinstance(value, str) and re.fullmatch(r"\d+\.?\d*", value)
    ):
        return next((ticks for ticks in _TICKS if 1 <= float(value) / ticks / _FIRST_EPOCH < 1000), None)
    return None


class TimeForm(NamedTuple):
    """A way to write a time."""

    is_text: bool
    ticks: int


_ISO_TEXT = TimeForm(is_text=True, ticks=0)
_EPOCH_TEXT = TimeForm(is_text=True, ticks=1)
"""Digits sort alike in every unit, so as text they are one form."""
_EPOCH_NUMBERS = frozenset(TimeForm(False, ticks) for ticks in _TICKS)


def form_of(value: object) -> TimeForm:
    ticks = ticks_per_second(value) or 0
    return TimeForm(True, min(ticks, 1)) if isinstance(value, str) else TimeForm(False, ticks)


@dataclass(frozen=True)
class TimeColumn:
    dialect: Dialect
    column: Expression
    zone: str
    ticks: int = 0
    """A second has this many, where the column holds epoch times."""
    others: frozenset[TimeForm] = frozenset()
    """Some of its rows are written in these forms."""

    @property
    def is_text(self) -> bool:
        return self.column.kind == "text"

    def other_forms(self, kind: Kind) -> frozenset[TimeForm]:
        """Return the forms, besides its own, that a column of this kind could hold."""
        forms: set[TimeForm] = set()
        if kind in (*NUMERIC, "dynamic"):
            forms |= _EPOCH_NUMBERS
        if kind not in (*NUMERIC, *TEMPORAL):
            forms |= {_ISO_TEXT, _EPOCH_TEXT}
        own = TimeForm(self.is_text, min(self.ticks, 1) if self.is_text else self.ticks)
        return frozenset(forms - {own})

    def written_as(self, form: TimeForm) -> "TimeColumn":
        """Return the column as it would be read if all of its rows had that form."""
        number_kind = "dynamic" if self.is_text else self.column.kind
        column = self.column._replace(kind="text" if form.is_text else number_kind)
        return TimeColumn(self.dialect, column, self.zone, form.ticks)

    @property
    def forms(self) -> list["TimeColumn"]:
        """The column as each of its forms is read, its own first."""
        return [replace(self, others=frozenset()), *map(self.written_as, sorted(self.others))]

    def claims(self) -> str:
        """Return a condition that an index can serve, and that holds only for rows in this form."""
        first, last = _TELLING_EPOCHS
        if not self.is_text:
            return self.roughly_between(first, LAST_TIME if self.column.kind in NUMERIC else last)
        after_year = self.dialect.substring(self.column.sql, 5, 1)
        if self.ticks:
            return f"{self.roughly_between(first, last)} AND {after_year} <> '-'"
        return f"{self.roughly_between(first, LAST_TIME)} AND {after_year} = '-'"

    def _in_any_form(self, test: Callable[["TimeColumn", int, int], str], start: int, end: int) -> str:
        tests = (test(form, max(start, _FIRST_EPOCH), end) for form in self.forms)
        return f"(({') OR ('.join(tests)}))"

    def seconds(self, start: int, end: int) -> str:
        """The epoch seconds are right for the rows in and near this range."""
        sql, column = self.dialect, self.column
        if self.others:
            own, *others = self.forms
            cases = " ".join(f"WHEN {form.claims()} THEN {form.seconds(start, end)}" for form in others)
            return f"CASE {cases} ELSE {own.seconds(start, end)} END"
        if self.ticks and self.is_text:
            number = sql.number(column)
            units = " ".join(f"WHEN {number} < {1000 * _FIRST_EPOCH * n} THEN {n}" for n in _TICKS[:-1])
            return f"({number} / CASE {units} ELSE {_TICKS[-1]} END)"
        if self.ticks:
            return f"({sql.to_double(column.sql)} / {self.ticks})"
        if column.kind == "instant":
            return sql.epoch(column)
        wall = sql.wall_clock(column.sql) if self.is_text else sql.epoch(column)
        offset = self._local_offset(wall, _offsets(self.zone, *_bounded(start, end)))
        if self.is_text and offset == "0":
            return sql.utc_seconds(column.sql)
        if self.is_text:
            offset = sql.stated_offset(column.sql, offset)
        return wall if offset == "0" else f"({wall} - ({offset}))"

    def _local_offset(self, wall: str, offsets: Sequence[tuple[int, int]]) -> str:
        def since(moment: int) -> str:
            if self.column.kind == "naive":
                return f"{self.column.sql} >= {self.dialect.moment(_wall(moment), 'naive')}"
            return f"{wall} >= {moment}"

        later = " ".join(f"WHEN {since(moment)} THEN {offset}" for moment, offset in offsets[:0:-1])
        return f"CASE {later} ELSE {offsets[0][1]} END" if later else str(offsets[0][1])

    def between(self, start: int, end: int) -> str:
        """The condition is a range on the bare column and, where that is too wide, the exact test."""
        if self.others:
            return self._in_any_form(TimeColumn.between, start, end)
        start, end = _bounded(start, end)
        indexed, exact = self._indexed(start, end)
        return indexed if exact else f"{indexed} AND {self.exactly_between(start, end)}"

    def roughly_between(self, start: int, end: int) -> str:
        if self.others:
            return self._in_any_form(TimeColumn.roughly_between, start, end)
        return self._indexed(*_bounded(start, end))[0]

    def _indexed(self, start: int, end: int) -> tuple[str, bool]:
        kind, exact = self.column.kind, True
        if self.ticks and self.is_text:
            # As text, only numbers with equally many digits are in order.
            same_length = len(str(start)) == len(str(end))
            low, high = (f"'{start}'", f"'{end}'") if same_length else ("'0'", f"'{'9' * 20}'")
            exact = False
        elif self.ticks:
            low, high = (str(min(bound * self.ticks, 2**63 - 1)) for bound in (start, end))
        elif self.is_text:
            low, high = (
                f"'{_wall(at):%Y-%m-%d}'" for at in (start - _LARGEST_OFFSET, end + _LARGEST_OFFSET + DAY)
            )
            exact = False
        else:
            offsets = [0] if kind == "instant" else [offset for _, offset in _offsets(self.zone, start, end)]
            low = self.dialect.moment(_wall(start + min(offsets)), kind)
            high = self.dialect.moment(_wall(end + max(offsets) + DAY * (kind == "date")), kind)
            exact = len(offsets) == 1 and kind != "date"
        indexed = f"{self.column.sql} >= {low} AND {self.column.sql} < {high}"
        if self.is_text and not self.ticks and self.dialect.rarely and 0 < end - start <= _SHORT_RANGE:
            x, rarely = self.column.sql, self.dialect.rarely.format
            ranges = (
                f"{rarely(f'{x} >= {first!r}')} AND {rarely(f'{x} < {last!r}')}"
                for first, last in _spellings(start, end)
            )
            indexed += f" AND ({' OR '.join(ranges)})"
        return indexed, exact

    def exactly_between(self, start: int, end: int) -> str:
        """The exact test alone draws no planner to the time's index."""
        seconds = self.seconds(start, end)
        exact = f"{self.dialect.floor(seconds)} BETWEEN {start} AND {end - 1}"
        is_utc_text = self.is_text and seconds == self.dialect.utc_seconds(self.column.sql)
        return self.dialect.near_the_ends(exact, self.column.sql, start, end) if is_utc_text else exact


def _bounded(start: int, end: int) -> tuple[int, int]:
    return min(max(int(start), 0), LAST_TIME), min(max(int(end), 0), LAST_TIME)
