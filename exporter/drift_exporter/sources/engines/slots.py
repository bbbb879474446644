"""Slots share out the connections, so that statements stuck on one table leave room for others."""

import threading
from bisect import insort
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import NamedTuple


class _Ticket(NamedTuple):
    """Statements sort in the order in which they are served."""

    was_locked_out: bool
    arrival: int
    tables: frozenset[str]


class Slots:
    def __init__(self, size: int) -> None:
        self.keeps_one_spare = False
        """If set, the last free slot is refused to a statement whose tables are already being read."""
        self._size, self._arrivals = size, count()
        self._changed = threading.Condition()
        self._waiting: list[_Ticket] = []
        self._running: list[_Ticket] = []

    @contextmanager
    def taken(self, tables: frozenset[str] = frozenset(), *, was_locked_out: bool = False) -> Iterator[None]:
        statement = _Ticket(was_locked_out, next(self._arrivals), tables)
        with self._changed:
            insort(self._waiting, statement)
            try:
                self._changed.wait_for(lambda: next(filter(self._fits, self._waiting), None) is statement)
                self._running.append(statement)
            finally:
                self._waiting.remove(statement)
                self._changed.notify_all()
        try:
            yield
        finally:
            with self._changed:
                self._running.remove(statement)
                self._changed.notify_all()

    def _fits(self, statement: _Ticket) -> bool:
        free = self._size - len(self._running)
        if free != 1 or not self.keeps_one_spare:
            return free > 0
        # If a running statement is stuck on one of its tables, this one would be too.
        return not any(
            other.tables <= statement.tables or (other.was_locked_out and statement.was_locked_out)
            for other in self._running
        )
