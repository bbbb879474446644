"""This signal watches whether predictions keep coming, and from which versions."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from drift_exporter.config.settings import LONGEST_WINDOW_FACTOR, MonitorSettings
from drift_exporter.config.values import format_duration
from drift_exporter.monitor.plan import Group, Plan, field_named
from drift_exporter.monitor.reference.content import Reference
from drift_exporter.monitor.reference.learning import Learning
from drift_exporter.monitor.report import Report
from drift_exporter.monitor.signal import Finding, Lack, Metric, Need, Series, Signal, SilentAlert
from drift_exporter.monitor.windows import sum_grouped
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import Words
from drift_exporter.signals.grouping import worth_showing
from drift_exporter.signals.silence import (
    UNWATCHED,
    Silence,
    learn_longest_gap,
    measure_silence,
    what_happened,
)
from drift_exporter.sources.dimensions import Everything
from drift_exporter.stats.counts import Flags, Floats

_LOOK_AT_THE_SERVICE = (
    "Check that the service is getting traffic, and that it still writes its predictions to the table."
)


class Traffic(Signal):
    metrics = {
        "drift_window_rows": Metric("Rows in the window"),
        "drift_window_seconds": Metric("Length of the window, after extending it to reach min_rows"),
        "drift_newest_row_timestamp_seconds": Metric("Time of the newest prediction"),
        "drift_ingestion_lag_seconds": Metric("Age of the newest prediction at the last refresh"),
        "drift_expect_every_seconds": Metric("Longest normal silence of predictions or labels", ("stream",)),
        "drift_version_rows": Metric("Rows in the window from a version", ("version",)),
        "drift_throughput_per_second": Metric("Predictions a second over the window"),
    }

    @classmethod
    def needs(cls, settings: MonitorSettings) -> Iterator[Need]:
        if version := settings.predictions.version:
            yield Need(field_named(settings, version), "text", "slices")

    @classmethod
    def learn(cls, learning: Learning, plan: Plan, reference: Reference) -> None:
        learn_longest_gap(learning, reference, "predictions")

    def silent_alerts(self) -> Iterator[SilentAlert]:
        if (period := self.settings.reference.period) and not self.plan.batch:
            longest = LONGEST_WINDOW_FACTOR * self.settings.window
            seconds = min(period[1], self.frame.timeline.now) - period[0]
            rows = self.frame.reference.predictions["rows"].rows.sum() * longest / seconds
            if rows < self.thresholds.min_rows:
                why = (
                    f"at the reference's rate {format_duration(longest)} hold {rows:.0f} rows, under min_rows"
                )
                yield SilentAlert(Lack.TRAFFIC, "FeatureDrift, InputDrift, OutputDrift, ShareShift", why)

    @cached_property
    def silence(self) -> Silence:
        """A report of past windows asks only whether predictions are still coming now."""
        frame = self.frame
        times = frame.times if frame.is_rolling else np.array([frame.timeline.now])
        return measure_silence(frame.timeline, "predictions", times)

    def unless_silent(self, stalled: Flags, theirs: Silence) -> Flags:
        """Without predictions there is nothing to review or rate, unless those had stopped first."""
        noticed = theirs.newest + theirs.expect_every + self.thresholds.persist * self.plan.step
        return stalled & (
            ~self.silence.too_long | (noticed < self.silence.newest + self.silence.expect_every)
        )

    @cached_property
    def _seconds(self) -> Floats:
        return (self.frame.times - self.frame.cut.steps.first * self.plan.step).astype(np.float64)

    @cached_property
    def per_second(self) -> Floats:
        seconds = self.frame.times - self.frame.rolling.windows("predictions", "plain").first * self.plan.step
        return np.asarray(self.frame.current(Group.PREDICTIONS, "rows", "plain").weight[:, 0] / seconds)

    @cached_property
    def versions(self) -> dict[str, Floats]:
        """These are each version's rows, undefined where it is too small to show."""
        if self.plan.version is None:
            return {}
        windows = self.frame.cut.steps
        grouped = sum_grouped(
            windows, self.frame.timeline.tally_of(Group.VERSIONS, "rows", windows.steps), [Everything()]
        )
        shown = worth_showing(grouped.counts, self.plan, newest_too=True)
        rows = np.where(shown, grouped.counts.rows[..., 0], np.nan)
        return dict(zip(self.plan.names(self.plan.version, grouped.names), rows.T, strict=True))

    def findings(self) -> Iterator[Finding]:
        frame, settings = self.frame, self.settings
        yield Finding("TooLittleData", "rows", ~frame.has_enough_rows, Traffic._too_little, must_last=False)
        thin = ~frame.has_enough_rows & (frame.rows > 0)
        if frame.is_rolling and thin.any() and (settings.features or settings.outputs or settings.shares):
            # No silence shows this, and waiting will not end it.
            since = frame.times - LONGEST_WINDOW_FACTOR * settings.window
            thin &= frame.timeline.began_before("predictions", since) & ~self.silence.too_long
            yield Finding("MonitorBlind", "too_few_rows", thin, Traffic._too_few_rows, is_transient=True)

    def sudden_findings(self) -> Iterator[Finding]:
        yield Finding("MonitorBlind", "no_rows", self.silence.too_long, Traffic._no_rows)

    def _too_little(self, _: str, at: int) -> Words:
        return Words("too few rows to judge", "the window has, or lately had, too few rows to measure drift.")

    def _too_few_rows(self, _: str, at: int) -> Words:
        return what_happened(
            "too few predictions to measure drift",
            f"even seven windows hold only {self.frame.rows[at]:.0f} rows, "
            f"and drift scores need {self.thresholds.min_rows}.",
            f"{_LOOK_AT_THE_SERVICE} If this much is normal, lengthen the window.",
        )

    def _no_rows(self, _: str, at: int) -> Words:
        return what_happened(
            "no new predictions",
            self.silence.sentences("prediction", at),
            f"{_LOOK_AT_THE_SERVICE} If the table is filled by periodic loads, raise "
            "`predictions.expect_every`.",
            UNWATCHED,
        )

    def series(self) -> Iterator[Series]:
        yield Series("drift_window_rows", (), self.frame.rows)
        yield Series("drift_window_seconds", (), self._seconds)
        yield Series("drift_newest_row_timestamp_seconds", (), self.silence.newest)
        yield Series("drift_ingestion_lag_seconds", (), self.frame.times - self.silence.newest)
        yield Series("drift_expect_every_seconds", ("predictions",), self.silence.expect_every)
        for version, rows in self.versions.items():
            yield Series("drift_version_rows", (version,), rows)
        yield Series("drift_throughput_per_second", (), self.per_second)

    def unmeasured(self, at: int) -> str:
        rows = formats.counted(self.frame.rows[at], "row")
        return f"Drift is not measured: the window has {rows} and needs {self.thresholds.min_rows:,}."

    def report(self, report: Report, at: int) -> None:
        silence, settings, rows = self.silence, self.settings, formats.counted(self.frame.rows[at], "row")
        newest = formats.value_at(silence.newest, -1)
        if silence.too_long[-1]:
            report.blind.append(
                "There is no prediction at all."
                if newest is None
                else f"No prediction for {formats.roughly(silence.times[-1] - newest)}, since "
                f"{formats.moment(newest)} UTC; one is expected every "
                f"{formats.roughly(silence.expect_every)}."
            )
        if not self.frame.has_enough_rows[at]:
            report.blind.append(self.unmeasured(at))
        if not self.frame.is_rolling:
            return
        report.scope = formats.span(self.frame.times[at] - self._seconds[at], self.frame.times[at])
        reached = self._seconds[at] >= settings.window + self.plan.step
        report.method["Window"] = (
            f"{report.scope}, {rows}. It is {format_duration(settings.window)} long, in steps of "
            f"{format_duration(self.plan.step)}{', and reached further back to find rows' * bool(reached)}."
        )
        if newest is not None:
            report.method["Newest prediction"] = f"{formats.moment(newest)} UTC."
        if versions := [name for name, counted in self.versions.items() if counted[at] > 0]:
            report.method["Versions"] = f"{formats.listed(versions, 8)}."
