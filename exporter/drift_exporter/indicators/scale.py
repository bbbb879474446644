"""A scale is an indicator's arithmetic: how counts become an estimate, and how two are told apart."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.signal import Size
from drift_exporter.monitor.wording import formats
from drift_exporter.stats.counts import Counts, Floats
from drift_exporter.stats.means import STANDARD_ERRORS, Moments, p_lower
from drift_exporter.stats.wilson import Interval

Sums = Sequence[Counts]
"""The counts of each of an indicator's dimensions, as [window, cell]."""

BLAME_NULLS = "Most of it comes from predictions that are NULL, or no number. Find what makes them so."
# Unless its indicator says otherwise, a mean differs when it is this many standard deviations away.
_LEAST_DEVIATIONS = 0.3


class Side(NamedTuple):
    """One side of an objective."""

    target: float
    sign: int
    """It is 1 if the value must stay over the target, and -1 if under."""

    @property
    def name(self) -> str:
        return "over" if self.sign > 0 else "under"

    @property
    def wrong_side(self) -> str:
        return "under" if self.sign > 0 else "over"


class Contrast(NamedTuple):
    """How some rows stand against others, in each window."""

    p_fell: Floats
    p_rose: Floats
    """These two are the chances of so large a move if the rows were alike."""
    least_change: Floats
    """A smaller difference does not matter."""
    deviation: Floats | float = np.nan
    """How much one row's value varies, if it is a mean."""

    @classmethod
    def of_means(cls, first: Moments, second: Moments) -> "Contrast":
        deviation = np.fmax(first.deviation, second.deviation)
        return cls(p_lower(first, second), p_lower(second, first), _LEAST_DEVIATIONS * deviation, deviation)


@dataclass
class Scale(ABC):
    """The arithmetic of one indicator in one frame.

    Unless a subclass says otherwise, the value is an amount that is best at 0.
    """

    frame: Frame
    name: str
    """The indicator's, under which its limits are learned."""
    before: Sums
    """The reference's counts."""

    is_percentage: ClassVar[bool] = False
    if_undefined: ClassVar[str] = "too large to add up"
    """What a page calls a value that is no number, though it has events."""

    @abstractmethod
    def estimate(self, sums: Sums) -> Interval:
        """Return the value with its bounds."""

    def contrast(self, first: Sums, second: Sums) -> Contrast:
        """Hold the second rows against the first. Only an indicator with a `versus` is asked."""
        raise NotImplementedError

    @cached_property
    def reference(self) -> Interval:
        return self.estimate(self.before)

    def judged(self, sums: Sums, side: Side) -> Interval:
        """Return the estimate that is held against a target. The objective's own counts come last."""
        return self.estimate(sums)

    def room(self, side: Side) -> float:
        """Return how far perfection is from the target: above it if positive, and else below."""
        return -side.target

    def deviation(self, compliance: Floats, side: Side, windows: Sequence[Sums]) -> Floats:
        """Return how much one event varies, in units of the room, where the value has this compliance.

        By default that is as much as the mean, as with exponential errors.
        """
        return 1 - compliance

    def has_budget(self, side: Side) -> bool:
        """Return whether each event is good or bad, so that this side allows a number of bad ones."""
        return False

    def sizes(self, sums: Sums) -> Iterable[Size]:
        """Yield what an objective needs to have learned from the reference's windows."""
        return ()

    def least_breach(self, side: Side) -> float | None:
        """Return how far off the value must be to page, if no number of rows narrows that."""
        return None

    def unanswered(self, sums: Sums) -> Floats:
        """Count the events that have no value, and that `judged` holds against the objective."""
        return np.zeros(len(self.frame.times))

    def penalty(self, side: Side) -> str:
        """Say what each of those counts as."""
        return ""

    def blame(self, sums: Sums, side: Side, at: int) -> str:
        """Name the cause of a breach, if the counts themselves show it."""
        return ""

    def spell(self, value: float | None) -> str:
        if value is None or not np.isfinite(value):
            return formats.UNDEFINED
        return formats.brief_percent(value) if self.is_percentage else formats.figure(value)

    @property
    def standard_errors(self) -> float:
        """How far its bounds reach."""
        return STANDARD_ERRORS

    @property
    def certainty(self) -> str:
        return f"{STANDARD_ERRORS} standard errors"
