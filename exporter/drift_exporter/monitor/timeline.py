"""A monitor's counts over time. Each kind has its ledger, which reads what is asked for and keeps it."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from drift_exporter.config.settings import LONGEST_WINDOW_FACTOR
from drift_exporter.monitor.layout import Layout, Sheet
from drift_exporter.monitor.learning import NAMES_PER_STEP
from drift_exporter.monitor.ledger import Ledger, Reader
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.reference import Reference
from drift_exporter.monitor.seasons import expected, seasons_of
from drift_exporter.monitor.tallies import compact, within
from drift_exporter.monitor.windows import Named, Windows, sum_named, sum_over
from drift_exporter.sources.dimensions import Dimension, Field
from drift_exporter.sources.requests import Naming, Rows, Source, Steps, Tally
from drift_exporter.stats.counts import Flags, Floats, Integers

Kind = Literal["predictions", "reviews"]


class Timeline:
    """Times that it is asked about are step ends up to `now`, or `now` itself."""

    def __init__(self, source: Source, plan: Plan, reference: Reference, now: int) -> None:
        self.source, self.plan, self.reference, self.now = source, plan, reference, now
        self._ledgers: dict[Hashable, Ledger] = {}
        self._inherited: dict[Hashable, Ledger] = {}

    def take_over(self, earlier: "Timeline", recheck: float) -> None:
        """Keeps those of its counts that still answer this plan's questions."""
        self._inherited = earlier._ledgers
        for ledger in self._inherited.values():
            ledger.advance(self.now, recheck)

    def advance(self, now: int, recheck: float) -> bool:
        """Moves to a new time, and says whether the past has changed."""
        self.now, self._inherited = now, {}
        return any([ledger.advance(now, recheck) for ledger in self._ledgers.values()])  # noqa: C419

    def drop_unused(self) -> None:
        for ledger in self._ledgers.values():
            ledger.drop_unused()

    def ledger(self, identity: Hashable, read: Reader) -> Ledger:
        if identity not in self._ledgers:
            lap = (LONGEST_WINDOW_FACTOR + 1) * self.plan.steps_per_window
            self._ledgers[identity] = self._inherited.get(identity) or Ledger(
                read, self.plan.step, self.now, lap
            )
        return self._ledgers[identity]

    def tally(
        self, kind: Kind, dimensions: Sequence[Dimension], steps: range, naming: Naming | None = None
    ) -> Tally:
        read = partial(_count, self.source, kind, dimensions, Steps(self.plan.step), naming)
        return self.ledger((kind, dimensions, naming), read).tally(steps)

    def cells(self, kind: Kind, layout: Layout, key: str, steps: range) -> Tally:
        """One dimension's entries."""
        return within(self.tally(kind, layout.dimensions, steps), layout.cells[key])

    def sheet(self, kind: Kind, layout: Layout, windows: Windows) -> Sheet:
        return layout.sheet(
            sum_over(windows, self.tally(kind, layout.dimensions, windows.steps), layout.size)
        )

    def named(self, kind: Kind, field: Field, dimension: Dimension, windows: Windows) -> Named:
        tally = self.tally(kind, (dimension,), windows.steps, Naming(field, NAMES_PER_STEP))
        return sum_named(windows, tally, dimension.size)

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
        before = self.source.newest(kind, int(times[0]))
        lasts = np.array([np.nan if before is None else before])
        if len(times) > 1:
            rows = Rows(kind, int(times[0]), int(times[-1]), self.now)
            lasts = np.append(lasts, self.source.activity(rows, Steps(self.plan.step)).last)
        return lasts[np.searchsorted(lasts[1:], times)]

    def began_before(self, kind: Literal["predictions", "labels"], times: Integers) -> Flags:
        """Whether there is any row before the step that each of these times is in."""
        return ~np.isnan(self.last_seen(kind, times // self.plan.step * self.plan.step))


def _count(
    source: Source,
    kind: Kind,
    dimensions: Sequence[Dimension],
    key: Steps,
    naming: Naming | None,
    start: int,
    end: int,
    as_of: int,
) -> Tally:
    return source.count(Rows(kind, start, end, as_of), dimensions, key, naming)
