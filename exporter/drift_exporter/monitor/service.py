"""The service around the model: throughput, errors and latency."""

from dataclasses import dataclass

from drift_exporter.config.values import SECONDS_IN
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.monitor.windows import sum_over
from drift_exporter.sources.dimensions import Numbers
from drift_exporter.stats.counts import Floats, Integers
from drift_exporter.stats.location import quantile

PERCENTILES = (50, 95, 99)


@dataclass(frozen=True)
class ServiceLevel:
    per_second: Floats
    errors: Floats | None
    latency: dict[int, Floats]
    """Seconds, by percentile."""


def measure_service(timeline: Timeline, times: Integers) -> ServiceLevel:
    plan, windows = timeline.plan, timeline.windows(times)
    rows = sum_over(windows, timeline.cells("predictions", plan.predictions, "rows", windows.steps), 1)
    sheet = timeline.sheet("predictions", plan.service, windows) if plan.service.size else {}
    latency = {}
    if isinstance(bins := plan.service.named.get("latency"), Numbers) and plan.settings.service.latency:
        unit = SECONDS_IN[plan.settings.service.latency.unit]
        latency = {p: quantile(sheet["latency"][:, :-2], bins.edges, p / 100) * unit for p in PERCENTILES}
    errors = sheet["error"][:, :2].shares[:, 1] if "error" in sheet else None
    return ServiceLevel(rows.weight[:, 0] / (times - windows.first * plan.step), errors, latency)
