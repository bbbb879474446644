"""Text columns get their types from the shapes of all their values.

A column with a stray value stays text, with its other values respelled in the standard way, so that
the stray can be counted as invalid.
"""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from drift_exporter.sources.files import dates, durations
from drift_exporter.sources.files.quoting import identifier, literal, literals, matches
from drift_exporter.sources.files.survey import FILE, Survey

Shapes = Counter[str]
"""This counts roughly how many distinct values have each shape."""


class Typed(NamedTuple):
    """This is how a text column is read."""

    sql: str
    written: str | None = None
    """It keeps the text, at least of those values whose type loses some of it."""
    is_numbers: bool = False
    """Its text is mostly numbers, in the standard spelling."""
    as_number: str | None = None
    """The column stays text in the operator's SQL, and is otherwise read by this."""
    doubt: str | None = None
    """The column stays text, since its values could mean more than one thing. This says why."""


_GAP = "' \u00a0\u202f\u2019"
_CURRENCIES = "$€£¥"
_EXPONENT = r"([eE][+-]?\d+)?"
_DIGITS = {
    ".": rf"(\d+|[1-9]\d{{0,2}}([,{_GAP}]\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}})(\.\d+)?{_EXPONENT}",
    # Four groups of digits between points are an IP address.
    ",": rf"(\d+|[1-9]\d{{0,2}}([.{_GAP}]\d{{3}}){{1,2}})(,\d+)?{_EXPONENT}|[1-9]\d{{0,2}}(\.\d{{3}})+,\d+",
}
_ISO_TIME = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?"


def _signed(digits: str) -> str:
    return rf"[-+−]?({digits})|\(({digits})\)|({digits})-"


# The first that matches. A number with a question mark reads differently under the two decimal marks.
_SHAPES = {
    "integer": r"[-+]?(0|[1-9]\d{0,17})",
    "code": r"\+?\d+|0\d+([.,]\d+)?",
    "1.234?": r"[-+]?[1-9]\d{0,2}\.\d{3}",
    "1.5": rf"[-+]?(\d+\.\d*|\.\d+){_EXPONENT}",
    "float": r"[-+]?(\d+[eE][-+]?\d+|(?i:nan|inf|infinity))",
    "boolean": "(?i)true|false",
    "date": r"\d{4}-\d\d-\d\d",
    "time": _ISO_TIME,
    "instant": _ISO_TIME + dates.OFFSET,
    "1 234": _signed(rf"\d+|[1-9]\d{{0,2}}([{_GAP}]\d{{3}})+"),
    "1,234?": _signed(r"[1-9]\d{0,2},\d{3}"),
    "(1.234)?": _signed(r"[1-9]\d{0,2}\.\d{3}"),
    "1,234.5": _signed(_DIGITS["."]),
    "1.234,5": _signed(_DIGITS[","]),
    "local date": dates.DATE,
    "local time": dates.DATE + dates.TIME,
    "local instant": dates.DATE + dates.TIME + dates.OFFSET,
    "duration": durations.SURE,
    "duration?": durations.POSSIBLE,
    **{sign: rf"[-−(]?[{sign}][-−\d.,{_GAP})]+|[-−\d.,{_GAP}]+[{sign}]" for sign in _CURRENCIES},
}
_SURELY_DECIMAL = r"-?(0\.\d+|[1-9]\d*\.(\d\d?|\d{4,}))"
_PLAIN_NUMBER = rf"-?(0|[1-9]\d{{0,17}})(\.\d+)?{_EXPONENT}"
_PLAIN = {"integer", "float", "1.5", "1.234?"}
_NUMBERS = _PLAIN | {"1 234", "1,234?", "(1.234)?", "1,234.5", "1.234,5"}
_DURATIONS = {"duration", "duration?"}
_LOCAL = {"local date", "local time", "local instant"}
_TIME_TYPES = {
    "DATE": {"date", "local date"},
    "TIMESTAMP": {"date", "local date", "time", "local time", "stated"},
    "TIMESTAMPTZ": {"instant", "local instant", "stated instant"},
}
_TIMES = _TIME_TYPES["TIMESTAMP"] | _TIME_TYPES["TIMESTAMPTZ"]


