"""These parts of Prometheus's text format stay the same from one refresh to the next."""

from collections.abc import Mapping
from functools import cache, lru_cache

from prometheus_client import generate_latest
from prometheus_client.metrics_core import GaugeMetricFamily, Metric

from drift_exporter.serve.catalog import CATALOG, HEALTH

Target = tuple[tuple[str, str], ...]
"""Prometheus would add these labels when it scrapes."""


class _Family(GaugeMetricFamily):
    """It is its own collector, so that the client library can spell it."""

    def collect(self) -> list[Metric]:
        return [self]


@cache
def header(metric: str) -> str:
    """A header is the HELP and TYPE lines."""
    note = "." if metric in HEALTH else ". Cached from the last good refresh."
    return generate_latest(_Family(metric, CATALOG[metric].help + note)).decode()


def labelled(metric: str, labels: Mapping[str, str]) -> str:
    """This is a sample's line, up to its value."""
    family = _Family(metric, "")
    family.add_sample(metric, dict(labels), 0)
    return generate_latest(family).decode().split("\n")[2].rpartition(" ")[0]


# Escaping labels costs more than all of a refresh's statistics.
@lru_cache(maxsize=50_000)
def series_name(monitor: str, metric: str, labels: tuple[str, ...], target: Target = ()) -> str:
    named = {name: value for name, value in zip(CATALOG[metric].labels, labels, strict=False) if value}
    return labelled(metric, {"monitor": monitor} | named | dict(target))
