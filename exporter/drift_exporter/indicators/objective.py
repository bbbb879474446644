"""An objective holds a measure to a target, on either side or on both."""

from functools import partial

import numpy as np

from drift_exporter.indicators.indicator import Promise
from drift_exporter.indicators.measure import Measure
from drift_exporter.indicators.scale import Side, Sums
from drift_exporter.monitor.cuts import SLO_LENGTHS, Length
from drift_exporter.monitor.episodes import Conditions
from drift_exporter.monitor.signal import Clock
from drift_exporter.stats.counts import Flags, Floats
from drift_exporter.stats.slo import breached, fast_breached, surely_under
from drift_exporter.stats.wilson import Interval
from drift_exporter.streams import LABELS


class Objective:
    """Whether a measure keeps its promise, in each length of window.

    Every kind of value is judged by its compliance, which is 0 at the target and 1 at perfection.
    """

    def __init__(self, measure: Measure, promise: Promise) -> None:
        self.measure = measure
        self.name = promise.name
        self.sides = promise.sides
        self.indicator = measure.indicator
        self.scale = measure.scale
        self._keys = [*measure.indicator.counted, *promise.counted]
        self.fewest = measure.frame.plan.thresholds.min_reviews
        """A window with fewer events is not judged."""
        self._judged: dict[tuple[Side, Length], Interval] = {}

    @property
    def target(self) -> float | None:
        """The one target that is published. Of two, it is the upper."""
        return self.sides[-1].target if self.sides else None

    @property
    def unit(self) -> str:
        """What the names of its metrics end in."""
        return "ratio" if self.indicator.wording.good_events else "value"

    @property
    def has_budget(self) -> bool:
        return all(self.scale.has_budget(side) for side in self.sides)

    @property
    def clock(self) -> Clock:
        return Clock.LABELS if self.indicator.stream == LABELS else Clock.STEP_ENDS

    def sums(self, length: Length) -> Sums:
        return self.measure.sums(length, self._keys)

    def judged(self, side: Side, length: Length) -> Interval:
        if (side, length) not in self._judged:
            self._judged[side, length] = self.scale.judged(self.sums(length), side)
        return self._judged[side, length]

    def estimate(self, length: Length) -> Interval:
        """Return the measure's value, with the bounds that are held against the targets."""
        measured = self.measure.estimate(length)
        if not self.sides:
            return measured
        of_the_lowest = self.judged(self.sides[0], length)
        of_the_highest = self.judged(self.sides[-1], length)
        return Interval(measured.value, of_the_highest.lower, of_the_lowest.upper, of_the_lowest.rows)

    def compliance_of(self, value: Floats | float, side: Side) -> Floats:
        return np.asarray((value - side.target) / self.scale.room(side))

    def compliance(self, side: Side, length: Length) -> Interval:
        judged = self.judged(side, length)
        bounds = self.compliance_of(judged.lower, side), self.compliance_of(judged.upper, side)
        value = self.compliance_of(judged.value, side)
        return Interval(value, np.minimum(*bounds), np.maximum(*bounds), judged.rows)

    def worst_compliance(self, length: Length) -> Interval:
        """Return the compliance of whichever side is worse."""
        return Interval(*np.min([self.compliance(side, length) for side in self.sides], axis=0))

    def worst_side(self, length: Length, at: int) -> Side:
        return min(self.sides, key=lambda side: self.compliance(side, length).value[at])

    def is_surely_missed(self, length: Length) -> Flags:
        return surely_under(self.worst_compliance(length), 0, self.fewest)

    def is_breached_fast(self) -> Flags:
        return fast_breached(self.worst_compliance("fast"), 0, self.fewest)

    def strongest_window(self, at: int) -> Length | None:
        """Return the window with the strongest evidence of a breach, if any still has."""
        missed = [length for length in self.measure.frame.cut.titles if self.is_surely_missed(length)[at]]
        return min(missed, key=lambda length: self.worst_compliance(length).upper[at], default=None)

    def breaches(self, *, fearing_the_worst: bool) -> Flags:
        """Return where a breach stands, which is until the recovery is sure. The frame is its history."""
        frame = self.measure.frame
        steps = [-(-seconds // frame.plan.step) for seconds in frame.plan.settings.slo_windows.values()]
        ends_at_a_load = np.array(
            [load is not None for load in frame.cut.latest_loads(self.indicator.stream)]
        )
        windows = [self.sums(length) for length in SLO_LENGTHS]
        found = frame.never
        for side in self.sides:
            found = found | breached(
                [self.compliance(side, length) for length in ("step", *SLO_LENGTHS)],
                steps,
                0,
                self.fewest,
                partial(self.scale.deviation, side=side, windows=windows),
                fearing_the_worst=fearing_the_worst,
                ends_at_a_load=ends_at_a_load,
            )
        return found

    def slow_burn(self, side: Side) -> Conditions:
        """Return where the slow window misses the target, unless the main one meets it and is surely better.

        That lasts while the target is within half the slow window's margin of error.
        """
        main = self.compliance(side, "main")
        slow = self.compliance(side, "slow")
        has_recovered = (main.value >= 0) & (main.lower > slow.value)
        is_judged = (slow.rows >= self.fewest) & self.measure.frame.cut.has_slow_windows
        is_open = is_judged & ~has_recovered
        return Conditions(is_open & (slow.value < 0), is_open & (slow.value + slow.lower < 0))

    def side_never_met(self, at: int) -> Side | None:
        """Return the side that the reference itself missed, if any."""
        before = self.measure.reference_at(at)
        if before is None:
            return None
        return next((side for side in self.sides if self.compliance_of(before, side) < 0), None)

    @property
    def spelled_targets(self) -> str:
        return " to ".join(self.scale.spell(side.target) for side in self.sides)
