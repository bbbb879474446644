import re
from typing import Annotated, Literal

import typer

from drift_exporter.cli.options import place_from
from drift_exporter.cli.reporting import FailOnOption, FormatOption, exit_at_level, print_reports
from drift_exporter.errors import InputError


def _columns(help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(metavar="COLUMN", help=f"{help} May be repeated.")
    return option


def compare(
    reference: Annotated[
        str, typer.Argument(help="A file, a folder, a glob or a Delta table, here or in a bucket.")
    ],
    current: Annotated[str, typer.Argument(help="The data to hold against it.")],
    target: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The right answer, for target and concept drift.")
    ] = None,
    prediction: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="The model's answer, to compare quality. Needs --target."),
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
    """Measure the drift between two files, and the quality of their predictions. Needs no config."""
    from drift_exporter.cli.opening import progress
    from drift_exporter.tools.compare.files import compare_files
    from drift_exporter.tools.compare.request import Options, Side

    if fail_on == "page":
        typer.echo("warning: only an SLO pages, and files have none; try --fail-on investigate", err=True)
    options = Options(
        target=target,
        prediction=prediction,
        numeric=numeric or (),
        categorical=categorical or (),
        text=text or (),
        ignore=ignore or (),
        decimal=decimal,
        date_format=date_format,
    )
    sides = Side(place_from(reference, "REFERENCE")), Side(place_from(current, "CURRENT"))
    with progress("Comparing"):
        try:
            report = compare_files(*sides, options)
        except InputError as error:
            raise InputError(_in_terms_of_options(error)) from None
    print_reports([report], form, lambda shown: shown[0])
    exit_at_level([report], fail_on)


def _in_terms_of_options(error: InputError) -> str:
    from drift_exporter.monitor.wording.formats import printable
    from drift_exporter.tools.compare.request import SIDES, ArgumentError

    # The reader names the config's keys, which are options here.
    message = re.sub(r"set (decimal|date_format) to", lambda key: f"give {_option(key[1])}", str(error))
    if isinstance(error, ArgumentError) and error.argument not in SIDES:
        message = f"{_option(error.argument)}: {message}"
    return printable(message)


def _option(argument: str) -> str:
    return f"--{argument.replace('_', '-')}"
