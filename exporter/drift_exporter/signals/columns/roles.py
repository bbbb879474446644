"""What add-ons may know of a column, beyond its drift."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.signal import Signal
from drift_exporter.monitor.wording.words import quoted
from drift_exporter.signals.columns.watched import Watched
from drift_exporter.stats.counts import Flags


class Fault(NamedTuple):
    """A mark of a broken pipeline in one column."""

    column: Watched
    kind: str
    verdict: str
    holds: Flags
    sentences: Mapping[int, str]
    """Each window in which it holds has one."""
    must_last: bool

    def sentence(self, at: int) -> str:
        return f"{quoted(self.column.name)} {self.sentences[at % len(self.holds)]}"


class FaultFinder(Signal):
    """A signal that finds faults, which `DataQuality` then raises."""

    is_of_one_version = True

    @cached_property
    def faults(self) -> list[Fault]:
        raise NotImplementedError


def faults_in(frame: Frame) -> list[Fault]:
    return [fault for finder in frame.every(FaultFinder) for fault in finder.faults]


class FeatureFacts(Signal):
    """A signal that fills in fields of each feature's record in a report."""

    is_of_one_version = True

    def facts(self, feature: str, at: int) -> Mapping[str, Any]:
        raise NotImplementedError

    def cost(self, feature: str, at: int) -> float:
        """Return the agreement that the feature's drift surely costs, by which it is ranked."""
        return 0
