"""This signal breaks every indicator down by each slice, of which the version is one."""

from collections.abc import Iterator
from itertools import compress, product
from typing import NamedTuple

import numpy as np

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.indicators.indicator import Indicator, indicators_of
from drift_exporter.indicators.measure import Measure
from drift_exporter.indicators.scale import Scale, Sums
from drift_exporter.monitor.cuts import Length
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.plan import Layout, Need, Plan, sliced_fields
from drift_exporter.monitor.reference.content import Reference
from drift_exporter.monitor.reference.learning import Learning
from drift_exporter.monitor.series import interval_metrics, interval_series
from drift_exporter.monitor.signal import Metric, Series, Signal
from drift_exporter.monitor.windows import ONE_WINDOW, VALUES_PER_KEY, Grouped, sum_grouped
from drift_exporter.monitor.wording.names import OTHER
from drift_exporter.monitor.wording.words import quoted
from drift_exporter.signals.agreement import AGREEMENT
from drift_exporter.signals.grouping import Shown, worth_showing
from drift_exporter.signals.indicators import FAMILY, Indicators, family_series
from drift_exporter.signals.periods import over_the_last
from drift_exporter.signals.weak_slices import WeakSlices
from drift_exporter.sources.dimensions import Dimension
from drift_exporter.sources.requests import GroupBy
from drift_exporter.stats.categorical_bins import FEWEST_ROWS_NAMED
from drift_exporter.stats.counts import CHANNELS, Counts, Flags, Floats
from drift_exporter.stats.wilson import Interval
from drift_exporter.streams import Group

_OF_AGREEMENT = ("slice", "value", "window")
# This bounds the series of a monitor with very many indicators and slices. Each value has up to eight.
_MOST_VALUES_IN_ALL = 2000


class InSlice(NamedTuple):
    """An indicator in one value of a slice. In a window that does not show the value, it has no rows."""

    slice: str
    value: str
    reference: Interval
    current: Interval
    is_weak: Flags

    @property
    def events(self) -> Floats:
        return np.where(self.current.rows > 0, self.current.rows, np.nan)


def sliced_indicators(plan: Plan) -> list[Indicator]:
    return [indicator for indicator in indicators_of(plan) if indicator.versus]


def sliced_windows(measure: Measure) -> dict[str, Length]:
    """Return the lengths in which a measure is broken down. Predictions are too many for the slow one."""
    if measure.indicator.stream.is_feedback:
        return {"main": "main", "slow": "slow"}
    return {"main": measure.windows["main"]}


def sliced_length(measure: Measure, length: Length) -> Length:
    """Return the length whose breakdown stands for this one: the slow window's, or else the main one's."""
    windows = sliced_windows(measure)
    return windows.get(length, windows["main"])


