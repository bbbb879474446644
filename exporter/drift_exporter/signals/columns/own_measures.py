"""A user's own distance is a function of the reference's and the window's counts per bin."""

import logging
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from pkgutil import resolve_name

import numpy as np

from drift_exporter.errors import InputError
from drift_exporter.stats.counts import Counts, Flags, Floats

log = logging.getLogger(__name__)

Measure = Callable[[Floats, Floats], float]


def import_measures(addresses: Mapping[str, str], folder: Path | None = None) -> dict[str, Measure]:
    """Measures come from installed packages or, failing that, from modules in the folder."""
    if addresses and folder and str(folder) not in sys.path:
        sys.path.append(str(folder))
    measures = {}
    for name, address in addresses.items():
        try:
            measures[name] = resolve_name(address)
        except Exception as error:
            raise InputError(f"measure {name}: cannot import {address}: {error}") from None
        if not callable(measures[name]):
            raise InputError(f"measure {name}: {address} is not a function")
    return measures


def apply_measure(name: str, measure: Measure, reference: Counts, current: Counts, wanted: Flags) -> Floats:
    """A measure that fails is left out; it stops nothing else."""
    distances = np.full(len(wanted), np.nan)
    before = np.broadcast_to(reference.weight, current.weight.shape)
    try:
        for window in np.flatnonzero(wanted):
            distances[window] = measure(before[window].copy(), current.weight[window].copy())
    except Exception as error:
        log.warning("measure %s failed: %s: %s", name, type(error).__name__, error)
    return distances
