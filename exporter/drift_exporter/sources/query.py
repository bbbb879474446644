"""A query is built in named stages, since nested subqueries would overflow SQLite's parser."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain

from drift_exporter.sources.batch import Column
from drift_exporter.sources.engines.engine import THEN, Engine, Row, T, Wanted
from drift_exporter.stats.counts import Floats


class Query:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._stages: list[str] = []
        self._copies: list[str] = []
        self._pages: dict[str, Sequence[str]] = {}
        """The select that `union` gave, with its pages."""
        self._first_select = ""

    def stage(self, select: str, *, apart: bool = False) -> str:
        """Later stages read this one by the name that is returned."""
        name = f"drift_{len(self._stages)}"
        self._first_select = self._first_select or select
        self._stages.append(f"{name} AS {self.engine.planned_apart * apart}({select})")
        return name

    def copy(self, selects: Sequence[str]) -> str:
        """Each select is run beforehand, by itself, into the temporary table whose name is returned."""
        name = f"drift_copy_{len(self._copies)}"
        leads = [f"CREATE TEMP TABLE {name} AS", *[f"INSERT INTO {name}"] * (len(selects) - 1)]
        self._copies += [
            f"{lead} {self._with_stages(select)}" for lead, select in zip(leads, selects, strict=True)
        ]
        return name

    def union(self, pages: Sequence[str]) -> str:
        if len(pages) == 1:
            return pages[0]
        select = f"SELECT * FROM {self.copy(pages)}"
        self._pages[select] = pages
        return select

    def fetch(self, select: str) -> list[Row]:
        return self.engine.fetch(self.ending(select))

    def matrix(self, select: str, width: int) -> Floats:
        return self.engine.matrix(self.ending(select), width)

    def columns(
        self, source: str, columns: Wanted, use: Callable[[Iterable[list[Column]]], T], *, likely_few: bool
    ) -> T:
        read = partial(self.engine.columns, source=source, columns=columns, likely_few=likely_few)
        if len(self._stages) > 1 or self._first_select not in self._pages:
            return read(self.ending(""), use=use)
        # Nothing else reads these pages, so they need no copy.
        pages = (read(f"WITH {source} AS ({page})", use=list) for page in self._pages[self._first_select])
        return use(chain.from_iterable(pages))

    def ending(self, select: str) -> str:
        return THEN.join([*self._copies, self._with_stages(select)])

    def _with_stages(self, select: str) -> str:
        return f"WITH {', '.join(self._stages)} {select}" if self._stages else select
