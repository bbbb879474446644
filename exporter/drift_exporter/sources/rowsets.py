"""A monitor's relations give the rows of a request as one subquery, with its time `t` and its readings."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from drift_exporter.config.data import Relation
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.errors import InputError
from drift_exporter.sources.columns import Finder
from drift_exporter.sources.count.cell_sql import CellSql
from drift_exporter.sources.dimensions import Field
from drift_exporter.sources.engines.dialect import Kind
from drift_exporter.sources.engines.engine import Engine
from drift_exporter.sources.query import Query
from drift_exporter.sources.requests import Key, RowKind, Rows
from drift_exporter.sources.reviews.federated import FederatedReviews
from drift_exporter.sources.reviews.joins import InlineReviews, JoinedReviews
from drift_exporter.sources.reviews.labels import LabelRows
from drift_exporter.sources.selection import Selection
from drift_exporter.sources.table import Reading, Table


class Relations:
    def __init__(
        self,
        settings: MonitorSettings,
        engine_of: Callable[[Relation], Engine],
        scratch: Callable[[], Engine],
    ) -> None:
        self.settings = settings
        self._scratch = scratch
        ours, theirs, reference = settings.predictions, settings.labels, settings.reference
        self.predictions = Table(Finder(engine_of(ours), ours), ours.time, ours.id, ours.weight)
        self._labels = self._training = None
        if theirs is not None:
            inline = settings.labels_are_inline
            finder = Finder(engine_of(theirs), ours if inline else theirs)
            self._labels = LabelRows(theirs, Table(finder, theirs.time or ours.time, theirs.id or ours.id))
        if reference.places:
            self._training = Table(
                Finder(engine_of(reference), reference, prefer_columns=True), weight=ours.weight
            )

    @property
    def labels(self) -> LabelRows:
        if self._labels is None:
            raise InputError("this monitor has no labels")
        return self._labels

    @property
    def training(self) -> Table:
        if self._training is None:
            raise InputError("this monitor's reference has no table, query or file")
        return self._training

    def table(self, rows: Rows) -> Table:
        """The rows of this relation are counted."""
        if rows.kind == "training":
            return self.training
        return self.labels.table if rows.kind == "labels" else self.predictions

    def selection(self, kind: RowKind, start: int, end: int) -> Selection:
        """It chooses labels or predictions, joined to nothing."""
        return (
            self.labels.selection(start, end) if kind == "labels" else Selection(self.predictions, start, end)
        )

    def cells(self, rows: Rows, key: Key = None, *, first_review: bool = False) -> CellSql:
        engine = self.engine(rows, first_review)
        return CellSql(engine, partial(self._kind_of, rows), key, self.settings.step_seconds)

    def _kind_of(self, rows: Rows, field: Field) -> Kind | None:
        is_label = field.side == "label" and rows.kind != "training"
        return (self.labels.table if is_label else self.table(rows)).kind(field)

    def types(self, rows: Rows) -> object:
        """The result changes when the SQL for these rows would."""
        return self.table(rows).types, self._labels and self._labels.table.types

    def is_joined(self, rows: Rows, first_review: bool = False) -> bool:
        return rows.kind in ("reviewed", "reviews") or (first_review and rows.kind == "predictions")

    def _is_federated(self, rows: Rows, first_review: bool) -> bool:
        return self.is_joined(rows, first_review) and self.predictions.engine is not self.labels.table.engine

    def engine(self, rows: Rows, first_review: bool = False) -> Engine:
        """This engine does the counting."""
        return self._scratch() if self._is_federated(rows, first_review) else self.table(rows).engine

    @contextmanager
    def rowset(
        self,
        rows: Rows,
        readings: Mapping[Reading, str],
        *,
        first_review: bool = False,
        audited: bool = True,
        fenced: bool = True,
    ) -> Iterator[tuple[Query, str]]:
        """The result is a statement so far, and the name of its last stage.

        With `first_review`, predictions come with `pt` and `rt`, which is NULL for the unreviewed.
        """
        rows = replace(rows, end=min(rows.end, rows.as_of))
        query = Query(self.engine(rows, first_review))
        with ExitStack() as cleanup:
            if not self.is_joined(rows, first_review):
                select = self._alone(query, rows, readings)
            elif self._is_federated(rows, first_review):
                federated = FederatedReviews(query, self.predictions, self.labels, rows, readings, audited)
                federated.folder = Path(cleanup.enter_context(TemporaryDirectory(prefix="drift-exporter-")))
                select = federated.select()
            else:
                shape = InlineReviews if self.settings.labels_are_inline else JoinedReviews
                select = shape(query, self.predictions, self.labels, rows, readings, audited).select()
            yield query, query.stage(select + query.engine.fence * fenced)

    def _alone(self, query: Query, rows: Rows, readings: Mapping[Reading, str]) -> str:
        table = self.table(rows)
        if rows.kind == "training":
            columns = [f"{table.read(reading)} AS {name}" for reading, name in readings.items()]
            return f"SELECT {', '.join(['0 AS t', *columns])} FROM {table.source}"
        selection = self.selection(rows.kind, rows.start, rows.end)
        columns = [f"{selection.read(reading)} AS {name}" for reading, name in readings.items()]
        return selection.select(query, [f"{selection.time} AS t", *columns])
