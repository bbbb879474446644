"""This module lays a report out for a terminal. Rich gets only Text, so nothing is read as markup."""

import io
from collections.abc import Iterator, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from drift_exporter.monitor.alerts import Status
from drift_exporter.monitor.report import Report, WordedFinding
from drift_exporter.monitor.wording import formats
from drift_exporter.report import summary, tables

_STYLES: dict[Status | None, str] = {
    None: "",
    "ok": "green",
    "info": "cyan",
    "investigate": "bold yellow",
    "blind": "bold magenta",
    "page": "bold red",
}
_UNWRAPPED = 10_000
_WRAPS_FROM = 36


def as_text(reports: Sequence[Report], terminal: Console | None = None) -> str:
    """Tables fit the terminal, if there is one; else each row is one line, for grep."""
    written = io.StringIO()
    console = Console(
        file=written,
        width=terminal.width if terminal else _UNWRAPPED,
        force_terminal=terminal is not None,
        highlight=False,
    )
    for index, report in enumerate(summary.by_urgency(reports)):
        console.line(2 * bool(index))
        for part in _parts(report, console.width):
            console.print(part)
    return "".join(f"{line.rstrip()}\n" for line in written.getvalue().splitlines())


def _text(text: str, style: str = "") -> Text:
    return Text(formats.printable(text), style)


def _parts(report: Report, width: int) -> Iterator[RenderableType]:
    status = _text(f"{summary.title(report).upper()}  ", _STYLES[report.status])
    yield Text.assemble(status, _text(f"{report.name}: {report.headline}", "bold"))
    yield from map(_text, summary.remarks(report))
    if report.scope:
        yield _text(report.scope, "dim")
    if found := summary.findings(report):
        yield ""
        yield _grid([_finding_row(finding, report.may_page) for finding in found])
    yield from (_text(f"Do first: {advice}") for _, advice in summary.next_steps(report)[:1])

    shown = [*(table for _, table in tables.column_groups(report)), *tables.of_signals(report)]
    shown.sort(key=lambda table: table.title not in tables.LEADING)
    if "Windows" in report.tables:
        shown = [table for table in shown if table.title in ("Windows", "Left out")]
    for table in shown:
        yield ""
        yield _text(table.title, "bold")
        for index, chosen in enumerate(_fitting(table, width)):
            yield from [""] * bool(index)
            yield _table(table, chosen)
    yield ""
    yield _grid([[_text(name, "dim"), _text(how, "dim")] for name, how in report.method.items()])


def _finding_row(finding: WordedFinding, may_page: bool) -> list[Text]:
    tier = _text(summary.status_word(finding.tier, may_page), _STYLES[finding.tier])
    return [tier, _text(finding.name), _text(finding.words.sentence)]


def _grid(rows: list[list[Text]]) -> Table:
    grid = Table.grid(padding=(0, 2))
    for _ in rows[0] if rows else ():
        grid.add_column(overflow="fold")
    for row in rows:
        grid.add_row(*row)
    return grid


def _fitting(table: tables.WordTable, width: int) -> Iterator[list[int]]:
    """Columns go in runs that fit, each led by the first. Only the last, or a very long cell, wraps."""
    needs = [
        min(_WRAPS_FROM, max(cell_len(header), *(cell_len(row[index].text) for row in table.rows))) + 2
        for index, header in enumerate(table.headers)
    ]
    needs[-1] = min(needs[-1], _WRAPS_FROM // 2)
    chosen = [0]
    for index in range(1, len(needs)):
        if len(chosen) > 1 and sum(needs[one] for one in [*chosen, index]) > width:
            yield chosen
            chosen = [0]
        chosen.append(index)
    yield chosen


def _table(table: tables.WordTable, chosen: list[int]) -> Table:
    drawn = Table(
        box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0), header_style="dim"
    )
    for index in chosen:
        header, numeric = _text(table.headers[index]), table.numeric[index]
        drawn.add_column(header, justify="right" if numeric else "left", overflow="fold", no_wrap=numeric)
    for row in table.rows:
        drawn.add_row(*(_text(row[index].text, _STYLES[row[index].status]) for index in chosen))
    return drawn
