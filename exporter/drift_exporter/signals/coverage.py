"""This signal watches whether labels keep coming, and how late."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from drift_exporter.config.values import SECONDS_IN
from drift_exporter.monitor.findings import Finding
from drift_exporter.monitor.plan import Layout, Plan
from drift_exporter.monitor.reference.content import Reference
from drift_exporter.monitor.reference.learning import Learning
from drift_exporter.monitor.report import Report
from drift_exporter.monitor.series import period_series
from drift_exporter.monitor.signal import Clock, LabelSignal, Metric, Series, Signal
from drift_exporter.monitor.windows import sum_over
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import Words
from drift_exporter.signals.agreement import ReviewAgreement, lack_events
from drift_exporter.signals.indicators import Indicators
from drift_exporter.signals.silence import (
    EXPECT_EVERY,
    Silence,
    blame_words,
    lateness,
    learn_longest_gap,
    measure_silence,
    what_happened,
)
from drift_exporter.signals.traffic import Traffic
from drift_exporter.sources.dimensions import (
    Cross,
    Delay,
    Dimension,
    Everything,
    Lag,
    Numbers,
    ReviewedWithin,
    filled_cells,
)
from drift_exporter.sources.requests import Tally
from drift_exporter.sources.reviews.joins import EARLY
from drift_exporter.sources.tallies import compact, select
from drift_exporter.stats.counts import Counts, Flags, Floats, Integers, ratio
from drift_exporter.stats.numeric import quantile
from drift_exporter.stats.numeric_bins import log_edges
from drift_exporter.stats.wilson import Interval
from drift_exporter.streams import LABELS, PREDICTIONS, Group, Stream

_DELAYS = Numbers(Delay(), log_edges(1, 1000 * SECONDS_IN["d"], 20), summed=True)


def _delay(reference: Reference, share: float) -> float:
    """That share of the reference's reviews came within this many seconds."""
    return float(quantile(reference.reviews["delay"][0, : filled_cells(_DELAYS)], _DELAYS.edges, share))


def _no_and_yes(everything: Counts, yes: Counts) -> Counts:
    return Counts(np.concatenate([np.maximum(0, everything.sums - yes.sums), yes.sums], axis=-1))


