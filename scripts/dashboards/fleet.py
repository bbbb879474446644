"""A row for each monitor, with the one that needs someone most at the top."""

from grafana_foundation_sdk.models.dashboard import Dashboard

from scripts.dashboards.board import KEPT, Section, exporter_address, frame, laid_out
from scripts.dashboards.panels import PERCENT, SECONDS, Panel, Query, colored, counts
from scripts.dashboards.promql import only_if
from scripts.dashboards.status import REMEMBERED, WORDS_AND_COLORS, Status, Verdict
from scripts.dashboards.tables import HIDDEN, Column, in_words, table

_STATUS = Status()
_VERDICTS = f"({_STATUS.verdict} > {Verdict.REMOVED})"
# No PSI comes near this, so a column's level counts before its PSI.
_WEIGHT_OF_A_LEVEL = 1000


def _worst_drift() -> str:
    """Return the PSI of each monitor's worst column. The level decides, as each has limits of its own."""
    psi = 'max by (monitor, feature) (drift_psi{role!="target"})'
    level = 'max by (monitor, feature) (drift_level{role!="target"})'
    worst = f"topk by (monitor) (1, {psi} + {_WEIGHT_OF_A_LEVEL} * {level})"
    return only_if(psi, worst, per="monitor, feature")


def _age(metric: str) -> str:
    return f"time() - max by (monitor) (last_over_time({metric}[{REMEMBERED}]))"


def _monitors() -> Panel:
    name = "${__data.fields.monitor:percentencode}"
    own_page = f"${{__data.fields.exporter_url:raw}}/monitors/{name}"
    links = [
        {"title": "Overview", "url": f"/d/drift-overview?var-monitor={name}&{KEPT}"},
        {"title": "Its own page", "url": own_page, "targetBlank": True},
    ]
    details = [
        f"group by (monitor, headline) ({_STATUS.headline})",
        "min by (monitor) (drift_slo_budget_remaining_ratio)",
        _worst_drift(),
        _age("drift_last_success_timestamp_seconds"),
        _age("drift_newest_row_timestamp_seconds"),
        exporter_address(_VERDICTS),
    ]
    # Any series of a monitor that has left the config would give it a row.
    queries = [_VERDICTS, *(only_if(expr, _VERDICTS, per="monitor") for expr in details)]
    age = {"unit": SECONDS, "decimals": 0}
    columns = [
        Column("Value #A", "Verdict", 140, in_words(WORDS_AND_COLORS)),
        Column("monitor", "Monitor", 170, {"links": links}),
        Column("headline", "Headline"),
        Column("Value #C", "Budget left", 100, {"unit": PERCENT, "decimals": 0}),
        Column("feature", "Worst drift", 125),
        Column("Value #D", "PSI", 60, {"decimals": 2}),
        Column("Value #E", "Refreshed", 90, age),
        Column("Value #F", "Newest row", 105, age),
        # A link can use only a field that is there.
        Column("exporter_url", "exporter_url", style=HIDDEN),
    ]
    about = (
        "The most urgent come first. The budget is the least of a monitor's error budgets, and the last two "
        "columns are ages. A name leads to that monitor's overview and to its own page."
    )
    panel = table("Monitors", about, queries, columns, empty="No monitors", largest_first="Value #A")
    return panel.height(22)


def _counts() -> Panel:
    groups = {
        "Breached": (f">= {Verdict.BREACH}", "red"),
        "Blind": (f"== {Verdict.BLIND}", "purple"),
        "To investigate": (f"== {Verdict.INVESTIGATE}", "orange"),
        "Quiet": (f"<= {Verdict.INFO}", "green"),
    }
    queries = [
        Query(f"count({_VERDICTS} {test})", name, colored(color)) for name, (test, color) in groups.items()
    ]
    return counts("How many monitors are in each state.", queries, "No monitors")


def fleet() -> Dashboard:
    """Return the dashboard of all monitors."""
    builder = frame("drift-fleet", "Model fleet", "Every monitor, the worst first.")
    return laid_out(builder, [Section("", [_counts(), _monitors()])])
