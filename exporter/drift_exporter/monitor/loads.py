"""Reviews count by their arrival, unless one step brings those of many windows. That step is a load.

A load's reviews are spread out again by their predictions' time, with the newest at the load's own step.
"""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from drift_exporter.config.settings import LONGEST_WINDOW_FACTOR
from drift_exporter.monitor.plan import Group, Rated
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.sources.dimensions import Cross, Everything, Lag
from drift_exporter.sources.requests import Breakdown, Tally
from drift_exporter.sources.tallies import compact, join, select
from drift_exporter.stats.counts import Floats, Integers

# Under a half, since the slow window may hold last week's load as well. A nightly load has a seventh.
_SHARE_OF_A_LOAD = 1 / 3
# So many steps before it already show that a step of steady traffic is no load.
_FIRST_LOOK = 3


class Load(NamedTuple):
    step: int
    least_lag: int
    """Its newest window of predictions ends so many steps before it."""
    most_lag: int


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
        return [load for step in steps if (load := known[step])]

    def _arrivals(self, steps: range) -> Floats:
        """Count the reviews that came in each step, corrections among them."""
        if isinstance(self._counted, Rated):
            tally = self._timeline.tally_of(self._counted, "rows", steps)
        else:
            tally = self._timeline.tally_of(Group.OUTCOMES, "agreement", steps)
        arrived = tally.sums[0] * (tally.origin == tally.key)
        return np.bincount(tally.key - steps.start, arrived, len(steps)).astype(np.float64)

    def _crowded(self, steps: range) -> set[int]:
        """Return the steps that hold much of their slow window. The past is read only as far as need be."""
        longest = max(self._slow_steps, LONGEST_WINDOW_FACTOR * self._main_steps) - 1
        back = min(_FIRST_LOOK, longest)
        while True:
            arrivals = self._arrivals(range(steps.start - back, steps.stop))
            so_far = np.append(0, arrivals.cumsum())
            places = np.arange(back, len(arrivals))
            in_window = so_far[places + 1] - so_far[np.maximum(places - longest, 0)]
            is_crowded = arrivals[back:] > np.maximum(_SHARE_OF_A_LOAD * in_window, self._fewest)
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
        return Load(step, int(lags[0]), len(by_lag) - 1)

    def of_load(self, load: Load, breakdown: Breakdown, step: int) -> Tally:
        """Return the step's entries that stem from the load, each with the origin that it is spread to."""
        dimensions = tuple(Cross(dimension, self._lags) for dimension in breakdown.dimensions)
        tally = self._timeline.tally(self._counted, dimensions, range(step, step + 1), breakdown.group_by)
        tally = select(tally, tally.origin == load.step)
        cell, lag = np.divmod(tally.cell, self._lags.size)
        return replace(tally, cell=cell, origin=load.step - np.maximum(lag - load.least_lag, 0))

    def spread(self, tally: Tally, breakdown: Breakdown, steps: range) -> Tally:
        """Spread out each load in the steps' tally. A later correction follows the review that it cancels."""
        if not (loads := self.among(steps)):
            return tally
        parts = [select(tally, ~np.isin(tally.origin, [load.step for load in loads]))]
        for load in loads:
            for step in np.unique(tally.key[tally.origin == load.step]).tolist():
                parts.append(self.of_load(load, breakdown, step))
        return compact(join(parts))

    def latest(self, stops: Integers) -> list[Load | None]:
        """Return, for the window that ends at each step, the load that is still its newest evidence.

        That lasts for a slow window, or until enough reviews have come since.
        """
        found: list[Load | None] = [None] * len(stops)
        for load in self.among(range(int(stops.min()) - self._slow_steps, int(stops.max()))):
            since = self._arrivals(range(load.step + 1, int(stops.max())))
            few_since = int(np.count_nonzero(since.cumsum() < self._fewest))
            last_stop = load.step + min(1 + few_since, self._slow_steps)
            for place in np.flatnonzero((stops > load.step) & (stops <= last_stop)).tolist():
                found[place] = load
        return found
