"""One column: how it differs from the reference, and since when."""

from grafana_foundation_sdk.builders import common
from grafana_foundation_sdk.models.common import ScaleDistribution
from grafana_foundation_sdk.models.dashboard import Dashboard

from scripts.dashboards.board import Section, frame, laid_out, of_a_monitor
from scripts.dashboards.columns import LEVELS, UNREADABLE, level, psi_limits
from scripts.dashboards.panels import (
    LEAST_P_VALUE,
    P_VALUE,
    PERCENT,
    PLAIN,
    Panel,
    Query,
    colored,
    dashed,
    graph,
    mapped,
    stat,
)
from scripts.dashboards.promql import SEEING, coded, first_of, gauge, joined, matching, series
from scripts.dashboards.status import WORDS_AND_COLORS, Verdict
from scripts.dashboards.tables import ROW_NAME, Column, matrix
from scripts.dashboards.topics import Topic, graphs_of, had, line, line_for_each
from scripts.dashboards.variables import label_picker

_COLUMN = matching("role"), matching("feature")
_CURRENT = 'period="current"'
# This has room for the ten bins of a number.
_HEIGHT = 12
_UNMEASURED = UNREADABLE + 1
_BLIND = UNREADABLE + 2
_BAD_VALUES = {
    "missing": "drift_missing_ratio",
    "not a number": "drift_invalid_ratio",
    "out of range": "drift_out_of_range_ratio",
    "unseen": "drift_unseen_ratio",
}

_TOPICS = (
    Topic(
        "Share of rows in each bin",
        "A step shows when the change began.",
        PERCENT,
        [line_for_each("bin", "drift_bin_ratio", *_COLUMN, _CURRENT)],
        had("drift_bin_ratio", *_COLUMN),
    ),
    Topic(
        "Mean",
        "The mean of the values in the window.",
        PLAIN,
        [
            line("measured", gauge("drift_mean", *_COLUMN, _CURRENT)),
            line("reference", gauge("drift_mean", *_COLUMN, 'period="reference"')),
        ],
        had("drift_mean", *_COLUMN),
    ),
    Topic(
        "Bad values",
        "A rise usually means a fault upstream.",
        PERCENT,
        [line(name, gauge(metric, *_COLUMN)) for name, metric in _BAD_VALUES.items()],
    ),
    Topic(
        "Impact on agreement",
        "The change in agreement that the change in the mix of this feature alone predicts.",
        PERCENT,
        [line("impact", gauge("drift_impact_ratio", *_COLUMN))],
        had("drift_impact_ratio", *_COLUMN),
    ),
    Topic(
        "Other distances",
        "Each has its own scale, so compare a line only with its own past. "
        "For a text, vocabulary says how far its words have moved, and the rest are of its length.",
        PLAIN,
        [line_for_each("measure", "drift_distance", *_COLUMN)],
        had("drift_distance", *_COLUMN),
    ),
)


def _numbers() -> list[Panel]:
    no_level = coded([(_UNMEASURED, SEEING), (_BLIND, "vector(1)")])
    states = LEVELS | {_UNMEASURED: ("Not measured", "gray"), _BLIND: WORDS_AND_COLORS[Verdict.BLIND]}
    drift = stat(
        "Drift",
        "Small or large by PSI, and only when the change is beyond chance. It needs min_rows rows.",
        first_of(f"max({level(*_COLUMN)})", no_level),
        filled=True,
    )
    return [
        drift.mappings(mapped(states)),
        stat("PSI", "Population stability index.", gauge("drift_psi", *_COLUMN), style={"decimals": 3}),
        stat(
            "p-value",
            "How easily chance alone would give the change, before correction for the number of columns.",
            gauge("drift_p_value", *_COLUMN, 'test="chi2"'),
            style=P_VALUE,
        ),
        stat(
            "Missing",
            "Rows without a usable value.",
            gauge("drift_missing_ratio", *_COLUMN),
            style={"unit": PERCENT, "decimals": 1},
        ),
    ]


def _bins() -> Panel:
    cells = {
        period: joined(gauge("drift_bin_ratio", *_COLUMN, f'period="{period}"', by="bin"), "row", "bin")
        for period in ("reference", "current")
    }
    bar = {
        "unit": PERCENT,
        "decimals": 1,
        "min": 0,
        "max": 1,
        "custom.cellOptions": {"type": "gauge", "mode": "basic", "valueDisplayMode": "text"},
    }
    columns = [
        Column(ROW_NAME, "Bin"),
        Column("reference", "Reference", 200, bar | colored("gray")),
        Column("current", "Now", 200, bar | colored("blue")),
    ]
    about = "The share of rows in each bin, at the end of the time range. An embedding has no bins."
    return matrix("Reference against now", about, cells, columns).span(10).height(_HEIGHT)


def _psi() -> Panel:
    queries = [Query(gauge("drift_psi", *_COLUMN), "PSI", colored("blue")), *psi_limits(*_COLUMN)]
    about = "How far the column is from the reference, with the thresholds in force for it."
    return graph("PSI over time", about, queries).min(0).decimals(3).span(7).height(_HEIGHT)


def _p_values() -> Panel:
    p_values = gauge("drift_p_value", *_COLUMN, by="test")
    queries = [
        Query(f"clamp_min({p_values}, {LEAST_P_VALUE})", "{{test}}", P_VALUE),
        Query(gauge("drift_threshold", *_COLUMN, 'name="p_value"'), "threshold", P_VALUE | dashed("orange")),
    ]
    about = "chi2 and ks test the column, concept the labels within its bins, and vocabulary a text's words."
    scale = common.ScaleDistributionConfig().type(ScaleDistribution.LOG).log(10)
    return graph("p-values over time", about, queries).scale_distribution(scale).span(7).height(_HEIGHT)


def feature() -> Dashboard:
    """Return the dashboard that a column's name links to."""
    topics, topic_graphs = graphs_of("topic", _TOPICS)
    variables = [
        label_picker("feature", series("drift_column_usable")),
        label_picker("role", series("drift_column_usable", matching("feature"))),
        topics,
    ]
    first_screen = [*_numbers(), _bins(), _psi(), _p_values()]
    builder = frame("drift-feature", "Model feature", "One input, output or target against the reference.")
    return laid_out(of_a_monitor(builder, variables), [Section("", [*first_screen, topic_graphs])])
