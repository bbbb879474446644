"""A remark is one line of `check --offline`."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple, ParamSpec

from drift_exporter.errors import InputError

Arguments = ParamSpec("Arguments")


class Remark(NamedTuple):
    kind: Literal["error", "warning", "fits", "can never fire", "not checked"]
    text: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.text}"


def errors_of(
    check: Callable[Arguments, object], *arguments: Arguments.args, **options: Arguments.kwargs
) -> Iterator[Remark]:
    """Yield what a check refuses, so that the other checks still run."""
    try:
        check(*arguments, **options)
    except InputError as error:
        yield Remark("error", str(error))
