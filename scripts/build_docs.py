"""Rewrites the manual's tables of findings and metrics. Run: make generate"""

import re
from collections.abc import Iterable
from pathlib import Path

from drift_exporter.monitor.alerts import ALERTS
from drift_exporter.monitor.report import STATUSES
from drift_exporter.tools.catalog import CATALOG

DOCS = Path(__file__).parents[1] / "docs"


def _with_table(page: str, first_heading: str, rows: Iterable[Iterable[str]]) -> dict[Path, str]:
    """The table keeps its header, which is how it is found."""
    body = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    table = re.compile(rf"(?m)^(\| {first_heading} \|.*\n\|-.*\n)(\|.*\n)*")
    text, found = table.subn(lambda old: old[1] + body, (DOCS / page).read_text(encoding="utf-8"))
    if found != 1:
        raise LookupError(f"{page} must have one table that starts with {first_heading}")
    return {DOCS / page: text}


def pages_with_tables() -> dict[Path, str]:
    by_urgency = sorted(ALERTS.items(), key=lambda entry: -STATUSES.index(entry[1].tier))
    findings = (
        (f"[{name}](#{name.lower()})", alert.tier, alert.meaning, alert.subject) for name, alert in by_urgency
    )
    metrics = ((f"`{name}`", ", ".join(metric.labels), metric.help) for name, metric in CATALOG.items())
    return _with_table("runbooks.md", "Alert", findings) | _with_table("metrics.md", "Series", metrics)


if __name__ == "__main__":
    for path, text in pages_with_tables().items():
        path.write_text(text, encoding="utf-8")
