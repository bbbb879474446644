"""A signal owns one thing that is watched, from its config to its words."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

from numpy.typing import ArrayLike

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.monitor.alerts import ALERTS
from drift_exporter.monitor.wording.words import Words
from drift_exporter.sources.dimensions import Dimension, Field
from drift_exporter.sources.requests import Use
from drift_exporter.stats.counts import Flags, Floats

if TYPE_CHECKING:
    from drift_exporter.monitor.frame import Frame
    from drift_exporter.monitor.plan import Group, Plan, Rated
    from drift_exporter.monitor.reference.content import Reference
    from drift_exporter.monitor.reference.learning import Learning
    from drift_exporter.monitor.report import Report, Trend
    from drift_exporter.monitor.timeline import Timeline

TIERS = {name: alert.tier for name, alert in ALERTS.items()}


class Need(NamedTuple):
    """A need is a value that a signal reads from each row."""

    field: Field
    use: Use
    purpose: str
    role: Literal["input", "output", "other"] = "other"
    """A training set may hold inputs and outputs."""
    is_vital: bool = False
    """An SLO rests on it, so reading it as NULL would page, or end a page, for no reason."""
    counted_in: "tuple[Group, str] | None" = None
    """These counts show whether it is NULL in every row."""
    with_ratings: bool = False
    """It is read in the joins to ratings too."""
    may_be_null: bool = False
    """NULL is an ordinary value of it, so only a rise in NULLs is a fault."""


@dataclass(frozen=True)
class Finding:
    name: str
    subject: str
    holds: Flags
    """It has a flag for each window: from a signal the condition, and from `judge` whether it stands."""
    words: Callable[[Any, str, int], Words]
    """This is a method of the signal that takes the subject and a window's index."""
    must_last: bool = True
    """It starts only after `persist` step ends in a row. Either way, it is held for a quarter of a window."""
    ended: Flags | None = None
    """These flags cut its hold short."""
    lasts: Flags | None = None
    """Once it stands, it goes on while this weaker condition holds, for up to seven windows."""
    is_transient: bool = False
    """Its series exists only while it stands."""
    signal: "type[Signal] | None" = None
    """`judge` fills this in."""

    @property
    def key(self) -> tuple[str, str]:
        return self.name, self.subject


class Metric(NamedTuple):
    """Every metric is a gauge, and has the label `monitor` besides these."""

    help: str
    labels: tuple[str, ...] = ()


class Series(NamedTuple):
    metric: str
    labels: tuple[str, ...]
    """They come in the metric's order. An empty or lacking one is left out."""
    values: ArrayLike
    """There is one for each window, or one for all. What is not finite is left out."""


class Lack(IntEnum):
    CONFIG = auto()
    REFERENCE = auto()
    TRAFFIC = auto()


class SilentAlert(NamedTuple):
    """These alerts can never fire."""

    lack: Lack
    alerts: str
    why: str


class Size(NamedTuple):
    """A limit is learned from what a threshold is held against in each healthy window."""

    subject: str
    threshold: str
    values: Floats
    learn: Callable[[Floats], float | Mapping[int, float]] | None = None
    """It makes a limit, or numbered ones, of all the values. The default is twice their 99th percentile."""


class Signal:
    """The class says what to read and count. An instance measures one frame, and `frame[Class]` gives it.

    A signal overrides only what it needs. It keeps its results in cached properties, since a report is
    drawn later, in another thread, from what `series` has already read.
    """

    metrics: ClassVar[Mapping[str, Metric]] = {}

    def __init__(self, frame: "Frame") -> None:
        self.frame, self.plan = frame, frame.plan
        self.settings, self.thresholds = frame.plan.settings, frame.plan.thresholds

    @classmethod
    def is_on(cls, settings: MonitorSettings) -> bool:
        """Of a signal that is off, only `silent_alerts` is ever called."""
        return True

    @classmethod
    def needs(cls, settings: MonitorSettings) -> Iterable[Need]:
        return ()

    @classmethod
    def definitions(cls, settings: MonitorSettings) -> Iterable[tuple[str, object]]:
        """A profile fits a config only while these settings stay the same."""
        return ()

    @classmethod
    def learn_bins(cls, learning: "Learning") -> None:
        """This fills in `learning.binning`, before anything is counted."""

    @classmethod
    def dimensions(cls, plan: "Plan") -> Iterable[tuple["Group | Rated", str, Dimension]]:
        return ()

    @classmethod
    def learn(cls, learning: "Learning", plan: "Plan", reference: "Reference") -> None:
        """This adds to the reference whatever its dimensions' counts do not hold."""

    @classmethod
    def refusal(cls, timeline: "Timeline") -> str:
        """This says why the monitor must stop, if a setting can match nothing. Each refresh asks."""
        return ""

    @classmethod
    def problems(cls, timeline: "Timeline") -> Iterable[str]:
        """`check` and `freeze` fail on these. A running monitor goes on with what it can measure."""
        return ()

    def silent_alerts(self) -> Iterable[SilentAlert]:
        return ()

    def findings(self) -> Iterable[Finding]:
        """These are about predictions, and are decided at step ends."""
        return ()

    def review_findings(self) -> Iterable[Finding]:
        """These are about reviews, and are decided at the step end that the labels reach to."""
        return ()

    def sudden_findings(self) -> Iterable[Finding]:
        """These do not wait for a step end, and are not held. Only rolling windows have them."""
        return ()

    def conclusions(self, standing: Mapping[tuple[str, str], Finding]) -> Iterable[Finding]:
        """These follow from the findings that stand."""
        return ()

    def elaborate(self, finding: Finding, words: Words, at: int, standing: set[tuple[str, str]]) -> Words:
        """This may add to the words of any signal's finding."""
        return words

    def sizes(self) -> Iterable[Size]:
        return ()

    def review_sizes(self) -> Iterable[Size]:
        return ()

    def series(self) -> Iterable[Series]:
        return ()

    def series_of_long_ago(self, out_of_time: Callable[[], bool]) -> Iterable[Series]:
        """No finding rests on these, so a refresh may leave them out while it is still reading their rows."""
        return ()

    def trends(self) -> Iterable["Trend"]:
        """Charts draw these over time."""
        return ()

    def report(self, report: "Report", at: int) -> None:
        """This adds what the signal has to say of one window."""


class LabelSignal(Signal):
    """This kind of signal is on only for a monitor with labels."""

    @classmethod
    def is_on(cls, settings: MonitorSettings) -> bool:
        return settings.labels is not None
