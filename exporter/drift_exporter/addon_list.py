"""The one list of add-ons. It says what switches each on, so that one which is off is never imported."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any, Literal

Part = Literal["keys", "signal", "monitor", "advice", "guess"]
"""The modules that an add-on's folder may have: for the config, for watching, and for `check` and `init`."""


@dataclass(frozen=True)
class Addon:
    """A folder under addons/. It is on when one of its keys or its type of column is used, or `when` says."""

    name: str
    keys: tuple[str, ...] = ()
    column_type: str = ""
    when: Callable[[Any], object] = lambda _: False
    """It is given the monitor's settings."""
    thresholds: Mapping[str, float] = field(default_factory=dict)
    """Their defaults stand here, since every monitor publishes them."""
    stands_alone: bool = False
    """Its first key gives a monitor something to watch."""


ADDONS = (
    Addon("versions", when=lambda monitor: monitor.predictions.version),
    Addon("releases", when=lambda monitor: monitor.reference.template),
    Addon("embeddings", column_type="embedding"),
    Addon("text", column_type="text", thresholds={"vocabulary_shift": 0.03}),
    Addon("broken", when=lambda monitor: monitor.columns),
    Addon("joint", when=lambda monitor: len(monitor.columns) > 1),
    Addon("concept", when=lambda monitor: monitor.labels, thresholds={"concept_shift": 0.05}),
    Addon(
        "classes",
        keys=("labels.positive", "slo.recall", "slo.precision"),
        when=lambda monitor: monitor.compares_classes,
        thresholds={"recall_drop": 0.25},
    ),
    Addon(
        "regression",
        keys=("slo.mae", "slo.rmse"),
        when=lambda monitor: monitor.compares_numbers,
        thresholds={"error_factor": 1.5},
    ),
    Addon("forecasts", keys=("slo.wape", "slo.bias")),
    Addon("expected_error", keys=("estimate_error",)),
    Addon("scores", keys=("score", "slo.roc_auc"), thresholds={"roc_auc_drop": 0.02}),
    Addon("means", when=lambda monitor: monitor.promised_columns),
    Addon("ratings", keys=("ratings",), thresholds={"rating_drop": 0.3}, stands_alone=True),
    Addon("detectors", when=lambda monitor: monitor.labels),
    Addon("challengers", keys=("column.challenger", "column.within")),
    Addon(
        "service",
        keys=("service", "slo.success", "slo.latency"),
        thresholds={"latency_factor": 1.5},
        stands_alone=True,
    ),
    Addon("slice_faults", when=lambda monitor: monitor.slices and monitor.columns),
    Addon("slice_objectives", keys=("slo.by",)),
    Addon("diagnosis", when=lambda _: True),
    Addon("batches", when=lambda monitor: monitor.predictions.batch),
)
"""Reports and messages follow this order."""

THRESHOLDS = {name: default for addon in ADDONS for name, default in addon.thresholds.items()}


def parts(part: Part, addons: Iterable[Addon] = ADDONS) -> Iterator[ModuleType]:
    """Import that module of each add-on that has it."""
    for addon in addons:
        if module := _imported(f"{__package__}.addons.{addon.name}.{part}"):
            yield module


@cache
def _imported(name: str) -> ModuleType | None:
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        if f"{name}.".startswith(f"{error.name}."):
            return None
        raise
