"""A monitor's counts over time, read through its cache."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from drift_exporter.config.settings import LONGEST_WINDOW_FACTOR
from drift_exporter.monitor.cache import Cache
from drift_exporter.monitor.layout import Layout, Sheet
from drift_exporter.monitor.learning import NAMES_PER_STEP
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.reference import Reference
from drift_exporter.monitor.schedule import MAIN_PERIOD
from drift_exporter.monitor.seasons import expected, seasons_of
from drift_exporter.monitor.spans import Counting
from drift_exporter.monitor.tallies import compact, within
from drift_exporter.monitor.windows import Grouped, Windows, sum_grouped, sum_over
from drift_exporter.sources.dimensions import Dimension, Field, ReviewedWithin
from drift_exporter.sources.requests import GroupBy, Rows, Steps, Tally
from drift_exporter.stats.counts import Flags, Floats, Integers

Kind = Literal["predictions", "reviews"]


class Timeline:
    """Times that it is asked about are step ends up to `now`, or `now` itself."""

    def __init__(
        self, cache: Cache, plan: Plan, reference: Reference, blind_spots: Mapping[str, str] | None = None
    ) -> None:
        """`blind_spots` are what keeps it from seeing all that it should, by the subject of their finding."""
        self.cache, self.source, self.plan, self.reference = cache, cache.source, plan, reference
        self.blind_spots = blind_spots or {}

    @property
    def now(self) -> int:
        return self.cache.now

    def tally(
        self, kind: Kind, dimensions: Sequence[Dimension], steps: range, group_by: GroupBy | None = None
    ) -> Tally:
        counting = Counting(
            (kind, dimensions, group_by),
            kind,
            lambda rows, key: self.source.count(rows, dimensions, key, group_by),
            None if group_by else len(dimensions),
            max((one.seconds for one in dimensions if isinstance(one, ReviewedWithin)), default=0),
        )
        return self.cache.tally(counting, steps)

    def cells(self, kind: Kind, layout: Layout, key: str, steps: range) -> Tally:
        """One dimension's entries."""
        return within(self.tally(kind, layout.dimensions, steps), layout.cells[key])

    def sheet(self, kind: Kind, layout: Layout, windows: Windows) -> Sheet:
        return layout.sheet(
            sum_over(windows, self.tally(kind, layout.dimensions, windows.steps), layout.size)
        )

    def named(self, kind: Kind, field: Field, dimension: Dimension, windows: Windows) -> Grouped:
        tally = self.tally(kind, (dimension,), windows.steps, GroupBy(field, NAMES_PER_STEP))
        return sum_grouped(windows, tally, dimension.size)

    def windows(self, times: Integers, seconds: int | None = None) -> Windows:
        return Windows.ending(times, seconds or self.plan.settings.window, self.plan.step)

    def extended(self, kind: Kind, times: Integers) -> Windows:
        """The windows at these times, each reaching back as far as it must to hold enough rows or reviews."""
        plan, plain = self.plan, self.windows(times)
        enough = plan.thresholds.min_rows if kind == "predictions" else plan.thresholds.min_reviews
        # A window at a time, so that a quiet night does not read a busy week.
        for factor in range(1, LONGEST_WINDOW_FACTOR + 1):
            longest = self.windows(times, factor * plan.settings.window)
            rows = self._per_step(kind, longest.steps)[0]
            steps = np.array(longest.steps)
            if (longest.holding(steps, steps) @ rows >= enough).all():
                break
        return plain.reaching(enough, rows, longest)

    def _per_step(self, kind: Kind, steps: range) -> Floats:
        """[rows or weight, step]"""
        layout, key = (
            (self.plan.predictions, "rows") if kind == "predictions" else (self.plan.outcomes, "agreement")
        )
        tally = self.cells(kind, layout, key, steps)
        return np.array([np.bincount(tally.key - steps.start, sums, len(steps)) for sums in tally.sums[:2]])

    def expected(self, windows: Windows) -> Sheet:
        """The reference of each window's predictions."""
        seasons = len(self.reference.predictions["rows"].rows)
        if seasons == 1:
            return self.reference.predictions
        steps = np.array(windows.steps)
        traffic = np.eye(seasons)[seasons_of(steps, self.plan.settings)]
        traffic *= self._per_step("predictions", windows.steps)[1][:, None]
        return expected(self.reference.predictions, windows.holding(steps, steps) @ traffic)

    def reviews_by_prediction(self, steps: range) -> Tally:
        """Agreement of the reviews that arrived in these steps, with the prediction's step as origin."""
        tally = self.cells("reviews", self.plan.outcomes, "lag", steps)
        lag, agreement = np.divmod(tally.cell, self.plan.agreement.size)
        return compact(replace(tally, origin=tally.origin - lag, cell=agreement))

    def last_seen(self, kind: Literal["predictions", "labels"], times: Integers) -> Floats:
        """The newest row's time before each of these times."""
        if times[-1] % self.plan.step:
            return self._last_seen(kind, times, self.now)
        # A verdict outlasts its refresh, so what it rests on has to be checked.
        ask = partial(self._last_seen, kind, times)
        found = self.cache.remember((kind, times.tobytes()), lambda now: ask(now).tobytes(), MAIN_PERIOD)
        return np.frombuffer(found)

    def _last_seen(self, kind: Literal["predictions", "labels"], times: Integers, now: int) -> Floats:
        before = self.source.newest(kind, int(times[0]))
        lasts = np.array([np.nan if before is None else before])
        if len(times) > 1:
            rows = Rows(kind, int(times[0]), int(times[-1]), now)
            lasts = np.append(lasts, self.source.activity(rows, Steps(self.plan.step)).last)
        return lasts[np.searchsorted(lasts[1:], times)]

    def began_before(self, kind: Literal["predictions", "labels"], times: Integers) -> Flags:
        """Whether there is any row before the step that each of these times is in."""
        return ~np.isnan(self.last_seen(kind, times // self.plan.step * self.plan.step))
