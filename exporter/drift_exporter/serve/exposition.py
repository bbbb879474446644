"""Monitors' states are published in Prometheus's text format."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from drift_exporter import __version__
from drift_exporter.monitor.signal import Series
from drift_exporter.monitor.snapshot import Snapshot
from drift_exporter.monitor.wording.words import fitted
from drift_exporter.serve.catalog import CATALOG
from drift_exporter.serve.state import State
from drift_exporter.serve.text_format import header, series_name

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

Families = Mapping[str, bytes]
"""Each metric maps to one monitor's samples of it."""


def _render(monitor: str, every: Iterable[Series]) -> Families:
    lines = defaultdict(list)
    for metric, labels, values in every:
        if math.isfinite(value := float(np.asarray(values).item())):
            lines[metric].append(f"{series_name(monitor, metric, labels)} {value!r}\n")
    return {metric: "".join(found).encode() for metric, found in lines.items()}


def health_series(state: State, *, stale: bool, reload_succeeded: bool = True) -> Iterator[Series]:
    yield Series("drift_up", (), state.error is None and not stale)
    yield Series("drift_stale", (), stale)
    yield Series("drift_last_success_timestamp_seconds", (), state.succeeded_at or np.nan)
    yield Series("drift_refresh_duration_seconds", (), np.nan if state.duration is None else state.duration)
    yield Series("drift_config_reload_success", (), reload_succeeded)
    yield Series("drift_build_info", (__version__,), 1)


def _status(state: State, current: Snapshot | None, reload_succeeded: bool) -> Series:
    """A page stays a page while the refresh fails, until findings are withdrawn."""
    faults = state.faults(current, None if reload_succeeded else "rejected")
    if current and (current.published.status == "page" or not faults):
        return Series("drift_status_info", (current.published.status, fitted(current.published.headline)), 1)
    return Series("drift_status_info", ("blind", f"{next(iter(faults))}."), 1)


def prepare(snapshot: Snapshot) -> Families:
    """A snapshot is rendered once, so that a scrape only joins bytes."""
    if "families" not in snapshot.rendered:
        ages = (
            Series("drift_check_age_seconds", (steps,), age) for steps, age in snapshot.check_ages.items()
        )
        every = [*ages, *snapshot.series]
        snapshot.rendered["families"] = _render(snapshot.name, every)
    families: Families = snapshot.rendered["families"]
    return families


def exposition(states: Sequence[State], *, reload_succeeded: bool = True) -> bytes:
    parts: list[Families] = []
    for state in states:
        snapshot = state.current
        health = health_series(state, stale=not snapshot, reload_succeeded=reload_succeeded)
        parts.append(_render(state.name, [*health, _status(state, snapshot, reload_succeeded)]))
        parts.append(prepare(snapshot) if snapshot else {})
    chunks = []
    for metric in CATALOG:
        if found := [part[metric] for part in parts if metric in part]:
            chunks += [header(metric).encode(), *found]
    return b"".join(chunks)
