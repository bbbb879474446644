"""A plan says what is counted for a monitor, given its config, its signals and its bins."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, wraps
from itertools import accumulate
from typing import Any, ClassVar, Literal, NamedTuple, TypeVar

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.config.watched import BINNED_TYPES
from drift_exporter.monitor.reference.content import Binning
from drift_exporter.monitor.reference.limits import in_force
from drift_exporter.monitor.windows import VALUES_PER_KEY
from drift_exporter.monitor.wording.names import value_names
from drift_exporter.sources.dimensions import Agreement, Dimension, Everything, Field, Lag, Pair, axes_of
from drift_exporter.sources.requests import Breakdown, GroupBy, Use
from drift_exporter.stats.counts import Counts
from drift_exporter.streams import LABELS, PREDICTIONS, Group, Stream

Derived = TypeVar("Derived")

_HOLDS_PER_WINDOW = 4
# A column of an add-on's type is summed up from samples, in up to about this many cells.
_SAMPLED_CELLS = 4096


class Need(NamedTuple):
    """A value that a signal reads from each row."""

    field: Field
    use: Use
    purpose: str
    role: Literal["input", "output", "other"] = "other"
    """A training set may hold inputs and outputs."""
    is_vital: bool = False
    """An SLO rests on it, so reading it as NULL would page, or end a page, for no reason."""
    counted_in: tuple[Group, str] | None = None
    """These counts show whether it is NULL in every row."""
    with_all_feedback: bool = False
    """It is read in the join to each stream of feedback, and not only to the labels."""
    may_be_null: bool = False
    """NULL is an ordinary value of it, so only a rise in NULLs is a fault."""
    is_always_given: bool = False
    """The model gives it with each answer, so NULL in most rows is a fault, as it is for a vital one."""


class Counted:
    """The part of a signal that says what to read and count."""

    is_live_only: ClassVar[bool] = False
    """It needs windows that roll, so a report of fixed windows leaves it out."""
    is_of_one_version: ClassVar[bool] = False
    """It holds rows against the reference. Where each version has its own, it sees only that one's rows."""

    @classmethod
    def needs(cls, settings: MonitorSettings) -> Iterable[Need]:
        return ()

    @classmethod
    def dimensions(cls, plan: "Plan") -> Iterable[tuple[Group, str, Dimension]]:
        """Yield each dimension to count, with its group and its key there."""
        return ()

    @classmethod
    def will_tally(cls, plan: "Plan") -> Iterable[Sequence[Dimension]]:
        """Yield what it asks `Cut.tallied` for at each step end, so that no row is fetched again for it."""
        return ()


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


def needs_of(settings: MonitorSettings, signals: Sequence[type[Counted]]) -> list[Need]:
    return [need for signal in signals for need in signal.needs(settings)]


def group_of_rows(stream: Stream) -> tuple[Group, str]:
    """Return the group and the key of a dimension that counts each of the stream's rows once."""
    if stream == PREDICTIONS:
        return stream.detail, "rows"
    return stream.totals, "agreement" if stream == LABELS else "rows"


class Plan:
    def __init__(
        self,
        name: str,
        settings: MonitorSettings,
        signals: Sequence[type[Counted]],
        binning: Binning,
        limits: Mapping[str, float] | None = None,
        unusable: Mapping[Field, str] | None = None,
    ) -> None:
        """`unusable` says why each field that cannot be read is so."""
        self.name, self.settings, self.binning = name, settings, binning
        self.limits, self.unusable = limits or {}, unusable or {}
        self.signals = signals
        self.feedback = settings.feedback
        self.needs = needs_of(settings, signals)
        self.thresholds = in_force(settings.thresholds, self.limits, "reviews", settings.thresholds)
        self.batch, self.version = map(
            self._usable, (settings.predictions.batch, settings.predictions.version)
        )
        self.slices = {
            name: column for name, column in sliced_fields(settings).items() if column not in self.unusable
        }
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
        return {name: self._fitted(name, pair) for name, pair in pairs.items()}

    def _fitted(self, name: str, pair: Pair) -> Pair:
        if pair.within and self.feedback[LABELS].compare[name].is_relative:
            return replace(pair, within=pair.within * self.binning.typical_answer(name))
        return pair.with_classes(self.binning.known_classes(name))

    @cached_property
    def agreement(self) -> Agreement:
        return Agreement(tuple(self.compared.values()))

    @property
    def streams(self) -> list[Stream]:
        return [PREDICTIONS, *self.feedback]

    def is_undated(self, stream: Stream) -> bool:
        """Return whether this feedback counts from its prediction's time, for want of one of its own."""
        return self.settings.labels_are_untimed if stream == LABELS else self.feedback[stream].time is None

    def lags(self, stream: Stream) -> Lag | None:
        """Return the dimension that shows a load of this feedback, if it can come in loads.

        Where absent labels count, as with chargebacks, the real ones come in no order of their own.
        """
        rows = self.feedback.get(stream)
        if rows is None or rows.time is None or rows.absent:
            return None
        return Lag(rows.longest_delay // self.step + 2, from_latest=rows.horizon == "all")

    @cached_property
    def layouts(self) -> dict[Group, Layout]:
        named: dict[Group, dict[str, Dimension]] = {}
        for stream in (PREDICTIONS, LABELS, *self.feedback):
            named[stream.detail] = {}
            named[stream.totals] = {}
            for slice_name in self.slices:
                named[stream.by(slice_name)] = {"rows": Everything()}
        for stream in self.streams:
            group, key = group_of_rows(stream)
            named[stream.detail][key] = named[group][key] = (
                self.agreement if stream == LABELS else Everything()
            )
        for signal in self.signals:
            for group, key, dimension in signal.dimensions(self):
                named[group][key] = dimension
        return {group: Layout(dimensions) for group, dimensions in named.items()}

    def breakdown(self, group: Group) -> Breakdown:
        by_value = GroupBy(self.slices[group.slice_name], VALUES_PER_KEY) if group.kind == "slice" else None
        return Breakdown(self.layouts[group].dimensions, by_value)

    @property
    def cells_per_window(self) -> int:
        sampled = sum(column.type not in BINNED_TYPES for column in self.settings.columns.values())
        counted = self.layouts[PREDICTIONS.detail].size + self.layouts[LABELS.detail].size
        return counted + _SAMPLED_CELLS * sampled


def once_per_plan(derive: Callable[[Plan], Derived]) -> Callable[[Plan], Derived]:
    @wraps(derive)
    def memoised(plan: Plan) -> Derived:
        if derive not in plan.derived:
            plan.derived[derive] = derive(plan)
        value: Derived = plan.derived[derive]
        return value

    return memoised
