"""Monitors' states in Prometheus's text format."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from prometheus_client import generate_latest
from prometheus_client.metrics_core import GaugeMetricFamily, Metric

from drift_exporter import __version__
from drift_exporter.monitor.monitor import Snapshot
from drift_exporter.monitor.runner import State
from drift_exporter.publish.catalog import CATALOG, HEALTH
from drift_exporter.publish.series import Series, series_of

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

Families = Mapping[str, tuple[bytes, bytes]]
"""Each metric's HELP and TYPE lines, and one monitor's samples."""


@dataclass(frozen=True)
class _Collector:
    family: Metric

    def collect(self) -> Iterable[Metric]:
        return [self.family]


def labels_of(monitor: str, series: Series) -> dict[str, str]:
    named = zip(CATALOG[series.metric].labels, series.labels, strict=False)
    return {"monitor": monitor} | {label: value for label, value in named if value}


def help_of(metric: str) -> str:
    return CATALOG[metric].help + ("." if metric in HEALTH else ". Cached from the last good refresh.")


def _render(monitor: str, every: Iterable[Series]) -> Families:
    samples = defaultdict(list)
    for series in every:
        if math.isfinite(value := float(np.asarray(series.values).item())):
            samples[series.metric].append((labels_of(monitor, series), value))
    rendered = {}
    for metric, found in samples.items():
        family = GaugeMetricFamily(metric, help_of(metric))
        for labels, value in found:
            family.add_sample(metric, labels, value)
        help_line, type_line, lines = generate_latest(_Collector(family)).split(b"\n", 2)
        rendered[metric] = help_line + b"\n" + type_line + b"\n", lines
    return rendered


def health_series(state: State, *, stale: bool, reload_succeeded: bool = True) -> Iterator[Series]:
    yield Series("drift_up", (), state.error is None and not stale)
    yield Series("drift_stale", (), stale)
    yield Series("drift_last_success_timestamp_seconds", (), state.succeeded_at or np.nan)
    yield Series("drift_refresh_duration_seconds", (), np.nan if state.duration is None else state.duration)
    yield Series("drift_config_reload_success", (), reload_succeeded)
    yield Series("drift_build_info", (__version__,), 1)


def prepare(snapshot: Snapshot) -> Families:
    """Renders a snapshot once, so that a scrape only joins bytes."""
    if "families" not in snapshot.rendered:
        snapshot.rendered["families"] = _render(
            snapshot.name, series_of(snapshot.assessment, snapshot.reference_hash)
        )
    families: Families = snapshot.rendered["families"]
    return families


def exposition(states: Sequence[State], *, reload_succeeded: bool = True) -> bytes:
    parts: list[Families] = []
    for state in states:
        snapshot = state.findings
        parts.append(
            _render(state.name, health_series(state, stale=not snapshot, reload_succeeded=reload_succeeded))
        )
        parts.append(prepare(snapshot) if snapshot else {})
    chunks = []
    for metric in CATALOG:
        if found := [part[metric] for part in parts if metric in part]:
            chunks += [found[0][0], *(lines for _, lines in found)]
    return b"".join(chunks)
