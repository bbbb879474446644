"""Graphs and single values, and the styles that any panel may have."""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import Any, NamedTuple

from grafana_foundation_sdk.builders import common, dashboard, prometheus, timeseries
from grafana_foundation_sdk.builders import stat as stats
from grafana_foundation_sdk.models import common as kinds
from grafana_foundation_sdk.models import dashboard as models

Panel = Any
"""One of the SDK's builders of panels, which share no base class."""
Style = dict[str, Any]
"""Options of a field, each under Grafana's name for it."""

DATASOURCE = kinds.DataSourceRef(type_val="prometheus", uid="${datasource}")
PERCENT = "percentunit"
SECONDS = "s"
PLAIN = "short"
NO_VALUE = "–"
OUT_OF_THE_LEGEND: Style = {"custom.hideFrom": {"legend": True, "tooltip": False, "viz": False}}
# A test of many rows gives values that have hundreds of zeros, and all of them mean the same.
LEAST_P_VALUE = 0.0001
P_VALUE: Style = {
    "decimals": 4,
    "mappings": [
        {
            "type": "range",
            "options": {"from": 0, "to": LEAST_P_VALUE, "result": {"text": f"≤ {LEAST_P_VALUE}"}},
        }
    ],
}


class Query(NamedTuple):
    """An expression, with the name and style of each of its series."""

    expr: str
    legend: str
    style: Style | None = None


def colored(color: str, *, as_text: bool = False) -> Style:
    """Return the style of a line, or of a table's text, in a fixed color."""
    style: Style = {"color": {"mode": "fixed", "fixedColor": color}}
    if as_text:
        style["custom.cellOptions"] = {"type": "color-text"}
    return style


def dashed(color: str) -> Style:
    """Return the style of a line that others are held against."""
    return colored(color) | {"custom.lineStyle": {"fill": "dash", "dash": [8, 8]}, "custom.lineWidth": 1}


def mapped(words_and_colors: Mapping[Any, tuple[str, str]]) -> list[models.ValueMap]:
    """Return the mappings that show each of some whole numbers as words in a color."""
    results = {
        f"{code:d}": models.ValueMappingResult(text=words, color=color, index=index)
        for index, (code, (words, color)) in enumerate(words_and_colors.items())
    }
    return [models.ValueMap(results)]


def properties(style: Style) -> list[models.DynamicConfigValue]:
    """Return a style as an override has it."""
    return [models.DynamicConfigValue(name, value) for name, value in style.items()]


def described(panel: Panel, title: str, about: str, empty: str) -> Panel:
    """Give a panel its words. `empty` stands in for an answer with no series."""
    return panel.title(title).description(about).no_value(empty).datasource(DATASOURCE)


def target(letter: str, expr: str) -> prometheus.Dataquery:
    """Return a query of the chosen data source."""
    return prometheus.Dataquery().ref_id(letter).expr(expr).datasource(DATASOURCE)


def _with_queries(panel: Panel, queries: Sequence[Query], *, is_instant: bool) -> Panel:
    for letter, query in zip(ascii_uppercase, queries, strict=False):
        asked = target(letter, query.expr).legend_format(query.legend)
        panel.with_target(asked.instant() if is_instant else asked.range())
        if query.style:
            panel.override_by_query(letter, properties(query.style))
    return panel


def legend(*, is_beside: bool = False, has_values: bool = True) -> common.VizLegendOptions:
    """Return a legend under the graph, or beside it as a table with the highest value first."""
    options = common.VizLegendOptions().show_legend(True).calcs(["last"] if has_values else [])
    if is_beside:
        options.display_mode(kinds.LegendDisplayMode.TABLE).placement(kinds.LegendPlacement.RIGHT)
        return options.sort_by("Last").sort_desc(True)
    return options.display_mode(kinds.LegendDisplayMode.LIST).placement(kinds.LegendPlacement.BOTTOM)


def graph(title: str, about: str, queries: Sequence[Query]) -> Panel:
    """Return a graph over the time range."""
    tooltip = common.VizTooltipOptions().mode(kinds.TooltipDisplayMode.MULTI).sort(kinds.SortOrder.DESCENDING)
    panel = (
        described(timeseries.Panel(), title, about, "Nothing was measured in this time range")
        .span(12)
        .height(8)
        .line_width(2)
        .fill_opacity(0)
        .color_scheme(dashboard.FieldColor().mode(models.FieldColorModeId.PALETTE_CLASSIC))
        .legend(legend())
        .tooltip(tooltip)
        # The legend would otherwise show that whole sentence for a line that has ended.
        .override_by_field_type("number", properties({"noValue": NO_VALUE}))
    )
    return _with_queries(panel, queries, is_instant=False)


def _stat(title: str, about: str, empty: str, *, filled: bool) -> Panel:
    color = dashboard.FieldColor().mode(models.FieldColorModeId.FIXED)
    return (
        described(stats.Panel(), title, about, empty)
        .span(6)
        .height(3)
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]).values(False))
        .graph_mode(kinds.BigValueGraphMode.NONE)
        .color_mode(kinds.BigValueColorMode.BACKGROUND_SOLID if filled else kinds.BigValueColorMode.VALUE)
        .color_scheme(color.fixed_color("gray" if filled else "text"))
    )


def stat(
    title: str,
    about: str,
    expr: str,
    *,
    empty: str = NO_VALUE,
    filled: bool = False,
    style: Style | None = None,
) -> Panel:
    """Return one value. Its query is an instant one, so that a withdrawn value is not shown as current."""
    panel = _stat(title, about, empty, filled=filled).text_mode(kinds.BigValueTextMode.VALUE)
    return _with_queries(panel, [Query(expr, title, style)], is_instant=True)


def counts(about: str, queries: Sequence[Query], empty: str) -> Panel:
    """Return a strip of named values. One that has no series takes no room."""
    panel = _stat("", about, empty, filled=True).text_mode(kinds.BigValueTextMode.VALUE_AND_NAME)
    panel.orientation(kinds.VizOrientation.VERTICAL).span(24).height(2)
    panel.text(common.VizTextDisplayOptions().title_size(20).value_size(28))
    return _with_queries(panel, queries, is_instant=True)
