"""The objectives on a forecast's WAPE and bias."""

from collections.abc import Iterator

from pydantic import Field

from drift_exporter.addons.regression.keys import compare_as_numbers
from drift_exporter.config.base import Mistake
from drift_exporter.config.checks import lacking_labels
from drift_exporter.config.data import RelativeComparison
from drift_exporter.config.extension import Keys
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.config.values import Share
from drift_exporter.config.watched import Slo

# Without `within`, a forecast agrees if it is off by no more than this share of a typical actual value.
_AGREES_WITHIN = 0.25


class ForecastObjectives(Keys):
    section = Slo

    wape: float | None = Field(None, gt=0, lt=10)
    """The largest sum of the errors' sizes, as a share of the sum of the actual values' sizes."""
    bias: Share | None = None
    """The same for the sum of prediction less actual, either way."""

    @classmethod
    def settle(cls, monitor: MonitorSettings) -> None:
        compare_as_numbers(monitor, _AGREES_WITHIN, RelativeComparison)

    @classmethod
    def mistakes(cls, monitor: MonitorSettings) -> Iterator[Mistake]:
        return lacking_labels(monitor, *cls.model_fields)


KEYS = (ForecastObjectives,)
