"""The success and the latency of the service around the model, as indicators."""

from collections.abc import Iterator
from functools import cached_property, partial

from drift_exporter.addons.service.keys import Latency, LatencyObjective, ServiceObjectives, service_of
from drift_exporter.addons.service.percentile import PercentileScale
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.config.values import SECONDS_IN
from drift_exporter.indicators.indicator import (
    Declarer,
    Indicator,
    Promise,
    Versus,
    Wording,
    without_reference,
)
from drift_exporter.indicators.share import ShareScale
from drift_exporter.monitor.plan import Need, Plan, field_named
from drift_exporter.monitor.report import Report
from drift_exporter.monitor.signal import Metric, Series
from drift_exporter.monitor.wording import formats
from drift_exporter.signals.indicators import Indicators
from drift_exporter.signals.traffic import Traffic
from drift_exporter.sources.dimensions import Condition, Field, Numbers
from drift_exporter.stats.counts import Edge, Floats
from drift_exporter.stats.numeric import quantile
from drift_exporter.stats.numeric_bins import log_edges
from drift_exporter.streams import PREDICTIONS

_PUBLISHED_PERCENTILES = (50, 95, 99)
# A 99th percentile is too noisy in a slice or a canary.
_COMPARED_PERCENTILES = (50, 95)
# Latency is counted in bins that grow by a constant factor, between these ends.
_SHORTEST_SECONDS = 1e-5
_LONGEST_SECONDS = 1e4
_BINS_PER_TENFOLD = 30
_AFTER_AN_OUTAGE = (
    "Treat it as an outage of the model's service: check its last release, its load and what it calls."
)


def _key_of_error(condition: str) -> str:
    """Return a key with the condition in it, which a config may change without freezing its profile again."""
    return f"error:{condition}"


def _durations(settings: MonitorSettings, latency: Latency) -> Numbers:
    unit = SECONDS_IN[latency.unit]
    edges = log_edges(_SHORTEST_SECONDS / unit, _LONGEST_SECONDS / unit, _BINS_PER_TENFOLD)
    return Numbers(field_named(settings, latency.column), edges, summed=True)


def _success(condition: str, target: float | None) -> Indicator:
    return Indicator(
        name="success",
        stream=PREDICTIONS,
        counted={_key_of_error(condition): Condition(Field("service.error", condition))},
        # Only true is a failure, since a request without an error code gives NULL.
        scale=partial(ShareScale, outcomes=(1, 0, 1), target=target),
        wording=Wording(
            measure="success",
            events="requests",
            good_events="requests succeeded",
            too_bad="too many requests fail",
            action=_AFTER_AN_OUTAGE,
            chart="Requests that succeeded",
        ),
        better=1,
        versus=Versus("service", "errors", shows_the_rest=True, blanks="outcome"),
        promise=Promise("success", over=target) if target else None,
    )


def _fast_enough(settings: MonitorSettings, latency: Latency, stated: LatencyObjective) -> Indicator:
    limit = Edge(round(stated.under / SECONDS_IN[latency.unit], 9))
    by_limit = Numbers(field_named(settings, latency.column), (limit,))
    return Indicator(
        name="latency",
        stream=PREDICTIONS,
        counted={"late": by_limit},
        scale=partial(ShareScale, outcomes=(1, 0, -1, -1), target=stated.objective),
        wording=Wording(
            measure="the share of fast requests",
            events="requests",
            good_events="requests were fast enough",
            too_bad="too many requests are slow",
            action=_AFTER_AN_OUTAGE,
            chart="Requests within the latency limit",
        ),
        better=1,
        versus=Versus("service", "slow requests", shows_the_rest=True),
        promise=Promise("latency", over=stated.objective),
        reference=without_reference(by_limit),
    )


def _percentile(settings: MonitorSettings, latency: Latency, percentile: int) -> Indicator:
    durations = _durations(settings, latency)
    unit_seconds = SECONDS_IN[latency.unit]
    return Indicator(
        name=f"latency:p{percentile}",
        stream=PREDICTIONS,
        counted={"latency": durations},
        scale=partial(
            PercentileScale, share=percentile / 100, edges=durations.edges, unit_seconds=unit_seconds
        ),
        wording=Wording(f"p{percentile} latency", "requests", _AFTER_AN_OUTAGE),
        better=-1,
        versus=Versus("service", f"p{percentile} latency", blanks="latency"),
        reference=without_reference(durations),
    )


class ServiceLevel(Declarer):
    metrics = {
        "drift_error_ratio": Metric("Share of requests that failed"),
        "drift_latency_seconds": Metric("Latency of requests", ("percentile",)),
    }

    @classmethod
    def needs(cls, settings: MonitorSettings) -> Iterator[Need]:
        service = service_of(settings)
        stated = ServiceObjectives.of(settings.slo)
        if service.error:
            failed = Field("service.error", service.error)
            counted_in = PREDICTIONS.detail, _key_of_error(service.error)
            yield Need(
                failed, "condition", "service", "other", bool(stated.success), counted_in, may_be_null=True
            )
        if service.latency:
            column = field_named(settings, service.latency.column)
            counted_in = PREDICTIONS.totals, "latency"
            yield Need(column, "number", "service", "other", bool(stated.latency), counted_in)

    @classmethod
    def indicators(cls, plan: Plan) -> Iterator[Indicator]:
        settings = plan.settings
        service = service_of(settings)
        stated = ServiceObjectives.of(settings.slo)
        if service.error:
            yield _success(service.error, stated.success)
        if service.latency and stated.latency:
            yield _fast_enough(settings, service.latency, stated.latency)
        if service.latency:
            for percentile in _COMPARED_PERCENTILES:
                yield _percentile(settings, service.latency, percentile)

    @cached_property
    def _errors(self) -> Floats | None:
        success = self.frame[Indicators].measures.get("success")
        return success.sums("plain")[0].shares[:, 1] if success else None

    @cached_property
    def _latency(self) -> dict[int, Floats]:
        """Seconds, by percentile."""
        latency = service_of(self.settings).latency
        if latency is None:
            return {}
        cells = self.frame.current(PREDICTIONS.totals, "latency", "plain")
        assert isinstance(cells.dimension, Numbers)
        unit_seconds = SECONDS_IN[latency.unit]
        return {
            percentile: quantile(cells.filled, cells.dimension.edges, percentile / 100) * unit_seconds
            for percentile in _PUBLISHED_PERCENTILES
        }

    def series(self) -> Iterator[Series]:
        if self._errors is not None:
            yield Series("drift_error_ratio", (), self._errors)
        for percentile, seconds in self._latency.items():
            yield Series("drift_latency_seconds", (str(percentile),), seconds)

    def report(self, report: Report, at: int) -> None:
        if not self.frame.cut.is_rolling:
            return
        figures = [
            f"p{percentile} {formats.roughly(seconds[at])}"
            for percentile, seconds in self._latency.items()
            if seconds[at] >= 0
        ]
        if self._errors is not None and self._errors[at] >= 0:
            figures.append(f"errors {formats.percent(self._errors[at])}")
        if figures:
            rate = formats.amount(self.frame[Traffic].per_second[at])
            report.method["Service"] = f"{rate} a second, {', '.join(figures)}."


SIGNALS = (ServiceLevel,)
