"""This signal measures how often reviews agree with the model."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.config.values import format_duration
from drift_exporter.monitor.cuts import SLO_LENGTHS, Length
from drift_exporter.monitor.plan import Group, Plan, compared_pairs
from drift_exporter.monitor.reference.limits import limit_key
from drift_exporter.monitor.report import Rate, Report
from drift_exporter.monitor.series import interval_metrics, interval_series
from drift_exporter.monitor.signal import LabelSignal, Lack, Metric, Need, Series, SilentAlert, Size
from drift_exporter.monitor.windows import Windows, sum_over
from drift_exporter.monitor.wording import formats
from drift_exporter.signals.objective import HasObjectives, ShareObjective
from drift_exporter.signals.quality import add_measure, needs_of_pair
from drift_exporter.sources.dimensions import Agreement, Cross, Dimension, Lag, filled_cells
from drift_exporter.sources.requests import Tally
from drift_exporter.sources.tallies import changes, compact, select, within
from drift_exporter.stats.classification import LOOKS_PER_WINDOW
from drift_exporter.stats.counts import Counts, Flags, Floats
from drift_exporter.stats.wilson import Interval, p_under, reviews_needed

_WINDOW, _FIELD = ("window",), ("field",)


class ReviewAgreement(LabelSignal, HasObjectives):
    metrics = {
        "drift_reviews": Metric("Reviews that arrived in the window", _WINDOW),
        "drift_agreeing_reviews": Metric("Reviews that agree with the model", _WINDOW),
        **interval_metrics(
            "drift_agreement", "Share of reviews that agree with the model", "agreement", _WINDOW
        ),
        "drift_agreement_reference_ratio": Metric("Agreement in the reference"),
        **interval_metrics(
            "drift_field_agreement", "Agreement on one compared field", "a field's agreement", _FIELD
        ),
        "drift_disagreement_timestamp_seconds": Metric(
            "Earliest and latest dates of the predictions that reviews disagree with", ("window", "bound")
        ),
        "drift_reviews_needed": Metric("Reviews needed for a margin of 5 points at the objective"),
    }

    @classmethod
    def needs(cls, settings: MonitorSettings) -> Iterator[Need]:
        for name, pair in compared_pairs(settings).items():
            yield from needs_of_pair(pair, "labels", (Group.QUALITY, f"field:{name}"), is_vital=True)

    @classmethod
    def definitions(cls, settings: MonitorSettings) -> Iterator[tuple[str, object]]:
        labels = settings.labels
        assert labels is not None
        compared = [
            {"column": name} | answer.model_dump(include={"label", "sql", "within"}, exclude_none=True)
            for name, answer in labels.compare.items()
        ]
        yield "labels.compare", compared
        counted = labels.model_dump(include={"audit", "absent"}, exclude_none=True)
        if labels.horizon:
            counted["horizon"] = "all" if labels.horizon == "all" else format_duration(labels.horizon)
        yield "labels", counted

    @classmethod
    def dimensions(cls, plan: Plan) -> Iterator[tuple[Group, str, Dimension]]:
        for name, pair in plan.compared.items():
            yield Group.QUALITY, f"field:{name}", Agreement((pair,))
        if labels := plan.settings.labels:
            longest = max(labels.longest_delay, labels.absent.after if labels.absent else 0)
            yield Group.OUTCOMES, "lag", Cross(Lag(longest // plan.step + 2), plan.agreement)

    def silent_alerts(self) -> Iterator[SilentAlert]:
        settings, fewest = self.settings, self.thresholds.min_reviews
        if not settings.labels:
            alerts = "ConceptDrift" if settings.ratings else "QualityAtRisk, ConceptDrift, LabelsStalled"
            yield SilentAlert(Lack.CONFIG, alerts, "there are no labels")
            return
        if not settings.slo.agreement:
            yield SilentAlert(
                Lack.CONFIG, "QualityAtRisk for a slice or expected agreement", "there is no slo.agreement"
            )
        if (reviews := self.reference.rows[0]) < fewest:
            why = f"the reference has {reviews:.0f} reviews, under min_reviews"
            yield SilentAlert(
                Lack.REFERENCE, "ConceptDrift, and QualityAtRisk for expected agreement and ROC AUC", why
            )
        if settings.slo.agreement and (period := settings.reference.period):
            reviews *= settings.slo_windows["slow"] / (min(period[1], self.frame.timeline.now) - period[0])
            if 0 < reviews < fewest:
                why = (
                    f"at the reference's rate the slow window holds {reviews:.0f} reviews, under min_reviews"
                )
                yield SilentAlert(Lack.TRAFFIC, "SLOBreach for agreement", why)

    @cached_property
    def reference(self) -> Interval:
        return self.frame.interval(self.frame.before(Group.QUALITY, "agreement").filled)

    @cached_property
    def current(self) -> Interval:
        """Its window reaches back for enough reviews, as the SLO windows never do."""
        return self.frame.interval(self.frame.current(Group.QUALITY, "agreement").filled)

    @cached_property
    def objective(self) -> ShareObjective:
        good_events = "reviews agree with the model"
        if self.reference.rows[0]:
            good_events += f", against {formats.brief_percent(self.reference.share[0])} in the reference"
        target, summary = self.settings.slo.agreement, "the model is wrong too often"
        outcomes = np.array([0, 1, -1])
        described = Group.OUTCOMES, summary, good_events, "agreement", outcomes
        return ShareObjective(self.frame, "agreement", target, *described, in_reference=self._known_reference)

    @property
    def has_reference(self) -> bool:
        """The reference has enough reviews to compare with."""
        return bool(self.reference.rows[0] >= self.thresholds.min_reviews)

    def _known_reference(self) -> float:
        return float(self.reference.share[0]) if self.has_reference else np.nan

    def objectives(self) -> list[ShareObjective]:
        return [self.objective]

    @cached_property
    def has_fallen_enough(self) -> Flags:
        """It fell by `agreement_drop`, or by half the room above the objective, or there is no telling.

        This asks only how large the fall is. The sign that it goes with has its own test against chance.
        """
        before, objective = self.reference.share, self.settings.slo.agreement
        stated = self.settings.thresholds
        room = np.maximum(before - objective, 0) if objective else 1 - before
        drop = np.minimum(stated.agreement_drop, room / 2)
        if "agreement_drop" not in stated.model_fields_set:
            learned = self.plan.limits.get(limit_key("reviews", "agreement_drop"), 0)
            drop = np.maximum(drop, np.minimum(learned, room))  # To be under the objective always matters.
        return ~self.frame.has_enough_reviews | (before - self.current.share >= drop)

    @property
    def fall_sentence(self) -> str:
        share = formats.value_at(self.reference.share, 0)
        if share is None:
            return ""
        return f" Agreement slipped from the reference's {formats.brief_percent(share)}."

    @property
    def is_healthy(self) -> Flags:
        """Limits are learned only from these windows."""
        return self.frame.has_enough_reviews & ~(self.current.upper < (self.settings.slo.agreement or 0))

    def _by_prediction(self, steps: range) -> Tally:
        """These are the reviews that arrived in these steps, with the prediction's step as their origin."""
        tally = self.frame.timeline.tally_of(Group.OUTCOMES, "lag", steps)
        lag, agreement = np.divmod(tally.cell, self.plan.agreement.size)
        return compact(replace(tally, origin=tally.origin - lag, cell=agreement))

    def of_predictions(self, predicted: Windows) -> Counts:
        """This counts [window, (disagree, agree)] of the reviews, so far, of each window's predictions."""
        counts = sum_over(predicted, self._by_prediction(predicted.steps), self.plan.agreement.size)
        return counts[:, : filled_cells(self.plan.agreement)]

    @cached_property
    def disagreement_dates(self) -> dict[Length, list[Floats]]:
        """These bound, in whole steps, the predictions that each window's reviews disagree with."""
        rolling = self.frame.rolling
        steps = rolling.windows("reviews", "slow").steps
        tally = within(
            rolling.whole_tally(Group.OUTCOMES, steps), self.plan.layouts[Group.OUTCOMES].cells["lag"]
        )
        tally = select(tally, (tally.cell % self.plan.agreement.size == 0) & (tally.sums[0] > 0))
        predicted = tally.key - tally.cell // self.plan.agreement.size
        (starts,) = np.nonzero(changes(tally.key, tally.origin))
        found: dict[Length, list[Floats]] = {}
        for length in SLO_LENGTHS:
            inside = rolling.windows("reviews", length).holding(tally.key[starts], tally.origin[starts])
            found[length] = [
                extreme.reduce(np.where(inside, extreme.reduceat(times, starts), np.nan), -1, initial=np.nan)
                for extreme, times in (
                    (np.fmin, predicted * self.plan.step),
                    (np.fmax, (predicted + 1) * self.plan.step),
                )
            ]
        return found

    @cached_property
    def _fields(self) -> dict[str, list[Interval]]:
        sides = {name: self.frame.sides(Group.QUALITY, f"field:{name}") for name in self.plan.compared}
        return {name: [self.frame.interval(side.filled) for side in both] for name, both in sides.items()}

    def review_sizes(self) -> Iterator[Size]:
        """A fall that chance explains counts as 0, since findings have their own tests against chance."""
        p_value = p_under(self.frame.current(Group.QUALITY, "agreement").filled, self.reference.lower)
        is_sure = p_value < self.thresholds.p_value / LOOKS_PER_WINDOW
        fall = (self.reference.share - self.current.share) * is_sure
        yield Size("reviews", "agreement_drop", fall[self.is_healthy])

    def series(self) -> Iterator[Series]:
        for length, interval in self.objective.estimates.items():
            yield Series("drift_reviews", (length,), interval.rows)
            yield Series("drift_agreeing_reviews", (length,), self.objective.events(length).rows[:, 1])
            yield from interval_series("drift_agreement", (length,), interval)
            for bound, time in zip(("earliest", "latest"), self.disagreement_dates[length], strict=True):
                yield Series("drift_disagreement_timestamp_seconds", (length, bound), time)
        if self.objective.target:
            yield Series("drift_reviews_needed", (), reviews_needed(self.objective.target))
        yield Series("drift_agreement_reference_ratio", (), self.reference.share)
        for name, (_, now) in self._fields.items():
            yield from interval_series("drift_field_agreement", (name,), now)

    def report(self, report: Report, at: int) -> None:
        before, now = (Rate.of(self.plan, side, at) for side in (self.reference, self.current))
        target, limits = self.objective.target, self.thresholds
        report.facts["agreement"] = {
            "reference": before,
            "current": now,
            "objective": target,
            "expected": None,
        }
        reviews = f"{now.bounds}, {formats.counted(now.events, 'review')}" if now.events else "no reviews"
        objective = f"objective {formats.setting(target)}" if target else "no objective"
        report.tiles[:0] = [
            ("Agreement", formats.percent(now.share), reviews),
            ("In the reference", formats.percent(before.share), objective),
        ]
        for name, (was, is_now) in self._fields.items() if len(self._fields) > 1 else ():
            add_measure(report, f"agreement on {name}", was.share, is_now.share, at, formats.percent)
        pairs = [
            name + ("" if pair.within is None else f" (within {pair.within:g})")
            for name, pair in self.plan.compared.items()
        ]
        report.method["Agreement"] = (
            f"A review agrees when it confirms {formats.listed(pairs, 20)}. Intervals are Wilson's, at "
            f"{formats.setting(limits.confidence)}. A verdict needs "
            f"{formats.counted(limits.min_reviews, 'review')}."
        )
