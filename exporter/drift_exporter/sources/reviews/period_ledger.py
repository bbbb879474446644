"""A past period's reviews need no new join if plain counts stand, and no newer label is about that period."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from drift_exporter.sources.requests import Fingerprint, Rows
from drift_exporter.sources.reviews.joins import EARLY
from drift_exporter.sources.reviews.labels import LabelRows
from drift_exporter.sources.reviews.lookup import Reach
from drift_exporter.sources.selection import Selection
from drift_exporter.sources.slices import HOUR, count_by_time
from drift_exporter.sources.table import Table

# Rows often land a little late, and each that does so before the cut calls for a join.
_SECONDS_TO_LAND = HOUR


class _Entry(NamedTuple):
    fingerprints: dict[int, Fingerprint]
    since: int
    """No older prediction bears on the reviews."""
    cut: int = 0
    """Older rows are counted, and newer labels are looked up."""
    digest: int | None = None
    """It is of counts that were taken before the join, so that no change can fall between the two."""


class PeriodLedger:
    """The fingerprints of a period's reviews, such as the reference's, with the counts that they rest on."""

    def __init__(self, predictions: Table, labels: LabelRows) -> None:
        self._predictions = predictions
        self._labels = labels
        self._entries: dict[tuple[int, int], _Entry] = {}
        self._reach = Reach()

    def note_check(self, reach: Reach) -> None:
        """Note how far the join of a check had to look."""
        self._reach = self._reach.widest(reach)

    def note_count(self, _rows: Rows) -> None:
        """Have the reviews joined at their next check, since counting them may have seen an update."""
        self._entries = {period: entry._replace(digest=None) for period, entry in self._entries.items()}

    def check(
        self,
        rows: Rows,
        join: Callable[[Rows], dict[int, Fingerprint]],
        count_about: Callable[[Rows, Rows], int],
    ) -> dict[int, Fingerprint]:
        """Return what `join` would. `count_about` counts the reviews whose predictions are in a period."""
        absent = self._labels.settings.absent
        last_due = rows.end + (absent.after if absent else 0)
        cut = rows.as_of - _SECONDS_TO_LAND
        if cut < last_due:
            return join(rows)

        entry = self._entries.get((rows.start, rows.end))
        digest = None
        if entry is not None:
            if entry.digest is not None and entry.cut <= cut:
                cut = entry.cut
            if not count_about(replace(rows, kind="reviews", start=cut, end=rows.as_of), rows):
                digest = self._digest(rows, entry.since, cut)
            if digest is not None and (cut, digest) == (entry.cut, entry.digest):
                return entry.fingerprints

        self._reach = Reach()
        fingerprints = join(rows)
        since = int(rows.start - EARLY - self._reach.back) - 1
        if entry is None or since < entry.since:
            self._entries[rows.start, rows.end] = _Entry(fingerprints, since)
        else:
            self._entries[rows.start, rows.end] = _Entry(fingerprints, entry.since, cut, digest)
        return fingerprints

    def _digest(self, rows: Rows, since: int, cut: int) -> int:
        selections = Selection(self._predictions, since, cut), self._labels.selection(rows.start - EARLY, cut)
        return hash(tuple(frozenset(count_by_time(selection, HOUR).items()) for selection in selections))
