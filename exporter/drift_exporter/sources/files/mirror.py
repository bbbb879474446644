"""A mirror keeps copies of a shelf's files, so that each is fetched once and then read as any file is."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from weakref import WeakKeyDictionary

from drift_exporter.config.places import Address, Place
from drift_exporter.errors import DriftError, InputError
from drift_exporter.sources.files.bucket import Bucket, Stored
from drift_exporter.sources.files.delta import DeltaFiles
from drift_exporter.sources.files.finding import DELTA_LOG, require_few_enough
from drift_exporter.sources.files.shelves import Objects, Shelf
from drift_exporter.sources.files.survey import Copy, Fetch, Found
from drift_exporter.sources.reach import Reach, Reader
from drift_exporter.sources.times import DAY

LOOKS_PER_LISTING = 5
"""Of so many looks, one lists every key. The others ask only for keys after the last."""
_FETCHED_AT_ONCE = 16

Needs = set[tuple[str | None, Reach | None]]
"""Each reader's column of times, and its reach."""


class Mirror:
    def __init__(self, place: Place, folder: Path, fetch: Fetch) -> None:
        self._place = place
        self._folder = folder
        self._fetch = fetch
        self._shelf: Shelf | None = None
        """It is dropped at any failure, so that the next look starts afresh."""
        self._quick_looks: WeakKeyDictionary[Reader, int] = WeakKeyDictionary()
        """How many each reader has had since the last full listing."""
        self._copies: dict[Stored, Copy] = {}
        self._basis: object = None
        self._found = Found({})

    @property
    def found(self) -> Found:
        """The files as they were at the last look."""
        if self._shelf is None:
            self._update(in_full=True)
        return self._found

    def look(self, reader: Reader) -> None:
        """Take in what has changed. Rows without a time, as of a training set, are always listed in full."""
        looks = self._quick_looks.get(reader, 0) + 1
        self._quick_looks[reader] = looks
        self._update(in_full=self._shelf is None or looks >= LOOKS_PER_LISTING or reader.time is None)

    def finds_more(self, reader: Reader) -> bool:
        """Return whether a full listing shows a change that the reader's last look missed."""
        before = self._found
        if self._quick_looks.get(reader):
            self._update(in_full=True)
        return self._found.signatures != before.signatures

    def _update(self, *, in_full: bool) -> None:
        shelf = self._shelf
        self._shelf = None
        try:
            shelf = shelf or _shelf_of(self._place)
            listed = shelf.listed(in_full=in_full)
        except OSError as error:
            raise DriftError(f"{self._place}: cannot be listed: {error.strerror}") from None
        if not listed:
            raise InputError(f"{self._place}: no such file")
        readers = list(self._quick_looks)
        needs: Needs = {(reader.time, reader.reach) for reader in readers}
        if (listed, needs) != self._basis:
            self._basis = None
            self._copy(shelf, _needed(shelf, listed, needs))
            self._basis = listed, needs
        if in_full:
            self._quick_looks.update(dict.fromkeys(readers, 0))
        self._shelf = shelf

    def _copy(self, shelf: Shelf, needed: list[Stored]) -> None:
        """Fetch what is new. A failure loses none of the files that did arrive."""
        require_few_enough(self._place, len(needed))
        self._copies = {stored: self._copies[stored] for stored in needed if stored in self._copies}

        def copy(stored: Stored) -> None:
            try:
                self._copies[stored] = shelf.copy_of(stored, self._folder, self._fetch)
            except OSError as error:
                raise DriftError(f"{shelf.name_of(stored)}: cannot be read: {error.strerror}") from None

        pool = ThreadPoolExecutor(_FETCHED_AT_ONCE, "drift-fetch")
        try:
            list(pool.map(copy, [stored for stored in needed if stored not in self._copies]))
        finally:
            pool.shutdown(cancel_futures=True)
        self._found = self._describe({str(shelf.name_of(stored)): stored for stored in needed})

    def _describe(self, named: dict[str, Stored]) -> Found:
        copies = {name: self._copies[stored] for name, stored in named.items()}
        signatures = {}
        for name, stored in named.items():
            if self._found.copies.get(name) is copies[name]:
                signatures[name] = self._found.signatures[name]
            else:
                size = Path(copies[name].path).stat().st_size
                signatures[name] = size, int(stored.written_at * 1e9), hash(copies[name].path)
        return Found(signatures, copies)


def _shelf_of(place: Place) -> Shelf:
    if not isinstance(place, Address):
        return DeltaFiles(place)
    objects = Objects(place)
    has_a_log = objects.may_be_a_folder and next(Bucket(place).listed((place / DELTA_LOG).key), None)
    return DeltaFiles(place) if has_a_log else objects


def _needed(shelf: Shelf, listed: list[Stored], needs: Needs) -> list[Stored]:
    """Return the files that may hold a row which some reader asks for."""
    needed: set[Stored] = set()
    for time, reach in needs:
        if reach is None:
            return listed
        latest = [shelf.latest_time(stored, time) for stored in listed]
        # Where writing has stopped, the last files stay, since they show when. Clocks differ by under a day.
        silence = max(0, reach.today - max(latest))
        oldest = reach.oldest - silence - DAY
        needed.update(stored for stored, ends_at in zip(listed, latest, strict=True) if ends_at >= oldest)
    return [stored for stored in listed if stored in needed] or listed
