"""Reviews count by their arrival, unless those of many windows come at once. That is a load.

A load's reviews are spread out again by their predictions' time, with the newest at the load's last step.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from drift_exporter.monitor.plan import Group, Rated
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.sources.dimensions import Cross, Everything, Lag
from drift_exporter.sources.requests import Breakdown, Tally
from drift_exporter.sources.tallies import compact, join, select
from drift_exporter.stats.counts import Floats, Integers

# A load may take this many steps to write.
_STEPS_OF_A_LOAD = 3
# Loads that come twice a week each have about a half of the recent reviews, and nightly ones a sixth.
_SHARE_OF_A_LOAD = 1 / 3
# Under a week's worth, so that last week's load does not hide this week's.
_WINDOWS_LOOKED_BACK = 6
# So many steps before it already show that a step of steady traffic is no load.
_FIRST_LOOK = 12


class Load(NamedTuple):
    """The steps in which a load came, and the steps of its predictions."""

    came: range
    predicted: range
    """It ends with the newest window that has enough reviews. A few may be of later predictions."""

    @property
    def delay(self) -> int:
        """Its reviews count so many steps after their predictions."""
        return self.came.stop - self.predicted.stop

    def continued(self, rest: "Load") -> "Load":
        oldest = min(self.predicted.start, rest.predicted.start)
        newest = max(self.predicted.stop, rest.predicted.stop)
        return Load(range(self.came.start, rest.came.stop), range(oldest, newest))


class Loads:
    """The loads of a monitor's labels, or of one of its ratings."""

    def __init__(self, timeline: Timeline, counted: Literal["reviews"] | Rated) -> None:
        self._timeline = timeline
        self._counted = counted
        plan = timeline.plan
        settings = plan.settings
        verdicts = settings.ratings[counted.name] if isinstance(counted, Rated) else settings.labels
        assert verdicts is not None
        self._fewest = plan.thresholds.min_reviews
        self._lags = Lag(verdicts.longest_delay // plan.step + 2)
        self._main_steps = -(-settings.slo_windows["main"] // plan.step)
        self._slow_steps = -(-settings.slo_windows["slow"] // plan.step)
        # Where absent labels count, as with chargebacks, the real ones come in no order of their own.
        self._may_come = verdicts.time is not None and getattr(verdicts, "absent", None) is None
        self._in_open_step: dict[int, Load | None] = {}

    def among(self, steps: range) -> list[Load]:
        """Return the loads that came in these steps."""
        if not self._may_come:
            return []
        open_step = self._timeline.now // self._timeline.plan.step
        closed = self._timeline.settled(("loads", self._counted), dict[int, Load | None])
        known = closed | self._in_open_step
        if unknown := [step for step in steps if step not in known]:
            crowded = self._crowded(range(unknown[0], unknown[-1] + 1))
            for step in unknown:
                known[step] = self._load_in(step) if step in crowded else None
                (closed if step < open_step else self._in_open_step)[step] = known[step]
        loads: list[Load] = []
        for part in filter(None, map(known.get, steps)):
            goes_on = loads and loads[-1].came.stop == part.came.start
            loads.append(loads.pop().continued(part) if goes_on else part)
        return loads

    def _arrivals(self, steps: range) -> Floats:
        """Count the reviews that came in each step, corrections among them."""
        if isinstance(self._counted, Rated):
            tally = self._timeline.tally_of(self._counted, "rows", steps)
        else:
            tally = self._timeline.tally_of(Group.OUTCOMES, "agreement", steps)
        arrived = tally.sums[0] * (tally.origin == tally.key)
        return np.bincount(tally.key - steps.start, arrived, len(steps)).astype(np.float64)

    def _crowded(self, steps: range) -> set[int]:
        """Return the steps that end a burst of reviews. The past is read only as far as need be."""
        longest = max(_WINDOWS_LOOKED_BACK * self._main_steps, _STEPS_OF_A_LOAD)
        burst = min(_STEPS_OF_A_LOAD, -(-self._main_steps // 4))
        back = min(_FIRST_LOOK, longest)
        while True:
            arrivals = self._arrivals(range(steps.start - back, steps.stop))
            so_far = np.append(0, arrivals.cumsum())
            stops = np.arange(back, len(arrivals)) + 1
            in_burst = so_far[stops] - so_far[stops - burst]
            in_all = so_far[stops] - so_far[np.maximum(stops - longest, 0)]
            is_crowded = (arrivals[back:] > self._fewest) & (in_burst > _SHARE_OF_A_LOAD * in_all)
            if back == longest or not is_crowded.any():
                return set(np.array(steps)[is_crowded].tolist())
            back = min(2 * back, longest)

    def _load_in(self, step: int) -> Load | None:
        """A crowded step is a load if it fills one window of predictions, and reaches well beyond that."""
        tally = self._timeline.tally(self._counted, (Cross(Everything(), self._lags),), range(step, step + 1))
        by_lag = np.bincount(tally.cell, tally.sums[0] * (tally.origin == step))
        and_older = np.append(by_lag[::-1].cumsum()[::-1], np.zeros(self._main_steps))
        beyond_window = and_older[self._main_steps :]
        in_window = and_older[: len(by_lag)] - beyond_window
        (lags,) = np.nonzero((by_lag > 0) & (in_window >= self._fewest))
        if not lags.size or 2 * beyond_window[lags[0]] < in_window[lags[0]]:
            return None
        return Load(range(step, step + 1), range(step + 1 - len(by_lag), step + 1 - int(lags[0])))

    def of_load(self, load: Load, breakdown: Breakdown, steps: Iterable[int]) -> Tally:
        """Return these steps' entries that stem from the load, each with the origin that it is spread to."""
        dimensions = tuple(Cross(dimension, self._lags) for dimension in breakdown.dimensions)
        by_step = (range(step, step + 1) for step in steps)
        tally = join(
            [self._timeline.tally(self._counted, dimensions, step, breakdown.group_by) for step in by_step]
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
        for load in self.among(range(int(stops.min()) - self._slow_steps, int(stops.max()))):
            since = self._arrivals(range(load.came.stop, int(stops.max())))
            with_few = int(np.count_nonzero(since.cumsum() < self._fewest))
            last_stop = load.came.stop + min(with_few, self._slow_steps - 1)
            for place in np.flatnonzero((stops > load.came.start) & (stops <= last_stop)).tolist():
                found[place] = load
        return found
