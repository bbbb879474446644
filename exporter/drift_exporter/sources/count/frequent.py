"""One pass over the rows finds the most frequent values of many fields."""

from collections import Counter
from collections.abc import Sequence

from drift_exporter.sources.dimensions import Field
from drift_exporter.sources.requests import Rows
from drift_exporter.sources.rowsets import Relations

_FIELDS_PER_STATEMENT = 20


def count_values(relations: Relations, rows: Rows, fields: Sequence[Field], most: int) -> list[Counter[str]]:
    engine, counters = relations.engine(rows), [Counter[str]() for _ in fields]
    for first in range(0, len(fields), _FIELDS_PER_STATEMENT):
        cells = relations.cells(rows)
        texts = [cells.column("text", field) for field in fields[first : first + _FIELDS_PER_STATEMENT]]
        spread = {"which": [str(first + index) for index in range(len(texts))], "named": texts}
        with relations.rowset(rows, cells.readings) as (query, source):
            values = query.stage(engine.unpivot(source, [], spread))
            counted = query.stage(f"SELECT which, named, COUNT(*) AS n FROM {values} GROUP BY which, named")
            # A test for NULL before the grouping would be copied into each field's expression.
            order = f"CASE WHEN named IS NULL THEN 0 ELSE n END DESC, {engine.ascending('named')}"
            place = f"ROW_NUMBER() OVER (PARTITION BY which ORDER BY {order})"
            ranked = query.stage(f"SELECT which, named, n, {place} AS place FROM {counted}")
            kept = f"SELECT which, named, n FROM {ranked} WHERE place <= {most} AND named IS NOT NULL"
            for which, value, count in query.fetch(kept):
                counters[which][value] = int(count)
    return counters
