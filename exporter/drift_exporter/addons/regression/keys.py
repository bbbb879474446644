"""The objectives on a regression's errors."""

from collections.abc import Iterator

from pydantic import Field

from drift_exporter.addon_list import THRESHOLDS
from drift_exporter.config.base import Mistake
from drift_exporter.config.checks import lacking_labels
from drift_exporter.config.data import Comparison
from drift_exporter.config.extension import Keys
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.config.thresholds import ThresholdKeys
from drift_exporter.config.watched import Slo


class ErrorObjectives(Keys):
    section = Slo

    mae: float | None = Field(None, gt=0, lt=1e100)
    """The largest mean absolute error of a regression, in the units of its target."""
    rmse: float | None = Field(None, gt=0, lt=1e100)
    """The same for its root mean squared error."""

    @classmethod
    def settle(cls, monitor: MonitorSettings) -> None:
        """Without `within`, an error agrees if it is no larger than the objective."""
        stated = cls.of(monitor.slo)
        if objective := stated.mae or stated.rmse:
            compare_as_numbers(monitor, objective)

    @classmethod
    def mistakes(cls, monitor: MonitorSettings) -> Iterator[Mistake]:
        return lacking_labels(monitor, *cls.model_fields)


class ErrorThresholds(ThresholdKeys):
    error_factor: float = Field(THRESHOLDS["error_factor"], gt=1)
    """A regression's MAE, measured or expected, puts quality at risk at this many times the reference's."""


def compare_as_numbers(monitor: MonitorSettings, within: float, kind: type[Comparison] = Comparison) -> None:
    """Make the compared column a number that agrees `within` so much, unless some column already is one."""
    if monitor.labels is None or monitor.compares_numbers:
        return
    compared = monitor.labels.compare
    if len(compared) > 1 or monitor.slo.agreement:
        message = "give the numeric column a `within`, the largest error that still agrees"
        raise Mistake(message, "labels", "compare")
    for name, answer in compared.items():
        compared[name] = kind(label=answer.label, sql=answer.sql, within=within)


KEYS = (ErrorObjectives, ErrorThresholds)
