"""The panels that break one indicator down by the chosen slice."""

from scripts.dashboards import indicators
from scripts.dashboards.evidence import ROWS
from scripts.dashboards.indicators import ALL_ROWS, BAND, estimate, objective
from scripts.dashboards.panels import Panel, legend
from scripts.dashboards.promql import (
    MAIN,
    coded,
    first_of,
    gauge,
    joined,
    labelled,
    matching,
    only_if,
    series,
    union,
)
from scripts.dashboards.tables import ROW_NAME, Column, in_words, matrix
from scripts.dashboards.topics import graph_of_lines, line, lines_of_chosen
from scripts.dashboards.variables import chosen_option

INDICATOR = "indicator"
"""The variable that the panels repeat over."""
_IN_THE_SLICE = matching("slice"), 'slice!=""'

# The table puts the highest first.
_NO_OBJECTIVE, _MEETS, _UNSURE, _WORSE, _MISSES = range(5)
_STATES = {
    _MISSES: ("Misses the objective", "red"),
    _WORSE: ("Worse than all rows", "orange"),
    _UNSURE: ("May miss it", "yellow"),
    _MEETS: ("Meets the objective", "green"),
    _NO_OBJECTIVE: ("–", "text"),
}


def _each_value(metric: str, label: str) -> str:
    """Return a metric in each value of the slice, which it names in a label."""
    values = gauge(metric, matching(INDICATOR), MAIN, *_IN_THE_SLICE, by="slice, value")
    return f"max by ({label}) ({joined(values, label, 'slice', 'value', separator=' = ')})"


def _each_row(metric: str) -> str:
    whole = gauge(metric, matching(INDICATOR), MAIN, ALL_ROWS)
    return union([labelled(whole, row="All rows"), _each_value(metric, "row")])


def _state() -> str:
    """Return each row's key in `_STATES`. The bounds decide, so that a few unlucky events raise no flag."""
    value, upper, lower = (_each_row(f"drift_indicator_{part}value") for part in BAND.values())
    floor = objective(INDICATOR, 'side="over"', by="")
    ceiling = objective(INDICATOR, 'side="under"', by="")
    whole = estimate(INDICATOR, "", ALL_ROWS)

    def under(rows: str, level: str) -> str:
        return f"{rows} < scalar({level})"

    def over(rows: str, level: str) -> str:
        return f"{rows} > scalar({level})"

    def if_better_is(direction: str, expr: str) -> str:
        return only_if(expr, series("drift_indicator_info", matching(INDICATOR), f'better="{direction}"'))

    cases = [
        (_MISSES, union([under(upper, floor), over(lower, ceiling)])),
        (_WORSE, if_better_is("higher", under(upper, whole))),
        (_WORSE, if_better_is("lower", over(lower, whole))),
        (_UNSURE, union([under(value, floor), over(value, ceiling)])),
        (_MEETS, only_if(value, objective(INDICATOR))),
        (_NO_OBJECTIVE, value),
    ]
    return coded(cases, by="row")


def slice_graph() -> Panel:
    """Return the indicator over time, in all rows and in each value of the slice."""
    lines = [
        line("all rows", estimate(INDICATOR, "", ALL_ROWS)),
        _each_value("drift_indicator_value", "line"),
        line("objective", objective(INDICATOR)),
        line("reference", indicators.reference(INDICATOR)),
    ]
    about = "The main window's value. Small slices jump about. Choose another slice at the top."
    of_the_indicator = indicators.lines_in_its_unit(INDICATOR, lines)
    panel = graph_of_lines("Over time", about, of_the_indicator, lines_of_chosen(INDICATOR, [ROWS]))
    return panel.legend(legend(has_values=False)).span(11)


def slice_table() -> Panel:
    """Return the indicator now, with the worst value of the slice first."""
    predictions = labelled(gauge("drift_window_rows"), row="All rows", option_text=ROWS.title)
    stand_in = only_if(predictions, chosen_option(INDICATOR), per="option_text")
    cells = {"state": _state(), "events": first_of(_each_row("drift_indicator_events"), stand_in)}
    columns = [Column(ROW_NAME, "Rows"), Column("state", "State", 160, in_words(_STATES))]
    for title, part in (("Measured", ""), ("At least", "lower_"), ("At most", "upper_")):
        by_unit = indicators.in_its_unit(INDICATOR, _each_row(f"drift_indicator_{part}value"))
        for unit, expr in by_unit.items():
            field = f"{title} in {unit}"
            cells[field] = expr
            columns.append(Column(field, title, 90, {"unit": unit}))
    columns.append(Column("events", "Events", 80, {"unit": "locale", "decimals": 0}))
    about = (
        "The main window's value, and the bounds that likely hold the true one. "
        "A value of a slice pages only with slo.by, and then by surer bounds than these."
    )
    return matrix("Now", about, cells, columns, largest_first="state").span(13)
