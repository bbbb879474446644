"""This signal measures how often reviews agree with the model."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.config.values import format_duration
from drift_exporter.indicators.indicator import Declarer, Indicator, Promise, Versus, Wording
from drift_exporter.indicators.measure import Measure
from drift_exporter.indicators.objective import Objective
from drift_exporter.indicators.share import ShareScale
from drift_exporter.monitor.cuts import SLO_LENGTHS, Length
from drift_exporter.monitor.findings import Finding, Subject
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.plan import Need, Plan, compared_pairs
from drift_exporter.monitor.reference.learning import TRAINING, Learning
from drift_exporter.monitor.reference.limits import limit_key
from drift_exporter.monitor.report import Rate, Report
from drift_exporter.monitor.series import interval_metrics, interval_series
from drift_exporter.monitor.signal import Clock, LabelSignal, Metric, Series, Size
from drift_exporter.monitor.windows import Windows, sum_over
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import Words
from drift_exporter.signals.actions import on_wrong_answers
from drift_exporter.signals.indicators import Indicators
from drift_exporter.signals.quality import add_measure, needs_of_pair
from drift_exporter.sources.dimensions import Agreement, Cross, Dimension, Lag, Pair, filled_cells
from drift_exporter.sources.requests import Rows, Tally
from drift_exporter.sources.tallies import changes, compact, select, within
from drift_exporter.stats.counts import Counts, Flags, Floats
from drift_exporter.stats.persistence import LOOKS_PER_WINDOW
from drift_exporter.stats.wilson import Interval, p_under, reviews_needed
from drift_exporter.streams import LABELS, Group

AGREEMENT = "agreement"
MOST_CLASSES = 50
_WINDOW = ("window",)
_FIELD = ("field",)
# However wild the reference was, a fall of this much matters.
LARGEST_LEARNED_DROP = 0.2


class ReviewAgreement(LabelSignal, Declarer):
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
            yield from needs_of_pair(pair, "labels", (LABELS.detail, f"field:{name}"), is_vital=True)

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
    def learn_bins(cls, learning: Learning) -> None:
        for name, pair in compared_pairs(learning.settings).items():
            if pair.within is None:
                actual, predicted = learning.classes(pair)
                classes = actual | predicted or _recent_classes(learning, pair)
                learning.binning.classes[name] = tuple(sorted(classes)[: MOST_CLASSES + 1])

    @classmethod
    def indicators(cls, plan: Plan) -> Iterator[Indicator]:
        target = plan.settings.slo.agreement
        counted = {AGREEMENT: plan.agreement}
        yield Indicator(
            name=AGREEMENT,
            stream=LABELS,
            counted=counted,
            scale=partial(ShareScale, outcomes=(0, 1, -1), target=target),
            wording=Wording(
                measure="agreement",
                events="reviews",
                good_events="reviews agree with the model",
                too_bad="the model is wrong too often",
                action=on_wrong_answers(plan),
            ),
            better=1,
            versus=Versus("quality", AGREEMENT),
            promise=Promise(AGREEMENT, over=target),
            stored_by_slice=counted,
        )

    @classmethod
    def dimensions(cls, plan: Plan) -> Iterator[tuple[Group, str, Dimension]]:
        for name, pair in plan.compared.items():
            yield LABELS.detail, f"field:{name}", Agreement((pair,))
        if labels := plan.settings.labels:
            longest = max(labels.longest_delay, labels.absent.after if labels.absent else 0)
            yield LABELS.totals, "lag", Cross(Lag(longest // plan.step + 2), plan.agreement)

    @property
    def measure(self) -> Measure:
        return self.frame[Indicators].measures[AGREEMENT]

    @property
    def reference(self) -> Interval:
        return self.measure.scale.reference

    @cached_property
    def current(self) -> Interval:
        """Its window reaches back for enough reviews, as the SLO windows never do."""
        return self.frame.interval(self.events("extended"))

    @property
    def has_reference(self) -> bool:
        """Whether the reference has enough reviews to compare with."""
        return self.measure.reference_at(0) is not None

    def events(self, length: Length) -> Counts:
        """Count [window, (disagree, agree)]."""
        return self.frame.current(LABELS.totals, AGREEMENT, length).filled

    def findings(self) -> Iterator[Finding]:
        objectives = self.frame[Indicators].objectives.values()
        too_few = lack_events(self.frame, [listed for listed in objectives if listed.clock is Clock.LABELS])
        yield Finding("TooLittleData", "reviews", too_few, ReviewAgreement._too_few, must_last=False)

    def _too_few(self, _: str, at: int) -> Words:
        return Words("too few reviews to judge", "there are too few to say whether the model is right.")

    @cached_property
    def has_fallen_enough(self) -> Flags:
        """It fell by `agreement_drop`, or by half the room above the objective, or there is no telling.

        This asks only how large the fall is. The sign that it goes with has its own test against chance.
        """
        before, objective = self.reference.value, self.settings.slo.agreement
        stated = self.settings.thresholds
        room = np.maximum(before - objective, 0) if objective else 1 - before
        drop = np.minimum(stated.agreement_drop, room / 2)
        if "agreement_drop" not in stated.model_fields_set:
            learned = self.plan.limits.get(limit_key("reviews", "agreement_drop"), 0)
            drop = np.maximum(drop, np.minimum(learned, room))  # To be under the objective always matters.
        return ~self.frame.has_enough_reviews | (before - self.current.value >= drop)

    @property
    def fall_sentence(self) -> str:
        share = formats.value_at(self.reference.value, 0)
        if share is None:
            return ""
        return f" Agreement slipped from the reference's {formats.brief_percent(share)}."

    @property
    def is_healthy(self) -> Flags:
        """Limits are learned only from these windows."""
        return self.frame.has_enough_reviews & ~(self.current.upper < (self.settings.slo.agreement or 0))

    def _by_prediction(self, steps: range) -> Tally:
        """These are the reviews that arrived in these steps, with the prediction's step as their origin."""
        tally = self.frame.timeline.tally_of(LABELS.totals, "lag", steps)
        lag, agreement = np.divmod(tally.cell, self.plan.agreement.size)
        return compact(replace(tally, origin=tally.origin - lag, cell=agreement))

    def of_predictions(self, predicted: Windows) -> Counts:
        """This counts [window, (disagree, agree)] of the reviews, so far, of each window's predictions."""
        counts = sum_over(predicted, self._by_prediction(predicted.steps), self.plan.agreement.size)
        return counts[:, : filled_cells(self.plan.agreement)]

    def by_lag(self) -> Tally:
        """Return the slow windows' reviews, with a cell for each lag and each outcome."""
        rolling = self.frame.rolling
        steps = rolling.windows(LABELS, "slow").steps
        return within(
            rolling.whole_tally(LABELS.totals, steps), self.plan.layouts[LABELS.totals].cells["lag"]
        )

    @cached_property
    def disagreement_dates(self) -> dict[Length, list[Floats]]:
        """These bound, in whole steps, the predictions that each window's reviews disagree with."""
        rolling = self.frame.rolling
        tally = self.by_lag()
        tally = select(tally, (tally.cell % self.plan.agreement.size == 0) & (tally.sums[0] > 0))
        predicted = tally.key - tally.cell // self.plan.agreement.size
        (starts,) = np.nonzero(changes(tally.key, tally.origin))
        found: dict[Length, list[Floats]] = {}
        for length in SLO_LENGTHS:
            inside = rolling.windows(LABELS, length).holding(tally.key[starts], tally.origin[starts])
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
        sides = {name: self.frame.sides(LABELS, f"field:{name}") for name in self.plan.compared}
        return {name: [self.frame.interval(side.filled) for side in both] for name, both in sides.items()}

    def sizes(self) -> Iterator[Size]:
        """A fall that chance explains counts as 0, since findings have their own tests against chance."""
        p_value = p_under(self.events("extended"), self.reference.lower)
        is_sure = p_value < self.thresholds.p_value / LOOKS_PER_WINDOW
        fall = (self.reference.value - self.current.value) * is_sure
        yield Size("reviews", "agreement_drop", fall[self.is_healthy], ceiling=LARGEST_LEARNED_DROP)

    def series(self) -> Iterator[Series]:
        for length in SLO_LENGTHS:
            interval = self.measure.estimate(length)
            yield Series("drift_reviews", (length,), interval.rows)
            yield Series("drift_agreeing_reviews", (length,), self.events(length).rows[:, 1])
            yield from interval_series("drift_agreement", (length,), interval)
            for bound, time in zip(("earliest", "latest"), self.disagreement_dates[length], strict=True):
                yield Series("drift_disagreement_timestamp_seconds", (length, bound), time)
        if target := self.settings.slo.agreement:
            yield Series("drift_reviews_needed", (), reviews_needed(target))
        yield Series("drift_agreement_reference_ratio", (), self.reference.value)
        for name, (_, now) in self._fields.items():
            yield from interval_series("drift_field_agreement", (name,), now)

    def report(self, report: Report, at: int) -> None:
        before, now = (Rate.of(self.plan, side, at) for side in (self.reference, self.current))
        target, limits = self.settings.slo.agreement, self.thresholds
        report.facts["agreement"] = {"reference": before, "current": now, "objective": target}
        for name, (was, is_now) in self._fields.items() if len(self._fields) > 1 else ():
            add_measure(report, f"agreement on {name}", was.value, is_now.value, at, formats.percent)
        pairs = [
            name + ("" if pair.within is None else f" (within {pair.within:g})")
            for name, pair in self.plan.compared.items()
        ]
        report.method |= self.frame.cut.method
        report.method["Agreement"] = (
            f"A review agrees when it confirms {formats.listed(pairs, 20)}. Intervals are Wilson's, at "
            f"{formats.setting(limits.confidence)}. A verdict needs "
            f"{formats.counted(limits.min_reviews, 'review')}."
        )


def _recent_classes(learning: Learning, pair: Pair) -> Counter[str]:
    """A reference without reviews names no classes, and the model would be taken for one of 0 and 1."""
    if learning.reviewed == TRAINING or (newest := learning.source.newest("labels", learning.now)) is None:
        return Counter()
    rows = Rows("reviews", int(newest) - learning.settings.slo_windows["slow"], int(newest) + 1, learning.now)
    return sum(learning.classes_in(rows, pair), Counter())


def lack_events(frame: Frame, objectives: Iterable[Objective]) -> Flags:
    """Return where even the slow window has too few events for one of these objectives."""
    too_few = (
        objective.estimate("slow").rows < frame.plan.thresholds.min_reviews for objective in objectives
    )
    return np.asarray(np.any([frame.never, *too_few], axis=0))


def risk(subject: Subject, holds: Flags, words: Callable[[Any, Any, int], Words], **more: Any) -> Finding:
    """Return a warning that rests on the labels, which any page on them covers."""
    return Finding("QualityAtRisk", subject, holds, words, topic=LABELS.name, **more)
