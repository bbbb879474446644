"""A Delta table's log says which Parquet files hold its rows. The library deltalake reads that log."""

import errno
import json
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import duckdb
import numpy as np

from drift_exporter.config.places import Address, Place, place_of
from drift_exporter.errors import InputError
from drift_exporter.sources.files.bucket import CLIENT_OPTIONS, MOST_RETRIES, Bucket, Stored, cause_of
from drift_exporter.sources.files.delta_rows import Json, select_rows
from drift_exporter.sources.files.quoting import literal
from drift_exporter.sources.files.survey import Copy, Fetch

_STORAGE_OPTIONS = CLIENT_OPTIONS | {"max_retries": str(MOST_RETRIES)}
# The statistics are left in Arrow, since they have several values for each column of each file.
_FACTS_OF_A_FILE = "path", "size_bytes", "modification_time", "partition", "deletion_vector"


class DeltaFiles:
    """The shelf of a Delta table. Each file's copy is plain Parquet, with its rows as the table has them."""

    def __init__(self, place: Place) -> None:
        self._place = place.absolute()
        self._table: Any = None
        self._version: object = None
        self._schema: Json = {}
        self._actions: dict[str, Json] = {}
        self._maxima: Any = None
        self._latest: dict[str | None, dict[str, object]] = {}
        """For each column that was asked about, each file's greatest value."""
        self._known: list[Stored] = []
        self._deleted: dict[str, list[int]] | None = None
        self._lock = threading.Lock()

    @contextmanager
    def _naming_the_cause(self) -> Iterator[Any]:
        try:
            import deltalake
        except ImportError:
            advice = "reading one needs the extra `delta`: pip install '.[delta]'"
            raise InputError(f"{self._place} is a Delta table, and {advice}") from None
        try:
            yield deltalake
        except (OSError, deltalake.exceptions.DeltaError) as error:
            is_in_a_bucket = isinstance(self._place, Address)
            is_safe = not is_in_a_bucket or isinstance(error, deltalake.exceptions.DeltaProtocolError)
            raise OSError(errno.EIO, str(error).partition("\n")[0] if is_safe else cause_of(error)) from None

    def listed(self, *, in_full: bool) -> list[Stored]:
        with self._naming_the_cause() as deltalake:
            # Only a fresh look shows a table that was dropped and made again.
            if in_full or self._table is None:
                options = _STORAGE_OPTIONS if isinstance(self._place, Address) else None
                self._table = deltalake.DeltaTable(str(self._place), storage_options=options)
            else:
                self._table.update_incremental()
            version = self._table.metadata().id, self._table.version()
            if version != self._version:
                self._read_the_log()
                self._version = version
        return self._known

    def _read_the_log(self) -> None:
        self._schema = json.loads(self._table.schema().to_json())
        listing = self._table.get_add_actions()
        names = [name for name in _FACTS_OF_A_FILE if name in listing.column_names]
        actions = listing.select(names).to_struct_array().to_pylist()
        self._actions = {unquote(action["path"]): action for action in actions}
        self._maxima = listing["max"].combine_chunks() if "max" in listing.column_names else None
        self._latest = {}
        self._deleted = None
        known = []
        columns = hash(repr(self._schema))
        for key, action in self._actions.items():
            # A file's rows change with its deletion vector, and with a column's new name.
            tag = f"{columns} {action.get('deletion_vector')} {action.get('partition')}"
            known.append(Stored(key, action["size_bytes"], action["modification_time"] / 1000, tag))
        self._known = sorted(known)

    def latest_time(self, stored: Stored, column: str | None) -> float:
        """Go by the log's statistics if it has any, since a compaction writes old rows anew."""
        if column not in self._latest:
            self._latest[column] = self._maxima_of(column)
        latest = self._latest[column].get(stored.key)
        if isinstance(latest, datetime):
            return latest.replace(tzinfo=latest.tzinfo or UTC).timestamp()
        return stored.written_at

    def _maxima_of(self, column: str | None) -> dict[str, object]:
        from arro3.core import struct_field

        names = [] if self._maxima is None else [field.name for field in self._maxima.type.fields]
        if column not in names:
            return {}
        return dict(
            zip(self._actions, struct_field(self._maxima, names.index(column)).to_pylist(), strict=True)
        )

    def name_of(self, stored: Stored) -> Place:
        if "://" in stored.key:  # A shallow clone names the files of another table in full.
            return place_of(stored.key.removeprefix("file://").replace("s3a://", "s3://"))
        return self._place / stored.key

    def copy_of(self, stored: Stored, folder: Path, fetch: Fetch) -> Copy:
        place = self.name_of(stored)
        if isinstance(place, Address):
            fetched = Copy(folder=folder)
            Bucket(place).download(place.key, fetched.path)
            place = Path(fetched.path)
        place.open("rb").close()  # A file that is gone or forbidden gets the system's own words.
        action = self._actions[stored.key]
        deleted = self._deleted_rows(stored.key) if action.get("deletion_vector") else []
        copy = Copy(folder=folder)
        try:
            rows = select_rows(fetch, place, self._schema, action.get("partition") or {}, deleted)
            if rows is None:
                shutil.copyfile(place, copy.path)
            else:
                fetch(f"COPY ({rows}) TO {literal(copy.path)} (FORMAT parquet, USE_TMP_FILE false)")
        except duckdb.Error:
            raise OSError(errno.EIO, "it is damaged, or is not Parquet") from None
        return copy

    def _deleted_rows(self, key: str) -> list[int]:
        with self._lock, self._naming_the_cause():
            if self._deleted is None:
                self._deleted = dict(self._deletion_vectors())
            return self._deleted[key.rpartition("/")[2]]

    def _deletion_vectors(self) -> Iterator[tuple[str, list[int]]]:
        """Yield the name of each file that has one, which is unique in a table, and its deleted rows."""
        for batch in self._table.deletion_vectors():
            for uri, kept in zip(batch["filepath"].to_pylist(), batch["selection_vector"], strict=True):
                is_deleted = ~np.array(kept.as_py(), dtype=bool)
                yield unquote(uri).rpartition("/")[2], np.flatnonzero(is_deleted).tolist()
