"""A counter has a warehouse count its rows in place, and counts those of any other database itself."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce

from drift_exporter.sources.count import in_place
from drift_exporter.sources.count.adding import (
    add_tally,
    add_values,
    count_texts,
    most_frequent,
    with_most_frequent_names,
)
from drift_exporter.sources.count.cells import Cells
from drift_exporter.sources.count.fingerprints import add_fingerprints, take_fingerprints
from drift_exporter.sources.count.parts import Parts
from drift_exporter.sources.count.stream import Stream
from drift_exporter.sources.count.streamed import count_batch
from drift_exporter.sources.dimensions import Checksum, Dimension, Everything, Field
from drift_exporter.sources.requests import (
    NO_ROWS,
    Breakdown,
    Fingerprint,
    GroupBy,
    Hashing,
    Key,
    Rows,
    Steps,
    Tally,
)
from drift_exporter.sources.rowsets import Relations
from drift_exporter.sources.tallies import EMPTY, join, select

_MOST_STATEMENTS = 64
# Hashing the values of more would show in the time of a first refresh.
_MOST_QUICKLY_HASHED = 250_000


class RowCounter:
    def __init__(self, relations: Relations) -> None:
        self._relations, self._parts = relations, Parts(relations)
        self.stream = Stream(relations, self._parts)
        self._statements: dict[object, list[in_place.Statement]] = {}

    def count(
        self, rows: Rows, dimensions: Sequence[Dimension], key: Key, group_by: GroupBy | None = None
    ) -> Iterator[Tally]:
        """Tallies come in order of time, each with all the rows of its keys."""
        if not self.streams(rows, dimensions, group_by):
            return self._in_place(rows, dimensions, key, group_by)
        return (tally for (tally,) in self.count_streamed(rows, [Breakdown(dimensions, group_by)], key))

    def count_with_hashes(
        self, rows: Rows, breakdowns: Sequence[Breakdown], key: Steps | None, hashing: Hashing
    ) -> Iterator[tuple[list[Tally], dict[int, Fingerprint]]]:
        """Streamed rows bring their hashes along, so counts and fingerprints are of the same moment."""
        relations = self._relations
        joined = relations.is_joined(rows)
        tables = [relations.table(rows), *([relations.labels.table] if joined else [])]
        checksums = [Checksum(joined)]
        hashes_values = all(table.hashes_values for table in tables)
        has_versions = not hashes_values and all(table.engine.hashes_rows for table in tables)
        if has_versions and (hashing == "thorough" or self.stream.estimate(rows) <= _MOST_QUICKLY_HASHED):
            checksums.append(Checksum(joined, of_values=True))
            hashes_values = True
        for *tallies, hashed in self.count_streamed(rows, [*breakdowns, Breakdown(checksums)], key):
            found = _fingerprints_in(hashed, 0)
            if hashes_values:
                of_values = _fingerprints_in(hashed, len(checksums) - 1)
                found = {at: replace(found[at], of_values=of_values.get(at, NO_ROWS).digest) for at in found}
            yield tallies, found

    def fingerprints(self, rows: Rows, key: Steps | None, *, of_values: bool) -> dict[int, Fingerprint]:
        # Counts must not come from rows that are older than their fingerprint.
        self.stream.forget(rows)
        if self._relations.engine(rows).is_hashed_here and not self._relations.is_joined(rows):
            return self._hash_here(rows, key)
        return take_fingerprints(
            self._relations, self._parts, rows, key, "value_hash" if of_values else "hash"
        )

    def _hash_here(self, rows: Rows, key: Steps | None) -> dict[int, Fingerprint]:
        """The rows never leave this process, so a check does not count as fetching them."""
        fetched = self.stream.rows_fetched
        parts = self.count_with_hashes(rows, [], key, "quick")
        found = {at: fingerprint for _, some in parts for at, fingerprint in some.items()}
        self.stream.rows_fetched = fetched
        return found

    def fetch_ahead(self, rows: Rows) -> Fingerprint | None:
        self.stream.forget(rows)
        if not self.stream.will_reread(rows):
            return None
        ((_, found),) = self.count_with_hashes(rows, [], None, "thorough")
        return found.get(0, NO_ROWS) if self.stream.holds(rows) else None

    def streams(self, rows: Rows, dimensions: Sequence[Dimension], group_by: GroupBy | None = None) -> bool:
        """Rows need not be sent just to be numbered."""
        if self._relations.engine(rows).counts_in_place:
            return False
        needs_values = group_by is not None or not all(isinstance(each, Everything) for each in dimensions)
        return needs_values or self.stream.holds(rows) or self.stream.is_to_be_reread(rows)

    def count_values(self, rows: Rows, fields: Sequence[Field], most: int) -> list[Counter[str]]:
        if not fields or self._relations.engine(rows).counts_in_place:
            return in_place.count_values(self._relations, rows, fields, most)

        parts = self.stream.read(
            rows, None, lambda batches: add_values((count_texts(one, fields) for one in batches), len(fields))
        )
        return [most_frequent(total, most) for total in add_values((some for _, some in parts), len(fields))]

    def count_streamed(self, rows: Rows, breakdowns: Sequence[Breakdown], key: Key) -> Iterator[list[Tally]]:
        weighted, nothing = self._relations.table(rows).weight is not None, [EMPTY] * len(breakdowns)

        def count(cells: Cells) -> list[Tally]:
            return [count_batch(cells, rows.kind, *one, weighted=weighted) for one in breakdowns]

        def add(totals: list[Tally], more: list[Tally]) -> list[Tally]:
            return list(map(add_tally, totals, more))

        pending, shares = nothing, not breakdowns[0].group_by
        for part, tallies in self.stream.read(
            rows, key, lambda batches: reduce(add, map(count, batches), nothing), shares=shares
        ):
            pending = add(pending, tallies)
            if part.end == rows.end:
                yield _trimmed(pending, breakdowns)
            elif isinstance(key, Steps) and (open_key := part.end // key.length) > part.start // key.length:
                yield _trimmed([select(tally, tally.key < open_key) for tally in pending], breakdowns)
                pending = [select(tally, tally.key >= open_key) for tally in pending]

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


def _trimmed(tallies: Sequence[Tally], breakdowns: Sequence[Breakdown]) -> list[Tally]:
    return [
        with_most_frequent_names(tally, group_by.most) if group_by else tally
        for tally, (_, group_by) in zip(tallies, breakdowns, strict=True)
    ]


def _fingerprints_in(checksums: Tally, cell: int) -> dict[int, Fingerprint]:
    """Add up one checksum's entries under each key."""
    hashed = select(checksums, checksums.cell == cell)
    return add_fingerprints(zip(hashed.key, hashed.sums[0], hashed.sums[-1], strict=True))
