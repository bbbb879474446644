"""This signal measures agreement within each slice and version, and finds those that are surely weak."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.monitor.cuts import Length
from drift_exporter.monitor.plan import Plan, sliced_fields
from drift_exporter.monitor.reference.content import Reference
from drift_exporter.monitor.reference.learning import Learning
from drift_exporter.monitor.reference.limits import limit_key
from drift_exporter.monitor.report import Cell, Rate, Report, Row
from drift_exporter.monitor.series import interval_metrics, interval_series
from drift_exporter.monitor.signal import Finding, Lack, Metric, Need, Series, Signal, SilentAlert, Size
from drift_exporter.monitor.windows import ONE_WINDOW, VALUES_PER_KEY, Grouped, sum_grouped
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.names import OTHER
from drift_exporter.monitor.wording.words import Words, quoted
from drift_exporter.signals.agreement import ReviewAgreement
from drift_exporter.signals.grouping import worth_showing
from drift_exporter.signals.objectives import Objectives
from drift_exporter.sources.dimensions import Agreement, filled_cells
from drift_exporter.sources.requests import GroupBy
from drift_exporter.stats.categorical_bins import FEWEST_ROWS_NAMED
from drift_exporter.stats.classification import LOOKS_PER_WINDOW
from drift_exporter.stats.counts import Counts, Flags
from drift_exporter.stats.holm import holm
from drift_exporter.stats.wilson import Interval, p_under

MOST_SLICES_REPORTED = 10
_LABELS = ("slice", "value", "window")
_LENGTHS: tuple[Length, ...] = ("main", "slow")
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
class SliceAgreement:
    """Its arrays are [window, value]. The last value is `(other)`, and one that is not shown has 0 rows."""

    values: list[str]
    reference: Interval
    current: dict[Length, Interval]
    weak: Flags
    still_weak: Flags


def _column(interval: Interval, index: int) -> Interval:
    return Interval(*(part[:, index] for part in interval))


class Slices(Signal):
    metrics = {
        "drift_slice_reviews": Metric("Reviews of a slice", _LABELS),
        **interval_metrics("drift_slice_agreement", "Agreement in a slice", "a slice's agreement", _LABELS),
    }

    @classmethod
    def is_on(cls, settings: MonitorSettings) -> bool:
        return bool(settings.labels and sliced_fields(settings))

    @classmethod
    def needs(cls, settings: MonitorSettings) -> Iterator[Need]:
        return (Need(field, "text", "slices") for field in sliced_fields(settings).values())

    @classmethod
    def definitions(cls, settings: MonitorSettings) -> Iterator[tuple[str, object]]:
        return ((f"slice {name}", field.sql or field.name) for name, field in sliced_fields(settings).items())

    @classmethod
    def learn(cls, learning: Learning, plan: Plan, reference: Reference) -> None:
        if learning.reviewed is None:
            return
        for name, field in sliced_fields(plan.settings).items():
            by_value = GroupBy(field, VALUES_PER_KEY)
            tally = learning.source.count(learning.reviewed, [plan.agreement], None, by_value)
            names, counts = sum_grouped(ONE_WINDOW, tally, [plan.agreement])
            common = counts.rows.sum(axis=(0, 2)) >= FEWEST_ROWS_NAMED
            reference.slices[name] = Grouped(tuple(compress(names, common)), counts[:, common])

    def silent_alerts(self) -> Iterator[SilentAlert]:
        if self.settings.labels and not sliced_fields(self.settings):
            yield SilentAlert(Lack.CONFIG, "QualityAtRisk for a slice", "there are no slices and no version")

    def grouped(self, length: Length) -> dict[str, Grouped]:
        return {
            name: self.frame.cut.grouped("reviews", field, (self.plan.agreement,), length)
            for name, field in self.plan.slices.items()
        }

    def filled(self, grouped: Grouped, names: tuple[str | None, ...]) -> Counts:
        """This counts [window, value, (disagree, agree)] of those values."""
        return grouped.aligned(names)[..., : filled_cells(self.plan.agreement)]

    @cached_property
    def by_name(self) -> dict[str, SliceAgreement]:
        frame, grouped = self.frame, {length: self.grouped(length) for length in _LENGTHS}
        names = {name: one.names for name, one in grouped["slow"].items()}
        counts = {
            length: {name: self.filled(one, names[name]) for name, one in each.items()}
            for length, each in grouped.items()
        }
        under = {length: self._surely_under(each) for length, each in counts.items()}
        whole, found = {length: frame[ReviewAgreement].objective.events(length) for length in _LENGTHS}, {}
        for name, values in names.items():
            known = frame.interval(self.filled(frame.reference.slices.get(name, _NOTHING), values))
            main, slow = (
                under[length][name] & self._is_news(counts[length][name], whole[length], known)
                for length in _LENGTHS
            )
            recent = frame.interval(counts["main"][name])
            # A bad window is no news of a slice that had such windows in the reference. A bad week is.
            usual = self.plan.limits.get(limit_key("reviews", "slice_drop"), -np.inf)
            main &= ~(known.share - recent.upper < usual) | np.reshape(
                not frame.is_rolling and frame.cut.has_slow_windows, (-1, 1)
            )
            recovered = (recent.rows >= self.thresholds.min_reviews) & (recent.share >= self._objective)
            weak, current, lately = main | (slow & ~recovered), {}, frame.interval(counts["slow"][name])
            is_under = (lately.rows >= self.thresholds.min_reviews) & (lately.upper < self._objective)
            still = is_under & ~recovered & self._is_news(counts["slow"][name], whole["slow"], known)
            for length in _LENGTHS:
                shown = weak | worth_showing(counts[length][name], self.plan, newest_too=name == "version")
                current[length] = frame.interval(_with_other(counts[length][name], shown, whole[length]))
            before = Interval(*(np.pad(part, [(0, 0), (0, 1)], constant_values=np.nan) for part in known))
            labels = [*self.plan.names(self.plan.slices[name], values), OTHER]
            found[name] = SliceAgreement(
                labels, before, current, *np.pad([weak, still], [(0, 0), (0, 0), (0, 1)])
            )
        return found

    @property
    def _objective(self) -> float:
        return self.settings.slo.agreement or np.nan

    def _surely_under(self, counts: dict[str, Counts]) -> dict[str, Flags]:
        """Holm's correction runs across all values of all slices."""
        if not (counts and self.settings.slo.agreement):
            return {name: np.zeros(one.rows.shape[:-1], dtype=bool) for name, one in counts.items()}
        fewest = self.thresholds.min_reviews
        tests = [
            np.where(one.rows.sum(axis=-1) >= fewest, p_under(one, self._objective), np.nan)
            for one in counts.values()
        ]
        under = holm(np.concatenate(tests, axis=-1)) < self.thresholds.p_value
        bounds = np.cumsum([test.shape[-1] for test in tests[:-1]], dtype=np.int64)
        return dict(zip(counts, np.split(under, bounds, axis=-1), strict=True))

    def _is_news(self, now: Counts, whole: Counts, before: Interval) -> Flags:
        """A value is worse than it was and than the rest, so that naming it tells something."""
        upper, rest = self.frame.interval(now).upper, Counts(whole.sums[:, :, None] - now.sums)
        was_weak = (
            (before.rows >= FEWEST_ROWS_NAMED) & (before.share < self._objective) & (upper >= before.lower)
        )
        like_the_rest = (rest.rows.sum(axis=-1) > 0) & (upper >= rest.shares[..., 1])
        is_news: Flags = ~was_weak & ~like_the_rest
        return is_news

    def review_findings(self) -> Iterator[Finding]:
        for name, part in self.by_name.items():
            for index in np.flatnonzero((part.weak | part.still_weak).any(axis=0)):
                subject, holds = f"{name}={part.values[index]}", part.weak[:, index]
                yield self.frame[Objectives].risk(
                    subject, holds, Slices._weak, lasts=part.still_weak[:, index], is_transient=True
                )

    def review_sizes(self) -> Iterator[Size]:
        falls, fewest = [np.zeros(len(self.frame.times))], self.thresholds.min_reviews
        for name, grouped in self.grouped("main").items():
            sides = self.frame.reference.slices.get(name, _NOTHING), grouped
            before, now = (self.filled(side, grouped.names) for side in sides)
            is_sure = (
                p_under(now, self.frame.interval(before).lower) < self.thresholds.p_value / LOOKS_PER_WINDOW
            )
            fall = before.shares[..., 1] - self.frame.interval(now).upper
            falls += list(np.where(is_sure & (now.rows.sum(axis=-1) >= fewest), fall, 0).T)
        yield Size("reviews", "slice_drop", np.max(falls, axis=0)[self.frame[ReviewAgreement].is_healthy])

    def _weak(self, subject: str, at: int) -> Words:
        name = max((name for name in sliced_fields(self.settings) if subject.startswith(f"{name}=")), key=len)
        value, part, percent = subject[len(name) + 1 :], self.by_name[name], formats.brief_percent
        summary, action = _A_WEAK_VERSION if name == "version" else _A_WEAK_SLICE
        where = f"where {quoted(name)} is {quoted(value)}"
        windows = (
            _column(each, part.values.index(value)) for each in part.current.values() if value in part.values
        )
        worst = min((one for one in windows if one.rows[at]), key=lambda one: one.upper[at], default=None)
        if worst is None:
            return Words(summary, f"{where}, agreement was surely under the objective.", action=action)
        return Words(
            summary,
            f"{where}, {percent(worst.share[at])} of {worst.rows[at]:.0f} reviews agree with the model. "
            f"The objective is {percent(self._objective)}.",
            f"the true share is between {percent(worst.lower[at])} and {percent(worst.upper[at])} "
            f"({percent(self.thresholds.confidence)} confidence).",
            action,
        )

    def series(self) -> Iterator[Series]:
        for name, part in self.by_name.items():
            for length, every in part.current.items():
                for index in np.flatnonzero(every.rows.any(axis=0)):
                    labels, interval = (name, part.values[index], length), _column(every, int(index))
                    reviews = np.where(interval.rows > 0, interval.rows, np.nan)
                    yield Series("drift_slice_reviews", labels, reviews)
                    yield from interval_series("drift_slice_agreement", labels, interval)

    def report(self, report: Report, at: int) -> None:
        frame, fewest, found = self.frame, self.thresholds.min_reviews, []
        # As the window itself reaches back when it is thin.
        is_thin = frame.is_rolling and frame[ReviewAgreement].objective.estimates["main"].rows[at] < fewest
        for name, part in self.by_name.items():
            for index, value in enumerate(part.values):
                weak = bool(part.weak[at, index])
                far_back = is_thin or (weak and part.current["main"].rows[at, index] < fewest)
                sides = part.reference, part.current["slow" if far_back else "main"]
                before, now = (Rate.of(self.plan, _column(side, index), at) for side in sides)
                if now.events:
                    # The upper bound ranks them, so that a slice with three reviews does not lead.
                    found.append(((not weak, now.upper, now.share), name, value, before, now, weak))
        found.sort(key=lambda entry: entry[0])
        for _, name, value, before, now, weak in found[:MOST_SLICES_REPORTED]:
            row: Row = {
                "Slice": f"{formats.isolated(name)} = {formats.isolated(value)}",
                "#Agree": now.fraction,
                "#Reference": formats.percent(before.share),
                "#Current": formats.percent(now.share),
                report.interval_heading: Cell(now.bounds, rate=now),
                "Verdict": Cell("weak", "investigate") if weak else "",
            }
            record = {"name": name, "value": value, "reference": before, "current": now, "weak": weak}
            report.add("slices", record, "Weakest slices", row)


def _with_other(counts: Counts, shown: Flags, whole: Counts) -> Counts:
    kept = counts.sums * shown[..., None]
    other = np.maximum(whole.sums - kept.sum(axis=-2), 0)
    return Counts(np.concatenate([kept, (other * (other[0] > 0))[:, :, None]], axis=-2))
