"""Products spell a few things in different ways. The database is asked, once, which way it understands."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import CompileError

_LONGEST_ID = 255
# Some functions count bytes, so they are tried on two letters of three bytes first.
_TWO_LETTERS = ("'é1'", "'e1'")


def places(count: int, kind: Any = sa.Integer) -> list[Any]:
    """Return operands that compile to `{0}`, `{1}`, …"""
    return [sa.literal_column(f"{{{index}}}", kind) for index in range(count)]


def compiled(dialect: sa.Dialect, element: Any) -> str:
    """Return SQLAlchemy's spelling. A % is not doubled, since no statement has parameters."""
    return str(element.compile(dialect=dialect, compile_kwargs={"literal_binds": True})).replace("%%", "%")


class Spellings:
    """Types, and templates whose braces are places for SQL. Each is the first that gives a known answer."""

    def __init__(self, dialect: sa.Dialect, evaluate: Callable[[str], Any]) -> None:
        """`evaluate` returns the value of a constant expression, or None if the database refuses it."""
        self._dialect = dialect
        self._evaluate = evaluate

    @cached_property
    def double(self) -> str:
        return self._type(["DOUBLE PRECISION", *self._in_casts(sa.Double()), "DOUBLE"], 1)

    @cached_property
    def bigint(self) -> str:
        return self._type([*self._in_casts(sa.BigInteger()), "BIGINT"], 1)

    @cached_property
    def varchar(self) -> str:
        names = [
            *self._in_casts(sa.String(_LONGEST_ID)),
            f"VARCHAR({_LONGEST_ID})",
            *self._in_casts(sa.String()),
        ]
        return self._type(names, "1")

    @cached_property
    def substring(self) -> str:
        usual = compiled(self._dialect, sa.func.substring(*places(3)))
        templates = [usual, "SUBSTR({0}, {1}, {2})", "substringUTF8({0}, {1}, {2})"]
        return self._template(templates, [(text, 2, 1) for text in _TWO_LETTERS], "1")

    @cached_property
    def length(self) -> str:
        usual = compiled(self._dialect, sa.func.char_length(*places(1, sa.String)))
        return self._template([usual, "LENGTH({0})"], [(text,) for text in _TWO_LETTERS], 2)

    @cached_property
    def without_last_zeros(self) -> str:
        templates = ["TRIM(TRAILING '0' FROM {0})", "REPLACE(RTRIM(REPLACE({0}, '0', ' ')), ' ', '0')"]
        return self._template(templates, [("'0.050'",)], "0.05")

    @cached_property
    def backslash_escapes(self) -> bool:
        return bool(self._evaluate(r"'\\'") != r"\\")

    @cached_property
    def halves_percent_signs(self) -> bool:
        """Whether the driver reads %% as %, even in a statement without parameters."""
        return bool(self._evaluate("'%%'") == "%")

    def _in_casts(self, kind: Any) -> list[str]:
        """Return SQLAlchemy's name for a type in a cast, which may not be its name in a table."""
        with suppress(CompileError):
            cast = compiled(self._dialect, sa.cast(sa.literal_column("drift"), kind))
            return [cast.partition(" AS ")[2].removesuffix(")")]
        return []

    def _type(self, names: Sequence[str], cast_of_1: object) -> str:
        """Return a type that can also hold NULL, which some products must be told."""
        templates = dict.fromkeys([*names, *(f"Nullable({name})" for name in names)])
        trials = ((name, f"COALESCE(CAST(NULL AS {name}), CAST(1 AS {name}))") for name in templates)
        return self._first_right(trials, cast_of_1) or names[0]

    def _template(
        self, templates: Sequence[str], operands: Sequence[Sequence[object]], answer: object
    ) -> str:
        trials = ((template, template.format(*some)) for some in operands for template in templates)
        return self._first_right(trials, answer) or templates[0]

    def _first_right(self, trials: Iterable[tuple[str, str]], answer: object) -> str | None:
        return next((spelling for spelling, sql in trials if self._evaluate(sql) == answer), None)
