"""A fingerprint is taken in the database, so that a check sends no rows."""

from collections.abc import Iterable

from drift_exporter.sources.count.parts import Parts
from drift_exporter.sources.engines.engine import Row
from drift_exporter.sources.requests import NO_ROWS, Fingerprint, Rows, Steps
from drift_exporter.sources.rowsets import Relations
from drift_exporter.sources.table import JOINED_HASHES, Form, Reading

_ROWS_WORTH_A_STATEMENT = 10_000


def take_fingerprints(
    relations: Relations, parts: Parts, rows: Rows, key: Steps | None, form: Form
) -> dict[int, Fingerprint]:
    def take(part: Rows) -> list[Row]:
        cells, keys = relations.cells(part, key), part.keys(key)
        hashed = cells.column(JOINED_HASHES[form] if relations.is_joined(rows) else form)
        sums = f"SUM(sgn), SUM(sgn * {hashed})" if rows.kind == "reviews" else f"COUNT(*), SUM({hashed})"
        with relations.rowset(part, cells.readings, fenced=False) as (query, source):
            if len(keys) == 1:
                return [(keys[0], *row) for row in query.fetch(f"SELECT {sums} FROM {source}")]
            keyed = query.stage(
                f"SELECT {cells.key('t')} AS k, r.* FROM {source} r", apart=relations.is_joined(rows)
            )
            return query.fetch(f"SELECT k, {sums} FROM {keyed} GROUP BY k")

    # Finding each row's key is a third of the work, so a busy key gets a statement of its own.
    size = parts.density.get(rows.kind, 0) * (rows.end - rows.start)
    wanted = min(
        int(size // _ROWS_WORTH_A_STATEMENT), -(-(rows.end - rows.start) // key.length) if key else 1
    )

    def take_all(some: Rows) -> dict[int, Fingerprint]:
        found = parts.run(some, key, wanted, take, within_keys=True)
        return add_fingerprints(entry for _, entries in found for entry in entries)

    # The parts of a step are checked only a few times, so the ledger would not repay its counts.
    if relations.ledger and rows.kind == "reviews" and key and key.parts == 1:
        return relations.ledger.check(rows, key, take_all)
    return take_all(rows)


def count_reviews_about(relations: Relations, reviews: Rows, period: Rows) -> int:
    """Count the reviews whose predictions are in the period."""
    # Reading a hash marks the join as a check.
    with relations.rowset(reviews, {Reading("joined_hash"): "hashed"}) as (query, source):
        test = f"pt >= {period.start} AND pt < {period.end}"
        return int(query.fetch(f"SELECT COUNT(*) FROM {source} WHERE {test}")[0][0])


def add_fingerprints(entries: Iterable[Row]) -> dict[int, Fingerprint]:
    """Each entry has a key, a number of rows and the sum of their hashes."""
    found: dict[int, Fingerprint] = {}
    for key, rows, total in entries:
        found[int(key)] = found.get(int(key), NO_ROWS).plus(Fingerprint(int(rows or 0), int(total or 0)))
    return {key: one for key, one in found.items() if one != NO_ROWS}
