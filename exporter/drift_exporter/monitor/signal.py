"""A signal owns one thing that is watched. Roles are what some signals do besides."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum, auto
from typing import ClassVar, NamedTuple

from numpy.typing import ArrayLike

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.monitor.alerts import ALERTS
from drift_exporter.monitor.findings import Finding, Findings
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.reference.learning import Learner
from drift_exporter.monitor.report import Report, Trend
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.stats.counts import Flags, Floats

TIERS = {name: alert.tier for name, alert in ALERTS.items()}


class Clock(Enum):
    """When a signal's findings are decided."""

    STEP_ENDS = auto()
    LABELS = auto()
    """At the step end that the labels reach to."""
    PRESENT = auto()
    """At each refresh. Such a finding neither waits nor is held."""


class Metric(NamedTuple):
    """A gauge, which has the label `monitor` besides these."""

    help: str
    labels: tuple[str, ...] = ()


class Series(NamedTuple):
    metric: str
    labels: tuple[str, ...]
    """They come in the metric's order. An empty or lacking one is left out."""
    values: ArrayLike
    """There is one for each window, or one for all. What is not finite is left out."""


class Size(NamedTuple):
    """What a threshold is held against in each healthy window, from which a limit is learned."""

    subject: str
    threshold: str
    values: Floats
    learn: Callable[[Floats], float | Mapping[int, float]] | None = None
    """It makes a limit, or numbered ones, of all the values. The default is twice their 99th percentile."""
    ceiling: float = math.inf
    """The default goes no higher, so that a gross failure shows however wild the period was."""


class Signal(Learner):
    """The class says what to count and learn. An instance measures one frame, and `frame[Class]` gives it.

    A signal overrides only what it needs. It keeps its results in cached properties, since a report is
    drawn later, in another thread, from what has been read by then.
    """

    metrics: ClassVar[Mapping[str, Metric]] = {}
    """Those that `series` gives."""
    clock: ClassVar[Clock] = Clock.STEP_ENDS

    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.plan = frame.plan
        self.settings = frame.plan.settings
        self.thresholds = frame.plan.thresholds

    @classmethod
    def is_on(cls, settings: MonitorSettings) -> bool:
        return True

    @classmethod
    def problems(cls, timeline: Timeline) -> Iterable[str]:
        """Yield what `check` and `freeze` fail on. Raise an `InputError` if the monitor must stop too."""
        return ()

    def findings(self) -> Iterable[Finding]:
        return ()

    def sizes(self) -> Iterable[Size]:
        return ()

    def series(self) -> Iterable[Series]:
        return ()

    def trends(self) -> Iterable[Trend]:
        """Yield the lines that charts draw over time."""
        return ()

    def report(self, report: Report, at: int) -> None:
        """Add what the signal has to say of one window."""


class LabelSignal(Signal):
    """A signal that is on only for a monitor with labels, and goes by their clock."""

    clock = Clock.LABELS

    @classmethod
    def is_on(cls, settings: MonitorSettings) -> bool:
        return settings.labels is not None


class Pager(Signal):
    """A signal whose findings are pages."""

    def paged(self, topic: str, earlier_steps: int) -> Flags:
        """Return where an objective of the topic is breached, from so many steps before the frame's."""
        raise NotImplementedError


class Concluder(Signal):
    """A signal whose findings follow from those that stand."""

    def conclusions(self, findings: Findings) -> Iterable[Finding]:
        raise NotImplementedError


class Explainer(Signal):
    """A signal that has something to say in the messages about any finding."""

    def notes(self, finding: Finding, at: int) -> Iterable[str]:
        """Yield lines for the message, each with a lead-in of its own."""
        return ()

    def quality(self, finding: Finding, findings: Findings, at: int) -> str:
        """Say how the model's quality stands, for a message that leaves that open."""
        return ""


class LongAgo(Signal):
    """A signal with series that need old rows, and that no finding rests on."""

    def series_of_long_ago(self, out_of_time: Callable[[], bool]) -> Iterable[Series]:
        """Yield the series whose rows could be read in time."""
        raise NotImplementedError


SignalsFor = Callable[[MonitorSettings], Sequence[type[Signal]]]
"""It gives the signals that are on."""
