"""This signal holds the mean of a rating, a share or a numeric column to its objective."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.monitor.cuts import SLO_LENGTHS, Length
from drift_exporter.monitor.plan import Group, Plan, Rated, field_named
from drift_exporter.monitor.reference.learning import Learning
from drift_exporter.monitor.signal import Need
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import quoted
from drift_exporter.signals.objective import HasObjectives, Objective
from drift_exporter.signals.ratings import READ_LOW_RATINGS, Ratings
from drift_exporter.signals.shares import Shares, where_known
from drift_exporter.sources.dimensions import Condition, Dimension, Field, Numbers, Squared
from drift_exporter.stats.counts import Counts, Edge, Floats, ratio
from drift_exporter.stats.means import (
    CAP,
    TAIL_EDGES,
    Moments,
    Shape,
    bin_means,
    bounded,
    cautious_size,
    reach,
    sample_size,
    shape_of,
    tail_deviation,
)
from drift_exporter.stats.numeric import mean
from drift_exporter.stats.numeric_bins import numeric_bins
from drift_exporter.stats.wilson import Interval

# The deciles of a normal or an exponential column span about this many mean deviations.
_DECILES_SPAN = 3
_LOOK_FOR_A_CHANGE = (
    "Check whether a release came when this began, and if so roll it back. "
    "If not, `drift-exporter report` shows which inputs moved with it."
)


def _columns(settings: MonitorSettings) -> dict[str, Field]:
    names = (
        name for name in settings.slo.mean if name not in settings.ratings and name not in settings.shares
    )
    return {name: field_named(settings, name) for name in names}


def _caps(plan: Plan, name: str, times: float = CAP) -> tuple[float, float]:
    """Beyond these, a value counts toward a breach as if it were no further out."""
    target, bins = plan.settings.slo.mean[name].target, plan.binning.columns.get(name)
    deciles = [edge.value for edge in getattr(bins, "coarse", ())] or [0.0]
    size = max(abs(target - float(np.median(deciles))), float(np.ptp(deciles)) / _DECILES_SPAN)
    return target - times * (size or 1), target + times * (size or 1)


@dataclass
class MeanObjective(Objective):
    """Unless a subclass says otherwise, values are bounded, so a window's own deviation can be trusted."""

    of: str
    target: float

    events = "predictions"

    def moments(self, length: Length) -> Moments:
        raise NotImplementedError

    @cached_property
    def reference(self) -> Moments:
        raise NotImplementedError

    @cached_property
    def _is_share(self) -> bool:
        """Values are taken to be 0 or 1 if the reference allows, as the target then tells their spread."""
        return 0 < self.target < 1 and bool(self.reference.are_flags[0] or self.reference.rows[0] < 2)

    @cached_property
    def usual_deviation(self) -> float:
        """Values would vary so much if their mean were at the target. It is 0 if that is not known."""
        if self._is_share:
            return float(np.sqrt(self.target * (1 - self.target)))
        return float(np.nan_to_num(self.reference.deviation[0]))

    @property
    def sign(self) -> int:
        return -1 if self.frame.plan.settings.slo.mean[self.of].over is None else 1

    @property
    def room(self) -> float:
        if self._is_share:
            return (self.sign > 0) - self.target
        return self.sign * (self.usual_deviation or abs(self.target) / 4 or 1)

    def deviation(self, compliance: Floats) -> Floats:
        return np.full(compliance.shape, self.usual_deviation / abs(self.room) or 1)

    def estimate(self, length: Length) -> Interval:
        return bounded(self.moments(length), self.reference, self.usual_deviation)

    @property
    def measure(self) -> str:
        return f"mean of {quoted(self.of)}"

    def finding(self, length: Length, at: int) -> str:
        value, *_, events = (formats.value_at(part, at) for part in self.estimates[length])
        return (
            f"the {self.measure} over the last {events:.0f} {self.events}{self._which(length, at)} "
            f"is {self.spell(value)}{self.against_reference}"
        )

    def _which(self, length: Length, at: int) -> str:
        return ""

    @property
    def reference_value(self) -> float:
        return float(self.reference.mean[0])

    @property
    def action(self) -> str:
        return _LOOK_FOR_A_CHANGE


class RatingMean(MeanObjective):
    events = "ratings"

    def moments(self, length: Length) -> Moments:
        return self.frame[Ratings].moments(self.of, length)

    @cached_property
    def reference(self) -> Moments:
        return self.frame[Ratings].reference[self.of]

    def cause(self, length: Length, at: int) -> str:
        return self.frame[Ratings].weakest(self.of, length, at)

    @property
    def action(self) -> str:
        return READ_LOW_RATINGS


class ShareMean(MeanObjective):
    @staticmethod
    def _of(no_and_yes: Counts) -> Moments:
        ones = Counts(np.concatenate([no_and_yes.sums[:-1], [no_and_yes.weight * [0, 1]]]))
        return Moments.of(ones, ones)

    def moments(self, length: Length) -> Moments:
        return self._of(self.frame.current(self.group, self.name, length).filled)

    @cached_property
    def reference(self) -> Moments:
        return self._of(_of_all_seasons(self.frame.reference.predictions[Shares.key(self.of)][..., :2]))

    def _which(self, length: Length, at: int) -> str:
        return where_known(self.frame.current(self.group, self.name, length)[at])

    @property
    def measure(self) -> str:
        return f"share of {quoted(self.of)}"

    def spell(self, value: float | None) -> str:
        return formats.UNDEFINED if value is None else formats.brief_percent(value)


