"""A shelf is where a mirror gets its files: a bucket's objects here, or a Delta table's in `delta.py`."""

import re
from fnmatch import translate
from pathlib import Path
from typing import Protocol

from drift_exporter.config.places import Address, Place
from drift_exporter.sources.files.bucket import Bucket, Stored
from drift_exporter.sources.files.finding import (
    TABLE_FORMATS,
    WHOLE_FOLDER,
    format_of,
    is_data,
    matches_glob,
    require_few_enough,
    table_refusal,
)
from drift_exporter.sources.files.quoting import compression
from drift_exporter.sources.files.survey import Copy, Fetch

# A full listing of so many takes a thousand requests.
MOST_LISTED = 1_000_000
_GLOB = re.compile(r"[*?[]")
_TABLE_MARKS = {name: re.compile(f"(?:^|/){translate(mark + '*')}") for name, mark in TABLE_FORMATS.items()}


class Shelf(Protocol):
    """Its methods raise `OSError` with the cause."""

    def listed(self, *, in_full: bool) -> list[Stored]:
        """Return the files. Short of a full listing, it may miss any change but a new last file."""

    def latest_time(self, stored: Stored, column: str | None) -> float:
        """Return a time that no row of the file is later than, going by this column."""

    def name_of(self, stored: Stored) -> Place: ...

    def copy_of(self, stored: Stored, folder: Path, fetch: Fetch) -> Copy:
        """Return a copy in this folder. Several threads call this at once."""


class Objects:
    """The objects that an address stands for."""

    def __init__(self, address: Address) -> None:
        self._address = address
        self._bucket = Bucket(address)
        self._known: list[Stored] = []
        parts = address.parts[1:]
        plain = next((at for at, part in enumerate(parts) if _GLOB.search(part)), len(parts))
        self._folder = "/".join(parts[:plain])
        self._pattern = "/".join(parts[plain:]) or None

    @property
    def may_be_a_folder(self) -> bool:
        """Whether it is neither a glob nor named as a file is."""
        return self._pattern is None and format_of(self._address.key) is None

    def listed(self, *, in_full: bool) -> list[Stored]:
        if in_full or not self._known or self._known[0].key == self._address.key:
            self._known = self._all()
        elif later := self._in_the_folder(after=self._known[-1].key):
            self._known = [*self._known, *later]
        return self._known

    def _all(self) -> list[Stored]:
        """Ask the likelier question first, since a policy may allow only that one."""
        key = self._address.key
        if not key or key.endswith("/"):
            return self._in_the_folder()
        if format_of(key) and self._pattern is None:
            return self._the_object() or self._in_the_folder()
        return self._in_the_folder() or self._the_object()

    def _the_object(self) -> list[Stored]:
        stored = self._bucket.find(self._address.key)
        return [stored] if stored else []

    def _in_the_folder(self, after: str | None = None) -> list[Stored]:
        pattern = (self._pattern or WHOLE_FOLDER).split("/")
        found = []
        for count, stored in enumerate(self._bucket.listed(self._folder, after), 1):
            require_few_enough(self._address, count, MOST_LISTED)
            self._refuse_table_formats(stored.key)
            name = stored.key.removeprefix(self._folder).lstrip("/")
            # Some tools mark a folder with an empty object.
            if stored.size and is_data(name, self._pattern) and matches_glob(name.split("/"), pattern):
                found.append(stored)
        return sorted(found)

    def _refuse_table_formats(self, key: str) -> None:
        for table_format, mark in _TABLE_MARKS.items():
            if found := mark.search(key):
                folder = Address(self._address.scheme, self._address.bucket, key[: found.start()])
                raise table_refusal(self._address, str(folder), table_format)

    def latest_time(self, stored: Stored, column: str | None) -> float:
        return stored.written_at

    def name_of(self, stored: Stored) -> Place:
        return Address(self._address.scheme, self._address.bucket, stored.key)

    def copy_of(self, stored: Stored, folder: Path, fetch: Fetch) -> Copy:
        # DuckDB takes a partition's value from its folder's name.
        partitions = folder.joinpath(*(part for part in stored.key.split("/")[:-1] if "=" in part))
        partitions.mkdir(parents=True, exist_ok=True)
        copy = Copy(".gz" if compression(stored.key) == "gzip" else "", partitions)
        self._bucket.download(stored.key, copy.path)
        return copy
