"""A count is divided into statements of bounded size, which run over the connections."""

import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from drift_exporter.sources.count.statement import Statement, needs_first_review
from drift_exporter.sources.dimensions import Dimension
from drift_exporter.sources.engines.engine import TimedOutError
from drift_exporter.sources.requests import GroupBy, Key, Rows, Steps, Tally
from drift_exporter.sources.rowsets import Relations
from drift_exporter.stats.counts import CHANNELS

# Traffic is uneven, so with one part each, one connection would finish long before another.
_PARTS_PER_CONNECTION = 4
_SHORTEST_SPLIT = 1800
_PARTS_AFTER_TIMEOUT = 24
_MOST_STATEMENTS = 64


class SqlCounter:
    def __init__(self, relations: Relations) -> None:
        self.relations = relations
        self._statements: dict[object, list[Statement]] = {}
        self._longest: dict[str, int] = {}

    def count(self, rows: Rows, dimensions: Sequence[Dimension], key: Key, group_by: GroupBy | None) -> Tally:
        request = (rows.kind, tuple(dimensions), key, group_by, self.relations.types(rows))
        statements = self._statements.pop(request, None) or self._prepare(rows, dimensions, key, group_by)
        self._statements[request] = statements
        if len(self._statements) > _MOST_STATEMENTS:
            del self._statements[next(iter(self._statements))]

        def jobs(longest: int | None) -> list[tuple[Statement, Rows]]:
            return [
                (one, part) for one in statements for part in _ranges(rows, one, len(statements), longest)
            ]

        usual = jobs(self._longest.get(rows.kind))
        try:
            return _joined(self._run(usual), group_by)
        except TimedOutError:
            # There may simply be too many rows for one statement. If smaller ones work, they are kept to.
            longest = (min(rows.end, rows.as_of) - rows.start) // _PARTS_AFTER_TIMEOUT
            if longest < _SHORTEST_SPLIT or len(jobs(longest)) <= len(usual):
                raise
        tally = _joined(self._run(jobs(longest)), group_by)
        self._longest[rows.kind] = longest
        return tally

    def _run(self, jobs: list[tuple[Statement, Rows]]) -> list[Tally]:
        if len(jobs) < 2 or jobs[0][0].engine.is_parallel:
            return [statement.count(part) for statement, part in jobs]
        pool = ThreadPoolExecutor(jobs[0][0].engine.connections_per_monitor, "drift-count")
        try:
            return list(pool.map(lambda job: job[0].count(job[1]), jobs))
        finally:
            # After Ctrl-C, closing the connections cancels the statements; waiting here would delay that.
            pool.shutdown(wait=not isinstance(sys.exception(), KeyboardInterrupt))

    def _prepare(
        self, rows: Rows, dimensions: Sequence[Dimension], key: Key, group_by: GroupBy | None
    ) -> list[Statement]:
        firsts = accumulate((dimension.size for dimension in dimensions), initial=0)
        numbered = list(zip(firsts, dimensions, strict=False))
        size = self.relations.engine(rows).dimensions_per_statement
        statements = []
        # Only the dimensions that ask about reviews pay for finding them.
        for joined in (False, True):
            alike = [entry for entry in numbered if needs_first_review(entry[1]) == joined]
            for first in range(0, len(alike), size):
                statements.append(Statement(self.relations, rows, alike[first : first + size], key, group_by))
        return statements


def _ranges(rows: Rows, statement: Statement, siblings: int, longest: int | None) -> list[Rows]:
    """Each range has whole steps, few enough for a bounded result, and each connection gets some."""
    key, end = statement.key, min(rows.end, rows.as_of)
    if (
        rows.kind == "training"
        or end <= rows.start
        or (not isinstance(key, Steps) and (key or statement.group_by))
    ):
        return [rows]
    step = key.length if isinstance(key, Steps) else 1
    first, last = rows.start // step, -(-end // step)
    alone = statement.engine.is_parallel or statement.is_checksum or end - rows.start < _SHORTEST_SPLIT
    sharing = statement.engine.connections_per_monitor
    # Times in text are found by the day, so each part would read its neighbours' rows as well.
    each = 1 if statement.relations.table(rows).time_column.is_text else _PARTS_PER_CONNECTION
    parts = 1 if alone or sharing == 1 else -(-sharing * each // siblings)
    if longest:
        parts = max(parts, (end - rows.start) // longest)
    if key:
        parts = max(
            parts, -(-(last - first) * statement.likely_cells // statement.engine.entries_per_statement)
        )
    inner = np.unique(np.linspace(first, last, min(parts, last - first) + 1).astype(int))[1:-1] * step
    return [
        replace(rows, start=start, end=stop) for start, stop in pairwise([rows.start, *inner.tolist(), end])
    ]


def _joined(tallies: Sequence[Tally], group_by: GroupBy | None) -> Tally:
    nothing = np.empty(0, np.int64)
    names = [np.empty(0, object), *(tally.name for tally in tallies if tally.name is not None)]
    return Tally(
        np.concatenate([nothing, *(tally.key for tally in tallies)]),
        np.concatenate([nothing, *(tally.origin for tally in tallies)]),
        np.concatenate([nothing, *(tally.cell for tally in tallies)]),
        np.concatenate([np.empty((CHANNELS, 0)), *(tally.sums for tally in tallies)], axis=1),
        np.concatenate(names) if group_by else None,
    )