class ColumnMean(MeanObjective):
    """Its values may have heavy tails, so its bounds come from the reference's shape where that is known."""

    _is_share = False

    def moments(self, length: Length) -> Moments:
        return Moments.of(
            *(self.frame.current(self.group, self.name + part, length).filled for part in ("", "²"))
        )

    @cached_property
    def _bins(self) -> Counts:
        held = self.frame.reference.predictions.get(f"column:{self.of}", Counts.of([[0, 0, 0]]))
        return _of_all_seasons(held[..., :-2])

    @cached_property
    def reference(self) -> Moments:
        return Moments(
            mean(self._bins),
            np.array([self._shape.deviation]),
            sample_size(self._bins),
            self._bins.rows.sum(axis=-1),
        )

    @cached_property
    def _shape(self) -> Shape:
        """The reference's capped values have this shape, once stretched to put their mean at the target."""
        weight = self._bins.weight[0]
        if self._bins.rows.sum() < self.frame.plan.thresholds.min_reviews:
            return Shape(np.nan, 0, 0)
        values = np.clip(bin_means(self._bins)[0], *_caps(self.frame.plan, self.of))
        own, ends = shape_of(values, weight), np.sort(self.sign * values[weight > 0])[[-1, 0]] * self.sign
        deviation = own.deviation * float(np.fmax(1, ratio(self.target - ends[0], own.mean - ends[0])))
        # Values that keep within their range can vary no more than this (Bhatia and Davis, 2000).
        if (widest := (self.target - ends[0]) * (ends[1] - self.target)) > 0:
            deviation = min(deviation, max(own.deviation, np.sqrt(widest)))
        return Shape(self.target, float(deviation), own.skew)

    def deviation(self, compliance: Floats) -> Floats:
        """Hours without a rare huge value are no recovery from a breach that such values made."""
        windows = (self.frame.current(self.group, self.name, length).filled for length in SLO_LENGTHS)
        tails = np.fmax.reduce([tail_deviation(one, *_caps(self.frame.plan, self.of)) for one in windows])
        scaled: Floats = tails / abs(self.room)
        return np.fmax(super().deviation(compliance), scaled)

    def estimate(self, length: Length) -> Interval:
        if not self._shape.deviation:
            return super().estimate(length)
        cells, (low, high) = (
            self.frame.current(self.group, self.name, length).filled,
            _caps(self.frame.plan, self.of),
        )
        weight, size, (_, deviation, skew) = cells.weight.sum(axis=-1), cautious_size(cells), self._shape
        lower = ratio(np.minimum(cells.total, high * cells.weight).sum(axis=-1), weight) - reach(
            deviation, skew, size
        )
        upper = ratio(np.maximum(cells.total, low * cells.weight).sum(axis=-1), weight) + reach(
            deviation, -skew, size
        )
        return Interval(mean(cells), lower, upper, cells.rows.sum(axis=-1))


def _of_all_seasons(counts: Counts) -> Counts:
    return Counts(counts.sums.sum(axis=1, keepdims=True))


class Means(HasObjectives):
    @classmethod
    def is_on(cls, settings: MonitorSettings) -> bool:
        return bool(settings.slo.mean)

    @classmethod
    def needs(cls, settings: MonitorSettings) -> Iterator[Need]:
        for name in settings.slo.mean.keys() & settings.shares.keys() - settings.ratings.keys():
            yield Need(Field(name, settings.shares[name].sql), "condition", "shares", "output", is_vital=True)
        for name, field in _columns(settings).items():
            need = Need(field, "number", "objectives", "output", True, (Group.SERVICE, f"mean:{name}"))
            yield need
            if name not in settings.features | settings.outputs:
                # Only here does the reference say how often it has a value.
                yield need._replace(counted_in=(Group.PREDICTIONS, f"column:{name}"))

    @classmethod
    def learn_bins(cls, learning: Learning) -> None:
        """A column that is not watched needs bins too, for the reference's shape."""
        for name, field in _columns(learning.settings).items():
            if name not in learning.binning.columns:
                (learning.binning.columns[name],) = map(
                    numeric_bins, learning.numbers(learning.places.get(field), [field])
                )

    @classmethod
    def dimensions(cls, plan: Plan) -> Iterator[tuple[Group, str, Dimension]]:
        settings = plan.settings
        for name in (
            name for name in settings.slo.mean if name in settings.shares and name not in settings.ratings
        ):
            yield Group.SERVICE, f"mean:{name}", Condition(Field(name, settings.shares[name].sql))
        for name, field in _columns(settings).items():
            edges = sorted({Edge(cap) for times in TAIL_EDGES for cap in _caps(plan, name, times)})
            yield Group.SERVICE, f"mean:{name}", Numbers(field, tuple(edges), summed=True)
            yield Group.SERVICE, f"mean:{name}²", Numbers(Squared(field), (), summed=True)
            if name not in settings.features | settings.outputs and (bins := plan.binning.columns.get(name)):
                yield (
                    Group.PREDICTIONS,
                    f"column:{name}",
                    Numbers(field, getattr(bins, "edges", ()), summed=True),
                )

    def objectives(self) -> Iterator[Objective]:
        settings = self.settings
        for name, stated in settings.slo.mean.items():
            kind = (
                RatingMean
                if name in settings.ratings
                else ShareMean
                if name in settings.shares
                else ColumnMean
            )
            group = Rated(name) if kind is RatingMean else Group.SERVICE
            what = f"{'share' if kind is ShareMean else 'mean'} of {quoted(name)}"
            summary = f"the {what} is too {'high' if stated.over is None else 'low'}"
            yield kind(self.frame, f"mean:{name}", stated.target, group, summary, name)
