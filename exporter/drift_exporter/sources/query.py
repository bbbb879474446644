"""A query is built in named stages, since nested subqueries would overflow SQLite's parser."""

from collections.abc import Callable, Iterable

from drift_exporter.sources.batch import Column
from drift_exporter.sources.engines.engine import Engine, Row, T, Wanted
from drift_exporter.stats.counts import Floats


class Query:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._stages: list[str] = []

    def stage(self, select: str, *, apart: bool = False) -> str:
        """Later stages read this one by the name that is returned."""
        name = f"drift_{len(self._stages)}"
        self._stages.append(f"{name} AS {self.engine.planned_apart * apart}({select})")
        return name

    def fetch(self, select: str) -> list[Row]:
        return self.engine.fetch(self.ending(select))

    def matrix(self, select: str, width: int) -> Floats:
        return self.engine.matrix(self.ending(select), width)

    def columns(
        self, source: str, columns: Wanted, use: Callable[[Iterable[list[Column]]], T], *, likely_few: bool
    ) -> T:
        return self.engine.columns(self.ending(""), source, columns, use, likely_few=likely_few)

    def ending(self, select: str) -> str:
        return f"WITH {', '.join(self._stages)} {select}" if self._stages else select
