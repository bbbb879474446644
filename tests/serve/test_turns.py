"""Monitors take turns to learn, but one that waits for its database holds up no other."""

import math
import time
from threading import Event, Thread

import pytest

from drift_exporter.serve import turns
from tests.serve.exporter import PATIENCE


@pytest.fixture
def queue(monkeypatch):
    monkeypatch.setattr(turns, "_LONGEST_TURN_SECONDS", math.inf)
    monkeypatch.setattr(turns, "_LOOK_EVERY_SECONDS", 0.01)
    return turns.Turns()


def ask_for_a_turn(queue):
    has_begun = Event()

    def take():
        with queue.taken():
            has_begun.set()

    Thread(target=take, daemon=True).start()
    return has_begun


def test_a_turn_waits_while_the_one_before_computes(queue, monkeypatch):
    monkeypatch.setattr(time, "process_time", time.monotonic)
    with queue.taken():
        has_begun = ask_for_a_turn(queue)
        assert not has_begun.wait(0.1)
    assert has_begun.wait(PATIENCE)


def test_a_turn_begins_when_the_one_before_stalls(queue, monkeypatch):
    monkeypatch.setattr(time, "process_time", lambda: 0)
    with queue.taken():
        assert ask_for_a_turn(queue).wait(PATIENCE)


def test_no_turn_lasts_for_ever(queue, monkeypatch):
    monkeypatch.setattr(time, "process_time", time.monotonic)
    monkeypatch.setattr(turns, "_LONGEST_TURN_SECONDS", 0.05)
    with queue.taken():
        assert ask_for_a_turn(queue).wait(PATIENCE)
