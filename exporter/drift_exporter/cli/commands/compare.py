import re
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

import typer

from drift_exporter.cli.reporting import FailOnOption, FormatOption, exit_at_level, print_reports
from drift_exporter.errors import InputError

# Files are read once and to the end, so there is no busy database to spare.
_TIMEOUT = "24h"


def _columns(help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(metavar="COLUMN", help=f"{help} May be repeated.")
    return option


def compare(
    reference: Annotated[
        Path, typer.Argument(help="CSV, Parquet or JSON Lines: a file, a folder or a glob.")
    ],
    current: Annotated[Path, typer.Argument(help="The data to hold against it.")],
    target: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The right answer, for target and concept drift.")
    ] = None,
    numeric: Annotated[list[str] | None, _columns("Compare this column as numbers.")] = None,
    categorical: Annotated[list[str] | None, _columns("Compare this column as categories.")] = None,
    text: Annotated[list[str] | None, _columns("Compare this column by its length and words.")] = None,
    ignore: Annotated[list[str] | None, _columns("Leave this column out.")] = None,
    decimal: Annotated[
        Literal[".", ","] | None, typer.Option(help="The decimal mark, where 1,234 could be read either way.")
    ] = None,
    date_format: Annotated[
        str | None,
        typer.Option(metavar="FORMAT", help="Such as %d/%m/%Y, where dates could be read either way."),
    ] = None,
    form: FormatOption = "text",
    fail_on: FailOnOption = None,
) -> None:
    """Measure the drift between two files. Needs no config."""
    from pydantic import ValidationError

    from drift_exporter.cli.opening import progress
    from drift_exporter.config.data import Database, Relation
    from drift_exporter.monitor.wording.formats import printable
    from drift_exporter.sources.connect import Connections
    from drift_exporter.tools.compare import compare_files

    def relation(path: Path) -> Relation:
        try:
            return Relation(
                file=path.absolute() if path == Path() else path,
                decimal=decimal,
                date_format=date_format or None,
            )
        except ValidationError as error:
            raise InputError(f"{path}: {error.errors()[0]['msg'].removeprefix('Value error, ')}") from None

    if fail_on == "page":
        typer.echo("warning: only an SLO pages, and files have none; try --fail-on investigate", err=True)
    types = dict.fromkeys(numeric or (), "numeric") | dict.fromkeys(categorical or (), "categorical")
    types |= dict.fromkeys(text or (), "text")
    with (
        progress("Comparing"),
        closing(Connections(Database.model_validate({"timeout": _TIMEOUT}))) as connections,
    ):
        try:
            files = relation(reference), relation(current)
            report = compare_files(connections, files, target, types, ignore or ())
        except InputError as error:
            # The reader names the config's keys, which are options here.
            message = re.sub(
                r"set (decimal|date_format) to", lambda key: f"give --{key[1].replace('_', '-')}", str(error)
            )
            raise InputError(printable(message)) from None
    print_reports([report], form, lambda shown: shown[0])
    exit_at_level([report], fail_on)
