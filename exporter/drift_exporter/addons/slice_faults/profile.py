"""What the reference holds of each value of each slice."""

from dataclasses import dataclass, field

import numpy as np

from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.reference.content import Json, Part
from drift_exporter.monitor.reference.profile_format import counts_from_json, counts_to_json
from drift_exporter.stats.counts import Counts, Floats


@dataclass
class Usual:
    """One slice in the reference. Its counts are [1, value, cell], with a last value for all the rest."""

    definition: str
    """The slice's column or expression."""
    values: tuple[str, ...]
    counts: dict[str, Counts] = field(default_factory=dict)
    traffic: Floats = field(default_factory=lambda: np.zeros((3, 0)))
    """Each value's span in windows, and its least rows and least ratio to the others' in any such span.

    It is empty if the reference has no period.
    """


def _write(slices: dict[str, Usual], is_exact: bool) -> Json:
    return {
        name: {
            "definition": usual.definition,
            "values": usual.values,
            "counts": {key: counts_to_json(cells, sums=not is_exact) for key, cells in usual.counts.items()},
            "traffic": usual.traffic.tolist(),
        }
        for name, usual in slices.items()
    }


def _read(stored: Json) -> dict[str, Usual]:
    return {
        name: Usual(
            usual["definition"],
            tuple(usual["values"]),
            {key: counts_from_json(cells) for key, cells in usual["counts"].items()},
            np.array(usual["traffic"], dtype=np.float64),
        )
        for name, usual in stored.items()
    }


BY_SLICE = Part(("columns_by_slice",), _write, _read)


def watched_slices(plan: Plan) -> list[str]:
    """Return the slices but the version, whose old value loses its traffic at every release."""
    return [name for name in plan.slices if name != "version"]


def definition_of(plan: Plan, slice_name: str) -> str:
    column = plan.slices[slice_name]
    return column.sql or column.name


def usual_slices(plan: Plan) -> dict[str, Usual]:
    """Return those of the config's slices that the reference holds. An older profile has none."""
    held = plan.binning.get(BY_SLICE) or {}
    return {
        name: held[name]
        for name in watched_slices(plan)
        if name in held and held[name].definition == definition_of(plan, name)
    }
