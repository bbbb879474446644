"""The config's `service`, and the objectives on it."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from drift_exporter.addon_list import THRESHOLDS
from drift_exporter.config.base import Mistake, Section
from drift_exporter.config.extension import Keys
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.config.thresholds import ThresholdKeys
from drift_exporter.config.values import Duration, Name, Share, Sql
from drift_exporter.config.watched import Slo


class Latency(Section):
    column: Name
    unit: Literal["s", "ms", "us"]


class Service(Section):
    latency: Latency | None = None
    error: Sql | None = None
    """The condition of a failed request."""


class LatencyObjective(Section):
    under: Duration
    objective: Share


class ServiceKeys(Keys):
    section = MonitorSettings

    service: Service = Field(default_factory=Service)


class ServiceObjectives(Keys):
    section = Slo

    success: Share | None = None
    latency: LatencyObjective | None = None

    @classmethod
    def mistakes(cls, monitor: MonitorSettings) -> Iterator[Mistake]:
        service = service_of(monitor)
        objectives = cls.of(monitor.slo)
        if objectives.success and not service.error:
            yield Mistake("needs service.error, the condition of a failed request", "slo", "success")
        if objectives.latency and not service.latency:
            yield Mistake("needs service.latency, the column and its unit", "slo", "latency")
        watches_more = monitor.columns or monitor.shares or monitor.feedback or monitor.slo.mean
        if not (service.error or service.latency or watches_more):
            yield Mistake("has nothing to watch; give error or latency", "service")


class ServiceThresholds(ThresholdKeys):
    latency_factor: float = Field(THRESHOLDS["latency_factor"], gt=1)
    """A version differs when it is this many times slower than an older one."""


def service_of(monitor: MonitorSettings) -> Service:
    return ServiceKeys.of(monitor).service


KEYS = (ServiceKeys, ServiceObjectives, ServiceThresholds)
