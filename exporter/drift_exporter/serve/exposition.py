"""Monitors' states are published in Prometheus's text format."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import chain, repeat, starmap

import numpy as np
from prometheus_client import generate_latest
from prometheus_client.metrics_core import GaugeMetricFamily

from drift_exporter import __version__
from drift_exporter.monitor.plan import Counted
from drift_exporter.monitor.series import metrics_of
from drift_exporter.monitor.signal import Metric, Series
from drift_exporter.monitor.snapshot import Snapshot
from drift_exporter.monitor.wording.formats import printable
from drift_exporter.monitor.wording.words import fitted
from drift_exporter.serve import routing
from drift_exporter.serve.routing import Labels
from drift_exporter.serve.state import State

# These say whether the exporter can see. They stay when everything else is withdrawn.
HEALTH = {
    "drift_up": Metric("1 if the last refresh succeeded"),
    "drift_stale": Metric("1 if findings are withdrawn, or there are none yet, for want of a good refresh"),
    "drift_last_success_timestamp_seconds": Metric("When the last good refresh ended"),
    "drift_refresh_duration_seconds": Metric("How long the last refresh took"),
    "drift_loading_rows": Metric("Rows fetched so far for the first refresh; 0 once it has succeeded"),
    "drift_config_reload_success": Metric("0 if the config file's last edit was rejected"),
    "drift_fault_info": Metric(
        "1, with the cause, while the last refresh failed or the last edit is rejected", ("kind", "cause")
    ),
    "drift_build_info": Metric("The exporter's version", ("version",)),
    "drift_status_info": Metric("1, with the monitor's status and headline", ("status", "headline")),
} | routing.OF_A_MONITOR


CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_MOST_NAMES_KEPT = 50_000

Catalog = Mapping[str, Metric]
Families = Mapping[str, bytes]
"""Each metric's header maps to one monitor's samples of it."""


def catalog_of(signals: Iterable[type[Counted]]) -> dict[str, Metric]:
    """Return every metric that a monitor with these signals can have."""
    return HEALTH | routing.OF_A_FINDING | metrics_of(signals)


class _Family(GaugeMetricFamily):
    """It is its own collector, so that the client library can spell it."""

    def collect(self) -> list[GaugeMetricFamily]:
        return [self]


@cache
def header(metric: str, declared: Metric) -> str:
    """A header is the HELP and TYPE lines."""
    note = "." if metric in HEALTH else ". Cached from the last good refresh."
    return generate_latest(_Family(metric, declared.help + note)).decode()


def _spelled(metric: str, labels: dict[str, str]) -> str:
    family = _Family(metric, "")
    family.add_sample(metric, labels, 0)
    return generate_latest(family).decode().split("\n")[2].rpartition(" ")[0]


# The library's escaping costs more than all of a refresh's statistics, and series share most of their parts.
@cache
def _spelled_metric(metric: str) -> str:
    return _spelled(metric, {})


@lru_cache(maxsize=_MOST_NAMES_KEPT)
def _spelled_label(name: str, value: str) -> str:
    return _spelled("any", {name: value}).removeprefix("any{").removesuffix("}")


def labelled(metric: str, labels: Mapping[str, str]) -> str:
    """Return a sample's line, up to its value."""
    spelled = ",".join(starmap(_spelled_label, sorted(labels.items())))
    return _spelled_metric(metric) + (f"{{{spelled}}}" if labels else "")


@lru_cache(maxsize=_MOST_NAMES_KEPT)
def series_name(
    monitor: str, metric: str, declared: Metric, labels: tuple[str, ...], more: Labels = ()
) -> str:
    named = {name: value for name, value in zip(declared.labels, labels, strict=False) if value}
    return labelled(metric, {"monitor": monitor} | named | dict(more))


def _render(
    monitor: str, catalog: Catalog, every: Iterable[Series], routed: Iterable[tuple[Series, Labels]]
) -> Families:
    lines = defaultdict(list)
    for (metric, labels, values), more in chain(zip(every, repeat(())), routed):
        if math.isfinite(value := float(np.asarray(values).item())):
            lines[metric].append(f"{series_name(monitor, metric, catalog[metric], labels, more)} {value!r}\n")
    return {
        header(metric, declared): "".join(lines[metric]).encode()
        for metric, declared in catalog.items()
        if metric in lines
    }


def _as_cause(error: str) -> str:
    """Return the error on one line that fits a label, and that cannot end a code span in chat."""
    line = " ".join(error.split())
    return fitted(printable(line).replace("`", "'"))


def health_series(state: State, *, stale: bool, reload_error: str | None = None) -> Iterator[Series]:
    yield Series("drift_up", (), state.error is None and not stale)
    yield Series("drift_stale", (), stale)
    yield Series("drift_last_success_timestamp_seconds", (), state.succeeded_at or np.nan)
    yield Series("drift_refresh_duration_seconds", (), np.nan if state.duration is None else state.duration)
    yield Series("drift_loading_rows", (), 0 if state.snapshot else state.rows_fetched)
    yield Series("drift_config_reload_success", (), reload_error is None)
    for kind, error in (("refresh", state.error), ("reload", reload_error)):
        if error:
            yield Series("drift_fault_info", (kind, _as_cause(error)), 1)
    yield Series("drift_build_info", (__version__,), 1)


def _status(state: State, current: Snapshot | None, reload_error: str | None) -> Series:
    """A page stays a page while the refresh fails, until findings are withdrawn."""
    faults = state.faults(current, reload_error)
    if current and (current.published.status == "page" or not faults):
        return Series("drift_status_info", (current.published.status, fitted(current.published.headline)), 1)
    return Series("drift_status_info", ("blind", f"{next(iter(faults))}."), 1)


def prepare(snapshot: Snapshot) -> Families:
    """A snapshot is rendered once, so that a scrape only joins bytes."""

    def render() -> Families:
        ages = (
            Series("drift_check_age_seconds", (steps,), age) for steps, age in snapshot.check_ages.items()
        )
        catalog = catalog_of(snapshot.frame.plan.signals)
        return _render(snapshot.name, catalog, [*ages, *snapshot.series], routing.of_findings(snapshot))

    return snapshot.kept("families", render)


def exposition(states: Sequence[State], *, reload_error: str | None = None) -> bytes:
    parts: list[Families] = []
    for state in states:
        snapshot = state.current
        health = health_series(state, stale=not snapshot, reload_error=reload_error)
        status = _status(state, snapshot, reload_error)
        parts.append(_render(state.name, HEALTH, [*health, status], routing.of_monitor(state)))
        parts.append(prepare(snapshot) if snapshot else {})
    families = defaultdict(list)
    for part in parts:
        for heading, samples in part.items():
            families[heading].append(samples)
    return b"".join(heading.encode() + b"".join(samples) for heading, samples in families.items())
