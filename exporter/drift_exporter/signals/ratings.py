"""This signal watches verdicts that are compared with nothing, such as thumbs and a judge's score."""

from collections.abc import Iterator
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.monitor.cuts import SLO_LENGTHS, Length
from drift_exporter.monitor.plan import Plan, Rated, sliced_fields
from drift_exporter.monitor.reference.content import Reference
from drift_exporter.monitor.reference.learning import Learning
from drift_exporter.monitor.reference.limits import in_force
from drift_exporter.monitor.report import Cell, Report, Row, Trend
from drift_exporter.monitor.series import interval_series
from drift_exporter.monitor.signal import Finding, Lack, Metric, Need, Series, Signal, SilentAlert, Size
from drift_exporter.monitor.windows import ONE_WINDOW, VALUES_PER_KEY, Grouped, sum_grouped
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import EASING, Words, quoted
from drift_exporter.signals.grouping import worth_showing
from drift_exporter.sources.dimensions import Dimension, Field, Numbers, Squared
from drift_exporter.sources.requests import GroupBy
from drift_exporter.stats.categorical_bins import FEWEST_ROWS_NAMED
from drift_exporter.stats.classification import LOOKS_PER_WINDOW
from drift_exporter.stats.counts import Counts, Flags, Floats, ratio
from drift_exporter.stats.means import STANDARD_ERRORS, Moments, bounded, p_lower
from drift_exporter.stats.wilson import Interval

READ_LOW_RATINGS = (
    "Read a few of the worst-rated answers. If this began with a release, roll that back. "
    "`drift-exporter report` shows the ratings by slice and version."
)
_WINDOW = "rating", "window"
_SLICE = "rating", "slice", "value", "window"
_LENGTHS: tuple[Length, ...] = "main", "slow"
_MOST_SLICES_REPORTED = 5


def moments_in(plan: Plan, name: str, counts: Counts) -> Moments:
    """The counts' last axis has all of the rating's cells."""
    parts = plan.layouts[Rated(name)].split(counts)
    return Moments.of(parts["value"][..., :1], parts["squared"][..., :1])


def oriented(settings: MonitorSettings, name: str, moments: Moments) -> Moments:
    """In the result, more is better."""
    return moments._replace(mean=-moments.mean) if settings.is_better_lower(name) else moments


class Fall(NamedTuple):
    size: Floats
    """It is in the reference's standard deviations."""
    is_sure: Flags


class SliceRating(NamedTuple):
    """Its arrays are [window]."""

    slice: str
    value: str
    reference: float
    current: Interval


