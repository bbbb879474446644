"""Where a check only counts rows, plain counts of both tables can show that reviews need no new join."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from drift_exporter.sources.requests import Fingerprint, Rows, Steps
from drift_exporter.sources.reviews.joins import EARLY
from drift_exporter.sources.reviews.labels import LabelRows
from drift_exporter.sources.reviews.lookup import Reach
from drift_exporter.sources.selection import Selection
from drift_exporter.sources.slices import count_by_time
from drift_exporter.sources.table import Table
from drift_exporter.sources.times import DAY

_KEPT_UNCHECKED = DAY


class _Basis(NamedTuple):
    """The keys of the predictions, and of the labels, that one key's reviews rest on."""

    predictions: range
    labels: range


class _Counts(NamedTuple):
    """The rows of both tables under each key of a basis."""

    basis: _Basis
    predictions: dict[int, int]
    labels: dict[int, int]

    def digest(self, basis: _Basis) -> int | None:
        """Return a hash of the counts, or None if the basis was not all counted."""
        for counted, needed in zip(self.basis, basis, strict=True):
            if needed.start < counted.start or needed.stop > counted.stop:
                return None
        return hash(
            (tuple(map(self.predictions.get, basis.predictions)), tuple(map(self.labels.get, basis.labels)))
        )


class _Entry(NamedTuple):
    fingerprint: Fingerprint | None
    basis: _Basis
    digest: int | None
    """It is of counts that were taken before the join, so that no change can fall between the two."""
    checked_at: int


class Ledger:
    """The fingerprints of past reviews by arrival, each with the counts of the rows that it rests on."""

    def __init__(self, predictions: Table, labels: LabelRows) -> None:
        self._predictions = predictions
        self._labels = labels
        self._entries: dict[tuple[Steps, int], _Entry] = {}
        self._reach = Reach()

    def note_check(self, reach: Reach) -> None:
        """Note how far the join of a check had to look."""
        self._reach = self._reach.widest(reach)

    def note_count(self, rows: Rows) -> None:
        """Have these reviews joined at their next check, since counting them may have seen an update."""
        for (key, index), entry in self._entries.items():
            if index in rows.keys(key):
                self._entries[key, index] = entry._replace(digest=None)

    def check(
        self, rows: Rows, key: Steps, join: Callable[[Rows], dict[int, Fingerprint]]
    ) -> dict[int, Fingerprint]:
        """Return the fingerprint of each key with reviews. `join` takes those that counts leave in doubt."""
        self._entries = {
            place: entry
            for place, entry in self._entries.items()
            if rows.as_of - entry.checked_at < _KEPT_UNCHECKED
        }
        whole = range(-(-rows.start // key.length), rows.end // key.length)
        known = {index: self._entries[key, index] for index in whole if (key, index) in self._entries}
        # Counts up to now would differ at each check.
        ended = [
            entry.basis for entry in known.values() if entry.basis.predictions.stop * key.length <= rows.as_of
        ]
        counts = self._count(ended, key)

        found = {}
        doubted = []
        for index in rows.keys(key):
            entry = known.get(index)
            if entry is None or entry.digest is None or entry.digest != counts.digest(entry.basis):
                doubted.append(index)
            else:
                found[index] = entry.fingerprint
                self._entries[key, index] = entry._replace(checked_at=rows.as_of)

        if doubted:
            start = max(rows.start, doubted[0] * key.length)
            end = min(rows.end, (doubted[-1] + 1) * key.length)
            self._reach = Reach()
            joined = join(replace(rows, start=start, end=end))
            for index in range(doubted[0], doubted[-1] + 1):
                found[index] = joined.get(index)
                if index in whole:
                    self._entries[key, index] = self._entry(found[index], index, key, counts, rows.as_of)
        return {index: fingerprint for index, fingerprint in found.items() if fingerprint}

    def _count(self, bases: list[_Basis], key: Steps) -> _Counts:
        if not bases:
            return _Counts(_Basis(range(0), range(0)), {}, {})
        predicted = _spanning([basis.predictions for basis in bases])
        labelled = _spanning([basis.labels for basis in bases])
        predictions = Selection(self._predictions, predicted.start * key.length, predicted.stop * key.length)
        labels = self._labels.selection(labelled.start * key.length, labelled.stop * key.length)
        return _Counts(
            _Basis(predicted, labelled),
            count_by_time(predictions, key.length),
            count_by_time(labels, key.length),
        )

    def _entry(
        self, fingerprint: Fingerprint | None, index: int, key: Steps, counts: _Counts, now: int
    ) -> _Entry:
        absent = self._labels.settings.absent
        back = self._reach.back + (absent.after + EARLY if absent else 0)
        first = index - math.ceil(back / key.length)
        basis = _Basis(
            predictions=range(first, index + 1 + math.ceil(self._reach.ahead / key.length)),
            labels=range(first - math.ceil(EARLY / key.length), index + 1),
        )
        # A key without reviews is never counted, so only a join can see that an update has given it some.
        may_gain_reviews = fingerprint is None and (absent is not None or index in counts.labels)
        return _Entry(fingerprint, basis, None if may_gain_reviews else counts.digest(basis), now)


def _spanning(ranges: list[range]) -> range:
    return range(min(keys.start for keys in ranges), max(keys.stop for keys in ranges))
