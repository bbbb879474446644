"""How much memory a pod asks for. The figures are in MiB, and were fitted to measured peaks of `serve`."""

import math

from drift_exporter.config.settings import Config, MonitorSettings
from drift_exporter.serve.runner import MOST_MONITORS_WITH_HISTORY

_PROCESS = 200
_READING_FILES = 100

# Each watched column takes these.
_COUNTS_OF_A_STEP = 0.01
_WITH_FEEDBACK = 0.4
_BY_A_SLICE = 0.7
_HISTORY = 0.75

# Busier traffic fills more of the cells that are counted.
_MARGIN = 1.2
# A new request replaces the pod, so most edits should not change it.
_ROUNDED_UP_TO = 128
_LEAST_LIMIT = 2048


def request_in_mib(config: Config) -> int:
    """Return the expected peak, with a margin."""
    monitors = config.monitors.values()
    has_history = len(monitors) <= MOST_MONITORS_WITH_HISTORY
    peak = _PROCESS + sum(len(monitor.columns) * _of_a_column(monitor, has_history) for monitor in monitors)
    if any(relation.file for monitor in monitors for relation in monitor.relations.values()):
        peak += _READING_FILES
    return math.ceil(peak * _MARGIN / _ROUNDED_UP_TO) * _ROUNDED_UP_TO


def limit_in_mib(config: Config) -> int:
    """Return a limit far above the request, since a pod that reaches it is killed."""
    return max(_LEAST_LIMIT, 2 * request_in_mib(config))


def _of_a_column(monitor: MonitorSettings, has_history: bool) -> float:
    steps = monitor.window / monitor.step_seconds
    size = _COUNTS_OF_A_STEP * steps + _BY_A_SLICE * len(monitor.slices)
    if monitor.feedback:
        size += _WITH_FEEDBACK
    if has_history:
        size += _HISTORY
    return size
