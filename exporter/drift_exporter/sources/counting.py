"""Dividing a count into statements of bounded size, and running them over the connections."""

import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from drift_exporter.sources.dimensions import Dimension
from drift_exporter.sources.engines.engine import TimedOutError
from drift_exporter.sources.plans import Plan, needs_first_review
from drift_exporter.sources.requests import Key, Naming, Rows, Steps, Tally
from drift_exporter.sources.rowsets import Relations
from drift_exporter.stats.counts import CHANNELS

# Traffic is uneven, so with one part each, one connection would finish long before another.
_PARTS_PER_CONNECTION = 4
_SHORTEST_SPLIT = 1800
_PARTS_AFTER_TIMEOUT = 24
_MOST_PLANS = 64


class Counter:
    def __init__(self, relations: Relations) -> None:
        self.relations = relations
        self._plans: dict[object, list[Plan]] = {}
        self._longest: dict[str, int] = {}

    def count(self, rows: Rows, dimensions: Sequence[Dimension], key: Key, naming: Naming | None) -> Tally:
        request = (rows.kind, tuple(dimensions), key, naming, self.relations.types(rows))
        plans = self._plans.pop(request, None) or self._plan(rows, dimensions, key, naming)
        self._plans[request] = plans
        if len(self._plans) > _MOST_PLANS:
            del self._plans[next(iter(self._plans))]
        longest = self._longest.get(rows.kind)
        jobs = [(plan, part) for plan in plans for part in _ranges(rows, plan, len(plans), longest)]
        try:
            return _joined(self._run(jobs), naming)
        except TimedOutError:
            # There may simply be too many rows for one statement. If smaller ones work, they are kept to.
            longest = (min(rows.end, rows.as_of) - rows.start) // _PARTS_AFTER_TIMEOUT
            smaller = [(plan, part) for plan in plans for part in _ranges(rows, plan, len(plans), longest)]
            if longest < _SHORTEST_SPLIT or len(smaller) <= len(jobs):
                raise
        tally = _joined(self._run(smaller), naming)
        self._longest[rows.kind] = longest
        return tally

    def _run(self, jobs: list[tuple[Plan, Rows]]) -> list[Tally]:
        if len(jobs) < 2 or jobs[0][0].engine.is_parallel:
            return [plan.count(part) for plan, part in jobs]
        pool = ThreadPoolExecutor(jobs[0][0].engine.connections_per_monitor, "drift-count")
        try:
            return list(pool.map(lambda job: job[0].count(job[1]), jobs))
        finally:
            # After Ctrl-C, closing the connections cancels the statements; waiting here would delay that.
            pool.shutdown(wait=not isinstance(sys.exception(), KeyboardInterrupt))

    def _plan(
        self, rows: Rows, dimensions: Sequence[Dimension], key: Key, naming: Naming | None
    ) -> list[Plan]:
        firsts = accumulate((dimension.size for dimension in dimensions), initial=0)
        numbered = list(zip(firsts, dimensions, strict=False))
        size = self.relations.engine(rows).dimensions_per_statement
        plans = []
        # Only the dimensions that ask about reviews pay for finding them.
        for joined in (False, True):
            alike = [entry for entry in numbered if needs_first_review(entry[1]) == joined]
            for first in range(0, len(alike), size):
                plans.append(Plan(self.relations, rows, alike[first : first + size], key, naming))
        return plans


def _ranges(rows: Rows, plan: Plan, statements: int, longest: int | None) -> list[Rows]:
    """Whole steps: few enough for a bounded result, and in enough parts to use each connection."""
    key, end = plan.key, min(rows.end, rows.as_of)
    if rows.kind == "training" or end <= rows.start or (not isinstance(key, Steps) and (key or plan.naming)):
        return [rows]
    step = key.length if isinstance(key, Steps) else 1
    first, last = rows.start // step, -(-end // step)
    alone = plan.engine.is_parallel or plan.is_checksum or end - rows.start < _SHORTEST_SPLIT
    sharing = plan.engine.connections_per_monitor
    # Times in text are found by the day, so each part would read its neighbours' rows as well.
    each = 1 if plan.relations.table(rows).clock.is_text else _PARTS_PER_CONNECTION
    parts = 1 if alone or sharing == 1 else -(-sharing * each // statements)
    if longest:
        parts = max(parts, (end - rows.start) // longest)
    if key:
        parts = max(parts, -(-(last - first) * plan.likely_cells // plan.engine.entries_per_statement))
    inner = np.unique(np.linspace(first, last, min(parts, last - first) + 1).astype(int))[1:-1] * step
    return [
        replace(rows, start=start, end=stop) for start, stop in pairwise([rows.start, *inner.tolist(), end])
    ]


def _joined(tallies: Sequence[Tally], naming: Naming | None) -> Tally:
    nothing = np.empty(0, np.int64)
    names = [np.empty(0, object), *(tally.name for tally in tallies if tally.name is not None)]
    return Tally(
        np.concatenate([nothing, *(tally.key for tally in tallies)]),
        np.concatenate([nothing, *(tally.origin for tally in tallies)]),
        np.concatenate([nothing, *(tally.cell for tally in tallies)]),
        np.concatenate([np.empty((CHANNELS, 0)), *(tally.sums for tally in tallies)], axis=1),
        np.concatenate(names) if naming else None,
    )