def typed_columns(
    survey: Survey,
    names: list[str],
    date_format: str | None,
    decimal: str | None,
    *,
    semicolons: bool,
) -> dict[str, Typed]:
    """Each of these text columns gets a way to be read."""
    cells = {name: identifier(name) for name in names}
    plain = {} if date_format else _plain_columns(survey, cells)
    shapes = plain | _shapes(survey, {name: cells[name] for name in names if name not in plain}, date_format)
    amounts = {name: bare for name in names if (bare := _without_currency(cells[name], shapes[name]))}
    cells |= amounts
    shapes |= _shapes(survey, amounts, date_format)
    numbers = [name for name in names if _mostly(shapes[name], _NUMBERS)]
    times = [name for name in names if _mostly(shapes[name], _TIMES)]
    local = [name for name in times if _LOCAL & set(shapes[name])]
    orders, doubts = dates.find_orders(survey, local, date_format)
    marks = {_evident_mark(shapes[name]) for name in numbers} - {None}
    typed = {}
    for name, column in cells.items():
        seen, value = shapes[name], column if name in plain else f"trim({column})"
        if name in doubts:
            typed[name] = Typed(identifier(name), doubt=doubts[name])
        elif name in numbers and "code" not in seen:
            mark = decimal or _evident_mark(seen) or _likely_mark(seen, marks, semicolons=semicolons)
            typed[name] = _number(value, seen, mark) if mark else _doubtful_number(name, seen)
        elif name in times and (name in orders or name not in local):
            is_respelled = name in local or bool(date_format)
            typed[name] = Typed(
                _time(value, seen, orders.get(name), date_format), value if is_respelled else None
            )
        elif set(seen) == {"boolean"}:
            typed[name] = Typed(f"CAST({value} AS BOOLEAN)")
        elif _mostly(seen, {"boolean"}):
            typed[name] = Typed(
                f"CASE WHEN {matches(column, _SHAPES['boolean'])} THEN lower({column}) ELSE {column} END"
            )
        elif name in numbers and (decimal or _evident_mark(seen)) == ",":
            typed[name] = _number(value, seen, ",")
        elif _mostly(seen, _DURATIONS):
            typed[name] = _duration(value, seen)
        else:
            typed[name] = Typed(f"nfc_normalize({column})", is_numbers=name in numbers)
    return typed


def _plain_columns(survey: Survey, cells: dict[str, str]) -> dict[str, Shapes]:
    """These columns are all like their first rows. One pattern each proves it, at less cost than shapes."""
    head, tests = {name: Shapes() for name in cells}, {}
    for _, name, shape, distinct, _ in survey.recall(_shapes_sql(survey.head(len(cells)), cells, None)):
        head[name][shape] += distinct
    for name, seen in head.items():
        if seen["1.5"] and set(seen) <= _PLAIN:
            tests[name] = matches(cells[name], _PLAIN_NUMBER)
        elif set(seen) in ({"integer"}, {"date"}, {"time"}, {"instant"}, {"boolean"}):
            tests[name] = matches(cells[name], _SHAPES[next(iter(seen))])
    tests = {name: test for name, test in tests.items() if survey.can_answer(test)}
    proofs = ", ".join(f"bool_and({test})" for test in tests.values())
    proven = f"SELECT {FILE}, unnest({literals(tests)}) AS name, unnest([{proofs}]) AS holds"
    strays = survey.ask(
        tests,
        lambda rows: (
            f"SELECT {FILE}, name, '', 1 FROM ({proven} FROM {rows} GROUP BY {FILE}) WHERE NOT holds"
        ),
    )
    return {name: head[name] for name in tests if not strays[name]}


def _shapes(survey: Survey, cells: dict[str, str], date_format: str | None) -> dict[str, Shapes]:
    return survey.ask(cells, lambda rows: _shapes_sql(rows, cells, date_format))


def _shapes_sql(rows: str, cells: dict[str, str], date_format: str | None) -> str:
    cases = [f"WHEN {matches('value', pattern)} THEN {literal(shape)}" for shape, pattern in _SHAPES.items()]
    # Two shortcuts, which spare most values most patterns.
    cases.insert(list(_SHAPES).index("date"), "WHEN NOT regexp_matches(value, '\\d') THEN 'text'")
    cases.insert(0, f"WHEN {matches('value', _SURELY_DECIMAL)} THEN '1.5'")
    if date_format:
        shape = "stated instant" if "%z" in date_format.lower() else "stated"
        cases.insert(0, f"WHEN ({dates.as_stated('value', date_format)}) IS NOT NULL THEN '{shape}'")
    return f"""
        SELECT {FILE}, name, CASE {" ".join(cases)} ELSE 'text' END,
            greatest(1, approx_count_distinct(value)), min(hash(value))
        FROM (SELECT {FILE}, name, trim(written) AS value FROM (
            SELECT DISTINCT {FILE}, unnest({literals(cells)}) AS name,
                unnest([{", ".join(cells.values())}]) AS written FROM {rows}))
        WHERE value <> '' GROUP BY ALL
    """


