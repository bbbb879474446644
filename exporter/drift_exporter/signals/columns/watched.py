"""A watched column has its bins, its group and the thresholds in force."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.config.thresholds import Thresholds
from drift_exporter.config.watched import Column
from drift_exporter.monitor.findings import Mutable
from drift_exporter.monitor.plan import Need, Plan, field_named, once_per_plan
from drift_exporter.monitor.reference.content import Bins
from drift_exporter.monitor.reference.limits import in_force, limit_key
from drift_exporter.monitor.signal import Signal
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
from drift_exporter.sources.requests import Use
from drift_exporter.stats.categorical_bins import CategoricalBins
from drift_exporter.stats.counts import Edge, Flags, Floats, Integers
from drift_exporter.stats.numeric_bins import NumericBins

COLUMN = ("role", "feature", "group")
Role = Literal["input", "output", "target"]
_DEFAULTS = Thresholds()
PARTS_OF_A_WEEK = 28


class Derived(NamedTuple):
    """A number that is binned in place of a column's own values."""

    quantity: Callable[[Field], Length]
    noun: str
    """Such as `length`."""
    blank: str
    """What a value without one is called, such as `empty`."""
    blanks: str
    """Such values, as in `empty texts`."""


@dataclass(frozen=True)
class Watched:
    name: str
    role: Role
    group: str
    key: str
    field: Field
    thresholds: Thresholds
    bins: Bins | None
    type: str
    quantity: Residual | Length | None = None
    """If there is one, it is counted in place of the field."""
    derived: Derived | None = None
    is_sampled: bool = False
    """It has no bins, and only its type's own test measures it."""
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
        return bool(self.bins or self.is_sampled)

    @property
    def has_own_bins(self) -> bool:
        """Whether its bins are of its values themselves."""
        return self.bins is not None and self.derived is None

    @property
    def mutable(self) -> Mutable:
        return Mutable("column", self.name)

    @property
    def matters(self) -> bool:
        return self.importance >= self.thresholds.min_importance

    def dimension(self, *, coarse: bool = False) -> Dimension:
        if isinstance(self.bins, NumericBins):
            edges = map(self._lenient.__getitem__, self.bins.coarse if coarse else self.bins.edges)
            return Numbers(self.quantity or self.field, tuple(edges), summed=not coarse)
        if self.bins is None:
            return Categories(self.field, ())  # Without bins, only the NULLs are counted.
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
        kinds |= {} if self.derived else {"invalid": cell == dimension.invalid}
        if (self.minimum, self.maximum) != (None, None):
            below = -1 if self.minimum is None else self.bins.edges.index(Edge(self.minimum))
            above = filled if self.maximum is None else self.bins.edges.index(Edge(self.maximum, above=True))
            kinds["out_of_range"] = (cell <= below) | ((cell > above) & (cell < filled))
        return kinds


class BadValues(NamedTuple):
    share: Floats
    reference: Floats
    risen: Flags
    sure_rise: Floats


class OwnTest(NamedTuple):
    """What a column's type measures of it, apart from any bins. Its arrays are [window]."""

    level: Floats
    distances: dict[str, Floats]
    sentence: Callable[[int], str]
    """What a message says of a large drift, after the column's name."""
    in_brief: Callable[[int], str]
    """What a table says moved."""
    p_values: Mapping[str, Floats] = {}
    bad_values: Mapping[str, BadValues] = {}


class ColumnType(Signal):
    """An add-on's type of column. `Columns` makes findings of what it measures."""

    is_of_one_version = True
    name: ClassVar[str]
    use: ClassVar[Use]
    derived: ClassVar[Derived | None] = None

    @classmethod
    def fields(cls, settings: MonitorSettings) -> list[Field]:
        return [
            field_named(settings, name)
            for name, column in settings.columns.items()
            if column.type == cls.name
        ]

    @classmethod
    def can_sample(cls, plan: Plan, column_name: str) -> bool:
        """Return whether the reference lets it measure a column without bins."""
        return False

    @classmethod
    def needs(cls, settings: MonitorSettings) -> Iterator[Need]:
        for column in cls.fields(settings):
            yield need_of(settings, column, cls.use)

    @property
    def columns(self) -> list[Watched]:
        return [
            column for column in watched_columns(self.plan) if column.type == self.name and column.is_measured
        ]

    @cached_property
    def tests(self) -> dict[str, OwnTest]:
        return {column.name: self.test(column) for column in self.columns}

    def test(self, column: Watched) -> OwnTest:
        raise NotImplementedError


def need_of(settings: MonitorSettings, column: Field, use: Use) -> Need:
    return Need(column, use, "columns", "input" if column.name in settings.features else "output")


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
    types = (signal for signal in plan.signals if issubclass(signal, ColumnType))
    kind = next((kind for kind in types if kind.name == column.type), None)
    derived = kind.derived if kind else None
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
        column.type,
        quantity=derived.quantity(field) if derived else None,
        derived=derived,
        is_sampled=bool(is_usable and kind and kind.can_sample(plan, name)),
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
    """A derived number, such as a length, says too little to explain a model's mistakes."""
    return [column for column in watched_columns(plan) if column.role == "input" and column.has_own_bins]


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
                    "numeric" if isinstance(bins, NumericBins) else "categorical",
                    residual,
                    stated=plan.thresholds,
                    in_digits=pair.actual.stored in plan.binning.in_digits,
                )
    return list(found.values())
