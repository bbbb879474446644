"""All of a config's monitors share its connections."""

import threading
from collections.abc import Collection
from importlib import import_module
from pathlib import Path

from drift_exporter.config.data import Database, Relation
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.errors import DriftError, InputError
from drift_exporter.sources.catalog import Catalog
from drift_exporter.sources.engines.engine import Engine
from drift_exporter.sources.rowsets import Relations
from drift_exporter.sources.source import SqlSource

# URL scheme: module in `engines` and its class. Only the one in use is imported.
ENGINES = {
    "postgresql": ("postgres", "Postgres"),
    "postgres": ("postgres", "Postgres"),
    "sqlite": ("sqlite", "SQLite"),
    "mysql": ("mysql", "MySQL"),
    "mariadb": ("mysql", "MySQL"),
    "trino": ("trino", "Trino"),
}


class Connections:
    """Connections open on first use, and there are at most `database.connections` of them."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._engines: dict[bool, Engine] = {}
        self._lock = threading.Lock()
        self._closed = False

    def source(self, settings: MonitorSettings) -> SqlSource:
        source = self._source(settings)
        source.open_another = self.source
        source.feedback = {
            stream.name: self._source(settings.with_labels(rows))
            for stream, rows in settings.other_feedback.items()
        }
        return source

    def _source(self, settings: MonitorSettings) -> SqlSource:
        relations = Relations(settings, self._engine_of, lambda: self._engine(for_files=True))
        if settings.predictions.file or (settings.labels and settings.labels.file):
            from drift_exporter.sources.files.source import FolderSource

            return FolderSource(relations)
        return SqlSource(relations)

    def share_among(self, monitors: Collection[MonitorSettings]) -> None:
        """No monitor takes every connection, and no table does while some monitor reads other ones."""
        tables = {
            frozenset(
                (one.table, one.query, one.file) for one in (monitor.predictions, *monitor.feedback.values())
            )
            for monitor in monitors
        }
        for engine in self._engines.values():
            engine.connections_per_monitor = max(1, self._database.connections - (len(monitors) > 1))
            engine.slots.keeps_one_spare = len(tables) > 1

    def catalog(self, relation: Relation) -> Catalog:
        return Catalog(self._engine_of(relation), relation)

    def close(self) -> None:
        """Closing also cancels the statements that are running."""
        with self._lock:
            self._closed = True
        for engine in self._engines.values():
            engine.close()

    def _engine_of(self, relation: Relation) -> Engine:
        return self._engine(for_files=relation.file is not None)

    def _engine(self, *, for_files: bool) -> Engine:
        with self._lock:
            if self._closed:
                raise DriftError("the database connections were closed")
            if for_files not in self._engines:
                self._engines[for_files] = _duck(self._database) if for_files else _by_url(self._database)
            return self._engines[for_files]


def _duck(database: Database, path: Path | None = None) -> Engine:
    from drift_exporter.sources.engines.duck import Duck

    return Duck(database, path)


def _by_url(database: Database) -> Engine:
    if database.url is None:
        raise InputError("database.url is needed to read a table or a query")
    address = database.url.get_secret_value().strip()
    scheme = address.partition("://")[0].partition("+")[0]
    if scheme == "duckdb":
        name = address.partition(":///")[2]
        return _duck(database, None if name == ":memory:" else database.folder / Path(name).expanduser())
    module, name = ENGINES.get(scheme, ("portable", "Portable"))
    engines = import_module(f"drift_exporter.sources.engines.{module}")
    engine: Engine = getattr(engines, name)(database, address)
    return engine
