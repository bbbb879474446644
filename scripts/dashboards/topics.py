"""A topic is a graph that only some monitors have. One panel repeats over those that a monitor has."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from scripts.dashboards.panels import (
    OUT_OF_THE_LEGEND,
    PERCENT,
    Panel,
    Query,
    Style,
    colored,
    dashed,
    graph,
    legend,
    properties,
)
from scripts.dashboards.promql import ALWAYS, gauge, joined, labelled, only_if, ranked, series, union
from scripts.dashboards.variables import OPTION, Variable, chosen_option, every

# Grafana would give a share that stays at zero an axis up to 10,000%.
_AXES: dict[str, Style] = {PERCENT: {"custom.axisSoftMax": 0.01}}
_EDGE = colored("blue") | OUT_OF_THE_LEGEND | {"custom.lineWidth": 0, "custom.showPoints": "never"}
# A line of one of these names looks the same in every graph.
_STYLES: dict[str, Style] = {
    "measured": colored("blue"),
    "upper bound": _EDGE | {"custom.fillBelowTo": "lower bound", "custom.fillOpacity": 20},
    "lower bound": _EDGE,
    "fast window": colored("light-blue") | {"custom.lineWidth": 1},
    "all rows": colored("text") | {"custom.lineWidth": 3},
    "objective": dashed("red"),
    "limit": dashed("red"),
    "fewest allowed": dashed("orange"),
    "expected": dashed("purple"),
    "reference": dashed("text"),
}


class Topic(NamedTuple):
    """A graph's words and lines, and when a monitor has it."""

    title: str
    about: str
    unit: str
    lines: Sequence[str]
    needs: str = ALWAYS
    """It has any series if the monitor has this topic."""

    @property
    def option(self) -> str:
        """Its option in a variable. The value is the explanation, which a repeated panel can then show."""
        return labelled(self.needs, option_text=self.title, option_value=self.about)


def had(metric: str, *matchers: str) -> str:
    """Return the series that the monitor has had in the time range, which an outage does not take away."""
    return f"last_over_time({series(metric, *matchers)}[$__range])"


def line(name: str, expr: str) -> str:
    """Return the series as a line of this name."""
    return labelled(expr, line=name)


def line_for_each(labels: str, metric: str, *matchers: str, separator: str = ", ") -> str:
    """Return a line for each value of these labels, named after it."""
    return joined(gauge(metric, *matchers, by=labels), "line", *labels.split(", "), separator=separator)


def lines_of_chosen(variable: str, topics: Iterable[Topic]) -> dict[str, list[str]]:
    """Return, by unit, the lines of whichever topic a variable holds."""
    lines: dict[str, list[str]] = {}
    for topic in topics:
        titled = labelled(union(topic.lines), option_text=topic.title)
        lines.setdefault(topic.unit, []).append(only_if(titled, chosen_option(variable), per="option_text"))
    return lines


def graph_of_lines(title: str, about: str, *lines_by_unit: Mapping[str, Sequence[str]]) -> Panel:
    """Return a graph with a query for each unit, since a repeated panel has no unit of its own."""
    units = dict.fromkeys(unit for lines in lines_by_unit for unit in lines)
    queries = []
    for unit in units:
        expr = union(expr for lines in lines_by_unit for expr in lines.get(unit, ()))
        queries.append(Query(expr, "{{line}}", {"unit": unit} | _AXES.get(unit, {})))
    panel = graph(title, about, queries)
    for name, style in _STYLES.items():
        has_this_line = any(f'"line", "{name}"' in query.expr for query in queries)
        if has_this_line:
            panel.override_by_name(name, properties(style))
    return panel


def repeated(panel: Panel, variable: str, per_row: int) -> Panel:
    """Repeat a panel side by side, for each of a variable's options."""
    return panel.span(24).repeat(variable).repeat_direction("h").max_per_row(per_row)


def graphs_of(variable: str, topics: Sequence[Topic], per_row: int = 3) -> tuple[Variable, Panel]:
    """Return a variable of the topics that the monitor has, and the panel that repeats over it."""
    if all(topic.needs != ALWAYS for topic in topics):
        raise ValueError(f"{variable} could be empty, so it needs a topic that every monitor has")
    panel = graph_of_lines(f"${{{variable}:text}}", f"${{{variable}:raw}}", lines_of_chosen(variable, topics))
    offered = ranked(*(topic.option for topic in topics), by=OPTION)
    return every(variable, offered), repeated(panel.legend(legend(has_values=False)), variable, per_row)
