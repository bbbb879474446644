"""What is sent to a database that has no engine of its own, and how many rows that would scan."""

import re
from datetime import UTC, datetime

import numpy as np

from drift_exporter.sources.engines.portable import Portable

_MOMENT = r"\D*(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)"
_NOT_PLAIN = re.compile(r"\b(OVER|JOIN|UNION|EXISTS|IN \(SELECT)\b")


def record_statements(monkeypatch):
    """Return a list that gains each statement from now on."""
    statements = []
    run = Portable.run
    monkeypatch.setattr(
        Portable, "run", lambda self, sql, *more: statements.append(sql) or run(self, sql, *more)
    )
    return statements


def ranges_read(sql, table, time):
    """Yield the start and end of each read of a table, or None for a read that has no range of time."""
    for rest in re.split(rf'(?:FROM|JOIN) ["`]{table}["`]', sql, flags=re.IGNORECASE)[1:]:
        if rest.startswith(" WHERE 1 = 0"):
            continue
        clause = rest.partition("SELECT ")[0]
        found = re.search(
            rf'["`]{time}["`] >= {_MOMENT}[^<]*["`]{time}["`] < {_MOMENT}', clause, re.IGNORECASE
        )
        yield found and [
            datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp() for text in found.groups()
        ]


def rows_scanned(sql, table, time, times):
    """Count the rows in each range, as if the table were partitioned by time and had no index on its id.

    `times` are those of the table's rows, in order.
    """
    ranges = (found or (-np.inf, np.inf) for found in ranges_read(sql, table, time))
    return sum(int(np.diff(np.searchsorted(times, bounds))[0]) for bounds in ranges)


def faults_of(statements, times):
    """Return the statements that are not plain, or that read a table without a range of its time.

    `times` names each table's column of times. The first look at that column cannot go by it.
    """

    def is_bounded(sql, table, time):
        is_first_look = re.match(rf'SELECT "{time}"(, .*)? FROM "{table}" WHERE [^<]*LIMIT 100$', sql)
        return is_first_look or all(found and found[0] > 0 for found in ranges_read(sql, table, time))

    return [
        sql
        for sql in statements
        if _NOT_PLAIN.search(sql) or not all(is_bounded(sql, table, time) for table, time in times.items())
    ]