class Ratings(Signal):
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
    def is_on(cls, settings: MonitorSettings) -> bool:
        return bool(settings.ratings)

    @classmethod
    def needs(cls, settings: MonitorSettings) -> Iterator[Need]:
        return (
            Need(field, "text", "slices", with_ratings=True) for field in sliced_fields(settings).values()
        )

    @classmethod
    def definitions(cls, settings: MonitorSettings) -> Iterator[tuple[str, object]]:
        for name, rating in settings.ratings.items():
            counted = rating.model_dump(include={"value", "sql", "audit"}, exclude_none=True)
            if rating.horizon == "all":
                counted["horizon"] = "all"
            yield f"rating {name}", counted

    @classmethod
    def dimensions(cls, plan: Plan) -> Iterator[tuple[Rated, str, Dimension]]:
        for name, rating in plan.settings.ratings.items():
            field = Field(rating.value or name, rating.sql, "label")
            yield Rated(name), "value", Numbers(field, (), summed=True)
            yield Rated(name), "squared", Numbers(Squared(field), (), summed=True)

    @classmethod
    def learn(cls, learning: Learning, plan: Plan, reference: Reference) -> None:
        rows = learning.period and learning.reviewed
        for rated in map(Rated, plan.settings.ratings):
            layout, source = plan.layouts[rated], learning.source.of_feedback(rated.name)
            reference.reviews |= {
                rated.key(key): one for key, one in learning.count(rows, layout, rated.name).items()
            }
            for name, field in plan.slices.items() if rows else ():
                assert rows is not None
                tally = source.count(rows, layout.dimensions, None, GroupBy(field, VALUES_PER_KEY))
                names, counts = sum_grouped(ONE_WINDOW, tally, layout.dimensions)
                common = counts.rows[0, :, 0] >= FEWEST_ROWS_NAMED
                reference.slices[rated.key(name)] = Grouped(tuple(compress(names, common)), counts[:, common])

    def silent_alerts(self) -> Iterator[SilentAlert]:
        for name in self._unpromised:
            if (ratings := self.reference[name].rows[0]) < self.thresholds.min_reviews:
                why = f"the reference has {ratings:.0f} of them, under min_reviews"
                yield SilentAlert(Lack.REFERENCE, f"QualityAtRisk for the rating {name}", why)

    @property
    def _unpromised(self) -> list[str]:
        return [name for name in self.settings.ratings if name not in self.settings.slo.mean]

    @cached_property
    def reference(self) -> dict[str, Moments]:
        return {
            name: Moments.of(*(self.frame.before(Rated(name), key).filled for key in ("value", "squared")))
            for name in self.settings.ratings
        }

    def moments(self, name: str, length: Length) -> Moments:
        return Moments.of(
            *(self.frame.current(Rated(name), key, length).filled for key in ("value", "squared"))
        )

    def estimate(self, name: str, length: Length) -> Interval:
        return bounded(self.moments(name, length), self.reference[name])

    def _fall(self, name: str, length: Length = "extended") -> Fall:
        before, now = (
            oriented(self.settings, name, one) for one in (self.reference[name], self.moments(name, length))
        )
        is_judged = np.minimum(before.rows, now.rows) >= self.thresholds.min_reviews
        size = ratio(
            before.mean - now.mean, np.where(before.deviation > 0, before.deviation, now.deviation + 1e-9)
        )
        is_sure = p_lower(before, now) < self.thresholds.p_value / LOOKS_PER_WINDOW
        return Fall(np.where(is_judged, size, np.nan), is_judged & is_sure)

    def _least_drop(self, name: str) -> float:
        stated = self.settings.thresholds
        return in_force(stated, self.plan.limits, Rated(name).key("value"), stated).rating_drop

    def has_fallen(self, name: str, length: Length) -> tuple[Flags, Floats]:
        """Return where the rating surely fell by `rating_drop`, and how far it fell."""
        fall = self._fall(name, length)
        return fall.is_sure & (fall.size >= self._least_drop(name)), fall.size

    def findings(self) -> Iterator[Finding]:
        """Few ratings may show a fall only over the slow window. That counts while the latest are low too."""
        for name in self._unpromised:
            fell_lately, size = self.has_fallen(name, "extended")
            fell_slowly, _ = self.has_fallen(name, "slow")
            is_low = 2 * size >= self._least_drop(name)
            holds = fell_lately | (fell_slowly & is_low)
            yield Finding("QualityAtRisk", f"rating={name}", holds, Ratings._fell, lasts=is_low)

    def _fell(self, subject: str, at: int) -> Words:
        name = subject.partition("=")[2]
        summary = f"the rating {quoted(name)} got worse"
        length: Length = "extended" if self._fall(name).is_sure[at] else "slow"
        if not self._fall(name, length).size[at] > 0:
            return Words(summary, EASING, action=READ_LOW_RATINGS, quality="")
        before, (now, lower, upper, ratings) = (
            self.reference[name].mean[0],
            (part[at] for part in self.estimate(name, length)),
        )
        weakest = self.weakest(name, "main" if length == "extended" else "slow", at)
        return Words(
            summary,
            f"the mean of {quoted(name)} went from {formats.amount(before)} to {formats.amount(now)}, "
            f"over the last {ratings:.0f} ratings.",
            f"the true mean is between {formats.amount(lower)} and {formats.amount(upper)} "
            f"({STANDARD_ERRORS} standard errors){self.frame.has_lasted}",
            READ_LOW_RATINGS,
            quality="",
            details=[f"Likely cause: {weakest}"] * bool(weakest),
        )

    @cached_property
    def _slices(self) -> dict[tuple[str, Length], list[SliceRating]]:
        return {
            (name, length): list(self._sliced(name, length))
            for name in self.settings.ratings
            for length in _LENGTHS
        }

    def _sliced(self, name: str, length: Length) -> Iterator[SliceRating]:
        rated, plan = Rated(name), self.plan
        for title, field in plan.slices.items():
            values, counts = self.frame.cut.grouped(rated, field, plan.layouts[rated].dimensions, length)
            shown = worth_showing(counts[..., :1], plan, newest_too=title == "version")
            now = bounded(
                moments_in(plan, name, Counts(counts.sums * shown[..., None])), self.reference[name]
            )
            known = self.frame.reference.slices.get(rated.key(title))
            before = (
                moments_in(plan, name, known.aligned(values)).mean[0]
                if known
                else np.full(len(values), np.nan)
            )
            for index, value in enumerate(plan.names(field, values)):
                if shown[:, index].any():
                    yield SliceRating(
                        title, value, before[index], Interval(*(part[:, index] for part in now))
                    )

    def _worst_first(self, name: str, length: Length, at: int) -> list[tuple[float, SliceRating]]:
        """Each comes with how far it is surely worse than the whole, so that three ratings do not lead."""
        whole, lower_is_better = (
            self.estimate(name, length).share[at],
            self.settings.is_better_lower(name),
        )
        found = [
            (one.current.lower[at] - whole if lower_is_better else whole - one.current.upper[at], one)
            for one in self._slices[name, length]
            if one.current.rows[at]
        ]
        return sorted(found, key=lambda entry: -entry[0])

    def weakest(self, name: str, length: Length, at: int) -> str:
        """This sentence names any slice that is surely worse than the whole, and than it was."""
        for gap, one in self._worst_first(name, "slow" if length == "slow" else "main", at):
            if gap > 0 and not one.current.lower[at] <= one.reference <= one.current.upper[at]:
                return (
                    f"It is worst where {quoted(one.slice)} is {quoted(one.value)}: "
                    f"{formats.amount(one.current.share[at])} over {one.current.rows[at]:.0f} ratings."
                )
        return ""

    def sentences(self, at: int) -> str:
        """These say how the latest ratings stand, for a message about something else."""
        said = []
        for name, before in self.reference.items():
            if (now := self.moments(name, "extended")).rows[at]:
                was = f", against {formats.amount(before.mean[0])} in the reference" * bool(before.rows[0])
                mean = formats.amount(now.mean[at])
                said.append(f"{quoted(name)} averages {mean} over {now.rows[at]:.0f} ratings{was}.")
        return " ".join(said)

    def sizes(self) -> Iterator[Size]:
        """A fall that chance explains counts as 0, since the finding has its own test against chance."""
        for name in self._unpromised:
            fall = self._fall(name)
            yield Size(Rated(name).key("value"), "rating_drop", fall.size * fall.is_sure)

    def series(self) -> Iterator[Series]:
        for name in self.settings.ratings:
            yield Series("drift_rating_reference_value", (name,), self.reference[name].mean)
            self.moments(name, "extended")  # A report needs it, and can read nothing.
            for length in SLO_LENGTHS:
                estimate = self.estimate(name, length)
                yield Series("drift_ratings", (name, length), estimate.rows)
                yield from interval_series("drift_rating", (name, length), estimate, "value")
        for (name, length), slices in self._slices.items():
            for title, value, _, now in slices:
                labels = name, title, value, length
                yield Series("drift_slice_ratings", labels, np.where(now.rows > 0, now.rows, np.nan))
                yield from interval_series("drift_slice_rating", labels, now, "value")

    def trends(self) -> Iterator[Trend]:
        for name in self._unpromised:
            level = "reference", formats.value_at(self.reference[name].mean, 0)
            yield Trend(f"Rating: {name}", "measured", self.estimate(name, "main"), level, is_share=False)

    def report(self, report: Report, at: int) -> None:
        standing = {finding.subject for finding in report.findings if finding.name == "QualityAtRisk"}
        for name in self.settings.ratings:
            is_thin = (
                self.frame.is_rolling and self.estimate(name, "main").rows[at] < self.thresholds.min_reviews
            )
            length: Length = "slow" if is_thin else "main"
            whole = SliceRating("", "", self.reference[name].mean[0], self.estimate(name, length))
            slices = self._worst_first(name, length, at)[:_MOST_SLICES_REPORTED]
            if is_thin:
                report.method[f"Rating {name}"] = (
                    "The window has too few, so the table shows the slow window."
                )
            for one in (whole, *(one for _, one in slices)):
                _add(report, name, one, at, has_fallen=one is whole and f"rating={name}" in standing)


def _add(report: Report, name: str, one: SliceRating, at: int, *, has_fallen: bool) -> None:
    (mean, lower, upper, ratings), before = (
        (formats.value_at(part, at) for part in one.current),
        formats.defined(one.reference),
    )
    row: Row = {
        "Rating": name,
        "Where": f"{formats.isolated(one.slice)} = {formats.isolated(one.value)}" if one.slice else "overall",
        "#Ratings": f"{ratings:,.0f}",
        "#Reference": formats.amount(before),
        "#Current": formats.amount(mean),
        "Bounds": "" if lower is None else f"{formats.amount(lower)} to {formats.amount(upper)}",
        "Verdict": Cell("got worse", "investigate")
        if has_fallen
        else ""
        if ratings
        else Cell("no ratings", "blind"),
    }
    record = {"name": name, "slice": one.slice or None, "value": one.value or None, "reference": before}
    record |= {"current": mean, "lower": lower, "upper": upper, "events": round(ratings or 0)}
    report.add("ratings", record, "Ratings", row)
