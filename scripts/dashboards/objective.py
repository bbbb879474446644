"""The overview's chosen objective. It is a page's subject: `agreement`, or `agreement:tenant=acme`."""

from scripts.dashboards import indicators
from scripts.dashboards.evidence import ROWS
from scripts.dashboards.indicators import (
    BAND,
    BY_IMPORTANCE,
    LONGEST_OUTAGE,
    as_judged,
    indicator_options,
    info,
)
from scripts.dashboards.panels import Panel, legend
from scripts.dashboards.promql import (
    ALWAYS,
    MONITOR,
    first_of,
    gauge,
    joined,
    labelled,
    matching,
    ranked,
    rewritten,
    series,
)
from scripts.dashboards.status import Status
from scripts.dashboards.topics import graph_of_lines, had, line, lines_of_chosen
from scripts.dashboards.variables import OPTION, Variable, hidden, options, picker

LEAD = "lead"
"""The variable that holds the objective's indicator. With no objective, it holds the next best thing."""
_SUBJECT_OF_A_SLICE = "(.*):([^:=]+)=(.*)"


def _subjects() -> str:
    """Return the objectives, with those that page first."""
    paging = Status(MONITOR).paging()
    breached = series("drift_finding", 'finding="SLOBreach"') + " == 1"
    subjects = ranked(
        joined(f"{paging} or {breached}", "slo", "subject"),
        info('slo="agreement"'),
        info('slo!=""'),
        had("drift_slo_events"),
        by="slo",
    )
    return options(first_of(subjects, labelled(ALWAYS, slo="none")), "slo")


def _slice_of_the_subject() -> str:
    """Return the subject's `slice`, `value` and `slo`, if it is of a slice."""
    # A class such as <=50K looks like a slice too, so only a subject that names no objective is split.
    expr = f"absent_over_time({series('drift_indicator_info', matching('slo'))}[{LONGEST_OUTAGE}])"
    for label, group in (("slice", "$2"), ("value", "$3"), ("slo", "$1")):
        expr = rewritten(expr, label, group, "slo", _SUBJECT_OF_A_SLICE)
    return expr


def _lead() -> str:
    place = joined(_slice_of_the_subject(), "place", "slice", "value", separator=" = ")
    in_a_slice = f"{info()} * on (slo) group_left (place) {place}"
    candidates = ranked(
        indicator_options(matching("slo")),
        options(joined(in_a_slice, "title", "title", "place", separator=" where "), "indicator", "title"),
        *map(indicator_options, BY_IMPORTANCE),
        ROWS.option,
        by=OPTION,
    )
    return f"topk(1, {candidates})"


def objective_variables() -> list[Variable]:
    """Return the picker of objectives, and the variables that follow from it."""
    return [
        picker("slo", _subjects()).label("Objective"),
        hidden(LEAD, _lead()),
        hidden("lead_slice", options(_slice_of_the_subject(), "slice")),
        hidden("lead_value", options(_slice_of_the_subject(), "value")),
    ]


def objective_graph() -> Panel:
    """Return the objective's main window, with its bounds."""
    place = matching("slice", "lead_slice"), matching("value", "lead_value")
    # A slice is judged by wider bounds, which are published only while it pages.
    lines = [
        line(name, first_of(as_judged(part, "main"), indicators.estimate(LEAD, part, *place)))
        for name, part in BAND.items()
    ]
    lines.append(line("fast window", as_judged("", "fast")))
    lines.append(line("objective", indicators.objective(LEAD)))
    # The reference is of all rows, and so has no series that a slice matches.
    lines.append(line("reference", indicators.reference(LEAD, *place)))
    about = (
        "The main window's value. The true one is likely inside the band, and the objective is breached "
        "when the whole band is past it. The fast window moves sooner. Choose another objective at the top."
    )
    of_the_indicator = indicators.lines_in_its_unit(LEAD, lines)
    panel = graph_of_lines(f"${{{LEAD}:text}}", about, of_the_indicator, lines_of_chosen(LEAD, [ROWS]))
    return panel.legend(legend(is_beside=True))


def window_graph(window: str) -> Panel:
    """Return one window of the objective, against the limit that breaches it."""
    lines = [line(name, as_judged(part, window)) for name, part in BAND.items()]
    lines.append(line("limit", gauge("drift_slo_limit", matching("slo"), f'window="{window}"', by="bound")))
    about = (
        "The window is breached when the whole band is past the limit, if it has min_reviews events. "
        "The fast window's limit allows twice the errors that the objective does."
    )
    panel = graph_of_lines(f"{window.capitalize()} window", about, indicators.lines_in_its_unit(LEAD, lines))
    return panel.span(8).no_value("No objective was judged in this time range")
