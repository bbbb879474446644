"""The core publishes the findings, and each signal adds series of its own."""

from collections.abc import Callable, Collection, Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from drift_exporter.monitor import messages
from drift_exporter.monitor.findings import Findings
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.plan import Counted
from drift_exporter.monitor.signal import LongAgo, Metric, Series, Signal
from drift_exporter.stats.wilson import Interval

CORE_METRICS = {
    "drift_check_age_seconds": Metric(
        "Age of the oldest check that held counts still match the rows", ("steps",)
    ),
    "drift_finding": Metric("1 while a finding stands", ("finding", "subject")),
    **messages.METRICS,
}


def series_of(frame: Frame, findings: Findings, wanted: Collection[str] | None = None) -> Iterator[Series]:
    """Yield every series, or at least those of the `wanted` metrics."""
    for key, verdict in findings.items():
        yield Series("drift_finding", key, np.where(verdict.holds, 1, np.nan if verdict.is_transient else 0))
    for signal in frame.every(Signal):
        if _has_any(signal, wanted):
            yield from signal.series()


def series_of_long_ago(
    frame: Frame, out_of_time: Callable[[], bool] = bool, wanted: Collection[str] | None = None
) -> list[Series]:
    signals = (signal for signal in frame.every(LongAgo) if _has_any(signal, wanted))
    return [series for signal in signals for series in signal.series_of_long_ago(out_of_time)]


def _has_any(signal: Signal, wanted: Collection[str] | None) -> bool:
    return wanted is None or not signal.metrics.keys().isdisjoint(wanted)


def metrics_of(signals: Iterable[type[Counted]]) -> dict[str, Metric]:
    """Return the metrics that a monitor with these signals can publish."""
    declared = (signal.metrics for signal in signals if issubclass(signal, Signal))
    return CORE_METRICS | {name: metric for metrics in declared for name, metric in metrics.items()}


def interval_series(
    stem: str, labels: tuple[str, ...], interval: Interval, unit: str = "ratio"
) -> Iterator[Series]:
    yield Series(f"{stem}_{unit}", labels, interval.value)
    yield Series(f"{stem}_lower_{unit}", labels, interval.lower)
    yield Series(f"{stem}_upper_{unit}", labels, interval.upper)


def interval_metrics(stem: str, meaning: str, short: str, labels: tuple[str, ...]) -> dict[str, Metric]:
    return {
        f"{stem}_ratio": Metric(meaning, labels),
        f"{stem}_lower_ratio": Metric(f"Wilson lower bound of {short}", labels),
        f"{stem}_upper_ratio": Metric(f"Wilson upper bound of {short}", labels),
    }


def period_series(metric: str, labels: tuple[str, ...], *sides: ArrayLike) -> Iterator[Series]:
    for period, values in zip(("reference", "current"), sides, strict=False):
        yield Series(metric, (*labels, period), values)
