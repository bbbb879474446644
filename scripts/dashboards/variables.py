"""The kinds of variable: those that a reader picks, and hidden ones that panels go by."""

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.models import dashboard as models

from scripts.dashboards.panels import DATASOURCE
from scripts.dashboards.promql import chosen, joined

Variable = dashboard.QueryVariable

OPTION = "option_text, option_value"
"""The labels by which a series is one of a variable's options."""
_OPTION_PATTERN = '/option_text="(?<text>.*)",option_value="(?<value>.*)"/'


def _variable(name: str, query: str) -> Variable:
    # Grafana reads only the first line of a variable's query.
    return (
        dashboard.QueryVariable(name)
        .label(name.capitalize())
        .datasource(DATASOURCE)
        .query(query.replace("\n", " "))
        .refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED)
    )


def label_picker(label: str, selector: str) -> Variable:
    """Return a variable of the values that a label has had in the time range."""
    return _variable(label, f"label_values({selector}, {label})").sort(models.VariableSort.ALPHABETICAL_ASC)


def options(expr: str, value: str, text: str = "") -> str:
    """Return the series as options, given the labels that hold their value and their text."""
    return joined(joined(expr, "option_value", value), "option_text", text or value)


def chosen_option(variable: str) -> str:
    """Return a series that has the text of a variable's chosen option."""
    return f'label_replace(vector(1), "option_text", {chosen(variable, "text")}, "", "")'


def picker(name: str, ranked_options: str) -> Variable:
    """Return a variable of these options, the highest first."""
    query = f"query_result(sort_desc(max by ({OPTION}) ({ranked_options})))"
    return _variable(name, query).regex(_OPTION_PATTERN).sort(models.VariableSort.DISABLED)


def hidden(name: str, ranked_options: str) -> Variable:
    """Return a variable that follows from the others. With no option its value is empty."""
    return picker(name, ranked_options).hide(models.VariableHide.HIDE_VARIABLE)


def every(name: str, ranked_options: str) -> Variable:
    """Return a hidden variable to repeat over. It must never be empty, since Grafana draws a panel anyway."""
    everything = models.VariableOption(text="All", value="$__all")
    return hidden(name, ranked_options).multi(True).include_all(True).current(everything)
