"""The terminal and the page both show a report's numbers as these tables of words."""

from collections.abc import Sequence
from dataclasses import dataclass

from drift_exporter.monitor.alerts import Status
from drift_exporter.monitor.report import Cell, Report, Row
from drift_exporter.monitor.wording import formats
from drift_exporter.signals.columns.section import FACTS, ColumnRecord, columns_in

QUALITY_OF_MODELS = "Quality of the predictions"
MATRIX = "Confusion matrix"
"""This table stays a grid on a phone, where the others become lists."""
LEADING = ("Windows", QUALITY_OF_MODELS)
"""These tables come before those of the columns."""
_OF_LEVEL: dict[int | None, Status] = {None: "blind", 0: "ok", 1: "info", 2: "investigate"}
_RANKS = {"Windows": -2, "Left out": -1, "Shares": 1, "Weakest slices": 2, "Quality": 3}
_DISTANCES = {"mean_shift": "Mean shift (sd)", "cosine": "Cosine", "l2": "L2", "frechet": "Fréchet"}


@dataclass(frozen=True)
class WordTable:
    title: str
    headers: list[str]
    numeric: list[bool]
    rows: list[list[Cell]]


def _table(title: str, rows: Sequence[Row]) -> WordTable | None:
    """A column with nothing to say is dropped."""
    cells = [{key: Cell(one) if isinstance(one, str) else one for key, one in row.items()} for row in rows]
    keys = [
        key
        for key in (cells[0] if cells else ())
        if any(row[key].text.strip(formats.UNDEFINED) for row in cells)
    ]
    headers, numeric = [key.removeprefix("#") for key in keys], [key.startswith("#") for key in keys]
    return WordTable(title, headers, numeric, [[row[key] for key in keys] for row in cells]) if keys else None


def of_signals(report: Report) -> list[WordTable]:
    titles = sorted(report.tables, key=lambda title: _RANKS.get(title, 0))
    return list(filter(None, (_table(title, report.tables[title]) for title in titles)))


def column_row(column: ColumnRecord) -> dict[str, Cell]:
    bad = [one for one in column.bad_values if one.name in column.bad_values_risen]
    also = [
        f"{one.name.replace('_', ' ')} {formats.share_change(one.reference, one.current)}"
        for one in bad
        if not column.moved.startswith((f"({one.name})", f"{one.name} values"))
    ]
    concept = f"{formats.percent(column.concept_distance, 0)}, p {formats.p_value(column.concept_p_value)}"
    return {
        "Column": Cell(column.name),
        "#PSI": Cell(formats.score(column.psi)),
        "#p-value": Cell(formats.p_value(column.p_value)),
        "Verdict": Cell(column.verdict, _OF_LEVEL[column.level]),
        "#Impact": Cell(formats.points(column.impact)),
        "What moved": Cell("; ".join(filter(None, [column.moved, *also]))),
        "Concept drift": Cell(formats.UNDEFINED if column.concept_distance is None else concept),
    }


def details(column: ColumnRecord) -> dict[str, str]:
    """The details are the rest of a column's numbers."""
    found = {one.name.title(): formats.amount_change(one.reference, one.current) for one in column.averages}
    if column.ks is not None:
        found["KS"] = f"{formats.score(column.ks)}, p {formats.p_value(column.ks_p_value)}"
    distances = {"Wasserstein (sd)": column.wasserstein, "JS": column.js, "KL": column.kl}
    distances |= {_DISTANCES.get(name, name): value for name, value in column.other_distances.items()}
    found |= {name: formats.score(value) for name, value in distances.items() if value is not None}
    if column.concept_distance is not None:
        found["Concept drift"] = column_row(column)["Concept drift"].text
    for bad in column.bad_values:
        if bad.reference or bad.current or bad.name == "missing":
            found[bad.name.replace("_", " ").capitalize()] = formats.share_change(bad.reference, bad.current)
    if column.psi is not None:
        found["PSI limits"] = f"{formats.amount(column.psi_small)} and {formats.amount(column.psi_large)}"
    return found | {"Group": column.group}


def column_groups(report: Report) -> list[tuple[list[ColumnRecord], WordTable]]:
    # Beside agreement, the diagnosis says more than concept drift does.
    hidden = "Concept drift" if "agreement" in report.facts else None
    found = []
    for role, fact in FACTS.items():
        columns = columns_in(report, role)
        rows: list[Row] = [
            {key: cell for key, cell in column_row(one).items() if key != hidden} for one in columns
        ]
        if table := _table(fact.title(), rows):
            found.append((columns, table))
    return found
