"""What the core's signals ask of an add-on, if one is on that can answer."""

from collections.abc import Iterable
from typing import NamedTuple

from drift_exporter.indicators.measure import Measure
from drift_exporter.monitor.cuts import Length
from drift_exporter.monitor.signal import Signal
from drift_exporter.stats.counts import Flags, Floats
from drift_exporter.streams import Stream


class Diagnosis(NamedTuple):
    """Why agreement is as it is, in one window."""

    sentence: str
    in_short: str = ""
    """A few words for a table, if there is anything to tell."""
    has_fallen: bool = False
    was_never_met: bool = False
    is_unsure: bool = False
    is_healthy: bool = False
    slice: str = ""
    """The slice that is to blame, if any."""
    figure: str = ""
    """A sentence with that slice's numbers."""
    advice: str = ""
    hint: str = ""
    """Where to look, if nothing explains a fall."""

    @property
    def cause(self) -> str:
        return f"{self.sentence} {self.hint}".strip()


class Diagnoser(Signal):
    """A signal that says why agreement moved."""

    @property
    def has_fallen(self) -> Flags:
        """The windows in which agreement has surely fallen."""
        raise NotImplementedError

    def diagnosis(self, at: int) -> Diagnosis:
        raise NotImplementedError


class Fall(NamedTuple):
    """How a measure stands against the reference, in each window."""

    measure: Measure
    has_fallen: Flags
    size: Floats


class FallWatcher(Signal):
    """A signal that warns when feedback without an objective gets worse."""

    def falls(self, stream: Stream, length: Length) -> Iterable[Fall]:
        raise NotImplementedError


class MissedClasses(Signal):
    """A signal that knows of classes which the model has begun to miss."""

    def missed_names(self, at: int) -> list[str]:
        raise NotImplementedError
