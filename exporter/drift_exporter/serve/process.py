"""These metrics are about the running process, so only `serve` has them."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.metrics_core import CounterMetricFamily
from prometheus_client.registry import Collector

from drift_exporter.serve.fleet import Fleet


class _FailedRefreshes(Collector):
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet

    def collect(self) -> Iterator[CounterMetricFamily]:
        failures = CounterMetricFamily(
            "drift_refresh_failures_total",
            "Refreshes that have failed since the monitor started.",
            labels=["monitor"],
        )
        for state in self._fleet.states:
            failures.add_metric([state.name], state.failures)
        yield failures


def process_registry(fleet: Fleet) -> CollectorRegistry:
    """Return the usual `process_*` metrics, with the count of each monitor's failed refreshes."""
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_FailedRefreshes(fleet))
    return registry
