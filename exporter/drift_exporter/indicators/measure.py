"""A measure is one indicator in one frame."""

from collections.abc import Iterable
from functools import cached_property

from drift_exporter.indicators.indicator import Indicator
from drift_exporter.indicators.scale import Scale, Sums
from drift_exporter.monitor.cuts import SLO_LENGTHS, Length
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.wording import formats
from drift_exporter.stats.counts import Counts
from drift_exporter.stats.wilson import Interval


def flat(cells: Counts) -> Counts:
    """Give counts of [window, ...] one axis of cells."""
    return Counts(cells.sums.reshape(*cells.sums.shape[:2], -1))


class Measure:
    """An indicator's counts and estimates in each length of window."""

    def __init__(self, frame: Frame, indicator: Indicator) -> None:
        self.frame = frame
        self.indicator = indicator
        self._estimates: dict[Length, Interval] = {}

    @cached_property
    def scale(self) -> Scale:
        indicator = self.indicator
        if indicator.reference is None:
            before: Sums = [self.frame.before(indicator.stream, key) for key in indicator.counted]
        else:
            before = indicator.reference(self.frame)
        return indicator.scale(self.frame, indicator.name, list(map(flat, before)))

    @property
    def windows(self) -> dict[str, Length]:
        """The lengths in which it is published, by the name of the window."""
        if self.indicator.is_read_far_back:
            return {length: length for length in SLO_LENGTHS}
        return {"main": "extended"}

    def sums(self, length: Length, keys: Iterable[str] | None = None) -> Sums:
        keys = self.indicator.counted if keys is None else keys
        return [flat(self.frame.current(self.indicator.group, key, length)) for key in keys]

    def estimate(self, length: Length) -> Interval:
        if length not in self._estimates:
            self._estimates[length] = self.scale.estimate(self.sums(length))
        return self._estimates[length]

    def reference_at(self, at: int) -> float | None:
        """Return the reference's value for one window, if it has enough events to compare with."""
        reference = self.scale.reference
        events = formats.value_at(reference.rows, at) or 0
        has_enough = events >= self.frame.plan.thresholds.min_reviews
        return formats.value_at(reference.value, at) if has_enough else None
