"""A counter has a warehouse count its rows in place, and counts those of any other database itself."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial, reduce

from drift_exporter.sources.count import in_place
from drift_exporter.sources.count.adding import (
    add_tally,
    add_values,
    count_texts,
    most_frequent,
    with_most_frequent_names,
)
from drift_exporter.sources.count.fingerprints import add_fingerprints, take_fingerprints
from drift_exporter.sources.count.parts import Parts
from drift_exporter.sources.count.stream import Stream
from drift_exporter.sources.count.streamed import count_batch
from drift_exporter.sources.dimensions import Checksum, Dimension, Everything, Field
from drift_exporter.sources.requests import Fingerprint, GroupBy, Key, Rows, Steps, Tally
from drift_exporter.sources.rowsets import Relations
from drift_exporter.sources.tallies import join, select

_MOST_STATEMENTS = 64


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
            yield select(tally, tally.cell < size), add_fingerprints(entries)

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

        parts = self.stream.read(
            rows, None, lambda batches: add_values((count_texts(one, fields) for one in batches), len(fields))
        )
        return [most_frequent(total, most) for total in add_values((some for _, some in parts), len(fields))]

    def _streamed(
        self, rows: Rows, dimensions: Sequence[Dimension], key: Key, group_by: GroupBy | None
    ) -> Iterator[Tally]:
        weighted = self._relations.table(rows).weight is not None
        count = partial(
            count_batch, kind=rows.kind, dimensions=dimensions, group_by=group_by, weighted=weighted
        )
        pending = join([])
        for part, tally in self.stream.read(
            rows, key, lambda batches: reduce(add_tally, map(count, batches), join([])), shares=not group_by
        ):
            pending = add_tally(pending, tally)
            if part.end == rows.end or (isinstance(key, Steps) and part.end % key.length == 0):
                yield with_most_frequent_names(pending, group_by.most) if group_by else pending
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
        cells = max((one.likely_cells for one in statements), default=0)
        parts = -(-len(rows.keys(key)) * cells // engine.entries_per_statement)

        def count(part: Rows) -> Tally:
            return join([statement.count(part) for statement in statements])

        results = self._parts.run(rows, key, parts, count, within_keys=not key and not group_by)
        tallies = (tally for _, tally in results)
        return tallies if key else iter([join(list(tallies))])