class Coverage(LabelSignal):
    clock = Clock.STEP_ENDS
    is_live_only = True
    metrics = EXPECT_EVERY | {
        "drift_newest_review_timestamp_seconds": Metric("Time of the newest review"),
        "drift_evidence_age_seconds": Metric(
            "How far back windows of reviews end, for late labels without a time"
        ),
        "drift_label_coverage_ratio": Metric("Share of the window's predictions that have a review"),
        "drift_matured_coverage_ratio": Metric(
            "Share reviewed of predictions old enough for it", ("period",)
        ),
        "drift_review_delay_seconds": Metric("Time from prediction to review", ("percentile",)),
    }

    @classmethod
    def dimensions(cls, plan: Plan) -> Iterator[tuple[Group, str, Dimension]]:
        yield LABELS.detail, "delay", _DELAYS

    @classmethod
    def learn(cls, learning: Learning, plan: Plan, reference: Reference) -> None:
        learn_longest_gap(learning, reference, LABELS)
        labels, reference.median_delay = plan.settings.labels, int(np.nan_to_num(_delay(reference, 0.5)))
        has_reviews = reference.reviews["agreement"].rows.sum() >= plan.thresholds.min_reviews
        if labels and not labels.absent and has_reviews:
            reference.maturity = (int(_delay(reference, 0.95)) // plan.step + 1) * plan.step
            timely, layout = ReviewedWithin(reference.maturity), Layout({"rows": Everything()})
            reviewed = learning.count(learning.period and learning.reviewed, Layout({"timely": timely}))
            reference.reviews["matured"] = _no_and_yes(
                learning.count(learning.period, layout)["rows"], reviewed["timely"][:, 1:]
            )

    @cached_property
    def _silence(self) -> Silence:
        return measure_silence(self.frame.timeline, LABELS, self.frame.times)

    @cached_property
    def _coverage(self) -> Floats:
        reviews = self.frame[ReviewAgreement].of_predictions(self.frame.cut.steps).rows.sum(axis=-1)
        return np.minimum(1, ratio(reviews, self.frame.rows))

    @cached_property
    def _matured(self) -> tuple[Interval, Interval] | None:
        """This is the coverage of the reference, and of the last window old enough for its reviews."""
        frame, step, maturity = self.frame, self.plan.step, self.frame.reference.maturity
        if maturity is None:
            return None
        ends = frame.rolling.review_times // step * step - maturity
        now = frame.timeline.settled(("matured", ends.tobytes()), lambda: self._count_timely(ends, maturity))
        return frame.interval(frame.reference.reviews["matured"]), frame.interval(now)

    def _count_timely(self, ends: Integers, maturity: int) -> Counts:
        """Reviews are counted by arrival, as always, and then moved to their prediction's step."""
        timeline, early, late = self.frame.timeline, -(-EARLY // self.plan.step), maturity // self.plan.step
        windows, lag = timeline.windows(ends), Lag(early + late + 2, early)
        steps = range(windows.steps.start - early, windows.steps.stop + late)
        tally = timeline.tally(LABELS, (Cross(ReviewedWithin(maturity), lag),), steps)
        tally = select(tally, tally.cell >= lag.size)
        predicted = tally.origin - (tally.cell - lag.size - early)
        timely = sum_over(windows, compact(Tally(predicted, predicted, 0 * predicted, tally.sums)), 1)
        return _no_and_yes(
            sum_over(windows, timeline.tally_of(PREDICTIONS.detail, "rows", windows.steps), 1), timely
        )

    @property
    def _is_dated(self) -> bool:
        return bool(self.settings.labels and self.settings.labels.time)

    def _delay(self, share: float) -> Floats:
        return quantile(self.frame.current(LABELS.detail, "delay").filled, _DELAYS.edges, share)

    def findings(self) -> Iterator[Finding]:
        stalled = self._silence.too_long
        if not self.settings.labels_are_untimed and self._matured:
            before, now = self._matured
            stalled = stalled | (now.upper < before.lower / 2)
        yield self.finding(stalled)

    def finding(self, stalled: Flags) -> Finding:
        holds = self.frame[Traffic].unless_silent(stalled, self._silence) if stalled.any() else stalled
        return Finding("LabelsStalled", LABELS, holds, _stalled)

    def words(self, at: int) -> Words:
        if blamed := blame_words(self.frame.timeline, LABELS, "the label", "labels.compare"):
            return blamed
        said = [self._silence.sentences("review", at), lateness(self.frame, LABELS, at)]
        if self._matured and self._matured[1].rows[at]:
            before, now = self._matured[0].value[0], self._matured[1].value[at]
            said.append(
                f"Of the predictions old enough for a review, {formats.brief_percent(now)} have one, "
                f"against {formats.brief_percent(before)} in the reference."
            )
        stated = self.frame[Indicators].stated(Clock.LABELS)
        events = ((objective.estimate("slow").rows[at], objective.name) for objective in stated)
        rows, name = min(events, default=(np.inf, ""))
        if rows < self.thresholds.min_reviews:
            said.append(f"In the slow window, {rows:.0f} count toward {name}, which is too few to page.")
        return what_happened(
            "reviews have stopped or thinned out",
            " ".join(filter(None, said)),
            "Ask whether people are still reviewing, then check the job that loads their reviews, "
            "and that their ids match those of the predictions. "
            "If labels are always this late, raise `labels.expect_every`.",
            "Uncertain. Without reviews, a model that goes wrong cannot page.",
        )

    def series(self) -> Iterator[Series]:
        yield Series("drift_newest_review_timestamp_seconds", (), self._silence.newest)
        yield Series("drift_expect_every_seconds", ("labels",), self._silence.expect_every)
        age = np.where(
            self.settings.labels_are_untimed, self.frame.times - self.frame.cut.review_times, np.nan
        )
        yield Series("drift_evidence_age_seconds", (), age)
        yield Series("drift_label_coverage_ratio", (), self._coverage)
        matured = (side.value for side in self._matured or ())
        yield from period_series("drift_matured_coverage_ratio", (), *matured)
        for percentile in (50, 95) if self._is_dated else ():
            yield Series("drift_review_delay_seconds", (str(percentile),), self._delay(percentile / 100))

    def report(self, report: Report, at: int) -> None:
        report.notes += filter(None, [lateness(self.frame, LABELS, at)])
        if (newest := formats.value_at(self._silence.newest, at)) is None:
            return
        counted_by = "their prediction's time" if self.settings.labels_are_untimed else "when they arrived"
        said = f"Counted by {counted_by}, the newest at {formats.moment(newest)} UTC."
        if self._is_dated and (delay := self._delay(0.5)[at]) >= 1:
            said += f" Half come within {formats.roughly(delay)}."
        if (coverage := formats.value_at(self._coverage, at)) is not None:
            said += f" {formats.percent(coverage, 0)} of the window's rows have one."
        report.method["Reviews"] = said


class UselessLabels(LabelSignal):
    """Labels arrive, yet none matches a prediction, or too few count for an objective ever to page."""

    is_live_only = True

    def findings(self) -> Iterator[Finding]:
        frame = self.frame
        slow = self.settings.slo_windows["slow"]
        absent = self.plan.feedback[LABELS].absent
        after = absent.after if absent else 0
        too_few = lack_events(frame, frame[Indicators].stated(Clock.LABELS))
        if too_few.any():
            too_few &= frame.timeline.began_before(LABELS, frame.times - slow - after)
        none_matches = (frame[ReviewAgreement].measure.estimate("slow").rows == 0) & (after == 0)
        useless = too_few | none_matches
        if useless.any():
            useless &= frame.timeline.last_seen(LABELS, frame.times) >= frame.times - slow
        yield frame[Coverage].finding(useless)


def _stalled(signal: Signal, _: Stream, at: int) -> Words:
    return signal.frame[Coverage].words(at)
