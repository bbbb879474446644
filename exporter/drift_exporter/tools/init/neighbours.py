"""The tables or files beside the predictions, which may hold labels or other feedback."""

import glob
import re
from collections.abc import Iterator
from pathlib import Path

from drift_exporter.config.data import Relation
from drift_exporter.errors import DriftError
from drift_exporter.sources.connect import Connections
from drift_exporter.sources.files.finding import format_of
from drift_exporter.tools.init import roles
from drift_exporter.tools.init.layout import View, view_of

_HINT = re.compile(r"review|label|outcome|feedback|truth|actual|annotat|audit|verdict|correction|result")
_MOST_FILES = 10
_MOST_TABLES = 100
# A text file is parsed whole, even to list its columns.
_LARGEST_UNHINTED_TEXT = 20_000_000


def name_of(relation: Relation) -> str:
    """Return its name without a schema, folder or extension. A query goes by its first table."""
    if relation.file is None:
        queried = re.search(r"(?m)^from (\w+)", relation.query or "")
        table = relation.table or (queried[1] if queried else "")
        return table.rpartition(".")[2].strip('"`')
    stems = (re.sub(r"[*?]|\[.*?\]", "", part).partition(".")[0] for part in reversed(relation.file.parts))
    return next((stem.strip("_- ") for stem in stems if stem.strip("_- /")), "predictions")


def suggests_labels(relation: Relation) -> bool:
    return _HINT.search(name_of(relation).lower()) is not None


def neighbours_of(connections: Connections, predictions: View) -> list[Relation]:
    """Return first those whose names suggest labels, and among them those that suggest these predictions."""
    relation = predictions.relation
    if relation.file is None:
        others = [Relation(table=name) for name in connections.catalog(relation).tables()]
    else:
        paths = _paths_beside(relation.file) if isinstance(relation.file, Path) else ()
        others = [relation.model_copy(update={"file": path, "query": None}) for path in paths]
    own = name_of(relation)
    # The other days of a daily export are no labels.
    others = [other for other in others if re.sub(r"\d", "", name_of(other)) != re.sub(r"\d", "", own)]
    subject = re.compile(roles.subject_of(own))
    others.sort(key=lambda other: (not suggests_labels(other), not subject.search(name_of(other).lower())))
    views = [_view(connections, other) for other in others[: _MOST_FILES if relation.file else _MOST_TABLES]]
    # A known product's database has many tables, and its layouts say which hold feedback.
    is_a_known_product = any(layout.table for layout in predictions.layouts)
    return [view.relation for view in views if view.layouts or not is_a_known_product]


def _view(connections: Connections, relation: Relation) -> View:
    try:
        return view_of(connections, relation)
    except DriftError:  # Whoever needs its rows says why they cannot be read.
        return View(relation)


def _paths_beside(path: Path) -> Iterator[Path]:
    """Yield what lies beside it, and beside a glob's folder."""
    root = next(folder for folder in (path, *path.parents) if folder.exists())
    for folder in [root.parent] if root == path else [root, root.parent]:
        for other in sorted(map(folder.joinpath, glob.glob("*", root_dir=folder))):  # noqa: PTH207
            is_hinted = _HINT.search(other.name.lower())
            if other.is_file() and format_of(other):
                is_cheap = format_of(other) == "Parquet" or other.stat().st_size <= _LARGEST_UNHINTED_TEXT
                if is_hinted or is_cheap:
                    yield other
            elif is_hinted and other.is_dir() and other != root:
                yield other
