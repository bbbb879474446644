"""What is declared of an indicator."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from drift_exporter.config.watched import MeanObjective
from drift_exporter.indicators.scale import Contrast, Scale, Side, Sums
from drift_exporter.monitor.findings import Mutable
from drift_exporter.monitor.frame import Frame, no_rows
from drift_exporter.monitor.plan import Plan, once_per_plan
from drift_exporter.monitor.signal import Signal
from drift_exporter.sources.dimensions import Dimension
from drift_exporter.stats.counts import Counts, Floats
from drift_exporter.streams import LABELS, Group, Stream


@dataclass(frozen=True)
class Wording:
    """An indicator's nouns and advice. Text from the config is marked with `quoted`."""

    measure: str
    """Such as `agreement`, or `mean of judge`."""
    events: str
    """Such as `reviews`."""
    action: str
    """What to do first about a breach."""
    too_bad: str = ""
    """A page's title. The default says that the measure is too high or too low."""
    good_events: str = ""
    """If its value is the share of good events, they are named, as in `requests succeeded`."""
    chart: str = ""
    if_agreement_held: str = ""
    """The cause of a breach that a fall in agreement does not explain."""
    of_which: Callable[[Counts], str] = lambda _: ""
    """Given one window's cells, it says which of the events the value is of."""

    @property
    def the_measure(self) -> str:
        return self.measure if self.good_events else f"the {self.measure}"


@dataclass(frozen=True)
class Promise:
    """An objective as the config states it. With neither side, it is only listed among the objectives."""

    name: str
    over: float | None = None
    under: float | None = None
    counted: Mapping[str, Dimension] = field(default_factory=dict)
    """Dimensions that only the objective needs."""

    @classmethod
    def on_the_mean(cls, name: str, stated: MeanObjective | None) -> "Promise | None":
        return cls(f"mean:{name}", stated.over, stated.under) if stated else None

    @property
    def sides(self) -> list[Side]:
        stated = ((self.over, 1), (self.under, -1))
        return [Side(target, sign) for target, sign in stated if target is not None]

    @property
    def better(self) -> int:
        """The direction that it asks for, or 0 if it asks for both."""
        return sum(side.sign for side in self.sides)


@dataclass(frozen=True)
class Versus:
    """How an indicator is shown, and what matters, when one version's rows are held against another's."""

    kind: str
    name: str
    least_change: Callable[[Floats, Contrast], Floats | float] = lambda _, contrast: contrast.least_change
    """It is given the older version's value."""
    either_way: bool = False
    """A change for the better matters too."""
    shows_the_rest: bool = False
    """The share of bad events is shown in place of the value."""
    mute: Mutable | None = None
    blanks: str = ""
    """If a rise in the predictions that lack the value matters too, it is shown under this name."""


def always(least_change: float) -> Callable[[Floats, Contrast], float]:
    """Return a `least_change` that does not depend on the values."""
    return lambda _older, _contrast: least_change


@dataclass(frozen=True)
class Indicator:
    """A number that a stream's rows add up to, such as agreement, a share or a mean."""

    name: str
    stream: Stream
    counted: Mapping[str, Dimension]
    """The dimensions that its scale reads, in order, each under its key."""
    scale: Callable[[Frame, str, Sums], Scale]
    wording: Wording
    better: int
    """It is 1 if more is better, -1 if less is, and 0 if neither."""
    versus: Versus | None
    """Without this its counts are too many to break down, by version or by slice."""
    promise: Promise | None = None
    reference: Callable[[Frame], Sums] | None = None
    """Where its scale's `before` comes from, if the reference cannot hold its own dimensions."""
    stored_by_slice: Mapping[str, Dimension] = field(default_factory=dict)
    """The reference holds these dimensions for each value of each slice."""

    @property
    def topic(self) -> str:
        """Its page covers the warnings about itself. All that rests on the labels is one topic."""
        return LABELS.name if self.stream == LABELS else self.name

    @property
    def is_read_far_back(self) -> bool:
        """Predictions are many, so only an objective is worth reading their slow window for."""
        return self.stream.is_feedback or self.promise is not None

    @property
    def group(self) -> Group:
        """The group that its windows are read from."""
        is_in_detail = self.reference is None
        return self.stream.detail if is_in_detail and not self.is_read_far_back else self.stream.totals

    def dimensions(self) -> Iterator[tuple[Group, str, Dimension]]:
        for key, dimension in self.counted.items():
            yield self.group, key, dimension
            if self.reference is None:
                yield self.stream.detail, key, dimension
        for key, dimension in self.promise.counted.items() if self.promise else ():
            yield self.group, key, dimension


class Declarer(Signal):
    """A signal that declares indicators."""

    @classmethod
    def indicators(cls, plan: Plan) -> Iterable[Indicator]:
        raise NotImplementedError


@once_per_plan
def indicators_of(plan: Plan) -> list[Indicator]:
    declarers = (signal for signal in plan.signals if issubclass(signal, Declarer))
    return [indicator for signal in declarers for indicator in signal.indicators(plan)]


def without_reference(*dimensions: Dimension) -> Callable[[Frame], Sums]:
    """Return the `reference` of an indicator that has none."""
    return lambda _: [no_rows(dimension) for dimension in dimensions]
