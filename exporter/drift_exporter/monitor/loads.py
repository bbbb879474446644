"""Reviews count by their arrival, unless those of many windows come at once. That is a load.

A load's reviews are spread out again by their predictions' time, with the newest at the load's last step.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from drift_exporter.monitor.plan import group_of_rows
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.sources.dimensions import Cross, Lag
from drift_exporter.sources.requests import Breakdown, Tally
from drift_exporter.sources.tallies import compact, join, select
from drift_exporter.stats.counts import Flags, Floats, Integers
from drift_exporter.streams import Stream

# Loads that come twice a week each have about a half of the recent reviews, and nightly ones a sixth.
_SHARE_OF_A_LOAD = 1 / 3
# Under a week's worth, so that last week's load does not hide this week's.
_WINDOWS_LOOKED_BACK = 6
# A load's last step has over this share of the step before it. Everyday reviews are far fewer.
_LEAST_LAST_STEP = 0.1


class Load(NamedTuple):
    """The steps in which a load came, and the steps of its predictions."""

    came: range
    predicted: range
    """It ends with the newest window that has enough reviews. A few may be of later predictions."""
    is_backfill: bool
    """Newer predictions had their reviews before it came, so it says nothing of the present."""

    @property
    def delay(self) -> int:
        """Its reviews count so many steps after their predictions."""
        return 0 if self.is_backfill else self.came.stop - self.predicted.stop


class Loads:
    """The loads of one stream of feedback."""

    def __init__(self, timeline: Timeline, stream: Stream) -> None:
        plan = timeline.plan
        self._timeline = timeline
        self._stream = stream
        self._fewest = plan.thresholds.min_reviews
        self._main_steps = -(-plan.settings.slo_windows["main"] // plan.step)
        self._slow_steps = -(-plan.settings.slo_windows["slow"] // plan.step)
        self._until_now: dict[range, list[Load]] = {}

    @property
    def _lags(self) -> Lag:
        lags = self._timeline.plan.lags(self._stream)
        assert lags is not None, "only reviews that can come in loads have any"
        return lags

    def among(self, steps: range) -> list[Load]:
        """Return the loads that came in these steps, each as far as it had come by their end."""
        if self._timeline.plan.lags(self._stream) is None:
            return []
        if steps.stop * self._timeline.plan.step <= self._timeline.now:
            return self._timeline.settled(("loads", self._stream, steps), partial(self._find, steps))
        if steps not in self._until_now:
            self._until_now[steps] = self._find(steps)
        return self._until_now[steps]

    def _find(self, steps: range) -> list[Load]:
        is_crowded = self._crowded(steps)
        if is_crowded[:1].any():  # It may have begun earlier.
            steps = range(steps.start - self._main_steps, steps.stop)
            is_crowded = self._crowded(steps)
        edges = steps.start + np.flatnonzero(np.diff(is_crowded, prepend=False, append=False))
        bursts = (range(start, stop) for start, stop in edges.reshape(-1, 2).tolist())
        return [load for burst in bursts if (load := self._load_in(burst))]

    def _arrivals(self, steps: range) -> Floats:
        """Count the reviews that came in each step, corrections among them."""
        tally = self._timeline.tally_of(*group_of_rows(self._stream), steps)
        arrived = tally.sums[0] * (tally.origin == tally.key)
        return np.bincount(tally.key - steps.start, arrived, len(steps)).astype(np.float64)

    def _crowded(self, steps: range) -> Flags:
        """Mark the steps of a burst of reviews. The past is read only as far as need be.

        Such a step brings six times the usual number, and ends a window that has much of all recent reviews.
        """
        window = self._main_steps
        longest = _WINDOWS_LOOKED_BACK * window
        for back in range(0, longest + 1, window):
            arrivals = self._arrivals(range(steps.start - back, steps.stop))
            so_far = np.append(0, arrivals.cumsum())
            stops = np.arange(back, len(arrivals)) + 1
            in_window = so_far[stops] - so_far[np.maximum(stops - window, 0)]
            recent = so_far[stops] - so_far[np.maximum(stops - longest, 0)]
            is_busy = arrivals[back:] * max(window, _WINDOWS_LOOKED_BACK) > recent
            is_crowded: Flags = is_busy & (in_window > _SHARE_OF_A_LOAD * recent)
            if not is_crowded[stops < longest].any():
                break
        # A load's last step is only partly filled.
        own = arrivals[back:]
        is_crowded[1:] |= is_crowded[:-1] & (own[1:] > _LEAST_LAST_STEP * own[:-1])
        return is_crowded

    def _by_age(self, steps: range) -> Floats:
        """Count the reviews that came in these steps, by the steps from their prediction to the last."""
        tally = self._timeline.tally(self._stream, (self._lags,), steps)
        tally = select(tally, tally.origin == tally.key)
        return np.bincount(steps.stop - 1 - tally.key + tally.cell, tally.sums[0]).astype(np.float64)

    def _newest_window(self, by_age: Floats) -> int | None:
        """Return the age at which the newest window with enough reviews ends."""
        and_older = np.append(by_age[::-1].cumsum()[::-1], np.zeros(self._main_steps))
        in_window = and_older[: len(by_age)] - and_older[self._main_steps :]
        (ages,) = np.nonzero((by_age > 0) & (in_window >= self._fewest))
        return int(ages[0]) if ages.size else None

    def _load_in(self, burst: range) -> Load | None:
        """A burst is a load if it fills one window of predictions, and reaches well beyond that."""
        if self._arrivals(burst).sum() <= self._fewest:
            return None
        by_age = self._by_age(burst)
        if (age := self._newest_window(by_age)) is None:
            return None
        older = by_age[age + self._main_steps :].sum()
        if 2 * older < by_age[age : age + self._main_steps].sum():
            return None
        predicted = range(burst.stop - len(by_age), burst.stop - age)
        age_before = self._newest_window(self._by_age(range(burst.start - self._slow_steps, burst.start)))
        is_backfill = age_before is not None and burst.start - age_before > predicted.stop
        return Load(burst, predicted, is_backfill)

    def of_load(self, load: Load, breakdown: Breakdown, steps: Iterable[int]) -> Tally:
        """Return these steps' entries that stem from the load, each with the origin that it is spread to."""
        dimensions = tuple(Cross(dimension, self._lags) for dimension in breakdown.dimensions)
        by_step = (range(step, step + 1) for step in steps)
        tally = join(
            [self._timeline.tally(self._stream, dimensions, step, breakdown.group_by) for step in by_step]
        )
        tally = select(tally, np.isin(tally.origin, load.came))
        cell, lag = np.divmod(tally.cell, self._lags.size)
        return replace(tally, cell=cell, origin=np.minimum(tally.origin - lag + load.delay, load.came[-1]))

    def spread(self, tally: Tally, breakdown: Breakdown, steps: range) -> Tally:
        """Spread out each load in the steps' tally. A later correction follows the review that it cancels."""
        if not (loads := self.among(steps)):
            return tally
        parts = [select(tally, ~np.isin(tally.origin, [step for load in loads for step in load.came]))]
        for load in loads:
            keys = np.unique(tally.key[np.isin(tally.origin, load.came)])
            parts.append(self.of_load(load, breakdown, keys.tolist()))
        return compact(join(parts))

    def latest(self, stops: Integers) -> list[Load | None]:
        """Return, for the window that ends at each step, the load that is still its newest evidence.

        That lasts for a slow window, or until enough reviews have come since.
        """
        found: list[Load | None] = [None] * len(stops)
        loads = self.among(range(int(stops.min()) - self._slow_steps, int(stops.max())))
        backfilled = [step for load in loads if load.is_backfill for step in load.came]
        for load in (load for load in loads if not load.is_backfill):
            later = range(load.came.stop, int(stops.max()))
            since = self._arrivals(later) * ~np.isin(later, backfilled)
            with_few = int(np.count_nonzero(since.cumsum() < self._fewest))
            last_stop = load.came.stop + min(with_few, self._slow_steps - 1)
            for place in np.flatnonzero((stops > load.came.start) & (stops <= last_stop)).tolist():
                found[place] = load
        return found
