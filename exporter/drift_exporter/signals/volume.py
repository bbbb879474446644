"""This signal finds a load that came short: under half the rows of the reference's quietest window or run."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from drift_exporter.monitor.plan import Group
from drift_exporter.monitor.reference.limits import limit_key, why_not_learned
from drift_exporter.monitor.signal import Finding, Lack, Metric, Series, Signal, SilentAlert, Size
from drift_exporter.monitor.windows import Windows
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import EASING, Words, quoted
from drift_exporter.signals.silence import patience
from drift_exporter.sources.dimensions import Everything
from drift_exporter.stats.counts import Floats
from drift_exporter.stats.persistence import steps_since

# Half of fewer rows than this is within three standard deviations of them.
_FEWEST_TO_TELL = 36


class Volume(Signal):
    metrics = {"drift_quietest_rows": Metric("Rows in the reference's quietest window or run")}

    @cached_property
    def _quietest(self) -> float:
        """A period that is too short to learn from has its mean window stand in."""
        period, plan = self.settings.reference.period, self.plan
        learned = plan.limits.get(limit_key("rows", "quietest"), np.nan)
        if (
            plan.batch
            or plan.limits
            or not period
            or not self.settings.reference.has_ended(self.frame.timeline.now)
        ):
            return learned
        windows = (period[1] - period[0]) / self.settings.window
        return (
            float(self.frame.reference.predictions["rows"].weight.sum() / windows) if windows >= 1 else np.nan
        )

    @cached_property
    def _rows(self) -> Floats:
        """A window counts only where it may be short. One that a silence has cut into was told of already."""
        frame, plan = self.frame, self.plan
        if not frame.is_rolling or plan.batch:
            return frame.cut.volumes(frame.current(Group.PREDICTIONS, "rows").weight[:, 0])
        rows = frame.current(Group.PREDICTIONS, "rows", "plain").weight[:, 0]
        if not (may_be_short := (rows > 0) & (2 * rows < self._quietest)).any():
            return np.full(len(rows), np.nan)
        settled, silence = self._until_the_newest_row()
        return np.where(
            may_be_short & (silence + plan.step <= patience(frame.timeline, "predictions")), settled, np.nan
        )

    def _until_the_newest_row(self) -> tuple[Floats, Floats]:
        """Later rows may still be on their way. Each window's rows come with its longest gap, in seconds."""
        plan, plain = self.plan, self.frame.rolling.windows("predictions", "plain")
        steps = range(plain.steps.start - plan.steps_per_window, plain.steps.stop)
        tally = self.frame.timeline.tally("predictions", (Everything(),), steps)
        rows = np.bincount(tally.key - steps.start, tally.sums[1], len(steps)).astype(np.float64)
        gaps, places = steps_since(rows > 0), np.arange(len(steps))
        stop = plain.stop - steps.start
        newest = (stop - np.minimum(gaps[stop - 1], plan.steps_per_window)).astype(np.int64)
        inside = Windows(newest - plan.steps_per_window, stop).holding(places, places)
        return inside @ rows, np.where(inside, gaps, 0).max(axis=-1) * plan.step

    def silent_alerts(self) -> Iterator[SilentAlert]:
        if np.isnan(self._quietest):
            yield SilentAlert(Lack.REFERENCE, "DataQuality for volume", why_not_learned(self.settings))
        elif self._quietest < _FEWEST_TO_TELL:
            why = f"the reference's quietest window has only {formats.counted(self._quietest, 'row')}"
            yield SilentAlert(Lack.TRAFFIC, "DataQuality for volume", why)

    def findings(self) -> Iterator[Finding]:
        if self._quietest >= _FEWEST_TO_TELL:
            yield Finding("DataQuality", "volume", 2 * self._rows < self._quietest, Volume._short)

    def _short(self, _: str, at: int) -> Words:
        run = self.frame.cut.run_names[at]
        which, unit = (f"run {quoted(run)}", "run") if run is not None else ("the window", "window")
        what = (
            f"{which} has {formats.counted(self._rows[at], 'row')}, and the reference's quietest {unit} had "
            f"{self._quietest:,.0f}."
        )
        return Words(
            "far fewer rows than usual",
            what if 2 * self._rows[at] < self._quietest else EASING,
            action="Look for a load that stopped early, or a filter or a join that drops rows.",
            lead="What happened",
        )

    def sizes(self) -> Iterator[Size]:
        if self.plan.batch:
            rows = self._rows
        else:
            # A window that reaches back before the first row says nothing of how quiet one can be.
            has_rows = self.frame.current(Group.PREDICTIONS, "rows", "step").rows[:, 0] > 0
            has_begun = (
                self.frame.times - self.settings.window + self.plan.step > self.frame.reference.first_row
            )
            rows = self.frame.current(Group.PREDICTIONS, "rows", "plain").weight[has_rows & has_begun, 0]
        yield Size("rows", "quietest", rows[np.isfinite(rows)], np.min)

    def series(self) -> Iterator[Series]:
        yield Series("drift_quietest_rows", (), self._quietest)
