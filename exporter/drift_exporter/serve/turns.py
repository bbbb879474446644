"""Monitors take turns to learn, since learning at once is no quicker and takes the memory of them all."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Lock

_LOOK_EVERY_SECONDS = 0.1
# A process that uses less than this share of a core is waiting for a database, and has room for more work.
_IDLE_SHARE = 0.1
# However long a monitor computes, it keeps the next one waiting for only this long.
_LONGEST_TURN_SECONDS = 5.0


class Turns:
    """A turn begins when the one before it ends, or stalls. So a database that hangs holds up nobody."""

    def __init__(self) -> None:
        self._next_in_line = Lock()
        self._latest_has_ended = Event()
        self._latest_has_ended.set()

    @contextmanager
    def taken(self) -> Iterator[None]:
        has_ended = Event()
        with self._next_in_line:
            _wait_while_busy(self._latest_has_ended)
            self._latest_has_ended = has_ended
        try:
            yield
        finally:
            has_ended.set()


def _wait_while_busy(has_ended: Event) -> None:
    deadline = time.monotonic() + _LONGEST_TURN_SECONDS
    while time.monotonic() < deadline:
        used_before = time.process_time()
        if has_ended.wait(_LOOK_EVERY_SECONDS):
            return
        if time.process_time() - used_before < _IDLE_SHARE * _LOOK_EVERY_SECONDS:
            return
