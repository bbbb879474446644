"""A forecast's WAPE and bias, as indicators."""

from collections.abc import Iterator
from functools import partial

from drift_exporter.addons.forecasts.keys import ForecastObjectives
from drift_exporter.addons.regression.errors import error_wording, first_regression, versus_by_factor
from drift_exporter.addons.regression.scale import usual_cap
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.indicators.indicator import Indicator, Promise, Versus, always
from drift_exporter.indicators.ratio import RatioScale
from drift_exporter.monitor.plan import Plan
from drift_exporter.signals.quality import QualityIndicators
from drift_exporter.streams import LABELS


class Forecasts(QualityIndicators):
    titles = {"wape": "WAPE"}

    @classmethod
    def definitions(cls, settings: MonitorSettings) -> Iterator[tuple[str, object]]:
        """Yield the stated objectives, since a profile knows how the windows vary only in those."""
        return ((f"slo.{kind}", True) for kind, target in ForecastObjectives.of(settings.slo) if target)

    @classmethod
    def of_columns(cls, plan: Plan) -> dict[tuple[str, str], Indicator]:
        stated = ForecastObjectives.of(plan.settings.slo)
        column = first_regression(plan.settings)
        cap = usual_cap(plan, column)
        counted = RatioScale.counted("forecast", plan.compared[column], cap)
        wape = Indicator(
            name="wape",
            stream=LABELS,
            counted=counted,
            scale=partial(RatioScale, is_absolute=True, cap=cap),
            wording=error_wording(plan, "WAPE", "the forecasts are too far off"),
            better=-1,
            versus=versus_by_factor(plan, "wape"),
            promise=Promise("wape", under=stated.wape) if stated.wape else None,
        )
        bias = Indicator(
            name="bias",
            stream=LABELS,
            counted=counted,
            scale=partial(RatioScale, is_absolute=False, cap=cap),
            wording=error_wording(plan, "bias", too_bad=""),
            better=0,
            versus=Versus("quality", "bias", always(stated.bias or plan.thresholds.share_shift)),
            promise=Promise("bias", over=-stated.bias, under=stated.bias) if stated.bias else None,
        )
        return {("wape", column): wape, ("bias", column): bias}


SIGNALS = (Forecasts,)
