"""A monitor's relations give the rows of a request as one subquery, with its time `t` and its readings."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from drift_exporter.config.data import Relation
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.errors import InputError
from drift_exporter.sources.columns import Finder
from drift_exporter.sources.copies import Copy
from drift_exporter.sources.count.cell_sql import CellSql
from drift_exporter.sources.dimensions import Field
from drift_exporter.sources.engines.engine import Engine
from drift_exporter.sources.query import Query
from drift_exporter.sources.requests import Batches, Key, RowKind, Rows
from drift_exporter.sources.reviews.federated import FederatedReviews
from drift_exporter.sources.reviews.inline import InlineReviews
from drift_exporter.sources.reviews.joins import JoinedReviews
from drift_exporter.sources.reviews.labels import LabelRows
from drift_exporter.sources.reviews.ledger import Ledger
from drift_exporter.sources.reviews.plain import PlainReviews
from drift_exporter.sources.selection import Selection, in_pages
from drift_exporter.sources.slices import small_slices
from drift_exporter.sources.table import JOINED_HASHES, Reading, Table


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
        self.predictions = Table(Finder(engine_of(ours), ours), ours.time, ours.id, ours.weight, ours.version)
        self._labels = self._training = None
        if theirs is not None:
            inline = settings.labels_are_inline
            finder = Finder(engine_of(theirs), ours if inline else theirs)
            self._labels = LabelRows(theirs, Table(finder, theirs.time or ours.time, theirs.id or ours.id))
        if reference.places:
            self._training = Table(
                Finder(engine_of(reference), reference, prefer_columns=True),
                weight=ours.weight,
                version=ours.version,
            )

        places = [ours, theirs, reference if reference.places else None]
        self.engines = {engine_of(place) for place in places if place}
        self.ledger: Ledger | None = None
        """It is kept where both tables are in a database that gets only plain questions."""
        if self._labels is not None and not settings.labels_are_inline:
            engines = self.predictions.engine, self._labels.table.engine
            if all(engine.only_plain_questions for engine in engines):
                self.ledger = Ledger(self.predictions, self._labels)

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

    def cells(self, rows: Rows, key: Key = None, *, ranked: bool = False) -> CellSql:
        engine = self.engine(rows, ranked=ranked or isinstance(key, Batches))
        step = self.settings.step_seconds
        return CellSql(engine, lambda field: self.table_of(rows, field).kind(field), key, step)

    def table_of(self, rows: Rows, field: Field) -> Table:
        return self.labels.table if field.side == "label" and rows.kind != "training" else self.table(rows)

    def types(self, rows: Rows) -> object:
        """The result changes when the SQL for these rows would."""
        return self.table(rows).types, self._labels and self._labels.table.types

    def is_joined(self, rows: Rows) -> bool:
        return rows.kind in ("reviewed", "reviews") or (
            rows.kind == "unreviewed" and self._labels is not None
        )

    def _is_plain(self, rows: Rows) -> bool:
        """Return whether any of these rows are in a database that gets only plain questions."""
        tables = [self.predictions, self.labels.table] if self.is_joined(rows) else [self.table(rows)]
        return any(table.engine.only_plain_questions for table in tables)

    def _is_copied(self, rows: Rows, *, ranked: bool) -> bool:
        """Return whether the statement runs in DuckDB, on rows that are first fetched."""
        if not self.is_joined(rows):
            return ranked and self._is_plain(rows)
        if self.settings.labels_are_inline:
            adds_absent_labels = self.labels.settings.absent is not None and rows.kind != "unreviewed"
            return (ranked or adds_absent_labels) and self._is_plain(rows)
        return self._is_plain(rows) or self.predictions.engine is not self.labels.table.engine

    def engine(self, rows: Rows, *, ranked: bool = False) -> Engine:
        """This engine runs the statement for these rows. One that is `ranked` has a window function."""
        return self._scratch() if self._is_copied(rows, ranked=ranked) else self.table(rows).engine

    @contextmanager
    def rowset(
        self, rows: Rows, readings: Mapping[Reading, str], *, fenced: bool = True, ranked: bool = False
    ) -> Iterator[tuple[Query, str]]:
        """The result is a statement so far, and the name of its last stage."""
        rows = rows.seen
        ranked = ranked or Reading("batch") in readings
        query = Query(self.engine(rows, ranked=ranked))
        with ExitStack() as cleanup:
            if self._is_copied(rows, ranked=ranked):
                folder = Path(cleanup.enter_context(TemporaryDirectory(prefix="drift-exporter-")))
                select = self._copied(query, rows, readings, folder)
            elif self.is_joined(rows):
                shape = InlineReviews if self.settings.labels_are_inline else JoinedReviews
                select = shape(query, self.predictions, self.labels, rows, readings).select()
            else:
                select = self._alone(query, rows, readings)
            yield query, query.stage(select + query.engine.fence * fenced)

    def _copied(self, query: Query, rows: Rows, readings: Mapping[Reading, str], folder: Path) -> str:
        """Fetch the rows into the folder, and return DuckDB's SQL for them."""
        if not self.is_joined(rows):
            return self._copied_alone(rows, readings, folder).select(query.engine)
        shape: type[InlineReviews | PlainReviews | FederatedReviews] = FederatedReviews
        if self._is_plain(rows):
            shape = InlineReviews if self.settings.labels_are_inline else PlainReviews
        reviews = shape(query, self.predictions, self.labels, rows, readings)
        reviews.folder = folder
        select = reviews.select()
        if self.ledger and rows.kind == "reviews" and isinstance(reviews, PlainReviews):
            if any(reading.form in JOINED_HASHES.values() for reading in readings):
                self.ledger.note_check(reviews.reach)
            else:
                self.ledger.note_count(rows)
        return select

    def _copied_alone(self, rows: Rows, readings: Mapping[Reading, str], folder: Path) -> Copy:
        copy = Copy(folder / "rows.jsonl", self.table(rows), readings)
        if rows.kind == "training":
            copy.add_undated()
        else:
            for part in small_slices(self.selection(rows.kind, rows.start, rows.end).drawn(rows)):
                copy.add(part)
        return copy

    def _alone(self, query: Query, rows: Rows, readings: Mapping[Reading, str]) -> str:
        table = self.table(rows)
        if rows.kind == "training":
            columns = [f"{table.read(reading)} AS {name}" for reading, name in readings.items()]
            select = table.engine.select(["0 AS t", *columns], f"{table.source} WHERE 1 = 1")
            pages = partial(table.engine.pages, table.source, None, "1 = 1", "1", len(columns))
            return in_pages(query, table, select, pages)
        selection = self.selection(rows.kind, rows.start, rows.end).drawn(rows)
        columns = [f"{selection.read(reading)} AS {name}" for reading, name in readings.items()]
        return selection.scan(query, [f"{selection.time} AS t", *columns])
