"""Each rating as an indicator, which is watched for a fall if it has no objective."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from drift_exporter.addons.ratings.arrivals import RatingArrivals
from drift_exporter.addons.ratings.keys import Rating, ratings_of, stream_of
from drift_exporter.addons.ratings.table import add_rating
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.indicators.indicator import Declarer, Indicator, Promise, Versus, Wording
from drift_exporter.indicators.mean import MeanScale, finite
from drift_exporter.indicators.measure import Measure
from drift_exporter.monitor.cuts import SLO_LENGTHS, Length
from drift_exporter.monitor.findings import Finding
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.reference.limits import in_force
from drift_exporter.monitor.report import Report, Trend
from drift_exporter.monitor.series import interval_series
from drift_exporter.monitor.signal import Metric, Series, Size
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import EASING, Words, quoted
from drift_exporter.signals.indicators import Indicators
from drift_exporter.signals.roles import Fall, FallWatcher
from drift_exporter.signals.slices import Slices, sliced_windows
from drift_exporter.sources.dimensions import Everything, Field, Numbers, Squared
from drift_exporter.stats.counts import Flags, Floats, ratio
from drift_exporter.stats.means import Moments, p_lower
from drift_exporter.stats.persistence import LOOKS_PER_WINDOW
from drift_exporter.streams import Stream

_READ_LOW_RATINGS = (
    "Read a few of the worst-rated answers. If this began with a release, roll that back. "
    "`drift-exporter report` shows the ratings by slice and version."
)
_WINDOW = "rating", "window"
_SLICE = "rating", "slice", "value", "window"
# However wild the reference was, a fall of this many standard deviations matters.
_LARGEST_LEARNED_DROP = 1
# A fall is divided by a deviation, which is 0 where all ratings are the same.
_LEAST_DEVIATION = 1e-9


def _indicator(plan: Plan, name: str, rating: Rating) -> Indicator:
    value = Field(rating.value or name, rating.sql, "label")
    counted = {"value": Numbers(value, (), summed=True), "squared": Numbers(Squared(value), (), summed=True)}
    promise = Promise.on_the_mean(name, plan.settings.slo.mean.get(name))
    stated_direction = -1 if rating.lower_is_better else 1
    return Indicator(
        name=f"rating:{name}",
        stream=stream_of(name),
        counted=counted,
        scale=MeanScale,
        wording=Wording(f"mean of {quoted(name)}", "ratings", _READ_LOW_RATINGS),
        better=promise.better if promise else stated_direction,
        versus=Versus(
            "rating", name, lambda _, contrast: plan.thresholds["rating_drop"] * contrast.deviation
        ),
        promise=promise,
        stored_by_slice={"rows": Everything(), **counted},
    )


class Ratings(Declarer, FallWatcher):
    is_of_one_version = True
    metrics = {
        "drift_ratings": Metric("Ratings that arrived in the window", _WINDOW),
        "drift_rating_value": Metric("Mean of a rating", _WINDOW),
        "drift_rating_lower_value": Metric("Lower bound of that mean", _WINDOW),
        "drift_rating_upper_value": Metric("Upper bound of that mean", _WINDOW),
        "drift_rating_reference_value": Metric("Mean of a rating in the reference", ("rating",)),
        "drift_slice_ratings": Metric("Ratings of a slice or version", _SLICE),
        "drift_slice_rating_value": Metric("Mean of a rating in a slice or version", _SLICE),
        "drift_slice_rating_lower_value": Metric("Lower bound of that mean", _SLICE),
        "drift_slice_rating_upper_value": Metric("Upper bound of that mean", _SLICE),
    }

    @classmethod
    def definitions(cls, settings: MonitorSettings) -> Iterator[tuple[str, object]]:
        for name, rating in ratings_of(settings).items():
            counted = rating.model_dump(include={"value", "sql", "audit"}, exclude_none=True)
            if rating.horizon == "all":
                counted["horizon"] = "all"
            yield f"rating {name}", counted

    @classmethod
    def indicators(cls, plan: Plan) -> Iterator[Indicator]:
        return (_indicator(plan, name, rating) for name, rating in ratings_of(plan.settings).items())

    @cached_property
    def measures(self) -> dict[str, Measure]:
        return {name: self.frame[Indicators].measures[f"rating:{name}"] for name in ratings_of(self.settings)}

    @property
    def unpromised(self) -> list[str]:
        """The names of the ratings that have no objective."""
        return [name for name in self.measures if name not in self.settings.slo.mean]

    def moments(self, name: str, length: Length | None) -> Moments:
        """Return a rating's moments in that length of window, or else in the reference."""
        measure = self.measures[name]
        values, squares = measure.sums(length) if length else measure.scale.before
        return Moments.of(finite(values), finite(squares))

    def _fall(self, name: str, length: Length = "extended") -> tuple[Floats, Flags]:
        """Return how far it got worse, in the reference's standard deviations, and whether that is sure."""
        better = self.measures[name].indicator.better
        before, now = (
            moments._replace(mean=better * moments.mean)
            for moments in (self.moments(name, None), self.moments(name, length))
        )
        is_judged = np.minimum(before.rows, now.rows) >= self.thresholds.min_reviews
        deviation = np.where(before.deviation > 0, before.deviation, now.deviation + _LEAST_DEVIATION)
        is_sure = p_lower(before, now) < self.thresholds.p_value / LOOKS_PER_WINDOW
        return np.where(is_judged, ratio(before.mean - now.mean, deviation), np.nan), is_judged & is_sure

    def _least_drop(self, name: str) -> float:
        stated = self.settings.thresholds
        return in_force(stated, self.plan.limits, _limit_subject(name), stated)["rating_drop"]

    def _against_the_reference(self, name: str, length: Length) -> Fall:
        size, is_sure = self._fall(name, length)
        return Fall(self.measures[name], is_sure & (size >= self._least_drop(name)), size)

    def falls(self, stream: Stream, length: Length) -> Iterator[Fall]:
        return (
            self._against_the_reference(name, length) for name in self.unpromised if stream_of(name) == stream
        )

    def findings(self) -> Iterator[Finding]:
        """Yield each fall. Few ratings may show one only over the slow window, while the latest are low."""
        for name in self.unpromised:
            lately = self._against_the_reference(name, "extended")
            slowly = self._against_the_reference(name, "slow")
            is_low = 2 * lately.size >= self._least_drop(name)
            holds = lately.has_fallen | (slowly.has_fallen & is_low)
            yield Finding("QualityAtRisk", stream_of(name), holds, Ratings._fell, lasts=is_low)

    def _fell(self, stream: Stream, at: int) -> Words:
        name = stream.path[-1]
        measure = self.measures[name]
        summary = f"the rating {quoted(name)} got worse"
        _, is_sure = self._fall(name)
        length: Length = "extended" if is_sure[at] else "slow"
        size, _ = self._fall(name, length)
        if not size[at] > 0:
            return Words(summary, EASING, action=_READ_LOW_RATINGS, quality="")
        before = measure.scale.reference.value[0]
        now, lower, upper, ratings = (part[at] for part in measure.estimate(length))
        slices = self.frame.get(Slices)
        worst = slices.on_the_worst(measure, length, at, measure.indicator.better) if slices else ""
        return Words(
            summary,
            f"the mean of {quoted(name)} went from {formats.amount(before)} to {formats.amount(now)}, "
            f"over the last {ratings:.0f} ratings.",
            f"the true mean is between {formats.amount(lower)} and {formats.amount(upper)} "
            f"({measure.scale.certainty}){self.frame.has_lasted}",
            _READ_LOW_RATINGS,
            quality="",
            details=[f"Likely cause: {worst}"] if worst else [],
        )

    def sizes(self) -> Iterator[Size]:
        """Yield the falls. One that chance explains is 0, since the finding has its own test of that."""
        for name in self.unpromised:
            size, is_sure = self._fall(name)
            yield Size(_limit_subject(name), "rating_drop", size * is_sure, ceiling=_LARGEST_LEARNED_DROP)

    def series(self) -> Iterator[Series]:
        slices = self.frame.get(Slices)
        for name, measure in self.measures.items():
            yield Series("drift_rating_reference_value", (name,), measure.scale.reference.value)
            for length in SLO_LENGTHS:
                estimate = measure.estimate(length)
                yield Series("drift_ratings", (name, length), estimate.rows)
                yield from interval_series("drift_rating", (name, length), estimate, "value")
            if slices:
                yield from _slice_series(slices, name, measure)

    def trends(self) -> Iterator[Trend]:
        for name in self.unpromised:
            measure = self.measures[name]
            level = "reference", formats.value_at(measure.scale.reference.value, 0)
            yield Trend(f"Rating: {name}", "measured", measure.estimate("main"), level, is_share=False)

    def report(self, report: Report, at: int) -> None:
        for name, measure in self.measures.items():
            add_rating(report, name, measure, at)


def _slice_series(slices: Slices, name: str, measure: Measure) -> Iterator[Series]:
    for window, length in sliced_windows(measure).items():
        for part in slices.of(measure, length):
            labels = name, part.slice, part.value, window
            yield Series("drift_slice_ratings", labels, part.events)
            yield from interval_series("drift_slice_rating", labels, part.current, "value")


def _limit_subject(name: str) -> str:
    return f"{stream_of(name).prefix}value"


SIGNALS = (Ratings, RatingArrivals)
