"""Where the model is wrong: a row for each indicator that the monitor has, and then what may explain it."""

from grafana_foundation_sdk.models.dashboard import Dashboard

from scripts.dashboards.board import Section, frame, laid_out, of_a_monitor
from scripts.dashboards.evidence import ROWS
from scripts.dashboards.explanations import EXPLANATIONS
from scripts.dashboards.findings import banner
from scripts.dashboards.indicators import BY_IMPORTANCE, indicator_options
from scripts.dashboards.promql import first_of, ranked, series
from scripts.dashboards.slices import INDICATOR, slice_graph, slice_table
from scripts.dashboards.topics import graphs_of
from scripts.dashboards.variables import OPTION, every, label_picker


def quality() -> Dashboard:
    """Return the dashboard that a warning about quality or a slice links to."""
    explanations, explanation_graphs = graphs_of("explanation", EXPLANATIONS)
    indicators = ranked(*map(indicator_options, BY_IMPORTANCE), by=OPTION)
    variables = [
        label_picker("slice", series("drift_indicator_events")),
        every(INDICATOR, first_of(indicators, ROWS.option)),
        explanations,
    ]
    sections = [
        Section("", banner()),
        Section(f"${{{INDICATOR}:text}}", [slice_graph(), slice_table()], repeats_over=INDICATOR),
        Section("What may explain it?", [explanation_graphs]),
    ]
    builder = frame("drift-quality", "Model quality", "Each indicator by slice, and what may explain it.")
    return laid_out(of_a_monitor(builder, variables), sections)
