"""These functions tell a CSV file's header from its data, by how each row compares with those below it."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise, zip_longest

Row = list[str]

_NEVER_A_NAME = re.compile(r"-?\d+[.,]\d+|\d{4}-\d\d-\d\d[T ]\d.*")
_KINDS = {
    "blank": re.compile(r"(?i)|na|n/a|nan|null|none|\?|-"),
    "number": re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII),
    "time": re.compile(r"(\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{4})([T ]\d.*)?"),
}
_YEARS = range(1800, 2200)


def kind_of(cell: str) -> str:
    return next((kind for kind, pattern in _KINDS.items() if pattern.fullmatch(cell)), "text")


def _columns(row: Row, below: list[Row]) -> Iterator[tuple[str, Row, set[str]]]:
    """Each filled cell comes with the filled cells below it, and their kinds. A header may be repeated."""
    for cell, *rest in zip_longest(row, *(other for other in below if other != row), fillvalue=""):
        if kind_of(cell) != "blank":
            kinds = {value: kind for value in rest if (kind := kind_of(value)) != "blank"}
            yield cell, list(kinds), set(kinds.values())


def _names_a_column(columns: Iterable[tuple[str, Row, set[str]]]) -> bool:
    """A word above numbers or times is a name, and so is a date above numbers."""
    return any(kinds and kind_of(cell) not in {*kinds, "number"} for cell, _, kinds in columns)


def is_data(row: Row, below: list[Row]) -> bool:
    if any(map(_NEVER_A_NAME.fullmatch, row)):
        return True
    if _names_a_column(_columns(row, below)):
        return False
    columns = list(_columns(row, below))
    recurs = [cell in rest for cell, rest, _ in columns if kind_of(cell) == "text"]
    numbers = [(float(cell), rest) for cell, rest, _ in columns if kind_of(cell) == "number"]
    if numbers:
        return any(recurs) or not _are_names(numbers, is_bare=not recurs)
    has_time = any(kind_of(cell) == "time" and "time" in kinds for cell, _, kinds in columns)
    return has_time or 2 * sum(recurs) > len(recurs)


def _are_names(numbers: list[tuple[float, Row]], *, is_bare: bool) -> bool:
    """Numbers name columns if they count them, or if they rise and are unlike the values below them."""
    names = [number for number, _ in numbers]
    steps = {later - earlier for earlier, later in pairwise(names)}
    if min(steps, default=1) <= 0:
        return False
    counts = steps <= {1} and names[0] in (0, 1)
    if (counts and is_bare) or (len(names) > 2 and len(steps) == 1):
        return True
    unlike = [_is_unlike(name, rest) for name, rest in numbers]
    if counts or all(name in _YEARS for name in names):
        return any(unlike) or (len(names) > 1 and not counts)
    return len(names) > 1 and not is_bare and all(unlike)


def _is_unlike(number: float, cells: Row) -> bool:
    values = [float(cell) for cell in cells if kind_of(cell) == "number"]
    if 2 * sum(value % 1 == 0 for value in values) <= len(values):
        return True
    spread = max(values) - min(values)
    return not min(values) - spread <= number <= max(values) + spread


def has_row_names(rows: list[Row], lines: list[str], delimiter: str) -> bool:
    """R's write.table starts each row with a name of its own, and gives that column no header cell."""
    header, *below = rows
    below = [row for row in below[: -1 if len(below) > 2 else None] if row]  # The last may be cut.
    if not below or not header or not all(header) or {len(row) for row in below} != {len(header) + 1}:
        return False
    names, *columns = zip(*below, strict=True)
    if len(set(names)) < len(names) or not all(names) or not any(columns[-1]):
        return False
    # Under a title, the second row is the header.
    if _names_a_column(_columns(below[0], below[1:])) or is_data(["", *header], below):
        return False
    if lines[0].startswith('"') and lines[1].startswith('"'):
        return True
    if delimiter == " ":
        return names == tuple(str(at + 1) for at in range(len(names))) and len(header) > 1
    # Without quotes, a decimal comma also makes one cell too many.
    digits = [all(cell.lstrip("-").isdecimal() for cell in column) for column in (names, *columns)]
    has_points = any(re.fullmatch(r"-?\d+\.\d+", cell) for column in columns for cell in column)
    may_be_split = delimiter == "," and not has_points and any(map(all, pairwise(digits)))
    return len(header) > 1 and not may_be_split and (digits[0] or is_data(below[0], below[1:]))
