"""`report` and `compare` share their formats and their gate."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from drift_exporter.monitor.report import Report

FormatOption = Annotated[
    Literal["text", "json", "html"], typer.Option("--format", help="HTML is one self-contained page.")
]
FailOnOption = Annotated[
    Literal["info", "investigate", "page", "small", "large", "1", "2"] | None,
    typer.Option(help="Exit 1 at this tier or drift level, and when blind."),
]


def print_reports(reports: Sequence["Report"], form: str, document: object) -> None:
    """`document` is the shape that the reports take in JSON."""
    if form == "json":
        from drift_exporter.report.data import as_json

        written = as_json(document)
    elif form == "html":
        from drift_exporter.report.html import as_html

        written = as_html(reports)
    else:
        from rich.console import Console

        from drift_exporter.report.text import as_text

        written = as_text(reports, Console() if sys.stdout.isatty() else None)
    typer.echo(written.encode(errors="backslashreplace"), nl=False)


def exit_at_level(reports: Sequence["Report"], level: str | None) -> None:
    from drift_exporter.monitor.wording.formats import printable
    from drift_exporter.report.summary import why_it_fails

    failed = [(one.name, why) for one in reports if level and (why := why_it_fails(one, level))]
    for name, why in failed:
        typer.echo(printable(f"--fail-on {level}: {name}: {why}"), err=True)
    if failed:
        raise typer.Exit(1)
