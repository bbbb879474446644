"""A range of time is read in parts, a statement for each, which run over the connections."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise
from typing import TypeVar

import numpy as np

from drift_exporter.sources.engines.engine import ConflictError, TimedOutError
from drift_exporter.sources.requests import Key, Rows, Steps
from drift_exporter.sources.rowsets import Relations
from drift_exporter.sources.times import DAY

T = TypeVar("T")

_SHORTEST_SPLIT = 1800
_PARTS_AFTER_TIMEOUT = 24


class Parts:
    def __init__(self, relations: Relations) -> None:
        self._relations = relations
        self.density: dict[str, float] = {}
        """Kinds of rows that are many, and that an index finds by time, have their rows a second here."""
        self._longest: dict[str, int] = {}

    def run(
        self, rows: Rows, key: Key, parts: int, work: Callable[[Rows], T], *, within_keys: bool
    ) -> Iterator[tuple[Rows, T]]:
        """Results come in order of time. A key's rows are in one part, unless `within_keys` is set."""
        if not rows.is_divisible(key) or not (key or within_keys):
            yield rows, work(rows)
            return
        parts = self.worthwhile(rows, parts)

        def split(rows: Rows, longest: int | None) -> list[Rows]:
            needed = (rows.end - rows.start) // longest if longest else 1
            return _split(rows, key, max(1, parts, needed), within_keys=within_keys)

        longest, left = (rows.end - rows.start) // _PARTS_AFTER_TIMEOUT, rows
        try:
            for part, result in self._each(split(rows, self._longest.get(rows.kind)), work):
                left = replace(rows, start=part.end)
                yield part, result
        except TimedOutError as error:
            # There may simply be too many rows for one statement. If smaller ones work, they are kept to.
            finer = len(split(rows, longest)) > len(split(rows, self._longest.get(rows.kind)))
            if longest < _SHORTEST_SPLIT or not finer:
                raise
            yield from self._each(split(left, longest), work)
            if not isinstance(error, ConflictError):
                self._longest[rows.kind] = longest

    def worthwhile(self, rows: Rows, parts: int) -> int:
        """Times in text are found by the day, so a shorter part would read its neighbours' rows as well."""
        is_text = self._relations.table(rows).time_column.is_text
        return max(1, min(parts, (rows.end - rows.start) // DAY)) if is_text else parts

    def _each(self, parts: list[Rows], work: Callable[[Rows], T]) -> Iterator[tuple[Rows, T]]:
        engine = self._relations.engine(parts[0])
        if len(parts) == 1 or engine.counts_in_place:
            yield from zip(parts, map(work, parts), strict=True)
            return
        pool = ThreadPoolExecutor(engine.connections_per_monitor, "drift-count")
        try:
            yield from zip(parts, pool.map(work, parts), strict=True)
        finally:
            # After Ctrl-C, closing the connections cancels the statements; waiting here would delay that.
            pool.shutdown(
                wait=not isinstance(sys.exception(), KeyboardInterrupt | GeneratorExit), cancel_futures=True
            )


def _split(rows: Rows, key: Key, parts: int, *, within_keys: bool) -> list[Rows]:
    """Parts are of whole keys, or of equal shares of a key where there are more parts than keys."""
    if not isinstance(key, Steps) or rows.end <= rows.start:
        bounds = np.linspace(rows.start, rows.end, parts + 1)
    else:
        keys = rows.keys(key)
        each = -(-parts // len(keys)) if within_keys else 1
        bounds = np.linspace(keys.start * each, keys.stop * each, min(parts, len(keys)) * each + 1).round()
        bounds = bounds * key.length / each
    inner = [at for at in np.unique(bounds.astype(int)).tolist() if rows.start < at < rows.end]
    return [replace(rows, start=start, end=end) for start, end in pairwise([rows.start, *inner, rows.end])]
