"""This module reads dates that are not in ISO 8601: 31/01/2024, 1/31/24 3:04 PM, 31.01.2024, 31 Jan 2024."""

from collections import Counter
from collections.abc import Collection, Sequence

from drift_exporter.sources.files.quoting import identifier, literal, literals
from drift_exporter.sources.files.survey import FILE, Survey

_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# With a two-digit year and dots, only a padded date counts: 1.2.10 is a version.
DATE = (
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d"
    rf"|\d\d?[-/ ]{_MONTH}[-/ ]\d\d(\d\d)?|{_MONTH} \d\d?,? \d{{4}})"
)
TIME = r",?[ T]\d\d?:\d\d(:\d\d(\.\d+)?)?( ?(?i:[ap]m))?"
OFFSET = r" ?(Z|UTC|[+-]\d\d(:?\d\d)?)"

_TIMES = ("", " %H:%M:%S", " %H:%M", " %H:%M:%S.%f", " %I:%M:%S%p", " %I:%M%p")
_NAMED = ("%d/%b/%y", "%d/%b/%Y", "%d/%B/%Y", "%b/%d/%Y", "%B/%d/%Y")
ORDERS = {
    "%d/%m/%Y": ("%d/%m/%y", "%d/%m/%Y", *_NAMED),
    "%m/%d/%Y": ("%m/%d/%y", "%m/%d/%Y", *_NAMED),
    "%Y/%m/%d": ("%y/%m/%d", "%Y/%m/%d"),
}

Readings = Sequence[float | None]
"""Dates as epoch seconds, with None where an order cannot read one."""


def as_stated(value: str, date_format: str) -> str:
    """A value that does not fit becomes NULL. %Y alone would take 24 for the year 24."""
    parsed = f"try_strptime({value}, {literal(date_format)})"
    return f"CASE WHEN year({parsed}) >= 1000 THEN {parsed} END"


def in_order(value: str, order: str) -> str:
    """The result is the local time, without any offset that follows it."""
    plain = value
    for pattern, replacement in (
        (r"^(\w+)[-/. ](\w+),?[-/. ](\d+)(?:,?[ T]|$)", r"\1/\2/\3 "),
        (rf"(:\d\d(?:\.\d+)?(?: ?(?i:[ap]m))?){OFFSET}$", r"\1"),
        (r" ((?i:[ap]m))$", r"\1"),
    ):
        plain = f"regexp_replace({plain}, {literal(pattern)}, {literal(replacement)})"
    formats = literals(date + time for date in ORDERS[order] for time in _TIMES)
    parsed = f"try_strptime(trim({plain}), {formats})"
    return f"CASE WHEN year({parsed}) >= 1000 THEN {parsed} END"


def offset_of(value: str) -> str:
    return f"regexp_extract({value}, {literal(TIME + '(' + OFFSET + ')$')}, 4)"


def find_orders(
    survey: Survey, names: Collection[str], date_format: str | None
) -> tuple[dict[str, str], dict[str, str]]:
    """A column's order of day, month and year comes from `date_format`, its values, or its neighbours'.

    The second result says why each of the other columns has none.
    """
    days = _days_in(survey, names)
    readings = _read_in_each_order(survey, set().union(*days.values()))
    fitting = {
        name: _fitting_orders([readings[day] for day in days[name] if day in readings]) for name in names
    }
    settled = {next(iter(orders)) for orders in fitting.values() if orders and len(orders) == 1}
    stated = _order_of(date_format) if date_format else None
    chosen, doubts = {}, {}
    for name, orders in fitting.items():
        likely = [o for o in orders or () if o == stated] or [o for o in orders or () if o in settled]
        if orders is None:
            doubts[name] = "mix orders of day, month and year; write them in one way"
        elif orders and stated is not None and stated not in orders and "%Y/%m/%d" not in orders:
            doubts[name] = f"do not fit date_format {date_format!r}"
        elif len({orders[order] for order in likely or orders}) > 1:
            options = " or ".join(f'"{order}"' for order in orders)
            doubts[name] = (
                f"can be read in more than one order, as 01/02/2024 can; set date_format to {options}"
            )
        elif orders:
            chosen[name] = (likely or list(orders))[0]
    return chosen, {name: f"the dates in {name!r} {doubt}" for name, doubt in doubts.items()}


def _order_of(date_format: str) -> str | None:
    letters = "".join(letter for letter in date_format.replace("y", "Y") if letter in "dmY")
    return {"dmY": "%d/%m/%Y", "mdY": "%m/%d/%Y", "Ymd": "%Y/%m/%d"}.get(letters)


def _days_in(survey: Survey, names: Collection[str]) -> dict[str, Counter[str]]:
    """Return the different dates that each column has, without their times."""
    days = {name: f"regexp_extract(trim({identifier(name)}), {literal('^' + DATE)})" for name in names}
    spread = f"unnest({literals(days)}) AS name, unnest([{', '.join(days.values())}]) AS day"
    return survey.ask(
        days,
        lambda rows: (
            f"SELECT DISTINCT {FILE}, name, coalesce(day, ''), 1 FROM (SELECT {FILE}, {spread} FROM {rows})"
        ),
    )


def _read_in_each_order(survey: Survey, days: Collection[str]) -> dict[str, Readings]:
    """Return the readings of each date that has any, and is not in ISO 8601."""
    if not days:
        return {}
    readings = ", ".join(f"epoch({in_order('day', order)})" for order in ORDERS)
    found = survey.fetch(f"""
        SELECT day, [{readings}] AS readings FROM (SELECT unnest({literals(days)}) AS day)
        WHERE NOT regexp_full_match(day, '\\d{{4}}-\\d\\d-\\d\\d') AND list_count(readings) > 0
    """)
    return dict(found)


def _fitting_orders(dates: Sequence[Readings]) -> dict[str, Readings] | None:
    """Return each order that reads all of a column's readable dates, with what it reads. None means a mix."""
    if not dates:
        return {}
    by_order = zip(ORDERS, zip(*dates, strict=True), strict=True)
    return {order: readings for order, readings in by_order if None not in readings} or None
