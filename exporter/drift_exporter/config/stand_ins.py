"""A config can be loaded where its variables are not set, with stand-ins for their values."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from drift_exporter.config.checks import mistakes
from drift_exporter.config.document import DocumentError, needed_variables, parse
from drift_exporter.config.loader import load_bytes, read_file, validated
from drift_exporter.config.settings import Config
from drift_exporter.errors import InputError

# These are for keys that do not take any text. Each kind has several, since keys constrain each other.
_STAND_INS = (
    *("1d", "1h", "1s", "30d"),
    *("0.9", "0.01", "1", "0", "2000"),
    *("2000-01-01", "2100-01-01"),
    *("UTC", "Europe/Paris"),
    *("numeric", "categorical"),
    *("s", "ms"),
    "https://example.com",
)
# A mistake in a section hides those inside it, so one round may not reach every variable.
_MOST_ROUNDS = 5


class AssumedConfig:
    """A config in which each variable that is not set has the value that leaves the fewest mistakes."""

    def __init__(self, path: Path, environment: Mapping[str, str]) -> None:
        """Raise an `InputError` for a mistake that no stand-in mends."""
        self._path = path
        self._written = read_file(path)
        try:
            self._places = needed_variables(self._written)
        except DocumentError as error:
            raise InputError(f"{path}:{error.line}: {error}") from None
        # Where CI withholds a secret, its variable is there and empty.
        self.unset = sorted(name for name in self._places if not environment.get(name))
        self._values = {**environment, **{name: _as_written(name) for name in self.unset}}
        self._choose_stand_ins()
        self.config = self._load()

    @cached_property
    def alternatives(self) -> list[Config]:
        """The configs that load with another value for one variable. What holds in all of them is known."""
        found = []
        for name in self.unset:
            for value in _STAND_INS:
                with suppress(InputError):
                    found.append(load_bytes(self._written, self._path, self._values | {name: value}))
        return found

    def _load(self) -> Config:
        try:
            return load_bytes(self._written, self._path, self._values)
        except InputError as error:
            assumed = [
                f"; {name} is not set, so {self._values[name]} stood in for it"
                for name in self.unset
                if self._values[name] != _as_written(name)
            ]
            raise InputError(f"{error}{''.join(assumed)}") from None

    def _choose_stand_ins(self) -> None:
        for _ in range(_MOST_ROUNDS):
            before = dict(self._values)
            for name in self.unset:
                self._values[name] = self._best_value(name)
            if self._values == before:
                return

    def _best_value(self, name: str) -> str:
        current = self._values[name]
        if not any(self._count_mistakes(name, current)):
            return current
        return min((current, *_STAND_INS), key=lambda value: self._count_mistakes(name, value))

    def _count_mistakes(self, name: str, value: str) -> tuple[int, int, int]:
        """Return how many are in this variable's keys, in any key, and between keys."""
        try:
            config = validated(parse(self._written, self._values | {name: value}), self._path)
        except ValidationError as error:
            wrong = [detail["loc"] for detail in error.errors()]
            own = sum(keys[: len(place)] == place for keys in wrong for place in self._places[name])
            return own, len(wrong), 0
        return 0, 0, len(list(mistakes(config)))


def _as_written(name: str) -> str:
    return f"${{{name}}}"
