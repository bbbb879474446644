"""A watched column has its bins, its group and the thresholds in force."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from drift_exporter.config.thresholds import Thresholds
from drift_exporter.config.watched import Column
from drift_exporter.monitor.plan import Plan, field_named, once_per_plan
from drift_exporter.monitor.reference.content import Bins
from drift_exporter.monitor.reference.limits import in_force, limit_key
from drift_exporter.monitor.wording.names import bin_names, value_names
from drift_exporter.sources.dimensions import (
    Buckets,
    Categories,
    Dimension,
    Field,
    Length,
    Numbers,
    Residual,
    filled_cells,
)
from drift_exporter.stats.categorical_bins import CategoricalBins
from drift_exporter.stats.counts import Edge, Flags, Integers
from drift_exporter.stats.embedding import EmbeddingReference
from drift_exporter.stats.numeric_bins import NumericBins

COLUMN = ("role", "feature", "group")
Role = Literal["input", "output", "target"]
_DEFAULTS = Thresholds()
PARTS_OF_A_WEEK = 28


@dataclass(frozen=True)
class Watched:
    name: str
    role: Role
    group: str
    key: str
    field: Field
    thresholds: Thresholds
    bins: Bins | None
    embedding: EmbeddingReference | None = None
    quantity: Residual | Length | None = None
    """If there is one, it is counted in place of the field."""
    importance: float = 1.0
    minimum: float | None = None
    maximum: float | None = None
    stated: Thresholds = _DEFAULTS
    """These are its thresholds before learned limits raise them."""
    usual_psi: float = 0
    usual_ranks: tuple[float, ...] = ()
    """A number that swings has its mean rank in the windows that end in each part of the week."""
    in_digits: bool = False

    def names(self, values: Collection[str | None]) -> list[str]:
        return value_names(values, in_digits=self.in_digits)

    @property
    def bin_names(self) -> list[str]:
        assert self.bins is not None
        return bin_names(self.bins, in_digits=self.in_digits)

    @property
    def labels(self) -> tuple[str, str, str]:
        return self.role, self.name, self.group

    @property
    def is_measured(self) -> bool:
        return bool(self.bins or self.embedding)

    @property
    def is_text(self) -> bool:
        """Its bins are of its length."""
        return isinstance(self.quantity, Length)

    @property
    def matters(self) -> bool:
        return self.importance >= self.thresholds.min_importance

    def dimension(self, *, coarse: bool = False) -> Dimension:
        if isinstance(self.bins, NumericBins):
            edges = map(self._lenient.__getitem__, self.bins.coarse if coarse else self.bins.edges)
            return Numbers(self.quantity or self.field, tuple(edges), summed=not coarse)
        if self.bins is None:
            return Categories(self.field, ())  # Of an embedding, only the NULLs are counted.
        return Categories(self.field, self.bins.values, None if coarse else self.bins.known)

    @cached_property
    def _lenient(self) -> dict[Edge, Edge]:
        assert isinstance(self.bins, NumericBins)
        return self.bins.lenient([self.minimum, self.maximum])

    @property
    def rare_key(self) -> str:
        return f"rare {self.key}"

    def dimensions(self) -> Iterator[tuple[str, Dimension]]:
        yield self.key, self.dimension()
        if isinstance(self.bins, CategoricalBins) and self.bins.buckets:
            yield self.rare_key, Buckets(self.field, self.bins.buckets, self.bins.values)

    @cached_property
    def coarse_groups(self) -> Integers:
        """This gives the bin of each cell of the coarse dimension."""
        if isinstance(self.bins, CategoricalBins):
            return self.bins.groups
        coarse = self.dimension(coarse=True)
        return np.minimum(np.arange(coarse.size), filled_cells(coarse))

    @cached_property
    def bad_cells(self) -> dict[str, Flags]:
        """These mark the fine cells of each kind of bad value that this column can have."""
        dimension = self.dimension()
        cell, filled = np.arange(dimension.size), filled_cells(dimension)
        kinds = {"missing": cell >= filled}
        if isinstance(dimension, Categories):
            return kinds | ({} if dimension.known is None else {"unseen": cell == dimension.unseen})
        assert isinstance(dimension, Numbers) and isinstance(self.bins, NumericBins)
        kinds |= {} if self.is_text else {"invalid": cell == dimension.invalid}
        if (self.minimum, self.maximum) != (None, None):
            below = -1 if self.minimum is None else self.bins.edges.index(Edge(self.minimum))
            above = filled if self.maximum is None else self.bins.edges.index(Edge(self.maximum, above=True))
            kinds["out_of_range"] = (cell <= below) | ((cell > above) & (cell < filled))
        return kinds


@once_per_plan
def watched_columns(plan: Plan) -> list[Watched]:
    """These are the inputs and then the outputs, the unusable too."""
    features, outputs = plan.settings.features, plan.settings.outputs
    top = max((column.importance or 0 for column in features.values()), default=0)
    return [
        *(_watched(plan, name, "input", column, top) for name, column in features.items()),
        *(_watched(plan, name, "output", column, 0) for name, column in outputs.items()),
    ]


def _watched(plan: Plan, name: str, role: Role, column: Column, top_importance: float) -> Watched:
    key, field = f"column:{name}", field_named(plan.settings, name)
    is_usable = field not in plan.unusable
    stated = column.importance
    importance = 1.0 if stated is None else stated / (top_importance or stated or 1)
    return Watched(
        name,
        role,
        column.group or f"{role}s",
        key,
        field,
        in_force(plan.thresholds, plan.limits, key, column.thresholds),
        plan.binning.columns.get(name) if is_usable else None,
        plan.binning.embeddings.get(name) if is_usable else None,
        Length(field) if column.type == "text" else None,
        importance=importance,
        minimum=column.min,
        maximum=column.max,
        stated=plan.settings.thresholds.overridden_by(column.thresholds),
        usual_psi=plan.limits.get(limit_key(key, "usual_psi"), 0),
        usual_ranks=tuple(
            plan.limits.get(limit_key(key, f"rank:{part}"), np.nan) for part in range(PARTS_OF_A_WEEK)
        ),
        in_digits=field in plan.binning.in_digits,
    )


def binned_features(plan: Plan) -> list[Watched]:
    """A text's length says too little of it to explain a model's mistakes."""
    return [one for one in watched_columns(plan) if one.role == "input" and one.bins and not one.is_text]


@once_per_plan
def target_columns(plan: Plan) -> list[Watched]:
    """These are the labels themselves, and a regression's residuals."""
    found: dict[str, Watched] = {}
    for name, pair in plan.compared.items():
        for kind, suffix, bins, residual in (
            ("target", "", plan.binning.targets.get(name), None),
            ("residual", "_residual", plan.binning.residuals.get(name), Residual(pair)),
        ):
            if bins is not None:
                title = pair.actual.name + suffix
                title += f"_for_{name}" * (title in found)
                key = f"{kind}:{name}"
                found[title] = Watched(
                    title,
                    "target",
                    "targets",
                    key,
                    pair.actual,
                    plan.thresholds,
                    bins,
                    None,
                    residual,
                    stated=plan.thresholds,
                    in_digits=pair.actual.stored in plan.binning.in_digits,
                )
    return list(found.values())