def _without_currency(column: str, seen: Shapes) -> str | None:
    """Amounts in one currency lose its sign. Amounts in several are not comparable, and stay text."""
    signs = [sign for sign in _CURRENCIES if seen[sign]]
    if len(signs) != 1 or not _mostly(seen, {*signs, *_NUMBERS}):
        return None
    return f"regexp_replace({column}, {literal(f'[{_GAP}]?[{signs[0]}][{_GAP}]?')}, '')"


def _mostly(seen: Shapes, kind: Collection[str]) -> bool:
    return 2 * sum(seen[shape] for shape in kind) >= seen.total() > 0


def _evident_mark(seen: Shapes) -> str | None:
    points, commas = seen["1.5"] + seen["1,234.5"], seen["1.234,5"]
    return None if not points + commas else "." if points >= commas else ","


def _likely_mark(seen: Shapes, marks: set[str | None], *, semicolons: bool) -> str | None:
    """Where a column's own values do not tell its decimal mark, the other columns' `marks` do."""
    doubtful = [shape for shape in seen if shape.endswith("?") and shape in _NUMBERS]
    if not doubtful or marks == {"."}:
        return "."
    if marks == {","} and (semicolons or doubtful == ["1,234?"]):
        return ","
    return "." if "1,234?" not in doubtful and not semicolons and marks != {","} else None


def _doubtful_number(name: str, seen: Shapes) -> Typed:
    example = "1,234" if "1,234?" in seen else "1.234"
    doubt = f"the numbers in {name!r} look like {example}, which may have decimals or thousands"
    return Typed(identifier(name), doubt=f'{doubt}; set decimal to "." or ","')


def _duration(value: str, seen: Shapes) -> Typed:
    seconds = durations.seconds(value)
    if not set(seen) <= _DURATIONS:
        seconds = f"coalesce(CAST({seconds} AS VARCHAR), {value})"
    return Typed(seconds) if seen["duration"] else Typed(value, as_number=seconds)


def _number(value: str, seen: Shapes, mark: str) -> Typed:
    standard = value
    if not set(seen) <= (_PLAIN if mark == "." else {"integer", "float"}):
        grouping = literal(_GAP + ")" + ("," if mark == "." else "."))
        digits = f"translate({standard}, {literal('−(' + mark)} || {grouping}, '--.')"
        respelled = rf"regexp_replace({digits}, '^(.+)-$', '-\1')"
        standard = (
            f"CASE WHEN {matches(standard, _signed(_DIGITS[mark]))} THEN {respelled} ELSE {standard} END"
        )
    foreign = {"1.234,5"} if mark == "." else {"1,234.5"}
    if not set(seen) <= _NUMBERS - foreign:
        return Typed(standard, is_numbers=True)
    if set(seen) <= {"integer", "1,234?" if mark == "." else "1.234?"}:
        return Typed(f"TRY_CAST({standard} AS BIGINT)")
    # A double spells every other number as it was written.
    is_lossy = f"regexp_matches({standard}, '0$|[eE]|^[-+]?\\d{{16}}')"
    return Typed(f"TRY_CAST({standard} AS DOUBLE)", f"CASE WHEN {is_lossy} THEN {standard} END", True)


def _time(value: str, seen: Shapes, order: str | None, date_format: str | None) -> str:
    spellings = [f"CAST({dates.as_stated(value, date_format)} AS VARCHAR)"] if date_format else []
    if order:
        local = f"CAST({dates.in_order(value, order)} AS VARCHAR) || {dates.offset_of(value)}"
        is_iso = matches(value, f"{_SHAPES['date']}|{_ISO_TIME}({dates.OFFSET})?")
        spellings.append(f"CASE WHEN NOT {is_iso} THEN {local} END")
    standard = f"coalesce({', '.join([*spellings, value])})"
    if _TIME_TYPES["TIMESTAMPTZ"] & set(seen):
        standard = rf"regexp_replace({standard}, ' ([-+]\d\d(:?\d\d)?|Z)$', '\1')"
    kind = next((kind for kind, shapes in _TIME_TYPES.items() if set(seen) <= shapes), None)
    return f"TRY_CAST({standard} AS {kind})" if kind else standard
