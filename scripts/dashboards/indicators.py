"""The queries that draw any indicator, from the family `drift_indicator_*`."""

from collections.abc import Iterable

from scripts.dashboards.panels import PERCENT, PLAIN, SECONDS
from scripts.dashboards.promql import MAIN, first_of, gauge, matching, only_if, series, union
from scripts.dashboards.topics import line
from scripts.dashboards.variables import options

ALL_ROWS = 'slice=""'
# An indicator keeps its panels through an outage of this length.
LONGEST_OUTAGE = "7d"
# Each line of a value with its bounds, and what it adds to a metric's name.
BAND = {"measured": "", "upper bound": "upper_", "lower bound": "lower_"}
# Matchers of drift_indicator_info, from the indicators that say most about quality to all of them.
BY_IMPORTANCE = ('indicator="agreement"', 'slo!=""', 'better!="neither"', 'indicator!=""')

_A_DURATION = '"latency:.*"'
_UNITS = {
    PERCENT: ['unit="ratio"'],
    SECONDS: ['unit="value"', f"indicator=~{_A_DURATION}"],
    PLAIN: ['unit="value"', f"indicator!~{_A_DURATION}"],
}


def info(*matchers: str) -> str:
    """Return the monitor's indicators that match. In an outage, those that it had before."""
    now = series("drift_indicator_info", *matchers)
    before = f"last_over_time({now}[{LONGEST_OUTAGE}])"
    return f"({now} or {before} unless on () {series('drift_indicator_info')})"


def indicator_options(*matchers: str) -> str:
    """Return the monitor's indicators that match, as options of a variable."""
    return options(info(*matchers), "indicator", "title")


def in_its_unit(variable: str, expr: str) -> dict[str, str]:
    """Return an expression for each unit. Only that of the variable's indicator has any series."""
    return {
        unit: only_if(expr, series("drift_indicator_info", matching("indicator", variable), *matchers))
        for unit, matchers in _UNITS.items()
    }


def lines_in_its_unit(variable: str, lines: Iterable[str]) -> dict[str, list[str]]:
    """Return the lines of the variable's indicator, as a graph takes them."""
    return {unit: [expr] for unit, expr in in_its_unit(variable, union(lines)).items()}


def estimate(variable: str, part: str, *matchers: str, by: str = "") -> str:
    """Return the value of the variable's indicator, or one of its bounds, in the main window."""
    return gauge(f"drift_indicator_{part}value", matching("indicator", variable), MAIN, *matchers, by=by)


def objective(variable: str, *matchers: str, by: str = "side") -> str:
    """Return the targets of the variable's indicator."""
    return gauge("drift_indicator_objective_value", matching("indicator", variable), *matchers, by=by)


def reference(variable: str, *matchers: str) -> str:
    """Return the reference's value of the variable's indicator."""
    return gauge("drift_indicator_reference_value", matching("indicator", variable), *matchers)


def as_judged(part: str, window: str) -> str:
    """Return the chosen objective's value, or one of its bounds, as the exporter judges it in a window."""
    metrics = (f"drift_slo_{part}ratio", f"drift_slo_{part}value")
    return first_of(*(gauge(metric, matching("slo"), f'window="{window}"') for metric in metrics))


def lines_of_all_rows(variable: str) -> list[str]:
    """Return the indicator's value and bounds, with its objective and its reference."""
    band = [line(name, estimate(variable, part, ALL_ROWS)) for name, part in BAND.items()]
    return [*band, line("objective", objective(variable)), line("reference", reference(variable))]
