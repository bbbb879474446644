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
    is_served: threading.Event


class Slots:
    """A freed slot is handed to the first statement that fits, and no other thread is woken."""

    def __init__(self, size: int) -> None:
        self.keeps_one_spare = False
        """If set, the last free slot is refused to a statement whose tables are already being read."""
        self._size = size
        self._arrivals = count()
        self._lock = threading.Lock()
        self._waiting: list[_Ticket] = []
        self._running: list[_Ticket] = []

    @contextmanager
    def taken(self, tables: frozenset[str] = frozenset(), *, was_locked_out: bool = False) -> Iterator[None]:
        statement = _Ticket(was_locked_out, next(self._arrivals), tables, threading.Event())
        try:
            with self._lock:
                insort(self._waiting, statement)
                self._hand_out()
            statement.is_served.wait()
            yield
        finally:
            with self._lock:
                # Ctrl-C may end the wait before its turn has come.
                for statements in (self._running, self._waiting):
                    if statement in statements:
                        statements.remove(statement)
                        break
                self._hand_out()

    def _hand_out(self) -> None:
        while len(self._running) < self._size:
            statement = next(filter(self._fits, self._waiting), None)
            if statement is None:
                return
            self._waiting.remove(statement)
            self._running.append(statement)
            statement.is_served.set()

    def _fits(self, statement: _Ticket) -> bool:
        is_last_slot = len(self._running) == self._size - 1
        if not (is_last_slot and self.keeps_one_spare):
            return True
        # If a running statement is stuck on one of its tables, this one would be too.
        return not any(
            other.tables <= statement.tables or (other.was_locked_out and statement.was_locked_out)
            for other in self._running
        )
