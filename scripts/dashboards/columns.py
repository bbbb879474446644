"""The panels that compare all of a monitor's columns with the reference."""

from collections.abc import Iterable

from scripts.dashboards.board import KEPT
from scripts.dashboards.panels import OUT_OF_THE_LEGEND, P_VALUE, PERCENT, Panel, Query, dashed, graph, legend
from scripts.dashboards.promql import first_of, gauge, only_if, series
from scripts.dashboards.tables import Column, in_words, table

# More lines than this cannot be told apart. The table has the rest.
_MOST_LINES = 20
_COLUMN = "role, feature"
UNREADABLE = 3
LEVELS = {
    0: ("None", "green"),
    1: ("Small", "yellow"),
    2: ("Large", "orange"),
    UNREADABLE: ("Unreadable", "red"),
}


def level(*matchers: str) -> str:
    """Return each column's key in `LEVELS`."""
    unusable = gauge("drift_column_usable", *matchers, by=_COLUMN) + " == 0"
    return f"{UNREADABLE} + ({unusable}) or {gauge('drift_level', *matchers, by=_COLUMN)}"


def psi_limits(*matchers: str) -> Iterable[Query]:
    """Yield the lines from which a drift is small and large, wherever there is a PSI to hold to them."""
    for size, color in (("small", "yellow"), ("large", "orange")):
        limit = gauge("drift_threshold", f'name="psi_{size}"', *matchers)
        yield Query(only_if(limit, series("drift_psi")), f"{size} drift", dashed(color) | OUT_OF_THE_LEGEND)


def _address(feature: str, role: str) -> str:
    chosen = f"var-feature=${{{feature}:percentencode}}&var-role=${{{role}}}"
    return f"/d/drift-feature?${{monitor:queryparam}}&{chosen}&{KEPT}"


def psi_graph() -> Panel:
    """Return the PSI of each input and output over time. A monitor that has neither shows its targets'."""

    def peaks(*matchers: str) -> str:
        return f"max by ({_COLUMN}) (max_over_time({series('drift_psi', *matchers)}[$__range] @ end()))"

    shown = first_of(peaks('role!="target"'), peaks())

    def most_moved(roles: str) -> str:
        return only_if(gauge("drift_psi", roles, by=_COLUMN), f"topk({_MOST_LINES}, {shown})", per=_COLUMN)

    link = {"title": "Open this column", "url": _address("__field.labels.feature", "__field.labels.role")}
    queries = [
        Query(most_moved('role="input"'), "{{feature}}", {"links": [link]}),
        Query(most_moved('role!="input"'), "{{feature}} ({{role}})", {"links": [link]}),
        *psi_limits('feature=""'),
    ]
    about = (
        f"How far each column is from the reference, for the {_MOST_LINES} that moved most. The dashed lines "
        "are where small and large drift begin, unless a column has its own. Click a line to open its column."
    )
    panel = graph("Drift of each column (PSI)", about, queries).min(0).decimals(2)
    return panel.legend(legend(is_beside=True)).no_value("No column was measured in this time range")


def column_table() -> Panel:
    """Return a row for each column, with the highest PSI first."""
    link = {"title": "Open this column", "url": _address("__data.fields.feature", "__data.fields.role")}
    queries = [
        level(),
        gauge("drift_psi", by=_COLUMN),
        gauge("drift_p_value", 'test="chi2"', by=_COLUMN),
        gauge("drift_missing_ratio", by=_COLUMN),
    ]
    columns = [
        Column("feature", "Column", style={"links": [link]}),
        Column("role", "Role", 150),
        Column("Value #A", "Drift", 150, in_words(LEVELS)),
        Column("Value #B", "PSI", 150, {"decimals": 3}),
        Column("Value #C", "p-value", 150, P_VALUE),
        Column("Value #D", "Missing", 150, {"unit": PERCENT, "decimals": 1}),
    ]
    about = (
        "The p-value says how easily chance alone would give the change, before correction for the number "
        "of columns. With many rows a tiny change is significant, so read it beside PSI."
    )
    return table("Columns", about, queries, columns, largest_first="Value #B").height(10)
