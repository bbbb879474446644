"""Tables of what stands at the end of the time range."""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import Any, NamedTuple

from grafana_foundation_sdk.builders import table as tables
from grafana_foundation_sdk.models import dashboard as models
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from scripts.dashboards.panels import NO_VALUE, Panel, Style, described, mapped, properties, target
from scripts.dashboards.promql import labelled, union

_NOTHING_NOW = "Nothing is measured at this time"
# Grafana 12 moved the options that wrap text and that hide a column.
WRAPPED: Style = {"custom.cellOptions": {"type": "auto", "wrapText": True}, "custom.wrapText": True}
HIDDEN: Style = {"custom.hidden": True, "custom.hideFrom.viz": True}
ROW_NAME = "row\\column"
"""The field in which a matrix has the names of its rows."""


class Column(NamedTuple):
    """A column of a table."""

    field: str
    """It is a label, or a query's value: `Value`, or with several queries, `Value #A`."""
    title: str
    width: int | None = None
    """A column without one takes what room is left, and wraps its text."""
    style: Style | None = None


def in_words(words_and_colors: Mapping[Any, tuple[str, str]]) -> Style:
    """Return the style of a column whose whole numbers stand for words."""
    return {
        "mappings": mapped(words_and_colors),
        "custom.cellOptions": {"type": "color-text"},
        "custom.align": "left",
    }


def _table(
    panel: Panel, queries: Sequence[str], steps: dict[str, object], columns: Sequence[Column]
) -> Panel:
    for letter, expr in zip(ascii_uppercase, queries, strict=False):
        panel.with_target(target(letter, expr).instant().format(PromQueryFormat.TABLE))
    fields = [column.field for column in columns]
    order = {field: place for place, field in enumerate(fields)}
    steps["filterFieldsByName"] = {"include": {"names": fields}}
    steps["organize"] = {"excludeByName": {}, "indexByName": order, "renameByName": {}}
    for name, options in steps.items():
        panel.with_transformation(models.DataTransformerConfig(name, options=options))
    for column in columns:
        style: Style = {"displayName": column.title, "noValue": NO_VALUE}
        style |= {"custom.width": column.width} if column.width else WRAPPED
        panel.override_by_name(column.field, properties(style | (column.style or {})))
    return panel.span(24).height(8)


def _sorted_by(field: str, *, descending: bool) -> dict[str, object]:
    return {"sortBy": {"sort": [{"field": field, "desc": descending}]}}


def table(
    title: str,
    about: str,
    queries: Sequence[str],
    columns: Sequence[Column],
    *,
    empty: str = _NOTHING_NOW,
    largest_first: str | None = None,
) -> Panel:
    """Return a row for each series. Several queries' series share a row where their labels agree."""
    steps: dict[str, object] = {}
    if len(queries) > 1:
        steps["merge"] = {}
    if largest_first:
        steps |= _sorted_by(largest_first, descending=True)
    return _table(described(tables.Panel(), title, about, empty), queries, steps, columns)


def matrix(
    title: str,
    about: str,
    cells: Mapping[str, str],
    columns: Sequence[Column],
    *,
    empty: str = _NOTHING_NOW,
    largest_first: str | None = None,
) -> Panel:
    """Return a row for each value of the label `row`, by default in their order.

    `cells` has the expression of each field. One with no series leaves no column.
    """
    query = union(labelled(expr, column=field) for field, expr in cells.items())
    grouping = {"rowField": "row", "columnField": "column", "valueField": "Value", "emptyValue": "null"}
    order = _sorted_by(largest_first or ROW_NAME, descending=largest_first is not None)
    steps = {"groupingToMatrix": grouping, **order}
    return _table(described(tables.Panel(), title, about, empty), [query], steps, columns)
