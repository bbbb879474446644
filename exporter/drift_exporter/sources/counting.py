"""Counting: each row is spread into one row per dimension, and those are grouped by key and cell."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise

import numpy as np

from drift_exporter.sources.cells import Cells
from drift_exporter.sources.dimensions import Cross, Dimension, ReviewedWithin
from drift_exporter.sources.engines.engine import Engine
from drift_exporter.sources.query import Query
from drift_exporter.sources.requests import Key, Naming, Rows, Steps, Tally
from drift_exporter.sources.rowsets import Relations
from drift_exporter.stats.counts import CHANNELS, Floats

# Bounds what the server aggregates, and the driver holds, at once.
_ENTRIES_PER_STATEMENT = 200_000
_LIKELY_CELLS = 500
_SHORTEST_SPLIT = 1800
_MOST_PLANS = 256

Numbered = tuple[tuple[int, Dimension], ...]


def needs_first_review(dimension: Dimension) -> bool:
    if isinstance(dimension, Cross):
        return needs_first_review(dimension.outer) or needs_first_review(dimension.inner)
    return isinstance(dimension, ReviewedWithin)


class Plan:
    """The statement for some dimensions, all but its rows, so that refreshes can reuse it."""

    def __init__(
        self, relations: Relations, rows: Rows, numbered: Numbered, key: Key, naming: Naming | None
    ) -> None:
        self.relations, self.naming = relations, naming
        self.first_review = needs_first_review(numbered[0][1])
        self.engine = relations.engine(rows, self.first_review)
        self.cells = cells = Cells(
            self.engine, partial(relations.kind_of, rows), key, relations.settings.step_seconds
        )
        self.width = sum(min(dimension.size, _LIKELY_CELLS) for _, dimension in numbered)
        self.groups = {"k": cells.key("t")} if key else {}
        if rows.kind == "reviews":
            self.groups |= {"sgn": "sgn"} | ({"origin": cells.key("rt")} if key else {})
        if naming:
            self.groups["named"] = cells.column("text", naming.field)
        self.weight = cells.column("weight") if relations.table(rows).weight else None
        self.spread = [cells.cell(dimension, first) for first, dimension in numbered]
        self.sums = {"n": "COUNT(*)"} | ({"w1": "SUM(w)", "w2": "SUM(w * w)"} if self.weight else {})
        if any(cell.value for cell in self.spread):
            self.sums["total"] = "SUM(w * v)" if self.weight else "SUM(v)"

    def _statement(self, query: Query, source: str) -> str:
        engine = self.engine
        kept = [f"{sql} AS {name}" for name, sql in self.groups.items()]
        kept += [f"{self.weight} AS w"] if self.weight else []
        spread = {"cell": [cell.number for cell in self.spread]}
        if "total" in self.sums:
            spread["v"] = [cell.value or engine.null(engine.double) for cell in self.spread]
        if len(self.spread) == 1:
            rows = f"SELECT {', '.join([*kept, *(f'{sql} AS {name}' for name, (sql,) in spread.items())])} FROM {source}"
        else:
            rows = engine.unpivot(source, kept, spread)
        groups = ", ".join([*self.groups, "cell"])
        sums = ", ".join(f"{sql} AS {name}" for name, sql in self.sums.items())
        counted = f"SELECT {groups}, {sums} FROM {query.stage(rows)} GROUP BY {groups}"
        return (
            self._most_frequent(query, query.stage(counted), f"{groups}, {', '.join(self.sums)}")
            if self.naming
            else counted
        )

    def _most_frequent(self, query: Query, counted: str, columns: str) -> str:
        assert self.naming is not None
        keyed = "k" in self.groups
        sized = f"SELECT {columns}, SUM(n) OVER (PARTITION BY {'k, ' * keyed}named) AS often FROM {counted}"
        order = f"{'PARTITION BY k ' * keyed}ORDER BY often DESC, {self.engine.ascending('named')}"
        ranked = f"SELECT {columns}, DENSE_RANK() OVER ({order}) AS place FROM {query.stage(sized)}"
        return f"SELECT {columns} FROM {query.stage(ranked)} WHERE place <= {self.naming.most}"

    def count(self, rows: Rows) -> Tally:
        names = [*self.groups, "cell", *self.sums]
        with self.relations.rowset(rows, self.cells.readings, first_review=self.first_review) as (
            query,
            source,
        ):
            sql = self._statement(query, source)
            if self.naming:
                table = np.array(query.fetch(sql), dtype=object).reshape(-1, len(names))
            else:
                table = query.matrix(sql, len(names))
        found = dict(zip(names, table.T, strict=True))
        zeros = np.zeros(len(table))
        key = found.get("k", zeros).astype(np.int64)
        channels = [
            found["n"],
            found.get("w1", found["n"]),
            found.get("w2", found["n"]),
            found.get("total", zeros),
        ]
        sums: Floats = np.nan_to_num(np.array(channels, float)) * np.asarray(found.get("sgn", 1), float)
        return Tally(
            key,
            found.get("origin", key).astype(np.int64),
            found["cell"].astype(np.int64),
            sums,
            found.get("named"),
        )


def _ranges(rows: Rows, key: Key, plan: Plan, statements: int) -> list[Rows]:
    """Whole steps: few enough for a bounded result, and enough parts to use each connection."""
    end = min(rows.end, rows.as_of)
    if rows.kind == "training" or end - rows.start < _SHORTEST_SPLIT:
        return [rows]
    if not isinstance(key, Steps) and (key or plan.naming):
        return [rows]
    step = key.seconds if key else 1
    first, last = rows.start // step, -(-end // step)
    parts = 1 if plan.engine.is_parallel else -(-plan.engine.database.connections // statements)
    if key:
        parts = max(parts, -(-(last - first) * plan.width // _ENTRIES_PER_STATEMENT))
    inner = np.unique(np.linspace(first, last, min(parts, last - first) + 1).astype(int))[1:-1] * step
    return [
        replace(rows, start=start, end=stop) for start, stop in pairwise([rows.start, *inner.tolist(), end])
    ]


class Counter:
    def __init__(self, relations: Relations) -> None:
        self.relations = relations
        self._plans: dict[object, list[Plan]] = {}

    def _plan(
        self, rows: Rows, dimensions: Sequence[Dimension], key: Key, naming: Naming | None
    ) -> list[Plan]:
        numbered = list(
            zip(accumulate((dimension.size for dimension in dimensions), initial=0), dimensions, strict=False)
        )
        plans = []
        # Only the dimensions that ask about reviews pay for finding them.
        for joined in (False, True):
            alike = [entry for entry in numbered if needs_first_review(entry[1]) == joined]
            size = self.relations.engine(rows, joined).dimensions_per_statement if alike else 1
            for first in range(0, len(alike), size):
                plans.append(Plan(self.relations, rows, tuple(alike[first : first + size]), key, naming))
        return plans

    def count(self, rows: Rows, dimensions: Sequence[Dimension], key: Key, naming: Naming | None) -> Tally:
        request = (rows.kind, tuple(dimensions), key, naming, self.relations.types(rows))
        plans = self._plans.get(request)
        if plans is None:
            if len(self._plans) >= _MOST_PLANS:
                self._plans.clear()
            plans = self._plans[request] = self._plan(rows, dimensions, key, naming)
        jobs = [(plan, part) for plan in plans for part in _ranges(rows, key, plan, len(plans))]
        tallies = _run(jobs, self.relations.engine(rows))
        nothing = np.empty(0, np.int64)
        return Tally(
            np.concatenate([nothing, *(tally.key for tally in tallies)]),
            np.concatenate([nothing, *(tally.origin for tally in tallies)]),
            np.concatenate([nothing, *(tally.cell for tally in tallies)]),
            np.concatenate([np.empty((CHANNELS, 0)), *(tally.sums for tally in tallies)], axis=1),
            np.concatenate([np.empty(0, object), *(t.name for t in tallies if t.name is not None)])
            if naming
            else None,
        )


def _run(jobs: list[tuple[Plan, Rows]], engine: Engine) -> list[Tally]:
    if len(jobs) < 2 or engine.is_parallel:
        return [plan.count(rows) for plan, rows in jobs]
    with ThreadPoolExecutor(engine.database.connections, "drift-count") as pool:
        return list(pool.map(lambda job: job[0].count(job[1]), jobs))
