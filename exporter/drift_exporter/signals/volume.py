"""This signal finds a load that came short: under half the rows of the reference's quietest window or run."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from drift_exporter.config.settings import LONGEST_WINDOW_FACTOR
from drift_exporter.monitor.findings import Finding
from drift_exporter.monitor.reference.limits import limit_key
from drift_exporter.monitor.signal import Metric, Series, Signal, Size
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import EASING, Words, quoted
from drift_exporter.sources.dimensions import Everything
from drift_exporter.stats.counts import Floats, Integers
from drift_exporter.stats.loads import latest_load
from drift_exporter.streams import PREDICTIONS

# Half of fewer rows than this is within three standard deviations of them.
FEWEST_TO_TELL = 36


class Volume(Signal):
    metrics = {"drift_quietest_rows": Metric("Rows in the reference's quietest window or run")}

    @cached_property
    def quietest(self) -> float:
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
        """Counting further back is spared where the window is full and has no long silence."""
        frame, plan = self.frame, self.plan
        if not frame.cut.is_rolling or plan.batch:
            return frame.cut.volumes(frame.current(PREDICTIONS.detail, "rows").weight[:, 0])
        plain = frame.rolling.windows(PREDICTIONS, "plain")
        rows = frame.current(PREDICTIONS.detail, "rows", "plain").weight[:, 0]
        busy = np.unique(frame.timeline.tally_of(PREDICTIONS.detail, "rows", plain.steps).key)
        gaps = np.diff([plain.steps.start - 1, *busy, plain.steps.stop])
        return self._loads[0] if (2 * rows < self.quietest).any() or gaps.max() > plan.hold_steps else rows

    @cached_property
    def _loads(self) -> tuple[Floats, Integers]:
        """Each window has the rows of the latest load or run that has ended, and its first step."""
        frame, plan = self.frame, self.plan
        if plan.batch:
            return self._rows, np.array([run.first if run else 0 for run in frame.rolling.runs])
        plain = frame.rolling.windows(PREDICTIONS, "plain")
        stops, longest = plain.stop, (LONGEST_WINDOW_FACTOR + 1) * plan.steps_per_window
        steps = range(int(stops[0]) - longest - plan.hold_steps, int(stops[-1]))
        tallies = (
            frame.timeline.tally(PREDICTIONS, (Everything(),), range(steps.start, plain.steps.start)),
            frame.timeline.tally_of(PREDICTIONS.detail, "rows", plain.steps),
        )
        by_step = np.sum(
            [np.bincount(one.key - steps.start, one.sums[1], len(steps)) for one in tallies], 0, float
        )
        rows, first = latest_load(by_step, plan.steps_per_window, plan.hold_steps)
        rows, first = rows[stops - 1 - steps.start], first[stops - 1 - steps.start] + steps.start
        return np.where(first >= stops - longest, rows, np.nan), first

    def findings(self) -> Iterator[Finding]:
        if self.quietest >= FEWEST_TO_TELL:
            yield Finding("DataQuality", "volume", 2 * self._rows < self.quietest, Volume._short)

    def _short(self, _: str, at: int) -> Words:
        run = self.frame.cut.run_names[at]
        which, unit = (
            (f"run {quoted(run)}", "run") if run is not None else ("the latest load or window", "one")
        )
        what = (
            f"{which} has {formats.counted(self._rows[at], 'row')}, and the reference's quietest {unit} had "
            f"{self.quietest:,.0f}."
        )
        return Words(
            "far fewer rows than usual",
            what if 2 * self._rows[at] < self.quietest else EASING,
            action="Look for a load that stopped early, or a filter or a join that drops rows.",
            lead="What happened",
        )

    def sizes(self) -> Iterator[Size]:
        rows, first = self._loads
        start, _ = self.settings.reference.period or (0, 0)
        yield Size("rows", "quietest", rows[np.isfinite(rows) & (first >= start // self.plan.step)], np.min)

    def series(self) -> Iterator[Series]:
        yield Series("drift_quietest_rows", (), self.quietest)
