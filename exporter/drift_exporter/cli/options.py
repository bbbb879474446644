"""Several commands share these options."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from drift_exporter.errors import InputError

if TYPE_CHECKING:
    from drift_exporter.config.places import Place


def _instant(text: str) -> int:
    from drift_exporter.config.values import parse_instant

    try:
        return parse_instant(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


def place_from(text: str, argument: str) -> "Place":
    """Return the path or the address. A mistake does not quote the text, which may hold a secret."""
    from drift_exporter.config.places import place_of

    try:
        return place_of(text)
    except ValueError as error:
        raise InputError(f"{argument} {error}") from None


def time_option(help: str) -> typer.models.OptionInfo:
    """The user gives an ISO 8601 time, which the command receives as epoch seconds."""
    option: typer.models.OptionInfo = typer.Option(parser=_instant, metavar="TIME", help=help)
    return option


DEFAULT_CONFIG = Path("drift.yml")
DEFAULT_LISTEN = "127.0.0.1:10187"

ConfigOption = Annotated[
    Path, typer.Option("--config", "-c", metavar="FILE", envvar="DRIFT_CONFIG", help="The config file.")
]
AtOption = Annotated[int | None, time_option("See only what is dated before this time. Default: now.")]
MonitorOption = Annotated[
    str | None, typer.Option("--monitor", "-m", metavar="NAME", help="Only this monitor.")
]
ListenOption = Annotated[str, typer.Option(metavar="HOST:PORT", help="The address to serve on.")]
