"""Platforms wrap a model's inputs and outputs. Each file in `layouts/` takes off one wrapping."""

import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from textwrap import indent

import yaml

from drift_exporter.config.data import Relation
from drift_exporter.sources.catalog import Catalog
from drift_exporter.sources.connect import Connections
from drift_exporter.tools.init.sample import NEARLY_ALL

_LONGEST_SQL_LINE = 80


@dataclass(frozen=True)
class Layout:
    name: str
    signature: dict[str, list[str]]
    """Each blank of the query, with SQL expressions that may fill it. A last `null` makes it optional."""
    query: str
    """It gives a row for each prediction or label. In a file's layout, {rows} is what it reads."""
    title: str | None = None
    table: str | None = None
    """A layout without one is for files."""
    stage: int = 1
    """A layout also sees the rows that those of earlier stages give."""
    keys: dict[str, str] = field(default_factory=dict)
    service: dict[str, object] = field(default_factory=dict)
    slices: list[str] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    """These four say what the query's columns are, so that it is not guessed."""


@dataclass(frozen=True)
class View:
    """A relation without its wrappings, and the layouts that took them off."""

    relation: Relation
    layouts: tuple[Layout, ...] = ()

    @property
    def keys(self) -> dict[str, str]:
        return {key: name for layout in self.layouts for key, name in layout.keys.items()}

    @property
    def service(self) -> dict[str, object]:
        return {key: value for layout in self.layouts for key, value in layout.service.items()}

    @property
    def slices(self) -> list[str]:
        return [name for layout in self.layouts for name in layout.slices]

    @property
    def texts(self) -> list[str]:
        return [name for layout in self.layouts for name in layout.texts]


@cache
def layouts() -> list[Layout]:
    paths = sorted(Path(__file__).with_name("layouts").glob("*.yml"))
    found = [Layout(path.stem, **yaml.safe_load(path.read_text("utf-8"))) for path in paths]
    return sorted(found, key=lambda layout: layout.stage)


def view_of(connections: Connections, relation: Relation) -> View:
    """Return the relation through each layout whose signature it has."""
    view = View(relation)
    queries: dict[str, str] = {}
    for layout in layouts():
        blanks = layout.table == relation.table and _fill(layout, connections.catalog(view.relation))
        if blanks:
            blanks["rows"] = next(reversed(queries), "file")
            queries[layout.name] = _with_blanks(layout.query, blanks).strip()
            unwrapped = relation.model_copy(update={"table": None, "query": _chained(queries)})
            view = View(unwrapped, (*view.layouts, layout))
    return view


def _fill(layout: Layout, catalog: Catalog) -> dict[str, str] | None:
    """Return the SQL for each blank, or None if one has no value in most rows."""
    blanks: dict[str, str] = {}
    for name, options in layout.signature.items():
        kept: list[str] = []
        covered = 0
        for option in (_with_blanks(option, blanks) for option in options):
            count = catalog.count_known(_first_of([*kept, option]))
            # An option that adds only strays is not kept.
            if count and count - covered > (1 - NEARLY_ALL) * catalog.rows:
                kept.append(option)
                covered = count
            if covered and covered >= NEARLY_ALL * catalog.rows:
                break
        is_optional = options[-1].startswith("null")
        if not (is_optional or (covered and 2 * covered >= catalog.rows)):
            return None
        blanks[name] = _first_of(kept or options[-1:])
    return blanks


def _first_of(expressions: list[str]) -> str:
    if len(expressions) == 1:
        return expressions[0]
    if sum(map(len, expressions)) <= _LONGEST_SQL_LINE:
        return f"coalesce({', '.join(expressions)})"
    return "coalesce(\n" + indent(",\n".join(expressions), "  ") + "\n)"


def _with_blanks(template: str, blanks: dict[str, str]) -> str:
    """Put in each blank's SQL, with its further lines as far in as its first."""
    lines = []
    for line in template.splitlines():
        margin = re.split(r"\S", line)[0]
        filled = re.sub(r"\{(\w+)\}", lambda blank: blanks.get(blank[1], blank[0]), line)
        lines.append(filled.replace("\n", f"\n{margin}"))
    return "\n".join(lines)


def _chained(queries: dict[str, str]) -> str:
    *earlier, last = queries
    named = ",\n".join(f"{name} as (\n{indent(queries[name], '  ')}\n)" for name in earlier)
    return f"with {named}\n{queries[last]}" if earlier else queries[last]
