"""A counter has a warehouse count its rows in place, and counts those of any other database itself."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from drift_exporter.sources.count import in_place
from drift_exporter.sources.count.cells import Cells
from drift_exporter.sources.count.fingerprints import by_key, take_fingerprints
from drift_exporter.sources.count.parts import Parts
from drift_exporter.sources.count.stream import Stream
from drift_exporter.sources.count.streamed import count_batch
from drift_exporter.sources.dimensions import Checksum, Dimension, Everything, Field
from drift_exporter.sources.requests import Fingerprint, GroupBy, Key, Rows, Steps, Tally
from drift_exporter.sources.rowsets import Relations
from drift_exporter.sources.tallies import join, select

_MOST_STATEMENTS = 64
MOST_VALUES = 20_000
"""While rows stream past, the counts of only so many values are kept, and the rarest give way."""


class RowCounter:
    def __init__(self, relations: Relations) -> None:
        self._relations, self._parts = relations, Parts(relations)
        self.stream = Stream(relations, self._parts)
        self._statements: dict[object, list[in_place.Statement]] = {}

    def count(
        self, rows: Rows, dimensions: Sequence[Dimension], key: Key, group_by: GroupBy | None = None
    ) -> Iterator[Tally]:
        """Tallies come in order of time, each with all the rows of its keys."""
        way = self._streamed if self.streams(rows, dimensions, group_by) else self._in_place
        return way(rows, dimensions, key, group_by)

    def count_with_hashes(
        self, rows: Rows, dimensions: Sequence[Dimension], key: Steps | None
    ) -> Iterator[tuple[Tally, dict[int, Fingerprint]]]:
        """Streamed rows bring their hashes along, so counts and fingerprints are of the same moment."""
        size, checksum = sum(one.size for one in dimensions), Checksum(self._relations.is_joined(rows))
        for tally in self._streamed(rows, [*dimensions, checksum], key, None):
            hashed = select(tally, tally.cell == size)
            entries = zip(hashed.key, *hashed.sums[[0, -1]], strict=True)
            yield select(tally, tally.cell < size), by_key(entries)

    def fingerprints(self, rows: Rows, key: Steps | None, *, ahead: bool = False) -> dict[int, Fingerprint]:
        # Counts must not come from rows that are older than their fingerprint.
        engine = self._relations.engine(rows)
        engine.held.forget(self.stream, rows)
        if ahead and not engine.counts_in_place and self.stream.has_room_for(rows):
            return {
                at: one for _, found in self.count_with_hashes(rows, [], key) for at, one in found.items()
            }
        return take_fingerprints(self._relations, self._parts, rows, key)

    def streams(self, rows: Rows, dimensions: Sequence[Dimension], group_by: GroupBy | None = None) -> bool:
        """Rows need not be sent just to be numbered."""
        needs_values = group_by or not all(isinstance(one, Everything) for one in dimensions)
        return not self._relations.engine(rows).counts_in_place and bool(
            needs_values or self.stream.holds(rows)
        )

    def count_values(self, rows: Rows, fields: Sequence[Field], most: int) -> list[Counter[str]]:
        if not fields or self._relations.engine(rows).counts_in_place:
            return in_place.count_values(self._relations, rows, fields, most)

        def count(cells: Cells) -> list[Counter[str]]:
            counters = [Counter[str]() for _ in fields]
            for counter, (codes, texts) in zip(counters, map(cells.texts, fields), strict=True):
                for text, often in zip(texts, np.bincount(codes).tolist(), strict=False):
                    if often and isinstance(text, str):
                        counter[text] += often
            return [_most_frequent(counter, MOST_VALUES // 4) for counter in counters]

        totals = [Counter[str]() for _ in fields]
        for _, batches in self.stream.read(rows, None, count):
            for counters in batches:
                totals = [_most_frequent(a + b, MOST_VALUES) for a, b in zip(totals, counters, strict=True)]
        return [_most_frequent(total, most) for total in totals]

    def _streamed(
        self, rows: Rows, dimensions: Sequence[Dimension], key: Key, group_by: GroupBy | None
    ) -> Iterator[Tally]:
        weighted = self._relations.table(rows).weight is not None
        count = partial(
            count_batch, kind=rows.kind, dimensions=dimensions, group_by=group_by, weighted=weighted
        )
        pending = join([])
        for part, tallies in self.stream.read(rows, key, count):
            is_whole = part.end == rows.end or (isinstance(key, Steps) and part.end % key.length == 0)
            pending = join([pending, *tallies])
            if group_by:
                pending = _most_frequent_names(pending, group_by.most if is_whole else MOST_VALUES)
            if is_whole:
                yield pending
                pending = join([])

    def _in_place(
        self, rows: Rows, dimensions: Sequence[Dimension], key: Key, group_by: GroupBy | None
    ) -> Iterator[Tally]:
        engine, request = self._relations.engine(rows), (rows.kind, tuple(dimensions), key, group_by)
        place = (*request, self._relations.types(rows))
        statements = self._statements.pop(place, None) or in_place.prepare(
            self._relations, rows, *request[1:]
        )
        self._statements[place] = statements
        if len(self._statements) > _MOST_STATEMENTS:
            del self._statements[next(iter(self._statements))]
        keys = -(-rows.end // key.length) - rows.start // key.length if isinstance(key, Steps) else 1
        parts = -(
            -keys * max((one.likely_cells for one in statements), default=0) // engine.entries_per_statement
        )

        def count(part: Rows) -> Tally:
            return join([statement.count(part) for statement in statements])

        results = self._parts.run(rows, key, parts, count, within_keys=not key and not group_by)
        tallies = (tally for _, tally in results)
        return tallies if key else iter([join(list(tallies))])


def _most_frequent(counts: Counter[str], most: int) -> Counter[str]:
    if len(counts) <= most:
        return counts
    return Counter(dict(sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))[:most]))


def _most_frequent_names(tally: Tally, most: int) -> Tally:
    """Each key keeps its own. Ties go by name, NULL first."""
    if tally.name is None or len(set(tally.name)) <= most:
        return tally
    entries, often = list(zip(tally.key.tolist(), tally.name, strict=True)), Counter[tuple[int, str | None]]()
    for entry, rows in zip(entries, abs(tally.sums[0]).tolist(), strict=True):
        often[entry] += rows
    kept, names = set(), Counter[int]()
    for key, name in sorted(often, key=lambda entry: (-often[entry], entry[1] is not None, entry[1])):
        names[key] += 1
        if names[key] <= most:
            kept.add((key, name))
    return select(tally, np.array([entry in kept for entry in entries]))
