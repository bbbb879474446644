"""A plan says what is counted for a monitor, given its config, its signals and its bins."""

from collections.abc import Callable, Collection, Mapping, Sequence
from enum import Enum
from functools import cached_property, wraps
from itertools import accumulate
from typing import Any, Literal, NamedTuple, TypeVar

from drift_exporter.config.data import Verdicts
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.monitor.reference.content import Binning
from drift_exporter.monitor.reference.limits import in_force
from drift_exporter.monitor.signal import Need, Signal
from drift_exporter.monitor.wording.names import value_names
from drift_exporter.sources.dimensions import Agreement, Dimension, Everything, Field, Lag, Pair, axes_of
from drift_exporter.stats.counts import Counts
from drift_exporter.stats.vocabulary import BUCKETS


class Rated(NamedTuple):
    """A rating's counts are a group of their own, and its rows a stream of their own."""

    name: str

    @property
    def counted(self) -> "Rated":
        return self

    def key(self, part: str) -> str:
        """A reference holds that part of the rating under this."""
        return f"rating:{self.name!r}:{part}"


Counted = Literal["predictions", "reviews"] | Rated
Feedback = Literal["reviews"] | Rated
"""A monitor's labels, or one of its ratings."""
Derived = TypeVar("Derived")

_HOLDS_PER_WINDOW = 4


class Group(Enum):
    """The dimensions of one group are counted together."""

    PREDICTIONS = "many counts of predictions, which the reference has too"
    SERVICE = "few counts of predictions, which are needed far back"
    VERSIONS = "few counts of predictions, for each version"
    QUALITY = "many counts of reviews, which the reference has too"
    OUTCOMES = "few counts of reviews, which are needed far back"

    @property
    def counted(self) -> Counted:
        return "reviews" if self in (Group.QUALITY, Group.OUTCOMES) else "predictions"


class Layout:
    """A layout lays named dimensions end to end in one vector of cells."""

    def __init__(self, named: Mapping[str, Dimension]) -> None:
        self.named, self.dimensions = named, tuple(named.values())
        bounds = [0, *accumulate(dimension.size for dimension in self.dimensions)]
        self.cells = {key: range(bounds[index], bounds[index + 1]) for index, key in enumerate(named)}
        self.size = bounds[-1]

    def shaped(self, key: str, cells: Counts) -> Counts:
        """This gives a dimension's cells an axis for each dimension that it crosses."""
        sizes = (axis.size for axis in axes_of(self.named[key]))
        return Counts(cells.sums.reshape(*cells.sums.shape[:-1], *sizes))

    def split(self, counts: Counts) -> dict[str, Counts]:
        return {key: self.shaped(key, counts[..., at.start : at.stop]) for key, at in self.cells.items()}


def field_named(settings: MonitorSettings, name: str) -> Field:
    """A name stands for the watched column's expression, if there is one."""
    column = settings.features.get(name) or settings.outputs.get(name)
    return Field(name, column.sql if column else None)


def sliced_fields(settings: MonitorSettings) -> dict[str, Field]:
    version = settings.predictions.version
    fields = {name: field_named(settings, name) for name in settings.slices if name != version}
    return fields | ({"version": field_named(settings, version)} if version else {})


def compared_pairs(settings: MonitorSettings) -> dict[str, Pair]:
    return {
        name: Pair(
            field_named(settings, name), Field(answer.label or name, answer.sql, "label"), answer.within
        )
        for name, answer in (settings.labels.compare if settings.labels else {}).items()
    }


def needs_of(settings: MonitorSettings, signals: Sequence[type[Signal]]) -> list[Need]:
    return [need for signal in signals if signal.is_on(settings) for need in signal.needs(settings)]


class Plan:
    def __init__(
        self,
        name: str,
        settings: MonitorSettings,
        signals: Sequence[type[Signal]],
        binning: Binning,
        limits: Mapping[str, float] | None = None,
        unusable: Mapping[Field, str] | None = None,
    ) -> None:
        """`unusable` says why each field that cannot be read is so."""
        self.name, self.settings, self.binning = name, settings, binning
        self.limits, self.unusable = limits or {}, unusable or {}
        self.signals = [signal for signal in signals if signal.is_on(settings)]
        self.needs = needs_of(settings, signals)
        self.thresholds = in_force(settings.thresholds, self.limits, "reviews", settings.thresholds)
        self.batch, self.version = map(
            self._usable, (settings.predictions.batch, settings.predictions.version)
        )
        self.slices = {name: one for name, one in sliced_fields(settings).items() if one not in self.unusable}
        self.persist = 1 if self.batch else self.thresholds.persist
        """A finding about predictions must hold at so many step ends. A finished run will not change."""
        self.step = settings.step_seconds
        self.steps_per_window = -(-settings.window // self.step)
        self.hold_steps = -(-settings.window // (_HOLDS_PER_WINDOW * self.step))
        """A finding outlasts its condition by this much, so that one incident is one message."""
        self.derived: dict[object, Any] = {}

    def _usable(self, name: str | None) -> Field | None:
        field = field_named(self.settings, name) if name else None
        return None if field in self.unusable else field

    def names(self, field: Field, values: Collection[str | None]) -> list[str]:
        """Name the values of a category as its column writes them."""
        return value_names(values, in_digits=field.stored in self.binning.in_digits)

    @cached_property
    def compared(self) -> dict[str, Pair]:
        """Each compared column's pair, in which a label may spell a class of the reference another way."""
        pairs = compared_pairs(self.settings)
        return {name: pair.with_classes(self.binning.known_classes(name)) for name, pair in pairs.items()}

    @cached_property
    def agreement(self) -> Agreement:
        return Agreement(tuple(self.compared.values()))

    def lags(self, counted: Counted) -> Lag | None:
        """Return the dimension that shows a load of these reviews, if they can come in loads.

        Where absent labels count, as with chargebacks, the real ones come in no order of their own.
        """
        verdicts: Verdicts | None = None
        if isinstance(counted, Rated):
            verdicts = self.settings.ratings[counted.name]
        elif counted == "reviews" and self.settings.labels and not self.settings.labels.absent:
            verdicts = self.settings.labels
        if verdicts is None or verdicts.time is None:
            return None
        return Lag(verdicts.longest_delay // self.step + 2, from_latest=verdicts.horizon == "all")

    @cached_property
    def layouts(self) -> dict[Group | Rated, Layout]:
        groups: list[Group | Rated] = [*Group, *map(Rated, self.settings.ratings)]
        named: dict[Group | Rated, dict[str, Dimension]] = {group: {} for group in groups}
        for group in groups:
            if group in (Group.PREDICTIONS, Group.VERSIONS) or isinstance(group, Rated):
                named[group]["rows"] = Everything()
        if self.compared:
            named[Group.QUALITY]["agreement"] = named[Group.OUTCOMES]["agreement"] = self.agreement
        for signal in self.signals:
            for group, key, dimension in signal.dimensions(self):
                named[group][key] = dimension
        return {group: Layout(dimensions) for group, dimensions in named.items()}

    @property
    def cells_per_window(self) -> int:
        texts = sum(one.type == "text" for one in (self.settings.features | self.settings.outputs).values())
        return self.layouts[Group.PREDICTIONS].size + self.layouts[Group.QUALITY].size + BUCKETS * texts


def once_per_plan(derive: Callable[[Plan], Derived]) -> Callable[[Plan], Derived]:
    @wraps(derive)
    def memoised(plan: Plan) -> Derived:
        if derive not in plan.derived:
            plan.derived[derive] = derive(plan)
        value: Derived = plan.derived[derive]
        return value

    return memoised
