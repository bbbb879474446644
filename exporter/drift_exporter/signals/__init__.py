"""The signals of the exporter itself. Add-ons bring others."""

from collections.abc import Iterable

from drift_exporter.addon_list import ADDONS, Addon, parts
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.monitor.signal import Signal
from drift_exporter.signals.agreement import ReviewAgreement
from drift_exporter.signals.baseline import Baseline
from drift_exporter.signals.budgets import Budgets
from drift_exporter.signals.columns.signal import Columns
from drift_exporter.signals.context import QualityContext
from drift_exporter.signals.coverage import Coverage, UselessLabels
from drift_exporter.signals.data_quality import DataQuality
from drift_exporter.signals.earlier_windows import EarlierWindows
from drift_exporter.signals.indicators import Indicators
from drift_exporter.signals.mutes import Mutes
from drift_exporter.signals.objectives import Objectives
from drift_exporter.signals.pages import FastPages, Pages, PagesOfLabels
from drift_exporter.signals.shares import Shares
from drift_exporter.signals.slice_tables import SliceTables
from drift_exporter.signals.slices import Slices
from drift_exporter.signals.slow_burns import SlowBurns, SlowBurnsOfLabels
from drift_exporter.signals.summary import Summary
from drift_exporter.signals.traffic import NoRows, Traffic
from drift_exporter.signals.unscored_slices import UnscoredSlices
from drift_exporter.signals.volume import Volume
from drift_exporter.signals.weak_slices import WeakSlices

# Reports follow this order. Add-ons' signals come after these, and the summary last.
_CORE: tuple[type[Signal], ...] = (
    Traffic,
    NoRows,
    Baseline,
    Shares,
    Columns,
    DataQuality,
    Volume,
    ReviewAgreement,
    Coverage,
    UselessLabels,
    Indicators,
    Objectives,
    Pages,
    PagesOfLabels,
    FastPages,
    SlowBurns,
    SlowBurnsOfLabels,
    Budgets,
    EarlierWindows,
    WeakSlices,
    Slices,
    SliceTables,
    UnscoredSlices,
    Mutes,
    QualityContext,
)


def every_signal(addons: Iterable[Addon] = ADDONS) -> list[type[Signal]]:
    """Return the core's signals and those of these add-ons, which it imports."""
    of_addons = (signal for module in parts("signal", addons) for signal in module.SIGNALS)
    return [*_CORE, *of_addons, Summary]


def signals_for(settings: MonitorSettings) -> list[type[Signal]]:
    """Return the signals that are on for a monitor."""
    return [signal for signal in every_signal(settings.addons) if signal.is_on(settings)]
