"""A library has the folders that an engine's relations name, and keeps each up to date."""

import logging
import threading
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import NamedTuple

from drift_exporter.config.data import Predictions, ReferenceSettings, Relation
from drift_exporter.config.places import Address, Place
from drift_exporter.sources.files.finding import find_files, is_delta_table
from drift_exporter.sources.files.folder import Folder
from drift_exporter.sources.files.mirror import Mirror
from drift_exporter.sources.files.reader import open_folder
from drift_exporter.sources.files.reshaping import Reshaping
from drift_exporter.sources.files.survey import Fetch, Found
from drift_exporter.sources.files.unfinished import PATIENCE, refuse_unfinished
from drift_exporter.sources.reach import Reader

log = logging.getLogger(__name__)


class _Opened(NamedTuple):
    found: Found
    folder: Folder
    fetch: Fetch


class Library:
    def __init__(self, new_table: Callable[[], tuple[str, Fetch]], scratch: Path) -> None:
        """`new_table` gives a name for a folder, and a way to run the statements that read it."""
        self._new_table = new_table
        self._scratch = scratch
        self._locks: dict[Place, threading.Lock] = {}
        self._mirrors: dict[Place, Mirror] = {}
        self._reshapings: dict[Hashable, Reshaping] = {}
        self._opened: dict[Hashable, _Opened] = {}
        self._in_use: dict[Hashable, Folder] = {}
        self._warned: set[str] = set()

    @property
    def in_use(self) -> list[Folder]:
        return list(self._in_use.values())

    def look(self, place: Place, reader: Reader) -> None:
        """Ask a bucket or a Delta table what has changed. Other files are looked at on each use."""
        with self._lock_of(place):
            if mirror := self._mirror_of(place):
                mirror.look(reader)

    def finds_more(self, place: Place, reader: Reader) -> bool:
        with self._lock_of(place):
            mirror = self._mirror_of(place)
            return mirror is not None and mirror.finds_more(reader)

    def folder_of(self, relation: Relation) -> Folder:
        place = relation.file
        assert place is not None
        options = relation.date_format, relation.decimal
        key: Hashable = place, options
        with self._lock_of(place):
            _, folder, fetch = self._open(key, place, self._files_at(place), *options)
            self._require_finished(folder, relation)
            if relation.query:
                version = relation.version if isinstance(relation, Predictions) else None
                key = place, options, relation.query, version
                if key not in self._reshapings:
                    self._reshapings[key] = Reshaping(relation.query, version, self._scratch)
                doubts = folder.unreadable
                folder = self._open(key, place, self._reshapings[key].files(fetch, folder)).folder
                folder.unreadable |= {name: why for name, why in doubts.items() if name in folder.columns}
            self._in_use[key] = folder
        return folder

    def _lock_of(self, place: Place) -> threading.Lock:
        return self._locks.setdefault(place, threading.Lock())

    def _files_at(self, place: Place) -> Found:
        if mirror := self._mirror_of(place):
            return mirror.found
        assert isinstance(place, Path)
        return find_files(place)

    def _mirror_of(self, place: Place) -> Mirror | None:
        if not (isinstance(place, Address) or is_delta_table(place)):
            return None
        if place not in self._mirrors:
            _, fetch = self._new_table()
            self._mirrors[place] = Mirror(place, self._scratch, fetch)
        return self._mirrors[place]

    def _open(
        self,
        key: Hashable,
        place: Place,
        found: Found,
        date_format: str | None = None,
        decimal: str | None = None,
    ) -> _Opened:
        opened = self._opened.get(key)
        if opened is None or (opened.found is not found and opened.found.signatures != found.signatures):
            name, fetch = (opened.folder.name, opened.fetch) if opened else self._new_table()
            before = opened.folder if opened else None
            folder = open_folder(fetch, name, place, found, before, date_format, decimal)
            opened = self._opened[key] = _Opened(found, folder, fetch)
        return opened

    def _require_finished(self, folder: Folder, relation: Relation) -> None:
        """Logs are read while they are written, but a training set must be whole."""
        refuse_unfinished(folder.unfinished, 0 if isinstance(relation, ReferenceSettings) else PATIENCE)
        for file in folder.unfinished if type(relation) is not Relation else ():
            if file.path not in self._warned:
                self._warned.add(file.path)
                state = "is cut short, and is taken to be still being written" if file.is_cut else "is empty"
                log.warning("%s %s", file.path, state)

    def delete_copies(self) -> None:
        for _, folder, _ in list(self._opened.values()):
            for file in [*folder.files, *folder.unfinished]:
                for copy in filter(None, [file.copy, file.stand_in]):
                    Path(copy.path).unlink(missing_ok=True)
