"""`check --offline` reads only the config and the profiles beside it."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import duckdb

from drift_exporter.config.data import Database, Relation
from drift_exporter.config.settings import Config, MonitorSettings
from drift_exporter.config.stand_ins import AssumedConfig
from drift_exporter.config.values import format_instant
from drift_exporter.signals.columns.own_measures import import_measures
from drift_exporter.sources.connect import Connections
from drift_exporter.sources.files.reader import check_date_format
from drift_exporter.sources.files.row_query import check_query
from drift_exporter.tools.check.profiles import remarks_on_profiles
from drift_exporter.tools.check.remarks import Remark, errors_of
from drift_exporter.tools.init.kustomization import require_current

Part = TypeVar("Part")

_OF_THE_DATA = "the data: tables, files, columns, types, SQL, grants and indexes, and what depends on traffic"


class OfflineCheck:
    def __init__(self, path: Path, now: int) -> None:
        self._path = path.absolute()
        self._now = now
        self._assumed = AssumedConfig(path, os.environ)
        self.config = self._assumed.config

    def of_monitor(self, name: str) -> list[Remark]:
        """Return what is known of a monitor."""

        def remarks(settings: MonitorSettings) -> Iterator[Remark]:
            yield from errors_of(import_measures, settings.measures, self._path.parent)
            for relation in settings.relations.values():
                yield from errors_of(_check_date_format, relation)
                if relation.file and relation.query:
                    yield from errors_of(check_query, relation.query)
            if settings.reference.profile:
                yield from remarks_on_profiles(name, settings, self.config, self._path.parent, self._now)
            else:
                yield from _remarks_without_a_profile(settings, self._now)

        return self._known(lambda config: config.monitors[name], remarks)

    def of_the_rest(self) -> Iterator[Remark]:
        """Yield what is known of the keys outside the monitors, and then what was not checked."""
        yield from self._known(lambda config: config.database, lambda part: errors_of(_check_url, part))
        yield from errors_of(require_current, self._path)
        yield Remark("not checked", _OF_THE_DATA)
        if secrets := self.config.secret_files:
            yield Remark("not checked", f"the files of {', '.join(secrets)}")
        if unset := self._assumed.unset:
            yield Remark("not checked", f"what depends on variables that are not set: {', '.join(unset)}")

    def _known(
        self, part_of: Callable[[Config], Part], remarks_on: Callable[[Part], Iterable[Remark]]
    ) -> list[Remark]:
        """Return the remarks on a part of the config that hold whatever the unset variables are."""
        part = part_of(self.config)
        remarks = list(dict.fromkeys(remarks_on(part)))
        for other in map(part_of, self._assumed.alternatives):
            if remarks and other != part:
                of_the_other = set(remarks_on(other))
                remarks = [remark for remark in remarks if remark in of_the_other]
        return remarks


def _check_url(database: Database) -> None:
    """Find the URL's driver, which connects only when it is first used."""
    if database.url:
        with closing(Connections(database)) as connections:
            connections.catalog(Relation(table="any"))


def _check_date_format(relation: Relation) -> None:
    check_date_format(lambda sql: duckdb.execute(sql).fetchall(), relation.date_format)


def _remarks_without_a_profile(settings: MonitorSettings, now: int) -> Iterator[Remark]:
    start = settings.reference.start
    if start is not None and start >= now:
        yield Remark("error", f"the reference starts at {format_instant(start)}, which is yet to come")
    yield Remark("not checked", "the reference, since it is no profile")