class Slices(Signal):
    metrics = FAMILY | {
        "drift_slice_reviews": Metric("Reviews of a slice", _OF_AGREEMENT),
        **interval_metrics(
            "drift_slice_agreement", "Agreement in a slice", "a slice's agreement", _OF_AGREEMENT
        ),
    }

    def __init__(self, frame: Frame) -> None:
        super().__init__(frame)
        self._parts: dict[tuple[str, Length], list[InSlice]] = {}
        self._shown: dict[tuple[Group, Length, int], Shown] = {}

    @classmethod
    def is_on(cls, settings: MonitorSettings) -> bool:
        return bool(sliced_fields(settings))

    @classmethod
    def needs(cls, settings: MonitorSettings) -> Iterator[Need]:
        for column in sliced_fields(settings).values():
            yield Need(column, "text", "slices", with_all_feedback=True)

    @classmethod
    def definitions(cls, settings: MonitorSettings) -> Iterator[tuple[str, object]]:
        for name, column in sliced_fields(settings).items() if settings.labels else ():
            yield f"slice {name}", column.sql or column.name

    @classmethod
    def dimensions(cls, plan: Plan) -> Iterator[tuple[Group, str, Dimension]]:
        for indicator, name in product(sliced_indicators(plan), plan.slices):
            for key, dimension in indicator.counted.items():
                yield indicator.stream.by(name), key, dimension

    @classmethod
    def learn(cls, learning: Learning, plan: Plan, reference: Reference) -> None:
        if learning.reviewed is None:
            return
        stored = (indicator for indicator in indicators_of(plan) if indicator.stored_by_slice)
        for indicator, (name, column) in product(stored, plan.slices.items()):
            layout = Layout(indicator.stored_by_slice)
            source = learning.source.of_feedback(indicator.stream.source_name)
            tally = source.count(learning.reviewed, layout.dimensions, None, GroupBy(column, VALUES_PER_KEY))
            values, counts = sum_grouped(ONE_WINDOW, tally, layout.size)
            is_common = counts.rows[0, :, : layout.dimensions[0].size].sum(axis=-1) >= FEWEST_ROWS_NAMED
            common = Grouped(tuple(compress(values, is_common)), counts[:, is_common])
            reference.slices[indicator.stream.prefix + name] = common

    @property
    def measures(self) -> list[Measure]:
        return [self.frame[Indicators].measures[indicator.name] for indicator in sliced_indicators(self.plan)]

    def of(self, measure: Measure, length: Length) -> list[InSlice]:
        """Return the measure in each value of each slice, over its slow window or else its main one."""
        length = sliced_length(measure, length)
        key = measure.indicator.name, length
        if key not in self._parts:
            slices = self.plan.slices if measure.indicator.versus else ()
            self._parts[key] = [part for name in slices for part in self._break_down(measure, name, length)]
        return self._parts[key]

    def _values(self, indicator: Indicator, name: str, length: Length) -> Shown:
        most = self.settings.max_slice_values
        if not indicator.stored_by_slice:
            breakdowns = len(sliced_indicators(self.plan)) * len(self.plan.slices)
            most = min(most, max(1, _MOST_VALUES_IN_ALL // breakdowns))
        key = indicator.stream.by(name), length, most
        if key not in self._shown:
            rows = self.frame.cut.by_value(indicator.stream.by(name), "rows", length)
            self._shown[key] = worth_showing(*rows, most, newest_too=name == "version")
        return self._shown[key]

    def _break_down(self, measure: Measure, name: str, length: Length) -> Iterator[InSlice]:
        """Yield the values that some window shows, and then all others as one."""
        frame = self.frame
        indicator = measure.indicator
        shown = self._values(indicator, name, length)
        weak = frame[WeakSlices].weak_values(name) if indicator.name == AGREEMENT else {}
        is_weak = np.reshape([weak.get(value, frame.never) for value in shown.values], shown.flags.T.shape).T
        flags = shown.flags | is_weak.astype(bool)
        kept = np.flatnonzero(flags.any(axis=0))
        values = tuple(shown.values[index] for index in kept)
        sums = []
        for (key, dimension), whole in zip(indicator.counted.items(), measure.sums(length), strict=True):
            windows, tally = frame.cut.by_value(indicator.stream.by(name), key, length)
            counts = sum_grouped(windows, tally, dimension.size, values).counts
            sums.append(_with_other(counts, flags[:, kept], whole))
        current = _for_each_value(measure.scale, sums)
        reference = _for_each_value(measure.scale, self._before(indicator, name, values))
        names = self.plan.names(self.plan.slices[name], shown.values)
        for place, index in enumerate(kept):
            weak_in = weak.get(shown.values[index], frame.never)
            yield InSlice(name, names[index], reference[place], current[place], weak_in)
        if current[-1].rows.any():
            yield InSlice(name, OTHER, reference[-1], current[-1], frame.never)

    def _before(self, indicator: Indicator, name: str, values: tuple[str | None, ...]) -> Sums:
        """Return the reference's counts of these values, and then an empty one for all the rest."""
        known = self.frame.reference.slices.get(indicator.stream.prefix + name)
        if known is None or not indicator.stored_by_slice:
            sizes = (dimension.size for dimension in indicator.counted.values())
            return [Counts.of(np.zeros((1, len(values) + 1, size))) for size in sizes]
        counts = Counts(np.pad(known.aligned(values).sums, [(0, 0), (0, 0), (0, 1), (0, 0)]))
        stored = Layout(indicator.stored_by_slice).split(counts)
        return [stored[key] for key in indicator.counted]

    def worst_first(
        self, measure: Measure, length: Length, at: int, sign: int
    ) -> list[tuple[float, InSlice]]:
        """Return the named values, each with how far it is surely worse than the whole.

        So a value with three events does not lead. `sign` is 1 if more is better, and 0 if any gap counts.
        """
        whole = measure.estimate(sliced_length(measure, length)).value[at]
        found = []
        for part in self.of(measure, length):
            if part.value != OTHER and np.isfinite(part.current.value[at]):
                gaps = {1: whole - part.current.upper[at], -1: part.current.lower[at] - whole}
                found.append((float(gaps.get(sign, max(gaps.values()))), part))

        def rank(entry: tuple[float, InSlice]) -> tuple[float, float]:
            """Bounds may be equal, as when they all reach 0, and then the values decide."""
            gap, part = entry
            return -gap, sign * part.current.value[at]

        return sorted(found, key=rank)

    def on_the_worst(self, measure: Measure, length: Length, at: int, sign: int) -> str:
        """Name any value that is surely worse than the whole, and than it is known to have been."""
        window = over_the_last(self.frame, measure.indicator.stream, sliced_length(measure, length), at)
        for gap, part in self.worst_first(measure, length, at, sign):
            value, lower, upper, events = (numbers[at] for numbers in part.current)
            is_as_it_was = lower <= part.reference.value[0] <= upper
            if gap > 0 and not is_as_it_was:
                counted = f"{events:.0f} {measure.indicator.wording.events}"
                return (
                    f"It is worst where {quoted(part.slice)} is {quoted(part.value)}: "
                    f"{measure.scale.spell(value)} in {counted}{window}."
                )
        return ""

    def series(self) -> Iterator[Series]:
        for measure in self.measures:
            name = measure.indicator.name
            for window, length in sliced_windows(measure).items():
                for part in self.of(measure, length):
                    yield from family_series(
                        (name, window, part.slice, part.value), part.current, part.events
                    )
                    if name == AGREEMENT:
                        labels = part.slice, part.value, window
                        yield Series("drift_slice_reviews", labels, part.events)
                        yield from interval_series("drift_slice_agreement", labels, part.current)


def _with_other(counts: Counts, shown: Flags, whole: Counts) -> Counts:
    """Keep the [window, value, cell] that are shown, and add a last value for all the rest."""
    kept = counts.sums * shown[..., None]
    other = whole.sums - kept.sum(axis=-2)
    return Counts(np.concatenate([kept, (other * (other[0] > 0))[:, :, None]], axis=-2))


def _for_each_value(scale: Scale, sums: Sums) -> list[Interval]:
    """Estimate counts of [window, value, cell], all at once."""
    windows, values = sums[0].rows.shape[:2]
    estimate = scale.estimate([Counts(part.sums.reshape(CHANNELS, windows * values, -1)) for part in sums])
    return [Interval(*parts) for parts in np.reshape(estimate, (-1, windows, values)).transpose(2, 0, 1)]
