"""Rows are held for the length of one refresh, so that its several counts fetch them once."""

import threading
from collections.abc import Collection, Hashable
from typing import Any, NamedTuple

from drift_exporter.sources.requests import Rows

MOST_HELD_BYTES = 32_000_000
"""All the monitors of one database share this."""


class Held(NamedTuple):
    owner: object
    rows: Rows
    names: Collection[Hashable]
    batches: list[Any]
    size: int


class HeldRows:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._held: list[Held] = []

    def find(self, owner: object, rows: Rows, names: Collection[Hashable]) -> Held | None:
        for one in self._held:
            is_alike = (one.owner, one.rows.kind, one.rows.as_of) == (owner, rows.kind, rows.as_of)
            covers = one.rows.start <= rows.start and rows.end <= one.rows.end
            if is_alike and covers and all(name in one.names for name in names):
                return one
        return None

    def add(self, new: Held) -> None:
        with self._lock:
            self._held = [new, *self._held]
            while sum(one.size for one in self._held) > MOST_HELD_BYTES:
                self._held = self._held[:-1]

    def forget(self, owner: object, rows: Rows | None = None) -> None:
        """The owner's rows go: all of them, or those that share a moment with these."""

        def overlaps(other: Rows) -> bool:
            return not rows or (other.kind == rows.kind and other.start < rows.end and rows.start < other.end)

        with self._lock:
            self._held = [one for one in self._held if one.owner is not owner or not overlaps(one.rows)]
