"""These series give the rules a monitor's own labels and links. A monitor without any has none of them."""

from collections.abc import Iterator

import numpy as np

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.monitor.findings import Findings
from drift_exporter.monitor.signal import Metric, Series
from drift_exporter.monitor.snapshot import Snapshot
from drift_exporter.serve.state import State

Labels = tuple[tuple[str, str], ...]

NO_PAGE = ("page", "false")
"""A breach with this label goes to chat only."""

OF_A_MONITOR = {
    "drift_links_info": Metric(
        "1, with web.external_url and the monitor's runbook_url", ("exporter_url", "runbook_url")
    ),
    "drift_monitor_labels": Metric("1, with the monitor's alert_labels, and page if that is false"),
}
# PromQL cannot join on labels whose names it does not know, so each finding brings its own.
OF_A_FINDING = {
    "drift_finding_labels": Metric(
        "The same for each finding, and a page's incident, while it stands", ("finding", "subject")
    )
}


def alert_labels(settings: MonitorSettings) -> Labels:
    """Return the labels that all of a monitor's alerts carry."""
    labels = tuple(settings.alert_labels.items())
    return labels if settings.page else (*labels, NO_PAGE)


def of_monitor(state: State) -> Iterator[tuple[Series, Labels]]:
    """They come from the config alone, so they hold while the monitor is blind."""
    if (settings := state.settings) is None:
        return
    if any(links := ((state.external_url or "").rstrip("/"), settings.runbook_url or "")):
        yield Series("drift_links_info", links, 1), ()
    if labels := alert_labels(settings):
        yield Series("drift_monitor_labels", (), 1), labels


def of_findings(snapshot: Snapshot) -> Iterator[tuple[Series, Labels]]:
    of_the_monitor = alert_labels(snapshot.frame.plan.settings)
    for key in snapshot.standing:
        topic = snapshot.shared_topics.get(key)
        labels = (*of_the_monitor, ("incident", topic)) if topic else of_the_monitor
        if labels:
            yield Series("drift_finding_labels", key, 1), labels


def of_replay(state: State, findings: Findings) -> Iterator[tuple[Series, Labels]]:
    """Yield what `of_monitor` and `of_findings` would have, for all the windows of a replay."""
    yield from of_monitor(state)
    if state.settings and (labels := alert_labels(state.settings)):
        for key, finding in findings.items():
            yield Series("drift_finding_labels", key, np.where(finding.holds, 1, np.nan)), labels
