"""Too little memory is told in one line."""

import ssl
import subprocess
import sys
import threading
from contextlib import nullcontext

import psycopg
import pytest
import yaml

from drift_exporter.config.data import Database
from drift_exporter.errors import TOO_LITTLE_MEMORY, DriftError, lacks_memory
from drift_exporter.serve.runner import explain
from drift_exporter.sources.engines.engine import Engine
from tests.serve import desk
from tests.sources.harness import START, at, opened, total

FAULTS = [
    MemoryError(),
    OSError(12, "Cannot allocate memory"),
    ImportError("libscipy_openblas.so: failed to map segment from shared object"),
    RuntimeError("can't start new thread"),
    psycopg.DatabaseError("out of memory for query result"),
    ssl.SSLError("[EVP] malloc failure"),
]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux keeps to ulimit -v")
@pytest.mark.parametrize(("command", "megabytes"), [("check", 100), ("serve", 180), ("report", 240)])
def test_a_command_under_a_limit(sqlite_database, tmp_path, command, megabytes):
    (tmp_path / "drift.yml").write_text(yaml.safe_dump(desk.config(sqlite_database.url)))
    limited = ["sh", "-c", f'ulimit -v {megabytes}000; exec "$0" -m drift_exporter {command}', sys.executable]
    done = subprocess.run(limited, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (1, f"error: {TOO_LITTLE_MEMORY}\n")


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: type(fault).__name__)
def test_a_monitor_says_so_and_recovers(fault, sqlite_database, monkeypatch):
    def fail(*_):
        raise fault

    assert explain(fault) == (TOO_LITTLE_MEMORY, "")
    sqlite_database.load("p", {"at": [at(START)]})
    with opened(sqlite_database) as source:
        with monkeypatch.context() as patched, pytest.raises(DriftError, match=TOO_LITTLE_MEMORY):
            patched.setattr(Engine, "_deadline", fail)
            total(source)
        assert total(source) == 1


def test_a_thread_that_cannot_start_leaves_no_deadline_behind(monkeypatch):
    def fail(_):
        raise RuntimeError("can't start new thread")

    engine = Engine(Database())
    monkeypatch.setattr(engine, "connection", nullcontext)
    monkeypatch.setattr(threading.Thread, "start", fail)
    with pytest.raises(DriftError, match=TOO_LITTLE_MEMORY):
        engine.fetch("SELECT 1")
    assert engine.seconds_left(None) < 0


def test_other_faults_are_not_taken_for_it():
    others = [
        psycopg.errors.OutOfMemory("out of memory"),
        ValueError("out of memory"),
        ImportError("no yaml"),
    ]
    assert not any(map(lacks_memory, others))
