"""An objective is held to the rows of each value of a slice, with surer bounds than those of the whole."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from drift_exporter.indicators.indicator import Promise
from drift_exporter.indicators.measure import Measure, flat
from drift_exporter.indicators.objective import Objective
from drift_exporter.indicators.scale import Scale, Sums
from drift_exporter.monitor.cuts import Length
from drift_exporter.monitor.plan import Layout
from drift_exporter.monitor.reference.limits import limit_key
from drift_exporter.monitor.windows import sum_grouped
from drift_exporter.signals.grouping import worth_showing
from drift_exporter.signals.weak_slices import SliceValue
from drift_exporter.stats.counts import CHANNELS, Counts, Flags

# Twenty values, each tested at every step, would page several times a year at 95%.
CONFIDENCE = 0.9999
FEWEST_EVENTS = 20
_STANDARD_ERRORS = float(ndtri((1 + CONFIDENCE) / 2))


@dataclass(frozen=True)
class Promised:
    """An objective in one value of a slice, as the subject of a page."""

    objective: str
    place: SliceValue

    def __str__(self) -> str:
        return f"{self.objective}:{self.place}"


def widening(scale: Scale) -> float:
    """Return how many times as far as the scale's own bounds those of a slice reach."""
    return max(_STANDARD_ERRORS / scale.standard_errors, 1)


class _Part(Measure):
    """A measure of some of the rows."""

    def __init__(self, whole: Measure, counts: Callable[[str, Length], Counts], name: str) -> None:
        super().__init__(whole.frame, whole.indicator)
        self._counts = counts
        learned = limit_key(name, "")
        has_own_limits = any(key.startswith(learned) for key in self.frame.plan.limits)
        self.scale = replace(whole.scale, name=name) if has_own_limits else whole.scale
        self.before: float | None = None

    def sums(self, length: Length, keys: Iterable[str] | None = None) -> Sums:
        """Return counts that weigh as fewer rows would, which is what widens the bounds of any scale."""
        found = []
        for key in self.indicator.counted if keys is None else keys:
            counts = Counts(self._counts(key, length).sums.copy())
            counts.squares[...] *= widening(self.scale) ** 2
            found.append(counts)
        return found

    def reference_at(self, at: int) -> float | None:
        return self.before


class BySlice:
    """One objective in the values of one slice, in one frame. Its flags are [window, value]."""

    def __init__(self, whole: Objective, slice_name: str) -> None:
        self.whole = whole
        self.slice = slice_name
        self._frame = whole.measure.frame
        self._group = whole.indicator.stream.by(slice_name)
        self._counted: dict[tuple[str, Length], Counts] = {}

    @cached_property
    def _named(self) -> tuple[tuple[str | None, ...], Flags]:
        """The values that some window names, and which do. The slow one is the steadiest to go by."""
        frame = self._frame
        rows = frame.cut.by_value(self._group, "rows", "slow")
        most = frame.plan.settings.max_slice_values
        shown = worth_showing(*rows, most, newest_too=self.slice == "version")
        kept = np.flatnonzero(shown.flags.any(axis=0))
        return tuple(shown.values[index] for index in kept), shown.flags[:, kept]

    @property
    def is_named(self) -> Flags:
        return self._named[1]

    @cached_property
    def subjects(self) -> list[Promised]:
        plan = self._frame.plan
        names = plan.names(plan.slices[self.slice], self._named[0])
        return [Promised(self.whole.name, SliceValue(self.slice, name)) for name in names]

    def _counts(self, key: str, length: Length) -> Counts:
        """Count [window, value, cell]."""
        if (key, length) not in self._counted:
            size = self._frame.plan.layouts[self._group].named[key].size
            windows, tally = self._frame.cut.by_value(self._group, key, length)
            self._counted[key, length] = sum_grouped(windows, tally, size, self._named[0]).counts
        return self._counted[key, length]

    def _objective(self, counts: Callable[[str, Length], Counts], name: str) -> Objective:
        promise = self.whole.indicator.promise
        assert isinstance(promise, Promise)
        objective = Objective(_Part(self.whole.measure, counts, name), replace(promise, name=name))
        thresholds = self._frame.plan.settings.thresholds
        if "min_reviews" not in thresholds.model_fields_set:
            objective.fewest = FEWEST_EVENTS
        return objective

    def of_value(self, index: int) -> Objective:
        objective = self._objective(
            lambda key, length: self._counts(key, length)[:, index], str(self.subjects[index])
        )
        assert isinstance(objective.measure, _Part)
        objective.measure.before = self._in_the_reference(index)
        return objective

    def of_the_rest(self, index: int) -> Objective:
        def counts(key: str, length: Length) -> Counts:
            whole = flat(self._frame.current(self.whole.indicator.group, key, length))
            rest = whole.sums - self._counts(key, length)[:, index].sums
            return Counts(rest * (rest[0] > 0))

        return self._objective(counts, self.whole.name)

    @cached_property
    def together(self) -> Objective:
        """All values as one objective, with a window for each window and value. It is far quicker."""

        def counts(key: str, length: Length) -> Counts:
            sums = self._counts(key, length).sums
            return Counts(sums.reshape(CHANNELS, -1, sums.shape[-1]))

        return self._objective(counts, self.whole.name)

    def _in_the_reference(self, index: int) -> float | None:
        indicator = self.whole.indicator
        known = self._frame.reference.slices.get(indicator.stream.prefix + self.slice)
        if known is None or not indicator.stored_by_slice:
            return None
        stored = Layout(indicator.stored_by_slice).split(known.aligned(self._named[0])[:, index])
        before = self.whole.scale.estimate([stored[key] for key in indicator.counted])
        return float(before.value[0]) if before.rows[0] >= FEWEST_EVENTS else None
