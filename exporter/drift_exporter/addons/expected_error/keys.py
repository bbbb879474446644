"""The config's `estimate_error`."""

from collections.abc import Iterator
from importlib import import_module

from drift_exporter.config.base import Mistake
from drift_exporter.config.extension import Keys
from drift_exporter.config.settings import MonitorSettings


class EstimateKeys(Keys):
    section = MonitorSettings

    estimate_error: bool = False
    """Estimate a regression's MAE before its labels come. Needs the extra `estimate`."""

    @classmethod
    def mistakes(cls, monitor: MonitorSettings) -> Iterator[Mistake]:
        key = "estimate_error"
        if not monitor.compares_numbers:
            yield Mistake("is for a regression: give labels, with `within` or slo.mae", key)
        if not (monitor.reference.period or monitor.reference.profile):
            yield Mistake("learns from reviewed rows; give the reference a start and an end", key)
        try:
            import_module("lightgbm")
        except (ImportError, OSError) as error:  # It also needs the system's OpenMP library.
            yield Mistake(f"needs LightGBM, which drift-exporter's extra `estimate` installs ({error})", key)


KEYS = (EstimateKeys,)
