"""What a comparison is asked, by the command or from Python."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, NamedTuple

from drift_exporter.config.places import Place
from drift_exporter.errors import InputError

SIDES = ("reference", "current")
"""The arguments that give the rows."""


class ArgumentError(InputError):
    """One argument is at fault. The command and the function each spell its name in their own way."""

    def __init__(self, argument: str, cause: str) -> None:
        super().__init__(cause)
        self.argument = argument


@contextmanager
def blaming(argument: str) -> Iterator[None]:
    """Put any fault of the input down to this argument."""
    try:
        yield
    except InputError as error:
        raise ArgumentError(argument, str(error)) from None


class Side(NamedTuple):
    """The reference or the current rows."""

    path: Place
    table: str = ""
    """If the file is only a copy of a table in memory, this says what kind of table that was."""


@dataclass(frozen=True, kw_only=True)
class Options:
    """The command's options, under the names that the function has for them."""

    target: str | None = None
    prediction: str | None = None
    numeric: Sequence[str] = ()
    categorical: Sequence[str] = ()
    text: Sequence[str] = ()
    ignore: Sequence[str] = ()
    decimal: Literal[".", ","] | None = None
    date_format: str | None = None

    @property
    def by_type(self) -> Mapping[str, Sequence[str]]:
        """The columns whose type is stated. A later type wins."""
        return {"numeric": self.numeric, "categorical": self.categorical, "text": self.text}

    @property
    def named(self) -> list[str]:
        """Every column that an option names."""
        answers = filter(None, [self.target, self.prediction])
        return [*self.numeric, *self.categorical, *self.text, *self.ignore, *answers]
