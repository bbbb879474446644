"""This signal watches the service around the model: its errors and its latency."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.config.values import SECONDS_IN
from drift_exporter.monitor.plan import Group, Plan, field_named
from drift_exporter.monitor.report import Report
from drift_exporter.monitor.signal import Metric, Need, Series
from drift_exporter.monitor.wording import formats
from drift_exporter.signals.objective import HasObjectives, Objective, ShareObjective
from drift_exporter.signals.traffic import Traffic
from drift_exporter.sources.dimensions import Condition, Dimension, Field, Numbers
from drift_exporter.stats.counts import Edge, Floats
from drift_exporter.stats.numeric import quantile
from drift_exporter.stats.numeric_bins import log_edges

PERCENTILES = (50, 95, 99)
FAILED = np.array([0, 1, 0])
"""Of the error condition's cells, only true is a failure. A request without an error code gives NULL."""
# These are the last fields of a `ShareObjective`, from its summary on.
_OBJECTIVES = {
    "success": (
        "too many requests fail",
        "requests succeeded",
        "error",
        1 - FAILED,
        "Requests that succeeded",
    ),
    "latency": (
        "too many requests are slow",
        "requests were fast enough",
        "late",
        np.array([1, 0, -1, -1]),
        "Requests within the latency limit",
    ),
}


def _key_of_error(condition: str) -> str:
    """The key holds the condition, since a config may change that without freezing its profile again."""
    return f"error:{condition}"


class ServiceLevel(HasObjectives):
    metrics = {
        "drift_error_ratio": Metric("Share of requests that failed"),
        "drift_latency_seconds": Metric("Latency of requests", ("percentile",)),
    }

    @classmethod
    def is_on(cls, settings: MonitorSettings) -> bool:
        return bool(settings.service.error or settings.service.latency)

    @classmethod
    def needs(cls, settings: MonitorSettings) -> Iterator[Need]:
        service, slo = settings.service, settings.slo
        if service.error:
            field = Field("service.error", service.error)
            counted_in = Group.PREDICTIONS, _key_of_error(service.error)
            yield Need(
                field, "condition", "service", "other", bool(slo.success), counted_in, may_be_null=True
            )
        if service.latency:
            field = field_named(settings, service.latency.column)
            yield Need(field, "number", "service", "other", bool(slo.latency), (Group.SERVICE, "latency"))

    @classmethod
    def dimensions(cls, plan: Plan) -> Iterator[tuple[Group, str, Dimension]]:
        service, slo = plan.settings.service, plan.settings.slo
        if service.error:
            failed = Condition(Field("service.error", service.error))
            yield Group.SERVICE, "error", failed
            yield Group.PREDICTIONS, _key_of_error(service.error), failed
        if service.latency:
            field, unit = field_named(plan.settings, service.latency.column), SECONDS_IN[service.latency.unit]
            edges = log_edges(1e-5 / unit, 1e4 / unit, 30)
            yield Group.SERVICE, "latency", Numbers(field, edges, summed=True)
            if slo.latency:
                yield Group.SERVICE, "late", Numbers(field, (Edge(round(slo.latency.under / unit, 9)),))

    @cached_property
    def _errors(self) -> Floats | None:
        if not self.settings.service.error:
            return None
        return self.frame.current(Group.SERVICE, "error", "plain").merged(FAILED).shares[:, 1]

    @cached_property
    def _latency(self) -> dict[int, Floats]:
        """These are seconds, by percentile."""
        if (latency := self.settings.service.latency) is None:
            return {}
        cells = self.frame.current(Group.SERVICE, "latency", "plain")
        assert isinstance(cells.dimension, Numbers)
        unit = SECONDS_IN[latency.unit]
        return {p: quantile(cells.filled, cells.dimension.edges, p / 100) * unit for p in PERCENTILES}

    def objectives(self) -> Iterator[Objective]:
        for name, described in _OBJECTIVES.items():
            if target := self.settings.slo.objectives.get(name):
                yield ShareObjective(self.frame, name, target, Group.SERVICE, *described)

    def series(self) -> Iterator[Series]:
        if self._errors is not None:
            yield Series("drift_error_ratio", (), self._errors)
        for percentile, seconds in self._latency.items():
            yield Series("drift_latency_seconds", (str(percentile),), seconds)

    def report(self, report: Report, at: int) -> None:
        if not self.frame.is_rolling:
            return
        said = [
            f"p{p} {formats.roughly(seconds[at])}" for p, seconds in self._latency.items() if seconds[at] >= 0
        ]
        if self._errors is not None and self._errors[at] >= 0:
            said.append(f"errors {formats.percent(self._errors[at])}")
        if said:
            rate = formats.amount(self.frame[Traffic].per_second[at])
            report.method["Service"] = f"{rate} a second, {', '.join(said)}."
