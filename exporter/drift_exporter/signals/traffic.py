"""This signal watches whether predictions keep coming, and from which versions."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from drift_exporter.config.settings import LONGEST_WINDOW_FACTOR
from drift_exporter.config.values import format_duration
from drift_exporter.monitor.findings import Finding
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.reference.content import Reference
from drift_exporter.monitor.reference.learning import Learning
from drift_exporter.monitor.report import Report
from drift_exporter.monitor.signal import Clock, Metric, Series, Signal
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import Words
from drift_exporter.signals.grouping import worth_showing
from drift_exporter.signals.silence import (
    EXPECT_EVERY,
    UNWATCHED,
    Silence,
    learn_longest_gap,
    measure_silence,
    what_happened,
)
from drift_exporter.stats.counts import Flags, Floats
from drift_exporter.streams import BY_VERSION, PREDICTIONS

_LOOK_AT_THE_SERVICE = (
    "Check that the service is getting traffic, and that it still writes its predictions to the table."
)


class Traffic(Signal):
    metrics = EXPECT_EVERY | {
        "drift_window_rows": Metric("Rows in the window"),
        "drift_window_seconds": Metric("Length of the window, after extending it to reach min_rows"),
        "drift_newest_row_timestamp_seconds": Metric("Time of the newest prediction"),
        "drift_ingestion_lag_seconds": Metric("Age of the newest prediction at the last refresh"),
        "drift_version_rows": Metric("Rows in the window from a version", ("version",)),
        "drift_throughput_per_second": Metric("Predictions a second over the window"),
    }

    @classmethod
    def learn(cls, learning: Learning, plan: Plan, reference: Reference) -> None:
        learn_longest_gap(learning, reference, PREDICTIONS)

    @cached_property
    def silence(self) -> Silence:
        return measure_silence(self.frame.timeline, PREDICTIONS, self.frame.cut.present)

    def unless_silent(self, stalled: Flags, theirs: Silence) -> Flags:
        """Without predictions there is nothing to give feedback on, unless those had stopped first."""
        noticed = theirs.newest + theirs.expect_every + self.thresholds.persist * self.plan.step
        return stalled & (
            ~self.silence.too_long | (noticed < self.silence.newest + self.silence.expect_every)
        )

    @cached_property
    def _seconds(self) -> Floats:
        return (self.frame.times - self.frame.cut.steps.first * self.plan.step).astype(np.float64)

    @cached_property
    def per_second(self) -> Floats:
        seconds = self.frame.times - self.frame.rolling.windows(PREDICTIONS, "plain").first * self.plan.step
        return np.asarray(self.frame.current(PREDICTIONS.detail, "rows", "plain").weight[:, 0] / seconds)

    @cached_property
    def versions(self) -> dict[str, Floats]:
        """These are each version's rows, undefined where it is too small to show."""
        if self.plan.version is None:
            return {}
        windows = self.frame.cut.steps
        tally = self.frame.timeline.tally_of(BY_VERSION, "rows", windows.steps)
        shown = worth_showing(windows, tally, self.settings.max_slice_values, newest_too=True)
        rows = np.where(shown.flags, shown.rows, np.nan)
        return dict(zip(self.plan.names(self.plan.version, shown.values), rows.T, strict=True))

    def findings(self) -> Iterator[Finding]:
        frame, settings = self.frame, self.settings
        yield Finding("TooLittleData", "rows", ~frame.has_enough_rows, Traffic._too_little, must_last=False)
        thin = ~frame.has_enough_rows & (frame.rows > 0)
        if frame.cut.is_rolling and thin.any() and (settings.features or settings.outputs or settings.shares):
            # No silence shows this, and waiting will not end it.
            since = frame.times - LONGEST_WINDOW_FACTOR * settings.window
            thin &= frame.timeline.began_before(PREDICTIONS, since) & ~self.silence.too_long
            yield Finding("MonitorBlind", "too_few_rows", thin, Traffic._too_few_rows, is_transient=True)

    def _too_little(self, _: str, at: int) -> Words:
        return Words("too few rows to judge", "the window has, or lately had, too few rows to measure drift.")

    def _too_few_rows(self, _: str, at: int) -> Words:
        return what_happened(
            "too few predictions to measure drift",
            f"even seven windows hold only {self.frame.rows[at]:.0f} rows, "
            f"and drift scores need {self.thresholds.min_rows}.",
            f"{_LOOK_AT_THE_SERVICE} If this much is normal, lengthen the window.",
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
        if not self.frame.cut.is_rolling:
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


class NoRows(Signal):
    """Silence does not wait for a step end."""

    clock = Clock.PRESENT
    is_live_only = True

    def findings(self) -> Iterator[Finding]:
        yield Finding("MonitorBlind", "no_rows", self.frame[Traffic].silence.too_long, NoRows._no_rows)

    def _no_rows(self, _: str, at: int) -> Words:
        return what_happened(
            "no new predictions",
            self.frame[Traffic].silence.sentences("prediction", at),
            f"{_LOOK_AT_THE_SERVICE} If the table is filled by periodic loads, raise "
            "`predictions.expect_every`.",
            UNWATCHED,
        )
