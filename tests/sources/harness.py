"""Opening a source on a test database, and comparing its tallies."""

from collections import defaultdict
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import numpy as np

from drift_exporter.config.data import Database
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.sources.connect import Connections
from drift_exporter.sources.dimensions import Everything
from drift_exporter.sources.requests import Rows

HOUR, DAY = 3600, 86400
START = 1_772_409_600  # 2026-03-02T00:00Z
EVER = Rows("predictions", START - 400 * DAY, START + 400 * DAY, START + 400 * DAY)


def at(seconds):
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)


@contextmanager
def opened(database, predictions=None, *, uses=(), connection=None, **monitor):
    """An inspected source on table `p`, whose time is `at`, unless `predictions` says otherwise."""
    predictions = {"time": "at"} | (predictions or {})
    if not predictions.keys() & {"table", "query", "file"}:
        predictions |= database.place("p")
    monitor = {"reference": {"start": "2026-03-02", "end": "2026-03-03"}} | monitor
    settings = MonitorSettings.model_validate({"predictions": predictions} | monitor)
    connections = Connections(Database.model_validate(database.settings | (connection or {})))
    try:
        source = connections.source(settings)
        source.connections = connections
        source.schema = source.inspect(uses)
        yield source
    finally:
        connections.close()


def added(entries):
    """Sums by identity, leaving out those that cancel."""
    sums = defaultdict(lambda: np.zeros(4))
    for identity, values in entries:
        sums[identity] += values
    return {identity: values for identity, values in sums.items() if abs(values[:3]).max() > 1e-9}


def entries_of(tally):
    names = [None] * len(tally.key) if tally.name is None else tally.name
    identities = zip(tally.key.tolist(), tally.origin.tolist(), tally.cell.tolist(), names, strict=True)
    return added(zip(identities, tally.sums.T, strict=True))


def assert_same(tally, expected):
    found = entries_of(tally)
    assert expected, "the oracle has nothing to compare"
    assert {key: sums[0] for key, sums in found.items()} == {key: sums[0] for key, sums in expected.items()}
    np.testing.assert_allclose([found[key] for key in expected], list(expected.values()), 1e-6, 1e-6)


def cells(source, dimension, rows=EVER):
    """Rows in each cell."""
    tally = source.count(rows, [dimension])
    return np.bincount(tally.cell, tally.sums[0], dimension.size).astype(int).tolist()


def total(source, rows=EVER):
    return cells(source, Everything(), rows)[0]
