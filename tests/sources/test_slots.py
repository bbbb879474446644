"""Statements get their connections in order, and one that cannot go holds up no other."""

import threading
from contextlib import ExitStack

import pytest

from drift_exporter.sources.engines.slots import Slots
from tests.stack.processes import wait_for

PATIENCE = 30


def queue_up(slots, served, name, tables=(), *, was_locked_out=False):
    """Start a statement in a thread, and return the thread once the statement waits or has run."""

    def run():
        with slots.taken(frozenset(tables), was_locked_out=was_locked_out):
            served.append(name)

    waiting = len(slots._waiting)
    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    wait_for(lambda: name in served or len(slots._waiting) > waiting, PATIENCE, name, 0.001)
    return thread


def test_statements_go_in_order_of_arrival_and_those_that_met_a_lock_go_last():
    slots = Slots(1)
    served = []
    with slots.taken():
        threads = [queue_up(slots, served, name, was_locked_out=name == "a") for name in "abcd"]
    for thread in threads:
        thread.join(PATIENCE)
    assert served == list("bcda")


def test_the_spare_slot_goes_to_a_later_statement_on_another_table():
    slots = Slots(2)
    slots.keeps_one_spare = True
    served = []
    with slots.taken(frozenset({"stuck"})):
        behind = queue_up(slots, served, "behind", {"stuck"})
        queue_up(slots, served, "elsewhere", {"other"}).join(PATIENCE)
        assert served == ["elsewhere"]
    behind.join(PATIENCE)
    assert served == ["elsewhere", "behind"]


def test_an_interrupted_wait_takes_no_slot(monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    slots = Slots(1)
    with slots.taken(), monkeypatch.context() as patched, ExitStack() as stack:
        patched.setattr(threading.Event, "wait", interrupt)
        with pytest.raises(KeyboardInterrupt):
            stack.enter_context(slots.taken())
    served = []
    queue_up(slots, served, "next").join(PATIENCE)
    assert served == ["next"]
