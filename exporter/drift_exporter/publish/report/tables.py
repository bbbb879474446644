"""A report's numbers as tables of words, which the terminal and the page both show."""

from dataclasses import dataclass
from typing import NamedTuple

from drift_exporter.publish.report import words
from drift_exporter.publish.report.model import Column, Objective, Rate, Report, Sides, Status

_OF_LEVEL: dict[int | None, Status] = {None: "blind", 0: "ok", 1: "info", 2: "investigate"}
_DISTANCES = {"mean_shift": "Mean shift (sd)", "cosine": "Cosine", "l2": "L2", "frechet": "Fréchet"}


class Cell(NamedTuple):
    text: str
    status: Status | None = None
    rate: Rate | None = None
    """An interval that a page may draw beside the text."""


@dataclass(frozen=True)
class Table:
    title: str
    headers: list[str]
    numeric: list[bool]
    rows: list[list[Cell]]


def _table(title: str, rows: list[dict[str, str | Cell]]) -> Table | None:
    """A heading that starts with # is of numbers. A column with nothing to say is dropped."""
    cells = [{key: Cell(one) if isinstance(one, str) else one for key, one in row.items()} for row in rows]
    keys = [
        key
        for key in (cells[0] if cells else ())
        if any(row[key].text.strip(words.UNDEFINED) for row in cells)
    ]
    headers, numeric = [key.removeprefix("#") for key in keys], [key.startswith("#") for key in keys]
    return Table(title, headers, numeric, [[row[key] for key in keys] for row in cells]) if keys else None


def _interval(report: Report) -> str:
    return f"{words.setting(report.confidence or 0)} interval"


def column_row(column: Column) -> dict[str, Cell]:
    bad = [one for one in column.bad_values if one.name in column.bad_values_risen]
    also = [
        f"{one.name.replace('_', ' ')} {words.share_change(one.reference, one.current)}"
        for one in bad
        if not column.moved.startswith((f"({one.name})", f"{one.name} values"))
    ]
    concept = f"{words.percent(column.concept_distance, 0)}, p {words.p_value(column.concept_p_value)}"
    return {
        "Column": Cell(column.name),
        "#PSI": Cell(words.score(column.psi)),
        "#p-value": Cell(words.p_value(column.p_value)),
        "Verdict": Cell(column.verdict, _OF_LEVEL[column.level]),
        "#Impact": Cell(words.points(column.impact)),
        "What moved": Cell("; ".join(filter(None, [column.moved, *also]))),
        "Concept drift": Cell(words.UNDEFINED if column.concept_distance is None else concept),
    }


def columns(title: str, chosen: list[Column], *, with_concept: bool) -> Table | None:
    rows: list[dict[str, str | Cell]] = [
        {key: cell for key, cell in column_row(one).items() if with_concept or key != "Concept drift"}
        for one in chosen
    ]
    return _table(title, rows)


def details(column: Column) -> dict[str, str]:
    """The rest of a column's numbers."""
    found = {one.name.title(): words.amount_change(one.reference, one.current) for one in column.averages}
    if column.ks is not None:
        found["KS"] = f"{words.score(column.ks)}, p {words.p_value(column.ks_p_value)}"
    distances = {"Wasserstein (sd)": column.wasserstein, "JS": column.js, "KL": column.kl}
    distances |= {_DISTANCES.get(name, name): value for name, value in column.other_distances.items()}
    found |= {name: words.score(value) for name, value in distances.items() if value is not None}
    if column.concept_distance is not None:
        found["Concept drift"] = column_row(column)["Concept drift"].text
    for bad in column.bad_values:
        if bad.reference or bad.current or bad.name == "missing":
            found[bad.name.replace("_", " ").capitalize()] = words.share_change(bad.reference, bad.current)
    if column.psi is not None:
        found["PSI limits"] = f"{words.amount(column.psi_small)} and {words.amount(column.psi_large)}"
    return found | {"Group": column.group}


