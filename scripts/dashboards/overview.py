"""Whether the model is wrong and what to do first, on one screen. The details are one click away."""

from grafana_foundation_sdk.models.dashboard import Dashboard

from scripts.dashboards import indicators
from scripts.dashboards.board import Section, frame, laid_out, of_a_monitor
from scripts.dashboards.columns import column_table, psi_graph
from scripts.dashboards.evidence import EVIDENCE, NEWEST_PREDICTION
from scripts.dashboards.findings import banner, findings, mutes
from scripts.dashboards.indicators import BY_IMPORTANCE, indicator_options
from scripts.dashboards.objective import LEAD, objective_graph, objective_variables, window_graph
from scripts.dashboards.panels import PERCENT, Panel, legend
from scripts.dashboards.promql import first_of, ranked
from scripts.dashboards.topics import (
    Topic,
    graph_of_lines,
    graphs_of,
    had,
    line_for_each,
    lines_of_chosen,
    repeated,
)
from scripts.dashboards.variables import OPTION, chosen_option, every

_TILE = "tile"
_TILES_PER_ROW = 4
# The quality dashboard has every indicator, so two rows of them are enough here.
_MOST_TILES = 2 * _TILES_PER_ROW
# With the banner, these fill a window that is 800 pixels high.
_GRAPH_HEIGHT = 7
_TILE_HEIGHT = 6

_BUDGET = Topic(
    "Error budget left, over 28 days",
    "An objective of 90% allows 10% of events to be bad. This is the part of that which is unused.",
    PERCENT,
    [line_for_each("slo", "drift_slo_budget_remaining_ratio")],
    had("drift_slo_budget_remaining_ratio"),
)


def _tile_options() -> str:
    """Return the shares, the error budget and the other indicators, but for the one that leads."""
    offered = ranked(
        indicator_options('indicator=~"share:.*"'),
        _BUDGET.option,
        *map(indicator_options, BY_IMPORTANCE),
        by=OPTION,
    )
    others = f"topk({_MOST_TILES}, {offered} unless on (option_text) {chosen_option(LEAD)})"
    return first_of(others, NEWEST_PREDICTION.option)


def _tiles() -> Panel:
    about = (
        "An indicator's value in the main window, with the band that likely holds the true one. "
        f"Of the error budget: {_BUDGET.about} It never pages."
    )
    of_indicators = indicators.lines_in_its_unit(_TILE, indicators.lines_of_all_rows(_TILE))
    of_topics = lines_of_chosen(_TILE, [_BUDGET, NEWEST_PREDICTION])
    panel = graph_of_lines(f"${{{_TILE}:text}}", about, of_indicators, of_topics)
    return repeated(panel.legend(legend(has_values=False)).height(_TILE_HEIGHT), _TILE, _TILES_PER_ROW)


def overview() -> Dashboard:
    """Return the dashboard that a page links to."""
    evidence, evidence_graphs = graphs_of("evidence", EVIDENCE, per_row=4)
    first_screen = [
        *banner(has_objective_picker=True),
        objective_graph().height(_GRAPH_HEIGHT),
        psi_graph().height(_GRAPH_HEIGHT),
        _tiles(),
    ]
    windows = [window_graph(window) for window in ("fast", "main", "slow")]
    sections = [
        Section("", first_screen),
        Section("Each column's PSI and p-value", [column_table()], is_collapsed=True),
        Section("Every finding, and what is muted", [findings(), mutes()], is_collapsed=True),
        Section("Each window of the objective", windows, is_collapsed=True),
        Section("How much is there to judge by?", [evidence_graphs], is_collapsed=True),
    ]
    builder = frame("drift-overview", "Model overview", "Whether the model is wrong, and what changed.")
    variables = [*objective_variables(), every(_TILE, _tile_options()), evidence]
    return laid_out(of_a_monitor(builder, variables), sections)
