"""This signal finds the slices and versions whose agreement is surely under the objective."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.monitor.cuts import Length
from drift_exporter.monitor.findings import Finding
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.plan import sliced_fields
from drift_exporter.monitor.reference.limits import limit_key
from drift_exporter.monitor.signal import LabelSignal, Size
from drift_exporter.monitor.windows import Grouped, sum_grouped
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import Words, quoted
from drift_exporter.signals.agreement import AGREEMENT, LARGEST_LEARNED_DROP, ReviewAgreement, risk
from drift_exporter.signals.periods import naming_the_window
from drift_exporter.sources.dimensions import Agreement
from drift_exporter.stats.categorical_bins import FEWEST_ROWS_NAMED
from drift_exporter.stats.counts import Counts, Flags
from drift_exporter.stats.holm import holm
from drift_exporter.stats.persistence import LOOKS_PER_WINDOW
from drift_exporter.stats.wilson import Interval, p_under
from drift_exporter.streams import LABELS

_NOTHING = Grouped((), Counts.of(np.zeros((1, 0, Agreement.size))))
_A_WEAK_VERSION = (
    "one version is wrong too often",
    "Read a few of that version's wrong answers. If it is still serving, ask its owner about rolling "
    "it back.",
)
_A_WEAK_SLICE = (
    "the model is wrong too often in one slice",
    "Read a few wrong answers from that slice, and consider sending its cases to a person for now.",
)


@dataclass(frozen=True)
class SliceValue:
    """One value of a slice, as the subject of a finding."""

    slice: str
    value: str

    def __str__(self) -> str:
        return f"{self.slice}={self.value}"


class Tested(NamedTuple):
    """The agreement of one slice. Its arrays are [window, value]."""

    values: tuple[str | None, ...]
    main: Interval
    slow: Interval
    weak: Flags
    still_weak: Flags


def agreement_by_value(frame: Frame, slice_name: str, length: Length) -> Grouped:
    return sum_grouped(*frame.cut.by_value(LABELS.by(slice_name), AGREEMENT, length), Agreement.size)


def reviews_of(grouped: Grouped | None, values: tuple[str | None, ...]) -> Counts:
    """Count [window, value, (disagree, agree)] of those values."""
    return (grouped or _NOTHING).aligned(values)[..., :2]


class WeakSlices(LabelSignal):
    @classmethod
    def is_on(cls, settings: MonitorSettings) -> bool:
        return bool(settings.labels and sliced_fields(settings))

    @property
    def _objective(self) -> float:
        return self.settings.slo.agreement or np.nan

    @cached_property
    def tested(self) -> dict[str, Tested]:
        frame = self.frame
        if not self.settings.slo.agreement:
            return {}
        grouped = {name: agreement_by_value(frame, name, "slow") for name in self.plan.slices}
        values = {name: of_slice.names for name, of_slice in grouped.items()}
        slow = {name: reviews_of(grouped[name], values[name]) for name in values}
        main = {name: reviews_of(agreement_by_value(frame, name, "main"), values[name]) for name in values}
        main_under = self._surely_under(main)
        slow_under = self._surely_under(slow)
        return {
            name: self._test(
                name, values[name], (main[name], slow[name]), (main_under[name], slow_under[name])
            )
            for name in values
        }

    def _test(
        self,
        name: str,
        values: tuple[str | None, ...],
        reviews: tuple[Counts, Counts],
        are_under: tuple[Flags, Flags],
    ) -> Tested:
        """Each pair is of the main window, then the slow one."""
        frame = self.frame
        fewest = self.thresholds.min_reviews
        known = frame.interval(reviews_of(frame.reference.slices.get(name), values))
        main, slow = map(frame.interval, reviews)
        # A bad window is no news of a slice that had such windows in the reference. A bad week is.
        usual_drop = self.plan.limits.get(limit_key("reviews", "slice_drop"), -np.inf)
        is_a_usual_dip = known.value - main.upper < usual_drop
        spans_a_week = np.reshape(frame.cut.is_as_long_as_slow, (-1, 1))
        weak_lately = (
            are_under[0] & self._is_news(reviews[0], "main", known) & (spans_a_week | ~is_a_usual_dip)
        )
        has_recovered = (main.rows >= fewest) & (main.value >= self._objective)
        is_open = self._is_news(reviews[1], "slow", known) & ~has_recovered
        still_weak = is_open & (slow.rows >= fewest) & (slow.upper < self._objective)
        return Tested(values, main, slow, weak_lately | (are_under[1] & is_open), still_weak)

    def _surely_under(self, reviews: dict[str, Counts]) -> dict[str, Flags]:
        """Holm's correction runs across all values of all slices."""
        if not reviews:
            return {}
        fewest = self.thresholds.min_reviews
        tests = [
            np.where(counts.rows.sum(axis=-1) >= fewest, p_under(counts, self._objective), np.nan)
            for counts in reviews.values()
        ]
        under = holm(np.concatenate(tests, axis=-1)) < self.thresholds.p_value
        bounds = np.cumsum([test.shape[-1] for test in tests[:-1]], dtype=np.int64)
        return dict(zip(reviews, np.split(under, bounds, axis=-1), strict=True))

    def _is_news(self, now: Counts, length: Length, before: Interval) -> Flags:
        """A value is worse than it was and than the rest, so that naming it tells something."""
        upper = self.frame.interval(now).upper
        rest = Counts(self.frame[ReviewAgreement].events(length).sums[:, :, None] - now.sums)
        was_weak = (before.rows >= FEWEST_ROWS_NAMED) & (before.value < self._objective)
        is_as_it_was = was_weak & (upper >= before.lower)
        is_like_the_rest = (rest.rows.sum(axis=-1) > 0) & (upper >= rest.shares[..., 1])
        is_news: Flags = ~is_as_it_was & ~is_like_the_rest
        return is_news

    def weak_values(self, slice_name: str) -> dict[str | None, Flags]:
        """Return the values that are weak in some window, with where."""
        if (tested := self.tested.get(slice_name)) is None:
            return {}
        return {
            tested.values[index]: tested.weak[:, index] for index in np.flatnonzero(tested.weak.any(axis=0))
        }

    def _names(self, slice_name: str) -> list[str]:
        return self.plan.names(self.plan.slices[slice_name], self.tested[slice_name].values)

    def findings(self) -> Iterator[Finding]:
        for name, tested in self.tested.items():
            for index in np.flatnonzero((tested.weak | tested.still_weak).any(axis=0)):
                subject = SliceValue(name, self._names(name)[index])
                lasts = tested.still_weak[:, index]
                yield risk(subject, tested.weak[:, index], WeakSlices._weak, lasts=lasts, is_transient=True)

    def _worst_window(self, subject: SliceValue, at: int) -> tuple[Length, Interval] | None:
        names = self._names(subject.slice)
        if subject.value not in names:
            return None
        tested = self.tested[subject.slice]
        place = at, names.index(subject.value)
        windows: list[tuple[Length, Interval]] = [
            ("main", Interval(*(part[place] for part in tested.main))),
            ("slow", Interval(*(part[place] for part in tested.slow))),
        ]
        reviewed = [(length, window) for length, window in windows if window.rows]
        return min(reviewed, key=lambda entry: float(entry[1].upper), default=None)

    def _weak(self, subject: SliceValue, at: int) -> Words:
        summary, action = _A_WEAK_VERSION if subject.slice == "version" else _A_WEAK_SLICE
        where = f"where {quoted(subject.slice)} is {quoted(subject.value)}"
        shown = {"slice": subject.slice}
        if (found := self._worst_window(subject, at)) is None:
            what = f"{where}, agreement was surely under the objective."
            return Words(summary, what, action=action, shown=shown)
        length, worst = found
        scale = self.frame[ReviewAgreement].measure.scale
        value, lower, upper = (formats.brief_percent(float(part)) for part in worst[:3])
        window = naming_the_window(self.frame, LABELS, length, at)
        return Words(
            summary,
            f"{where}, {value} of {worst.rows:.0f} reviews agree with the model. "
            f"The objective is {scale.spell(self._objective)}.",
            f"the true share is between {lower} and {upper} ({scale.certainty}{window}).",
            action,
            shown=shown,
        )

    def sizes(self) -> Iterator[Size]:
        frame = self.frame
        falls = [np.zeros(len(frame.times))]
        for name in self.plan.slices:
            grouped = agreement_by_value(frame, name, "main")
            reviews = reviews_of(grouped, grouped.names)
            now = frame.interval(reviews)
            before = frame.interval(reviews_of(frame.reference.slices.get(name), grouped.names))
            is_sure = p_under(reviews, before.lower) < self.thresholds.p_value / LOOKS_PER_WINDOW
            counts = is_sure & (now.rows >= self.thresholds.min_reviews)
            falls += list(np.where(counts, before.value - now.upper, 0).T)
        largest = np.max(falls, axis=0)[frame[ReviewAgreement].is_healthy]
        yield Size("reviews", "slice_drop", largest, ceiling=LARGEST_LEARNED_DROP)