def windows(report: Report) -> Table | None:
    starts = [one.start.removesuffix("Z").replace("T", " ") for one in report.windows]
    for unneeded in (":00", " 00:00"):
        if all(start.endswith(unneeded) for start in starts):
            starts = [start.removesuffix(unneeded) for start in starts]
    rows: list[dict[str, str | Cell]] = [
        {
            "From (UTC)": start,
            "#Rows": f"{one.rows:,}",
            "Most drift": one.column or words.UNDEFINED,
            "#PSI": words.score(one.psi),
            "#p-value": words.p_value(one.p_value),
            "What moved": one.moved,
            "#Agree": words.tally(one.agreement) if one.agreement else "",
            _interval(report): words.bounds(one.agreement) if one.agreement else "",
            "Verdict": Cell(
                one.verdict if one.status == "ok" else f"{one.status}: {one.verdict}", one.status
            ),
        }
        for start, one in zip(starts, report.windows, strict=True)
    ]
    return _table("Windows", rows)


def _standing(slo: Objective, rate: Rate) -> Cell:
    if slo.target is None:
        return Cell("")
    if rate.share is None or rate.upper is None:
        return Cell("no events", "blind")
    if rate.share >= slo.target:
        return Cell("met", "ok")
    return Cell("breached", "page") if slo.breached and rate.upper < slo.target else Cell("under", "info")


def objectives(report: Report) -> Table | None:
    rows: list[dict[str, str | Cell]] = [
        {
            "Measure": slo.name,
            "Window": window,
            "#Good": words.tally(rate),
            "#Share": words.percent(rate.share),
            _interval(report): words.bounds(rate),
            "#Objective": "" if slo.target is None else words.setting(slo.target),
            "Verdict": _standing(slo, rate),
        }
        for slo in report.objectives
        for window, rate in slo.windows.items()
    ]
    return _table("Agreement and objectives" if report.agreement else "Objectives", rows)


def shares(report: Report) -> Table | None:
    rows: list[dict[str, str | Cell]] = [
        {
            "Share": one.name,
            "#Reference": words.percent(one.reference.share),
            "#Current": words.percent(one.current.share),
            _interval(report): words.bounds(one.current),
            "Verdict": Cell("shifted", "investigate")
            if one.shifted
            else Cell("not scored", "blind")
            if one.current.share is None or one.reference.share is None or not report.enough_rows
            else Cell("steady", "ok"),
        }
        for one in report.shares
    ]
    return _table("Shares", rows)


def slices(report: Report) -> Table | None:
    rows: list[dict[str, str | Cell]] = [
        {
            "Slice": f"{one.name} = {one.value}",
            "#Agree": words.tally(one.current),
            "#Reference": words.percent(one.reference.share),
            "#Current": words.percent(one.current.share),
            _interval(report): Cell(words.bounds(one.current), rate=one.current),
            "Verdict": Cell("weak", "investigate") if one.weak else "",
        }
        for one in report.slices
    ]
    return _table("Weakest slices", rows)


def quality(report: Report) -> Table | None:
    def row(one: Sides) -> dict[str, str | Cell]:
        spell = words.percent if one.name.startswith(("agreement", "challenger")) else words.score
        return {"Measure": one.name, "#Reference": spell(one.reference), "#Current": spell(one.current)}

    return _table("Quality", [row(one) for one in report.quality])


def left_out(report: Report) -> Table | None:
    return _table("Left out", [{"Column": one.name, "Why": one.reason} for one in report.left_out])


def column_groups(report: Report) -> list[tuple[list[Column], Table]]:
    groups = {"Features": report.features, "Outputs": report.outputs, "Targets": report.targets}
    # Beside agreement, the diagnosis says it better.
    made = [
        (chosen, columns(title, chosen, with_concept=not report.agreement))
        for title, chosen in groups.items()
    ]
    return [(chosen, table) for chosen, table in made if table]
