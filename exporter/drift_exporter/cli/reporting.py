"""`report` and `compare` share their formats and their gate."""

import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from drift_exporter.errors import DriftError

if TYPE_CHECKING:
    from drift_exporter.monitor.report import Report

FormatOption = Annotated[
    Literal["text", "json", "html"], typer.Option("--format", help="HTML is one self-contained page.")
]
FailOnOption = Annotated[
    Literal["info", "investigate", "page", "small", "large", "1", "2"] | None,
    typer.Option(help="Exit 1 at this tier or drift level, and when blind."),
]


def print_reports(
    reports: Sequence["Report"], form: str, document: Callable[[Sequence["Report"]], object]
) -> None:
    """Print the reports, and fail if one cannot be shown. `document` gives their shape in JSON."""
    from drift_exporter.report.faults import written_apart

    written, failed = written_apart(reports, lambda some: _written(some, form, document(some)))
    typer.echo(written.encode(errors="backslashreplace"), nl=False)
    if failed:
        raise typer.Exit(DriftError.exit_code)


def _written(reports: Sequence["Report"], form: str, document: object) -> str:
    if form == "json":
        from drift_exporter.tools.report.data import as_json

        return as_json(document)
    if form == "html":
        from drift_exporter.report.html import as_html

        return as_html(reports)
    from rich.console import Console

    from drift_exporter.tools.report.text import as_text

    return as_text(reports, Console() if sys.stdout.isatty() else None)


def exit_at_level(reports: Sequence["Report"], level: str | None) -> None:
    from drift_exporter.monitor.wording.formats import printable
    from drift_exporter.report.summary import why_it_fails

    failed = [(one.name, why) for one in reports if level and (why := why_it_fails(one, level))]
    for name, why in failed:
        typer.echo(printable(f"--fail-on {level}: {name}: {why}"), err=True)
    if failed:
        raise typer.Exit(1)
